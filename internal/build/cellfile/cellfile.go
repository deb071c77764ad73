// Package cellfile keeps cells in a small file that is read from its start. It drops their tags.
//
// The file is an S2 stream, whose blocks have checksums. A cell in it is
//
//	row | family | qualifier | timestamp | type | value
//
// where bytes follow their length and numbers are uvarints. An empty row or family is that of the cell before.
// Job directories hold such files, so this is part of their format.
package cellfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/storage"
)

const blockSize = 64 << 10

// File is what a record says of a file. One without cells has no name, and is not stored.
type File struct {
	Name  string `json:"name,omitempty"`
	Cells int64  `json:"cells"`
}

// Writer writes a file. End it with Close or Abort.
type Writer struct {
	path        storage.Path
	file        storage.Writer // nil until there is a block to write
	stream      *s2.Writer
	block       []byte
	row, family []byte
	cells       int64
}

// NewWriter picks a name that begins with stem, and that no other attempt has.
func NewWriter(folder storage.Path, stem string) *Writer {
	return &Writer{path: folder.Join(stem + "-" + storage.UniqueName())}
}

// Add takes the next cell.
func (w *Writer) Add(c *cell.Cell) error {
	w.block = appendBytes(appendChanged(appendChanged(w.block, &w.row, c.Row), &w.family, c.Family), c.Qualifier)
	w.block = appendBytes(append(binary.AppendUvarint(w.block, uint64(c.Timestamp)), byte(c.Type)), c.Value)
	if w.cells++; len(w.block) < blockSize {
		return nil
	}
	return w.flush()
}

func appendBytes(block, data []byte) []byte {
	return append(binary.AppendUvarint(block, uint64(len(data))), data...)
}

func appendChanged(block []byte, last *[]byte, data []byte) []byte {
	if bytes.Equal(*last, data) {
		return append(block, 0)
	}
	*last = append((*last)[:0], data...)
	return appendBytes(block, data)
}

func (w *Writer) flush() error {
	if w.file == nil {
		file, err := w.path.Create()
		if err != nil {
			return err
		}
		w.file, w.stream = file, s2.NewWriter(file, s2.WriterConcurrency(1), s2.WriterBlockSize(2*blockSize))
	}
	_, err := w.stream.Write(w.block)
	w.block = w.block[:0]
	return err
}

// Close returns once the file is durable.
func (w *Writer) Close() (*File, error) {
	if w.cells == 0 {
		return &File{}, nil
	}
	err := w.flush()
	if err == nil {
		err = w.stream.Close()
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	file := w.file
	w.file = nil
	return &File{w.path.Base(), w.cells}, file.Close()
}

// Abort removes what was written. After Close it does nothing.
func (w *Writer) Abort() {
	if w.file != nil {
		w.file.Abort()
		w.file = nil
	}
}

// Reader reads files one after another. Close it when done.
type Reader struct {
	folder storage.Path
	files  []File

	path   storage.Path
	file   storage.File
	stream *bufio.Reader
	left   int64 // cells of the open file
	cell   cell.Cell
	spare  []byte
	err    error
}

// NewReader opens nothing yet.
func NewReader(folder storage.Path, files ...File) *Reader {
	return &Reader{folder: folder, files: files}
}

// Cell returns the current cell, valid until the next call of Next.
func (r *Reader) Cell() *cell.Cell { return &r.cell }

// Err returns what stopped the reading early, if anything.
func (r *Reader) Err() error {
	if r.err == nil {
		return nil
	}
	return fmt.Errorf("reading %s: %w", r.path, r.err)
}

// Next moves to the next cell. When it returns false, check Err.
func (r *Reader) Next() bool {
	for r.left == 0 && r.err == nil {
		if r.Close(); len(r.files) == 0 {
			return false
		}
		r.open(r.files[0])
		r.files = r.files[1:]
	}
	c := &r.cell
	r.readChanged(&c.Row)
	r.readChanged(&c.Family)
	c.Qualifier = r.readBytes(c.Qualifier)
	c.Timestamp = int64(r.readNumber())
	c.Type = cell.Type(r.readNumber())
	c.Value = r.readBytes(c.Value)
	if r.left--; errors.Is(r.err, io.EOF) {
		r.err = io.ErrUnexpectedEOF
	}
	return r.err == nil
}

func (r *Reader) open(f File) {
	if r.path, r.left = r.folder.Join(f.Name), f.Cells; f.Cells == 0 {
		return
	}
	file, err := r.path.Open()
	if r.err = err; err == nil {
		r.file, r.stream = file, bufio.NewReader(s2.NewReader(io.NewSectionReader(file, 0, file.Size()), s2.ReaderMaxBlockSize(2*blockSize)))
	}
}

func (r *Reader) readNumber() (number uint64) {
	if r.err == nil {
		number, r.err = binary.ReadUvarint(r.stream)
	}
	return number
}

func (r *Reader) readBytes(buffer []byte) []byte {
	size := r.readNumber()
	if r.err != nil {
		return buffer[:0]
	}
	buffer = append(buffer[:0], make([]byte, size)...)
	_, r.err = io.ReadFull(r.stream, buffer)
	return buffer
}

func (r *Reader) readChanged(last *[]byte) {
	if r.spare = r.readBytes(r.spare); len(r.spare) > 0 {
		*last, r.spare = r.spare, *last
	}
}

// Close closes the open file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close() // it was only read
		r.file = nil
	}
}
