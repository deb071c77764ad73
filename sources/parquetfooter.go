package sources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"
)

// readParquetFooter opens a file even if it has logical types that the library refuses.
func readParquetFooter(file File) (reader *pqfile.Reader, err error) {
	data, size := io.NewSectionReader(file.Data, 0, file.Size), footerSize(file, "PAR1")
	if size >= file.Size {
		size = 0 // the library says what is wrong
	}
	if err := file.budget.take(footerGrowth*size, "its footer"); err != nil {
		return nil, err
	}
	err = guarded("Parquet", func() error {
		if reader, err = pqfile.NewParquetReader(data); err != nil {
			return fmt.Errorf("it is not a whole Parquet file, and may be cut short: %w", err)
		}
		return nil
	})
	if err == nil || size == 0 {
		return reader, err
	}
	if err := file.budget.take(footerGrowth*size, "its footer"); err != nil {
		return nil, err
	}
	footer := make([]byte, size)
	if _, readErr := data.ReadAt(footer, file.Size-size-8); readErr != nil {
		return nil, err
	}
	plain, plainErr := withoutUnknownTypes(footer)
	if plainErr != nil {
		return nil, err
	}
	return pqfile.NewParquetReader(data, pqfile.WithMetadata(plain))
}

// withoutUnknownTypes parses a footer, and leaves a column whose logical type is unknown, or does not fit it,
// with its older converted type or else with its physical one. The format asks this of readers.
func withoutUnknownTypes(footer []byte) (*metadata.FileMetaData, error) {
	ctx, buffer := context.Background(), &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(footer)}
	protocol := thrift.NewTCompactProtocolConf(buffer, &thrift.TConfiguration{MaxMessageSize: int32(min(len(footer), 1<<30))})
	parsed := newLike(metadata.FileMetaData{}.FileMetaData)
	if err := parsed.Read(ctx, protocol); err != nil {
		return nil, err
	}
	for _, element := range parsed.Schema {
		accepted := func() bool {
			return guarded("Parquet", func() (err error) {
				if element.GetNumChildren() == 0 && element.IsSetType() {
					_, err = schema.PrimitiveNodeFromThrift(element)
				} else {
					_, err = schema.GroupNodeFromThrift(element, nil)
				}
				return err
			}) == nil
		}
		if accepted() {
			continue
		}
		if element.GetScale() != 0 || (element.IsSetLogicalType() && element.LogicalType.IsSetDECIMAL()) {
			return nil, errors.New("a decimal is damaged") // its digits alone would be another number
		}
		if element.LogicalType = nil; !accepted() {
			element.ConvertedType = nil
		}
	}
	parsed.ColumnOrders = nil // they are of no use here, and an unknown one cannot be written
	buffer.Reset()
	if err := parsed.Write(ctx, protocol); err != nil {
		return nil, err
	}
	return metadata.NewFileMetaData(buffer.Bytes(), nil)
}

// listedEnd returns the end of the last column chunk, page index or bloom filter that a footer lists.
func listedEnd(footer *metadata.FileMetaData) (end int64) {
	for _, group := range footer.RowGroups {
		for _, chunk := range group.Columns {
			end = max(end, chunk.GetColumnIndexOffset()+int64(chunk.GetColumnIndexLength()), chunk.GetOffsetIndexOffset()+int64(chunk.GetOffsetIndexLength()))
			if pages := chunk.MetaData; pages != nil {
				start := pages.DataPageOffset
				if dictionary := pages.GetDictionaryPageOffset(); dictionary > 0 && dictionary < start {
					start = dictionary
				}
				end = max(end, start+pages.TotalCompressedSize, pages.GetBloomFilterOffset()+int64(pages.GetBloomFilterLength()))
			}
		}
	}
	return end
}

// newLike makes a value of a type that the library uses in its API, and does not export.
func newLike[T any](*T) *T { return new(T) }
