package sources

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/pierrec/lz4/v4"

	"github.com/hbulk/hbulk/internal/hbase/codec"
)

// compressions lists how text may be compressed. The content decides, and never the file's name.
var compressions = []compression{
	{"gzip", []string{".gz"}, beginsWith("\x1f\x8b"), openGzip},
	{"zstd", []string{".zst", ".zstd"}, isZstd, openZstd},
	{"bzip2", []string{".bz2"}, isBzip2, openBzip2},
	{"xz", []string{".xz"}, beginsWith(xzMagic), openXZ},
	{"deflate", []string{".deflate", ".zz"}, isZlib, openZlib},
	{"lzop", []string{".lzo"}, beginsWith(lzopMagic), openLzop},
	{"snappy", []string{".sz"}, beginsWith("\xff\x06\x00\x00sNaPpY"), openSnappy},
	{"lz4", []string{".lz4"}, beginsWith("\x04\x22\x4d\x18", "\x02\x21\x4c\x18"), openLZ4},
	// Hadoop's block streams have no magic, and are told apart by findBlockStream.
	{blockStreamName(codec.Snappy), []string{".snappy"}, nil, openBlockStream(codec.Snappy)},
	{blockStreamName(codec.LZ4), nil, nil, openBlockStream(codec.LZ4)},
	{blockStreamName(codec.LZO), []string{".lzo_deflate"}, nil, openBlockStream(codec.LZO)},
	{blockStreamName(codec.Zstd), nil, nil, openBlockStream(codec.Zstd)},
}

type compression struct {
	name       string
	extensions []string
	knows      func(front []byte) bool
	open       opener
}

type opener func(stored *bufio.Reader, memory *budget) (io.ReadCloser, error)

// compressionOf returns the compression that begins with these bytes, if any.
func compressionOf(front []byte) string {
	for _, c := range compressions {
		if c.knows != nil && c.knows(front) {
			return c.name
		}
	}
	return ""
}

func compressionNames() (names []string) {
	for _, c := range compressions {
		names = append(names, c.name)
	}
	return names
}

// decompress returns the text of a file that has the named compression, or none.
func decompress(stored *bufio.Reader, name string, memory *budget) (io.ReadCloser, error) {
	if name == "" {
		return io.NopCloser(stored), nil
	}
	for _, c := range compressions {
		if c.name == name {
			return c.open(stored, memory)
		}
	}
	return nil, fmt.Errorf("only %s can be read", oneOf(compressionNames()))
}

func beginsWith(magics ...string) func([]byte) bool {
	return func(front []byte) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(front, []byte(magic)) })
	}
}

func openGzip(stored *bufio.Reader, _ *budget) (io.ReadCloser, error) { return gzip.NewReader(stored) }

// isBzip2 looks on to the first block or the end mark, since text can begin with the same letters.
func isBzip2(front []byte) bool {
	return len(front) >= 10 && string(front[:3]) == "BZh" && (string(front[4:10]) == "1AY&SY" || front[4] == 0x17)
}

func openBzip2(stored *bufio.Reader, _ *budget) (io.ReadCloser, error) {
	return io.NopCloser(bzip2.NewReader(stored)), nil
}

// isZlib tries the data, since the two bytes of the header can be the start of text, as in "x^2" or Hive's "x\x01y".
func isZlib(front []byte) bool {
	if len(front) == 0 || front[0] != 0x78 {
		return false
	}
	stream, err := zlib.NewReader(bytes.NewReader(front))
	if err == nil {
		_, err = io.Copy(io.Discard, stream)
	}
	return err == nil || (errors.Is(err, io.ErrUnexpectedEOF) && !isPlainText(front))
}

// zlibText reads one stream after another, as Hadoop does.
type zlibText struct {
	io.ReadCloser
	stored *bufio.Reader
}

func openZlib(stored *bufio.Reader, _ *budget) (io.ReadCloser, error) {
	stream, err := zlib.NewReader(stored)
	return zlibText{stream, stored}, err
}

func (z zlibText) Read(buffer []byte) (int, error) {
	n, err := z.ReadCloser.Read(buffer)
	if errors.Is(err, io.EOF) {
		if _, err = z.stored.Peek(1); err == nil {
			err = z.ReadCloser.(zlib.Resetter).Reset(z.stored, nil)
		}
	}
	return n, err
}

func openSnappy(stored *bufio.Reader, _ *budget) (io.ReadCloser, error) {
	return io.NopCloser(s2.NewReader(stored, s2.ReaderMaxBlockSize(64<<10))), nil
}

// claimedText holds a claim until it is closed.
type claimedText struct {
	io.Reader
	memory *claim
}

func (t claimedText) Close() error {
	t.memory.release()
	return nil
}

func openLZ4(stored *bufio.Reader, memory *budget) (io.ReadCloser, error) {
	block := int64(8 << 20) // in the legacy format
	if front, _ := stored.Peek(6); len(front) == 6 && front[0] == 0x04 {
		block = 1 << (8 + 2*(front[5]>>4&7))
	}
	buffers := &claim{budget: memory, what: "its LZ4 blocks"}
	return claimedText{lz4.NewReader(stored), buffers}, buffers.raise(2 * block)
}
