package load

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/rows"
	"github.com/hbulk/hbulk/internal/input/results"
	"github.com/hbulk/hbulk/sources"
)

func exportSample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "hbase-export", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// exportedCells reads a file in splits, as a job does.
func exportedCells(data []byte, splitSize int64) (cells []string, err error) {
	file := sources.File{Data: bytes.NewReader(data), Size: int64(len(data)), Memory: 16 << 20}
	layout, err := sources.Describe(file, sources.Options{Format: sources.HBaseExport}, nil)
	if err != nil {
		return nil, err
	}
	schema, _ := rows.NewSchema([]string{"d", "e"}, nil, 0)
	binding := (&results.Rules{Schema: schema}).Bind(layout.Fields)
	keep := func(record *sources.Record) error {
		err := binding.Map(record)
		for c, rest := (cell.Cell{Row: binding.Row.Key}), binding.Row.Payload; err == nil && len(rest) > 0; {
			rest = schema.Cut(rest, &c)
			cells = append(cells, fmt.Sprintf("%s %s:%s %d %d %s %x", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Type, c.Value, c.Tags))
		}
		return err
	}
	var before sources.Extent
	for start := int64(0); start < file.Size && err == nil; start += splitSize {
		kept, split, end := len(cells), sources.Split{Start: start, End: min(start+splitSize, file.Size)}, before.End
		if before, err = layout.Read(file, sources.Options{}, split, nil, keep); start > 0 && before.Start != end {
			cells, split.Start, split.Aligned = cells[:kept], end, true
			before, err = layout.Read(file, sources.Options{}, split, nil, keep)
		}
	}
	return cells, err
}

func sampleCells(tags string) (cells []string) {
	for i := range 6 {
		cells = append(cells, fmt.Sprintf("r%d d:q 30 4 %s ", i, strings.Repeat("v", 50*i)), fmt.Sprintf("r%d d:q 20 4 old %s", i, tags), fmt.Sprintf("r%d e: 0 14  ", i))
	}
	return cells
}

func TestExportInEveryCodecAndSplit(t *testing.T) {
	paths, _ := filepath.Glob("testdata/hbase-export/*.seq")
	if len(paths) != 16 {
		t.Fatalf("there are %d samples", len(paths))
	}
	want := map[string][]string{"empty": nil, "tags": sampleCells("0009080000000000000100")}
	for _, path := range paths {
		want[filepath.Base(path)] = sampleCells("")
	}
	for name, want := range want {
		for _, size := range []int64{7, 61, 300, 1 << 20} {
			if got, err := exportedCells(exportSample(t, name), size); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s in splits of %d: %v\n%q", name, size, err, got)
			}
		}
	}
}

func TestExportCutShortOrFlipped(t *testing.T) {
	want := sampleCells("")
	for _, name := range []string{"none.seq", "0.94.seq", "default-record.seq", "default-block.seq"} {
		data, unnoticed := exportSample(t, name), 0
		for size := range len(data) {
			if got, err := exportedCells(data[:size], 1<<20); err == nil && slices.Equal(got, want[:len(got)]) {
				unnoticed++
			} else if size > len("SEQ") && !strings.Contains(fmt.Sprint(err), "cut short") {
				t.Fatalf("%d bytes of %s: %v", size, name, err)
			}
		}
		if unnoticed > 9 { // after the header, and after each row and mark
			t.Errorf("%s can be cut in %d places", name, unnoticed)
		}
		for at := range data { // what has no checksum can change, but no cell can vanish
			data[at] ^= 1 << (at % 8)
			if got, err := exportedCells(data, 500); err == nil && (len(got) != len(want) || (strings.HasPrefix(name, "default") && !slices.Equal(got, want))) {
				t.Errorf("%s with byte %d changed: %q", name, at, got)
			}
			data[at] ^= 1 << (at % 8)
		}
	}
}

func FuzzExport(f *testing.F) {
	for _, name := range []string{"tags", "0.94.seq", "default-block.seq", "snappy-record.seq", "lz4-block.seq", "lzo-block.seq"} {
		f.Add(exportSample(f, name), uint16(100))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint16) {
		whole, wholeErr := exportedCells(data, 1<<30)
		parts, partsErr := exportedCells(data, int64(size)+50)
		if _, lacking := errors.AsType[*sources.MemoryError](errors.Join(wholeErr, partsErr)); !lacking && ((wholeErr == nil) != (partsErr == nil) || !slices.Equal(whole, parts)) {
			t.Fatalf("whole: %q %v\nin splits: %q %v", whole, wholeErr, parts, partsErr)
		}
	})
}
