package sources

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hbulk/hbulk/internal/hbase/codec"
)

// Hadoop's Snappy, LZ4 and LZO codecs write a block stream, which has no magic, no checksum and no end mark.
//
//	group   size of its text | as many chunks as it takes to reach that size
//	chunk   size | compressed bytes                      sizes are big-endian int32

const (
	// maxEmptyGroups allows for empty files that have been joined, and not for a part that has turned to zeros.
	maxEmptyGroups = 256
	// maxGrowth is more than LZ4 and LZO can expand their input.
	maxGrowth = 256
	// maxFirstChunk is the largest chunk that is tried. Hadoop's are 256 KiB unless its buffers have been raised.
	maxFirstChunk = 64 << 20
)

var errBlockSizes = errors.New("the sizes of its blocks do not fit their data, so it is damaged")

func blockStreamName(c codec.Codec) string { return "hadoop-" + string(c) }

// findBlockStream returns the compression that can expand the file's first chunk, if any.
func findBlockStream(file File, front []byte) (string, error) {
	for len(front) >= 4 && binary.BigEndian.Uint32(front) == 0 {
		front = front[4:]
	}
	if len(front) == 0 && file.Size > 0 && file.Size <= 4*maxEmptyGroups {
		return blockStreamName(codec.Snappy), nil // every codec writes no text so
	}
	if len(front) < 8 || front[0] >= '\t' {
		return "", nil
	}
	if chunk := int64(binary.BigEndian.Uint32(front[4:])); chunk > min(file.Size, maxFirstChunk) {
		return "", nil
	}
	// The codecs that check the most come first.
	for _, c := range []codec.Codec{codec.Zstd, codec.Snappy, codec.LZ4, codec.LZO} {
		stream := newBlockStream(c, bufio.NewReader(io.NewSectionReader(file.Data, 0, file.Size)), file.budget)
		err := stream.nextChunk()
		if _ = stream.Close(); file.budget.refusal != nil {
			return "", file.budget.refusal
		}
		if err == nil {
			return blockStreamName(c), nil
		}
	}
	return "", nil
}

type blockStream struct {
	codec       codec.Codec
	stored      *bufio.Reader
	chunk, text growingBuffer
	unread      []byte
	left        int64 // of the group's text
}

func newBlockStream(c codec.Codec, stored *bufio.Reader, memory *budget) *blockStream {
	const what = "one of its compressed blocks"
	return &blockStream{codec: c, stored: stored, chunk: newGrowingBuffer(memory, what), text: newGrowingBuffer(memory, what)}
}

func openBlockStream(c codec.Codec) opener {
	return func(stored *bufio.Reader, memory *budget) (io.ReadCloser, error) {
		return newBlockStream(c, stored, memory), nil
	}
}

func (s *blockStream) Read(buffer []byte) (int, error) {
	if len(s.unread) == 0 {
		if err := s.nextChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *blockStream) nextChunk() (err error) {
	for empty := 0; s.left == 0; empty++ {
		if s.left, err = readUint32(s.stored); err != nil {
			return err
		}
		if empty > maxEmptyGroups {
			return errBlockSizes
		}
	}
	size, err := readUint32(s.stored)
	if err != nil {
		return noEOF(err)
	}
	if size > s.left+s.left/4+1024 {
		return errBlockSizes
	}
	chunk, err := s.chunk.read(s.stored, size)
	if err != nil {
		return err
	}
	most := min(s.left, maxGrowth*size)
	if s.codec == codec.Zstd && bytes.HasPrefix(chunk, []byte(zstdMagic)) {
		most = s.left
	}
	// A group is one call of write, which can be far larger than its chunks.
	for room := min(most, max(int64(cap(s.text.data)), 256<<10)); ; room = min(most, 4*room) {
		text, err := s.text.resize(room)
		if err != nil {
			return err
		}
		n, err := s.codec.DecompressChunk(text, chunk)
		if err == nil && n > 0 {
			s.unread, s.left = text[:n], s.left-int64(n)
			return nil
		}
		if room == most {
			return fmt.Errorf("one of its blocks is damaged: %s", cmp.Or(err, errBlockSizes).Error()) // a wrapped EOF would pass for the end of the file
		}
	}
}

func (s *blockStream) Close() error {
	s.chunk.release()
	s.text.release()
	return nil
}

// readUint32 returns io.EOF only if there is no byte at all.
func readUint32(stored *bufio.Reader) (int64, error) {
	word, err := stored.Peek(4)
	if len(word) == 0 {
		return 0, err
	}
	if err != nil {
		return 0, noEOF(err)
	}
	_, _ = stored.Discard(4) // they are buffered
	return int64(binary.BigEndian.Uint32(word)), nil
}

// noEOF is for a read at a place where the data may not end.
func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
