package orc

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/anchore/go-lzo"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxChunkSize is well above the 8 MiB that a chunk's header can state.
const maxChunkSize = 64 << 20

var errChunkSize = errors.New("it is larger than the file's chunks may be")

// codec decompresses chunks, none of which says how large it will be.
type codec struct {
	// expand fills the start of dst, and returns how much of it.
	expand func(dst, src []byte) (int, error)
	// spare has room for any chunk. It is shared, so that a short stream needs no such room of its own.
	spare []byte
}

func newCodec(kind, chunkSize int64, memory Memory) (*codec, error) {
	c := &codec{}
	switch kind {
	case 0:
		return nil, nil
	case 1:
		c.expand = newInflater()
	case 2:
		c.expand = expandSnappy
	case 3:
		c.expand = func(dst, src []byte) (int, error) { return lzo.Decompress(src, dst) }
	case 4:
		c.expand = func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }
	case 5:
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		if err != nil {
			return nil, err
		}
		c.expand = func(dst, src []byte) (int, error) {
			out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
			if len(out) > len(dst) {
				return 0, errChunkSize
			}
			return copy(dst, out), err // free, unless the decoder has moved to a buffer of its own
		}
	default:
		name := "Brotli"
		if kind != 6 {
			name = fmt.Sprint("codec number ", kind)
		}
		return nil, fmt.Errorf("it is ORC compressed with %s, which cannot be read: write it with zlib, Snappy, LZ4, ZSTD or LZO", name)
	}
	if chunkSize == 0 {
		chunkSize = 256 << 10 // the default of writers that do not state it
	}
	if chunkSize > maxChunkSize {
		return nil, fmt.Errorf("its ORC chunks have %d bytes, and the limit is %d MiB: write it with a smaller orc.compress.size", chunkSize, maxChunkSize>>20)
	}
	if err := memory.Take(chunkSize, "its compressed chunks"); err != nil {
		return nil, err
	}
	c.spare = make([]byte, chunkSize)
	return c, nil
}

func expandSnappy(dst, src []byte) (int, error) {
	if size, err := s2.DecodedLen(src); err == nil && size > len(dst) {
		return 0, errChunkSize
	}
	out, err := s2.Decode(dst, src)
	return len(out), err
}

// newInflater is for what ORC calls zlib, which is deflate with no header and no checksum.
func newInflater() func(dst, src []byte) (int, error) {
	var stored bytes.Reader
	inflater := flate.NewReader(&stored)
	return func(dst, src []byte) (size int, err error) {
		stored.Reset(src)
		err = inflater.(flate.Resetter).Reset(&stored, nil)
		for n := 0; err == nil && size < len(dst); size += n {
			n, err = inflater.Read(dst[size:])
		}
		if err == nil {
			var beyond int
			if beyond, err = inflater.Read(make([]byte, 1)); beyond > 0 {
				err = errChunkSize
			}
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return size, err
	}
}
