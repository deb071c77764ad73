package sources

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Avro files and SequenceFiles have a random mark in their header, and repeat it between their blocks.
// A worker finds its first block by that mark.

const (
	syncSize = 16
	// markedBuffer is how much is read from storage at once.
	markedBuffer = 256 << 10
)

var errEndsInside = errors.New("the file ends inside it, so the file is cut short or damaged")

// markedFile reads such a file onward from any place.
type markedFile struct {
	file File
	in   *bufio.Reader
	at   int64 // of the next byte
}

func newMarkedFile(file File) *markedFile {
	m := &markedFile{file: file, in: bufio.NewReaderSize(nil, int(min(file.Size, markedBuffer)))}
	m.seek(0)
	return m
}

func (m *markedFile) seek(to int64) {
	if ahead := to - m.at; ahead > 0 && ahead <= int64(m.in.Buffered()) {
		_, _ = m.in.Discard(int(ahead)) // they are buffered
	} else if ahead != 0 || to == 0 {
		m.in.Reset(io.NewSectionReader(m.file.Data, to, m.file.Size-to))
	}
	m.at = to
}

func (m *markedFile) left() int64 { return m.file.Size - m.at }

// ReadByte is for a place where the file may not end.
func (m *markedFile) ReadByte() (byte, error) {
	b, err := m.in.ReadByte()
	if err != nil {
		return 0, errEndsInside // File.use reports a failure of storage
	}
	m.at++
	return b, nil
}

// take returns the next bytes, which are valid until the next read. Those that are too many to be
// buffered go to spare.
func (m *markedFile) take(size int64, spare *growingBuffer) (data []byte, err error) {
	switch {
	case size < 0:
		return nil, fmt.Errorf("it is damaged: it has a size of %d", size)
	case size > m.left():
		return nil, errEndsInside
	case size > int64(m.in.Size()):
		data, err = spare.read(m.in, size)
	default:
		data, err = m.in.Peek(int(size))
		_, _ = m.in.Discard(len(data)) // they are buffered
	}
	m.at += size
	return data, err
}

// hasAt reports whether the file has a mark at some place, without moving there.
func (m *markedFile) hasAt(offset int64, mark []byte) bool {
	found := make([]byte, len(mark))
	n, _ := m.file.Data.ReadAt(found, offset)
	return bytes.Equal(found[:n], mark)
}

// find moves to the first mark that begins at or after a place, or else to the end of the file.
func (m *markedFile) find(mark []byte, from int64) {
	for m.seek(from); m.left() >= int64(len(mark)); {
		window, _ := m.in.Peek(m.in.Size())
		if at := bytes.Index(window, mark); at >= 0 {
			m.seek(m.at + int64(at))
			return
		}
		if len(window) < len(mark) {
			break // File.use reports the failure of storage
		}
		m.seek(m.at + int64(len(window)-len(mark)+1))
	}
	m.seek(m.file.Size)
}

// damageAt makes a SyntaxError of what went wrong in a block. A value can hold the mark, so the fault
// may be that of a wrong guess, and the split is then read again.
func damageAt(extent Extent, what string, offset int64, cause error) error {
	return &SyntaxError{Line: extent.Lines + 1, Cause: fmt.Sprintf("the %s at byte %d cannot be read: %v", what, offset, cause)}
}
