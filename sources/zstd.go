package sources

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/zstd"
)

const zstdMagic = "\x28\xb5\x2f\xfd"

// maxZstdWindow is what the zstd command accepts without being asked for more.
const maxZstdWindow = 128 << 20

// zstdText counts the decoder's window, which takes memory only as the text fills it.
type zstdText struct {
	decoder      *zstd.Decoder
	memory       claim
	window, read int64
}

// isZstd also knows the skippable frame that pzstd puts first.
func isZstd(front []byte) bool {
	return beginsWith(zstdMagic, "\x50\x2a\x4d\x18")(front)
}

func openZstd(stored *bufio.Reader, memory *budget) (io.ReadCloser, error) {
	var header zstd.Header
	front, _ := stored.Peek(zstd.HeaderMaxSize) // the decoder meets the same faults, and reports them
	if _ = header.Decode(front); header.SingleSegment {
		header.WindowSize = header.FrameContentSize
	}
	decoder, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	window := int64(min(header.WindowSize, maxZstdWindow))
	return &zstdText{decoder: decoder, memory: claim{budget: memory, what: "its zstd window"}, window: window}, nil
}

func (z *zstdText) Read(buffer []byte) (int, error) {
	if err := z.memory.raise(min(z.read+int64(len(buffer)), z.window)); err != nil {
		return 0, err
	}
	n, err := z.decoder.Read(buffer)
	z.read += int64(n)
	return n, err
}

func (z *zstdText) Close() error {
	z.decoder.Close()
	z.memory.release()
	return nil
}
