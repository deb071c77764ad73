package loader

import (
	"bytes"
	"context"
	"slices"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// DescribeTree reads the ends of the files that other software wrote as <family>/<file>. Where
// HBase's own tool passes over what it cannot load, this fails. Files without cells are left out.
func DescribeTree(ctx context.Context, root storage.Path, found []storage.Found) ([]jobdir.HFile, error) {
	described := make([]jobdir.HFile, len(found))
	err := pipeline.Each(ctx, 8, len(found), func(_ context.Context, _, i int) (err error) {
		path := found[i].Path
		if path.Dir().Dir().String() != root.String() {
			return fault.BadInput.Errorf("%s is not where a file to load belongs, which is %s/<family>/<file>", path, root)
		}
		return hfile.With(path, func(reader *hfile.Reader) error {
			described[i], err = describe(path, reader)
			return err
		})
	})
	var files []jobdir.HFile
	for _, file := range described {
		if file.Cells > 0 {
			files = append(files, file)
		}
	}
	return files, err
}

func describe(path storage.Path, reader *hfile.Reader) (jobdir.HFile, error) {
	family := path.Dir().Base()
	f := jobdir.HFile{ID: family + "/" + path.Base(), Family: family, Name: path.Base()}
	if err := hbase.CheckFamilyName(family); err != nil || reader.Trailer.Cells == 0 {
		return f, err
	}
	if err := reader.Trailer.CheckOrder(); err != nil {
		return f, err
	}
	first, last := reader.Edges()
	if string(last.Family) != family {
		return f, fault.BadInput.Errorf("its cells are of family %s, and its folder says %s", cell.Escape(last.Family), family)
	}
	f.First, f.Last = hfile.AppendKey(nil, &first), hfile.AppendKey(nil, &last)
	f.Size, f.Cells = reader.Size(), reader.Trailer.Cells
	var err error
	f.Known, err = knownCells(reader, last.Row)
	return f, err
}

// knownCells reads the first cell of the file and of a few rows inside it, and its last cell.
func knownCells(reader *hfile.Reader, lastRow []byte) (known []jobdir.KnownCell, err error) {
	landmarks, err := reader.Landmarks(reader.Size() / 4)
	if err != nil {
		return nil, err
	}
	starts := [][]byte{nil}
	for i := 1; i < len(landmarks) && i < 4; i++ {
		starts = append(starts, landmarks[i].Row)
	}
	for _, start := range starts {
		scanner := reader.Scan()
		if scanner.SeekRow(start); scanner.Next() {
			var picker jobdir.Picker
			picker.Add(&scanner.Cell, jobdir.SumOf(&scanner.Cell), false)
			known = append(known, picker.Known(hfile.AppendKey(nil, &scanner.Cell))...)
		}
		if err := scanner.Err(); err != nil {
			return nil, err
		}
	}
	var picker jobdir.Picker
	var lastKey []byte
	err = eachCell(reader, cell.Range{Start: lastRow}, func(c *cell.Cell) error {
		picker.Add(c, jobdir.SumOf(c), true)
		lastKey = hfile.AppendKey(lastKey[:0], c)
		return nil
	})
	if ofLastRow := picker.Known(lastKey); len(ofLastRow) > 0 {
		known = append(known, ofLastRow[len(ofLastRow)-1])
	}
	return slices.CompactFunc(known, func(a, b jobdir.KnownCell) bool { return bytes.Equal(a.Key, b.Key) }), err
}
