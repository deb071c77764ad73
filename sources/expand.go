package sources

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/hbulk/hbulk/internal/hbase/codec"
)

// expander decompresses one block after another, none of which states its size. Blocks can be tiny, so it
// keeps its decoder between them.
type expander func(into *growingBuffer, stored []byte) ([]byte, error)

// streamExpander takes a function that starts a decoder anew.
func streamExpander(start func(stored *bytes.Reader) (io.Reader, error)) expander {
	var source bytes.Reader
	return func(into *growingBuffer, stored []byte) ([]byte, error) {
		source.Reset(stored)
		stream, err := start(&source)
		if err != nil {
			return nil, noEOF(err)
		}
		return into.readAll(stream)
	}
}

func noExpander(*budget) expander {
	return func(_ *growingBuffer, stored []byte) ([]byte, error) { return stored, nil }
}

func flateExpander(*budget) expander {
	stream := flate.NewReader(nil)
	return streamExpander(func(stored *bytes.Reader) (io.Reader, error) {
		return stream, stream.(flate.Resetter).Reset(stored, nil)
	})
}

func zlibExpander(*budget) expander {
	var stream io.Reader
	return streamExpander(func(stored *bytes.Reader) (_ io.Reader, err error) {
		if used, ok := stream.(zlib.Resetter); ok {
			return stream, used.Reset(stored, nil)
		}
		stream, err = zlib.NewReader(stored)
		return stream, err
	})
}

func gzipExpander(*budget) expander {
	stream := new(gzip.Reader)
	return streamExpander(func(stored *bytes.Reader) (io.Reader, error) { return stream, stream.Reset(stored) })
}

func bzip2Expander(*budget) expander {
	return streamExpander(func(stored *bytes.Reader) (io.Reader, error) { return bzip2.NewReader(stored), nil })
}

func xzExpander(memory *budget) expander {
	dictionary := claim{budget: memory, what: "its xz dictionary"}
	stream, _ := xz.NewReader(nil, maxXZDictionary) // with no data, nothing can be wrong
	expand := streamExpander(func(stored *bytes.Reader) (io.Reader, error) { return stream, stream.Reset(stored) })
	return func(into *growingBuffer, stored []byte) ([]byte, error) {
		if err := dictionary.raise(xzDictionarySize(stored)); err != nil {
			return nil, err
		}
		return expand(into, stored)
	}
}

// zstdExpander decodes into the buffer itself, and so needs no window.
func zstdExpander(*budget) expander {
	return func(into *growingBuffer, stored []byte) ([]byte, error) {
		for room := max(int64(cap(into.data)), 4*int64(len(stored)), 128<<10); ; room *= 2 {
			data, err := into.resize(room)
			if err != nil {
				return nil, err
			}
			n, err := codec.Zstd.DecompressChunk(data, stored)
			// Four bytes can stand for 128 KiB, and no more, whatever size a frame claims.
			if !errors.Is(err, zstd.ErrDecoderSizeExceeded) || room > int64(len(stored))<<15 {
				return data[:n], err
			}
		}
	}
}

// checkedSnappyExpander is for Avro, where a Snappy block is followed by the CRC-32 of its content.
func checkedSnappyExpander(*budget) expander {
	const mostGrowth = 32
	return func(into *growingBuffer, stored []byte) ([]byte, error) {
		end := max(len(stored)-crc32.Size, 0)
		size, err := s2.DecodedLen(stored[:end])
		if err != nil || size > mostGrowth*end {
			return nil, s2.ErrCorrupt
		}
		data, err := into.resize(int64(size))
		if err == nil {
			data, err = s2.Decode(data, stored[:end])
		}
		if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(stored[end:]) {
			err = errors.New("its checksum is wrong")
		}
		return data, err
	}
}

// blockStreamExpander is for Hadoop's framing.
func blockStreamExpander(c codec.Codec) func(*budget) expander {
	return func(memory *budget) expander {
		stream := newBlockStream(c, bufio.NewReader(nil), memory)
		return streamExpander(func(stored *bytes.Reader) (io.Reader, error) {
			stream.stored.Reset(stored)
			return stream, nil
		})
	}
}
