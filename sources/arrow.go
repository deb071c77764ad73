package sources

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	arrowMagic = "ARROW1"
	// arrowContinuation stands before each message of a stream or a file, since Arrow 0.15.
	arrowContinuation = "\xff\xff\xff\xff"
	arrowUUID         = "arrow.uuid"
)

// nextBatch returns a split's batches and then io.EOF. Each is valid until the next call.
type nextBatch func() (arrow.RecordBatch, error)

func openArrow(file File, split Split) (*arrow.Schema, nextBatch, error) {
	data := io.NewSectionReader(file.Data, 0, file.Size)
	options := []ipc.Option{
		ipc.WithBodySizeLimit(file.Size), ipc.WithMetadataSizeLimit(min(file.Size, maxArrowMetadata)), ipc.WithAllocator(arrowMemory{file.budget}),
	}
	magic := make([]byte, len(arrowMagic))
	if _, err := data.ReadAt(magic, 0); err != nil || string(magic) != arrowMagic {
		return openArrowStream(bufio.NewReaderSize(data, 64<<10), split, options)
	}
	footer, err := readArrowFooter(file)
	if err != nil {
		return nil, nil, err
	}
	reader, err := ipc.NewFileReader(data, options...)
	if err != nil {
		return nil, nil, fmt.Errorf("it is not a whole Arrow file, and may be cut short: %w", err)
	}
	batchAt := func(offset int64) int {
		return int(float64(offset) / float64(file.Size) * float64(reader.NumRecords()))
	}
	next, end := batchAt(split.Start), batchAt(split.End)
	var batch arrow.RecordBatch
	return reader.Schema(), func() (_ arrow.RecordBatch, err error) {
		if batch != nil {
			batch.Release()
		}
		if next++; next <= end {
			if err = footer.checkBatch(next - 1); err == nil {
				batch, err = reader.RecordBatchAt(next - 1)
			}
			return batch, err
		}
		if split.End == file.Size {
			err = footer.checkComplete()
		}
		return nil, cmp.Or(err, io.EOF)
	}, nil
}

func openArrowStream(data *bufio.Reader, split Split, options []ipc.Option) (*arrow.Schema, nextBatch, error) {
	checked := &checkedArrowStream{data: data}
	stream, err := ipc.NewReader(checked, options...)
	if err != nil {
		return nil, nil, cmp.Or(checked.refusal, fmt.Errorf("it is not an Arrow stream: %w", err))
	}
	return stream.Schema(), func() (arrow.RecordBatch, error) {
		if split.Start > 0 { // a stream has no index, so the first split reads it all
			return nil, io.EOF
		}
		batch, err := stream.Read()
		if err == io.EOF { //nolint:errorlint // as in readArrow
			if rest, _ := data.Peek(data.Size()); len(bytes.Trim(rest, "\x00")) > 0 {
				err = errors.New("more data follows the end of the stream: keep each stream in a file of its own")
			}
		}
		return batch, cmp.Or(checked.refusal, err)
	}, nil
}

// arrowMemory counts the buffers of batches and dictionaries. An allocator can refuse only by a panic.
type arrowMemory struct{ budget *budget }

func (m arrowMemory) Allocate(size int) []byte {
	if size < 0 {
		panic("a buffer has a negative size")
	}
	if err := m.budget.take(int64(size), "one of its batches, with their dictionaries,"); err != nil {
		panic(err)
	}
	return memory.DefaultAllocator.Allocate(size)
}

func (m arrowMemory) Reallocate(size int, old []byte) []byte {
	fresh := m.Allocate(size)
	copy(fresh, old)
	m.Free(old)
	return fresh
}

func (m arrowMemory) Free(buffer []byte) { m.budget.giveBack(int64(len(buffer))) }

func describeArrow(file File, _ *Options, _ []string, layout *Layout) error {
	return guarded("Arrow", func() error {
		schema, _, err := openArrow(file, Split{})
		if err != nil {
			return err
		}
		for _, field := range schema.Fields() {
			form := arrowField(field.Type)
			form.Name = field.Name
			layout.Fields = append(layout.Fields, form)
		}
		return nil
	})
}

// arrowField asks an empty array how its values are carried. The library cannot build every
// dictionary, so those are looked through.
func arrowField(t arrow.DataType) Field {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return arrowField(t.ValueType)
	case *arrow.RunEndEncodedType:
		return arrowField(t.Encoded())
	case arrow.ExtensionType:
		if t.ExtensionName() == arrowUUID {
			return Field{}
		}
		return arrowField(t.StorageType())
	case arrow.NestedType:
		return Field{}
	}
	return newArrowColumn(array.NewBuilder(memory.DefaultAllocator, t).NewArray(), nil).field
}

func readArrow(r *request) (Extent, error) {
	extent := Extent{Start: r.split.Start, End: r.split.End}
	err := guarded("Arrow", func() error {
		_, next, err := openArrow(r.file, r.split)
		for err == nil {
			var batch arrow.RecordBatch
			switch batch, err = next(); {
			case err == io.EOF: //nolint:errorlint // one that is wrapped means that the file is cut short
				return nil
			case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
				return fmt.Errorf("its Arrow data is cut short: %w", err)
			case err != nil:
				return fmt.Errorf("its Arrow data cannot be read: %w", err)
			}
			err = emitBatch(r, batch, &extent)
		}
		return err
	})
	return extent, err
}

func emitBatch(r *request, batch arrow.RecordBatch, extent *Extent) error {
	columns := make([]arrowColumn, batch.NumCols())
	for i := range columns {
		if rows := int64(batch.Column(i).Len()); rows != batch.NumRows() {
			return fmt.Errorf("its Arrow data is damaged: a batch counts %d rows, and its column %q holds %d", batch.NumRows(), batch.ColumnName(i), rows)
		}
		if r.wants(i) {
			text := nestedClaim(r.file.budget, batch.ColumnName(i))
			defer text.release()
			columns[i] = newArrowColumn(batch.Column(i), text)
		}
	}
	record := Record{Values: make([][]byte, len(columns))}
	for row := range int(batch.NumRows()) {
		for i := range columns {
			if columns[i].value != nil {
				record.Values[i] = columns[i].value(row)
			}
		}
		extent.Lines++
		record.Line = extent.Lines
		if err := r.emit(&record); err != nil {
			return err
		}
	}
	return nil
}
