package sources

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/hbulk/hbulk/internal/hbase/codec"
)

const (
	// chunkPadding is read past a column chunk, since parquet-mr before 1.2.9 left a header out of its size.
	chunkPadding = 100
	// maxPageStatistic bounds a value in a page's header.
	maxPageStatistic = 4 << 20
	// parquetLZ4Frame begins a page in LZ4's own frame format. No bare block begins so, with a match.
	parquetLZ4Frame = "\x04\x22\x4d\x18"
)

// parquetPages reads the pages of one column of one row group for the library's decoders. The
// library's own reader checks no checksum, and allocates whatever a header asks for.
type parquetPages struct {
	pqfile.PageReader // for the methods that seek and reset, which are never called

	column  *schema.Column
	chunk   *metadata.ColumnChunkMetaData
	stream  *bufio.Reader
	headers thrift.TProtocol
	left    int64 // values in the pages to come

	dictionary, data pageBuffer
	plain            pageBuffer  // a data page that has been rewritten
	pool             *sync.Pool  // the buffers of decoders
	stored           *pageBuffer // shared by the columns, since a page is decompressed at once

	wideDeltas bool // the writer does not let the deltas of 32-bit numbers wrap around

	page pqfile.Page
	err  error
}

func newParquetPages(file File, chunk *metadata.ColumnChunkMetaData, column *schema.Column, readSize int64, stored *pageBuffer, reader *pqfile.Reader) (*parquetPages, error) {
	start := chunk.DataPageOffset()
	if dictionary := chunk.DictionaryPageOffset(); chunk.HasDictionaryPage() && dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	switch {
	case chunk.CryptoMetadata() != nil:
		return nil, errors.New("it is encrypted: leave it out with --drop")
	case min(start, chunk.TotalCompressedSize(), chunk.NumValues()) < 0 || chunk.TotalCompressedSize() > file.Size-start:
		return nil, errors.New("the footer is damaged, and places it outside the file")
	}
	size := min(chunk.TotalCompressedSize()+chunkPadding, file.Size-start)
	p := &parquetPages{column: column, chunk: chunk, left: chunk.NumValues(), stored: stored, pool: reader.BufferPool()}
	p.wideDeltas = strings.HasPrefix(reader.MetaData().GetCreatedBy(), "DuckDB")
	p.stream = bufio.NewReaderSize(io.NewSectionReader(file.Data, start, size), int(min(readSize, size)))
	p.headers = thrift.NewTCompactProtocolConf(&thrift.StreamTransport{Reader: p.stream}, &thrift.TConfiguration{MaxMessageSize: maxPageStatistic})
	p.data.claim = claim{budget: file.budget, what: fmt.Sprintf("its pages, up to those of column %q,", column.Path())}
	p.dictionary.claim, p.plain.claim = p.data.claim, p.data.claim
	return p, nil
}

func (p *parquetPages) Page() pqfile.Page { return p.page }
func (p *parquetPages) Err() error        { return p.err }

// GetDictionaryPage is only asked when values need a dictionary that has not come before them.
func (p *parquetPages) GetDictionaryPage() (*pqfile.DictionaryPage, error) {
	return nil, errors.New("its dictionary is missing")
}

func (p *parquetPages) Close() error {
	p.dictionary.release()
	p.data.release()
	p.plain.release()
	p.page = nil
	return nil
}

func (p *parquetPages) Next() bool {
	for p.page = nil; p.page == nil && p.err == nil && p.left > 0; {
		p.page, p.err = p.readPage()
	}
	return p.page != nil
}

// readPage returns nil for a page that has no values.
func (p *parquetPages) readPage() (pqfile.Page, error) {
	h, err := readPageHeader(p.headers)
	isData := h.kind == pqfile.PageTypeDataPage || h.kind == pqfile.PageTypeDataPageV2
	switch {
	case err != nil:
		return nil, fmt.Errorf("the header of a page is damaged, with %d values to come: %w", p.left, err)
	case int64(h.storedSize) > p.chunk.TotalCompressedSize() || (isData && int64(h.values) > p.left):
		return nil, errors.New("a page is damaged, and holds more than the footer says")
	case h.kind == pqfile.PageTypeDictionaryPage:
		body, err := p.readBody(&h, &p.dictionary)
		if err != nil {
			return nil, err
		}
		return pqfile.NewDictionaryPage(memory.NewBufferBytes(body), h.values, h.encoding), nil
	case !isData || h.values == 0:
		_, err := p.stream.Discard(int(h.storedSize))
		return nil, err
	}
	body, err := p.readBody(&h, &p.data)
	if err == nil {
		body, err = p.decodable(&h, body)
	}
	if err != nil {
		return nil, err
	}
	if p.left -= int64(h.values); h.kind == pqfile.PageTypeDataPage {
		return pqfile.NewDataPageV1(memory.NewBufferBytes(body), h.values, h.encoding, h.definedEncoding, h.repeatsEncoding, h.size), nil
	}
	return pqfile.NewDataPageV2(memory.NewBufferBytes(body), h.values, h.nulls, h.rows, h.encoding, h.definedSize, h.repeatsSize, h.size, false), nil
}

// readBody returns a page's bytes, checked and decompressed.
func (p *parquetPages) readBody(h *pageHeader, into *pageBuffer) ([]byte, error) {
	compressed := !h.uncompressed && p.chunk.Compression() != compress.Codecs.Uncompressed
	if !compressed {
		h.size = h.storedSize
	}
	body, err := into.resize(int64(h.size), p.decodingSize(h))
	stored := body
	if compressed && err == nil {
		stored, err = p.stored.resize(int64(h.storedSize), 0)
	}
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(p.stream, stored); err != nil {
		return nil, fmt.Errorf("a page is damaged, and reaches past its column: %w", err)
	}
	if h.hasChecksum && crc32.ChecksumIEEE(stored) != h.checksum {
		return nil, errors.New("a page is damaged, and fails its checksum: get the file again from where it was written")
	}
	if levels := h.levelsSize(); compressed {
		copy(body, stored[:levels])
		if err := decompressPage(p.chunk.Compression(), body[levels:], stored[levels:]); err != nil {
			return nil, fmt.Errorf("a page cannot be decompressed: %w", err)
		}
	}
	return body, nil
}

// decodingSize returns the memory that a page's values take beyond the page.
func (p *parquetPages) decodingSize(h *pageHeader) int64 {
	const sliceSize, twoLengths = 24, 8
	size, values := int64(h.size), int64(h.values)
	isDictionary, outside := h.kind == pqfile.PageTypeDictionaryPage, (copies-1)*size/max(values, 1)
	switch isBytes := p.chunk.Type() == parquet.Types.ByteArray || p.chunk.Type() == parquet.Types.FixedLenByteArray; {
	case isDictionary && isBytes:
		return outside + sliceSize*min(values, size)
	case isDictionary:
		return size
	case h.encoding == parquet.Encodings.DeltaByteArray || h.encoding == parquet.Encodings.DeltaLengthByteArray:
		return outside + twoLengths*values
	}
	return outside
}

var zstdPages = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// decompressPage fills body exactly, and takes no more memory whatever size the stored bytes claim.
func decompressPage(compression compress.Compression, body, stored []byte) error {
	errSize := errors.New("it is damaged, and has another size than its header says")
	if len(body) == 0 {
		return nil
	}
	switch compression {
	case compress.Codecs.Lz4: // parquet-java frames it as Hadoop does, and older C++ and Python writers do not
		if codec.LZ4.Decompress(body, stored) == nil {
			return nil
		}
		compression = compress.Codecs.Lz4Raw
		if bytes.HasPrefix(stored, []byte(parquetLZ4Frame)) {
			_, err := io.ReadFull(lz4.NewReader(bytes.NewReader(stored)), body)
			return err
		}
	case compress.Codecs.Lzo:
		return codec.LZO.Decompress(body, stored)
	}
	decoder, err := compress.GetCodec(compression)
	if err != nil {
		return err
	}
	var result []byte
	switch compression {
	case compress.Codecs.Zstd:
		decoder, _ := zstdPages() // its options are valid
		result, err = decoder.DecodeAll(stored, body[:0])
	case compress.Codecs.Snappy:
		if size, _ := snappy.DecodedLen(stored); size != len(body) {
			return errSize
		}
		fallthrough
	default:
		result, err = compress.Decode(decoder, body, stored)
	}
	if err == nil && len(result) != len(body) {
		return errSize
	}
	if err == nil && &result[0] != &body[0] {
		copy(body, result)
	}
	return err
}

// pageBuffer holds one page at a time.
type pageBuffer struct {
	claim claim
	bytes []byte
}

// resize returns room for a page, and claims so much more for what is made of it.
func (b *pageBuffer) resize(size, more int64) ([]byte, error) {
	const overrun = 64 // decoders are faster when they may write past the end
	capacity := int64(cap(b.bytes))
	if size+overrun > capacity {
		b.release()
		capacity = size + overrun + min(size/8, 256<<10) // the next page is often a little larger
	}
	if err := b.claim.raise(capacity + more); err != nil {
		return nil, err
	}
	if b.bytes == nil {
		b.bytes = make([]byte, capacity)
	}
	return b.bytes[:size], nil
}

func (b *pageBuffer) release() {
	b.bytes = nil
	b.claim.release()
}
