package sources

import (
	"errors"
	"io"
)

// growingBuffer is memory that is used for one block after another, and claimed before it grows.
type growingBuffer struct {
	claim
	data []byte
}

func newGrowingBuffer(memory *budget, what string) growingBuffer {
	return growingBuffer{claim: claim{budget: memory, what: what}}
}

// resize returns so many bytes, whose content is undefined.
func (b *growingBuffer) resize(size int64) ([]byte, error) {
	b.data = b.data[:0]
	if err := b.reserve(size); err != nil {
		return nil, err
	}
	b.data = b.data[:size]
	return b.data, nil
}

// reserve makes room for so many bytes in all, and keeps the content.
func (b *growingBuffer) reserve(size int64) error {
	if size <= int64(cap(b.data)) && b.data != nil {
		return nil
	}
	size += min(size/8, 1<<20) // blocks differ a little
	old := b.claim
	if b.size = 0; len(b.data) == 0 {
		b.data = nil
		old.release()
	}
	defer old.release()
	if err := b.raise(size); err != nil {
		return err
	}
	b.data = append(make([]byte, 0, size), b.data...)
	return nil
}

// read returns the next bytes of a stream, which must have so many.
func (b *growingBuffer) read(from io.Reader, size int64) ([]byte, error) {
	data, err := b.resize(size)
	if err == nil {
		_, err = io.ReadFull(from, data)
	}
	return data, noEOF(err)
}

// readAll returns the rest of a stream.
func (b *growingBuffer) readAll(from io.Reader) ([]byte, error) {
	for b.data = b.data[:0]; ; {
		if len(b.data) == cap(b.data) {
			if err := b.reserve(max(2*int64(len(b.data)), 4<<10)); err != nil {
				return nil, err
			}
		}
		n, err := from.Read(b.data[len(b.data):cap(b.data)])
		if b.data = b.data[:len(b.data)+n]; errors.Is(err, io.EOF) {
			return b.data, nil
		} else if err != nil {
			return nil, err
		}
	}
}
