package codec

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/anchore/go-lzo"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

var (
	zstdMagic   = []byte{0x28, 0xB5, 0x2F, 0xFD}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	})

	errWrongSize = errors.New("it does not expand to the size in its header")
)

// ErrDictionary is for a payload that is sound, and cannot be read by itself.
var ErrDictionary = errors.New("it was compressed with a ZSTD dictionary, which is not supported: " +
	"take hbase.io.compress.zstd.dictionary off its family, major-compact the table, and take a new snapshot")

// Framing returns the codec that wrote a payload. It differs from c only for bare zstd frames.
func (c Codec) Framing(payload []byte) Codec {
	if c.Algorithm() == Zstd && bytes.HasPrefix(payload, zstdMagic) {
		return ZstdHadoop
	}
	return c.Algorithm()
}

// Decompress fills dst, whose length is the known size of the payload, from src.
func (c Codec) Decompress(dst, src []byte) error {
	if len(dst) == 0 {
		return nil // writers differ in how they frame nothing
	}
	switch c.Framing(src) {
	case None:
		return filled(dst, copy(dst, src), nil)
	case Gzip:
		return readGzip(dst, src)
	case Snappy, LZ4, LZO, Zstd:
		return readBlockStream(dst, src, c.DecompressChunk)
	case Bzip2:
		return readWhole(dst, bzip2.NewReader(bytes.NewReader(src)))
	case ZstdHadoop:
		n, err := readZstd(dst, src)
		return filled(dst, n, err)
	}
	return fmt.Errorf("unknown codec %q", c)
}

// DecompressChunk expands one chunk of a block stream into the front of dst, and returns its size.
func (c Codec) DecompressChunk(dst, src []byte) (int, error) {
	switch c.Algorithm() {
	case Snappy:
		return readSnappy(dst, src)
	case LZ4:
		return lz4.UncompressBlock(src, dst)
	case LZO:
		return lzo.Decompress(src, dst)
	case Zstd:
		return readZstd(dst, src)
	}
	return 0, fmt.Errorf("codec %q has no chunks", c)
}

func filled(dst []byte, n int, err error) error {
	if err == nil && n != len(dst) {
		return errWrongSize
	}
	return err
}

// readBlockStream reads groups, each a size followed by as many chunks as it takes to reach it.
func readBlockStream(dst, src []byte, decompress func(dst, src []byte) (int, error)) error {
	takeSize := func(limit int) (int, bool) {
		if len(src) < 4 {
			return 0, false
		}
		size := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return size, size <= limit
	}
	for len(dst) > 0 {
		groupSize, ok := takeSize(len(dst))
		if !ok {
			return errWrongSize
		}
		for group := dst[:groupSize]; len(group) > 0; {
			size, ok := takeSize(len(src) - 4)
			if !ok {
				return errWrongSize
			}
			n, err := decompress(group, src[:size])
			if err != nil {
				return err
			}
			group, src = group[n:], src[size:]
		}
		dst = dst[groupSize:]
	}
	return nil
}

func readSnappy(dst, src []byte) (int, error) {
	if size, err := s2.DecodedLen(src); err != nil || size > len(dst) {
		return 0, errWrongSize
	}
	out, err := s2.Decode(dst, src)
	return len(out), err
}

func readZstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	if errors.Is(err, zstd.ErrUnknownDictionary) {
		return 0, ErrDictionary
	}
	if len(out) > len(dst) {
		return 0, errWrongSize
	}
	return copy(dst, out), err // the decoder moves to a new buffer when it wants slack
}

func readGzip(dst, src []byte) error {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return readWhole(dst, r)
}

func readWhole(dst []byte, stream io.Reader) error {
	_, err := io.ReadFull(stream, dst)
	return err
}
