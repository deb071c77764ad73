package sources

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// This file rewrites the sound data pages that the library's decoders refuse.

// decodable returns a data page in a form that the library reads, and changes its header to match.
func (p *parquetPages) decodable(h *pageHeader, body []byte) ([]byte, error) {
	start := valuesStart(h, p.column, body)
	switch {
	case start > int64(len(body)):
		return nil, errors.New("a page is damaged, and is shorter than its levels")
	case start == int64(len(body)): // some writers give a page of nulls not even the header of its encoding
		h.encoding = parquet.Encodings.Plain
	case h.encoding == parquet.Encodings.DeltaByteArray && p.column.PhysicalType() == parquet.Types.FixedLenByteArray:
		return deltasToPlain(p, h, body[:start], body[start:], parquet.Types.ByteArray, p.column.TypeLength(), p.appendFixed)
	case h.encoding == parquet.Encodings.DeltaBinaryPacked && p.column.PhysicalType() == parquet.Types.Int32 && p.wideDeltas:
		return deltasToPlain(p, h, body[:start], body[start:], parquet.Types.Int64, 4, appendNarrowed)
	}
	return body, nil
}

// valuesStart returns the size of the levels at the front of a data page.
func valuesStart(h *pageHeader, column *schema.Column, body []byte) int64 {
	if h.kind == pqfile.PageTypeDataPageV2 {
		return h.levelsSize()
	}
	var start int64
	skip := func(highest int16, encoding parquet.Encoding) {
		switch {
		case highest == 0:
		case encoding != parquet.Encodings.RLE:
			start += (int64(h.values)*int64(bits.Len16(uint16(highest))) + 7) / 8
		case start+4 <= int64(len(body)):
			start += 4 + int64(binary.LittleEndian.Uint32(body[start:]))
		default:
			start += 4
		}
	}
	skip(column.MaxRepetitionLevel(), h.repeatsEncoding)
	skip(column.MaxDefinitionLevel(), h.definedEncoding)
	return start
}

// appendFixed is for DELTA_BYTE_ARRAY on values of a fixed length, such as the long decimals in parquet-java's
// second version of the format. The library decodes it only for those of any length.
func (p *parquetPages) appendFixed(dst []byte, value parquet.ByteArray) ([]byte, error) {
	if len(value) != p.column.TypeLength() {
		return nil, errors.New("a page is damaged, and has a value of another length than its column")
	}
	return append(dst, value...), nil
}

// appendNarrowed is for DuckDB's deltas of 32-bit numbers, which take up to 33 bits.
func appendNarrowed(dst []byte, value int64) ([]byte, error) {
	return binary.LittleEndian.AppendUint32(dst, uint32(value)), nil
}

// deltasToPlain has the library decode a page's values as a more general type, and encodes them as PLAIN.
func deltasToPlain[T any](p *parquetPages, h *pageHeader, levels, encoded []byte, general parquet.Type, width int,
	appendPlain func([]byte, T) ([]byte, error)) ([]byte, error) {
	var count uint64
	for rest, i := encoded, 0; i < 3; i++ { // it follows the size of a block and the number of its parts
		var size int
		count, size = binary.Uvarint(rest)
		rest = rest[max(size, 0):]
	}
	if count > uint64(h.values) || int64(count)*int64(width) > 1<<30 {
		return nil, errors.New("a page is damaged, and has more values than its header says")
	}
	plain, err := p.plain.resize(int64(len(levels))+int64(count)*int64(width), 0)
	if err != nil {
		return nil, err
	}
	plain = append(plain[:0], levels...)
	required, rle := parquet.Repetitions.Required, parquet.Encodings.RLE
	leaf := schema.MustPrimitive(schema.NewPrimitiveNode("", required, general, -1, -1))
	page := pqfile.NewDataPageV1(memory.NewBufferBytes(encoded), int32(count), h.encoding, rle, rle, int32(len(encoded)))
	//nolint:staticcheck // as in readRowGroup
	decoder := pqfile.NewColumnReader(schema.NewColumn(leaf, 0, 0), &onePage{next: page}, memory.DefaultAllocator, p.pool)
	batch := make([]T, max(min(parquetBatch, batchBytes/width), 1))
	for left := int(count); left > 0; {
		_, n, err := decoder.(batchReader[T]).ReadBatchInPage(int64(min(left, len(batch))), batch, nil, nil)
		if err != nil || n == 0 {
			return nil, cmp.Or(err, decoder.Err(), errors.New("a page is damaged, and lacks values"))
		}
		for _, value := range batch[:n] {
			if plain, err = appendPlain(plain, value); err != nil {
				return nil, err
			}
		}
		left -= n
	}
	h.encoding, h.size = parquet.Encodings.Plain, int32(len(plain))
	return plain, nil
}

// onePage gives a decoder a single page.
type onePage struct {
	pqfile.PageReader // as in parquetPages
	page, next        pqfile.Page
}

func (p *onePage) Page() pqfile.Page { return p.page }
func (p *onePage) Err() error        { return nil }

func (p *onePage) Next() bool {
	p.page, p.next = p.next, nil
	return p.page != nil
}
