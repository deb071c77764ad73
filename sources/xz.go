package sources

import (
	"bufio"
	"bytes"
	"io"

	"github.com/mikelolasagasti/xz"
)

const (
	xzMagic = "\xfd7zXZ\x00"
	// maxXZDictionary is that of xz -9.
	maxXZDictionary = 64 << 20
	xzFrontSize     = 64
)

func openXZ(stored *bufio.Reader, memory *budget) (io.ReadCloser, error) {
	front, _ := stored.Peek(xzFrontSize) // the decoder meets the same faults, and reports them
	dictionary := &claim{budget: memory, what: "its xz dictionary"}
	if err := dictionary.raise(xzDictionarySize(front)); err != nil {
		return nil, err
	}
	text, err := xz.NewReader(stored, maxXZDictionary)
	return claimedText{text, dictionary}, noEOF(err)
}

// xzDictionarySize returns what the first block asks for. Its header ends with the LZMA2 filter,
// whose one property is that size, and then has only padding and a checksum.
func xzDictionarySize(front []byte) int64 {
	const streamHeader, lzma2 = 12, "\x21\x01"
	if len(front) <= streamHeader || front[streamHeader] == 0 { // there is no block
		return 0
	}
	header := front[streamHeader:min(len(front), streamHeader+4*int(front[streamHeader]))]
	at := bytes.LastIndex(header, []byte(lzma2)) + len(lzma2)
	if at < len(lzma2) || at == len(header) || header[at] > 40 {
		return maxXZDictionary
	}
	return min(int64(2|header[at]&1)<<(header[at]/2+11), maxXZDictionary)
}
