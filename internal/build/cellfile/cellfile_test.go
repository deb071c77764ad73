package cellfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/cellfile"
	"github.com/hbulk/hbulk/internal/storage"
	"github.com/hbulk/hbulk/internal/storage/local"
)

func TestCellsComeBackOrDamageShows(t *testing.T) {
	dir := t.TempDir()
	folder, err := storage.NewMounts(local.FS{}, nil).Resolve(dir)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	w := cellfile.NewWriter(folder, "keys")
	for i := range 20_000 {
		c := cell.Cell{Row: fmt.Append(nil, i/5), Family: fmt.Append(nil, i/2%2), Qualifier: []byte("q")[:i%2], Timestamp: int64(i) << 30, Type: cell.Put}
		if i == 77 { // larger than a block
			c.Type, c.Value = cell.DeleteFamily, []byte(strings.Repeat("v", 300_000))
		}
		if want = append(want, c.String()); w.Add(&c) != nil {
			t.Fatal("a write fails")
		}
	}
	var columns cellfile.Columns
	for i := range 3_000 { // whole groups, among cells that Add gathers into one
		c := cell.Cell{Row: fmt.Append(nil, i/2), Family: []byte("f"), Timestamp: 7, Type: cell.Put}
		columns.Reset(&c)
		var values []byte
		for column := range i / 100 % 4 {
			c.Qualifier, c.Value = fmt.Append(nil, column), fmt.Append(nil, i)
			if want = append(want, c.String()); i%3 == 0 {
				err = errors.Join(err, w.Add(&c))
				continue
			}
			columns.Add(c.Qualifier, len(c.Value))
			values = append(values, c.Value...)
		}
		if err := errors.Join(err, w.AddGroup(c.Row, &columns, values)); err != nil {
			t.Fatal(err)
		}
	}
	file, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	read := func() (got []string, _ error) {
		r := cellfile.NewReader(folder, cellfile.File{}, *file)
		defer r.Close()
		for r.Next() {
			got = append(got, r.Cell().String())
		}
		return got, r.Err()
	}
	if got, err := read(); err != nil || !slices.Equal(got, want) {
		t.Fatalf("read %d cells of %d: %v", len(got), len(want), err)
	}
	path := filepath.Join(dir, file.Name)
	whole, _ := os.ReadFile(path)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 4
	for _, data := range [][]byte{nil, whole[:len(whole)/2], flipped} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := read(); err == nil {
			t.Errorf("a damaged file of %d bytes passes", len(data))
		}
	}
}
