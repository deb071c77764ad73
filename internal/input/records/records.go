// Package records packs the records that a Go program hands to a job, so that workers can share them and read them again.
//
//	header | block... | offset of each block, and of the end of the last | number of blocks
//
// Offsets and the number are big-endian uint64s. A block is whole records, a record is one value for each
// field, and a value is a uvarint of its size plus one, or 0 for null, and then its bytes.
//
// Packed records never outlive their process. A job is known by their hash and divides them by their
// offsets, however, so a change here would keep a stopped job from resuming.
package records

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sort"
)

// blockSize is the size at which a block is closed.
const blockSize = 32 << 10

// Writer packs records.
type Writer struct {
	out     *bufio.Writer
	size    int64
	offsets []int64
}

// NewWriter begins with a header, whose content is the caller's.
func NewWriter(out io.Writer, header []byte) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 256<<10)}
	_ = w.write(header) // the buffer keeps its error
	return w
}

func (w *Writer) write(data []byte) error {
	_, err := w.out.Write(data)
	w.size += int64(len(data))
	return err
}

// Add appends a record. A nil value is null.
func (w *Writer) Add(values [][]byte) error {
	if len(w.offsets) == 0 || w.size-w.offsets[len(w.offsets)-1] >= blockSize {
		w.offsets = append(w.offsets, w.size)
	}
	record := w.out.AvailableBuffer()
	for _, value := range values {
		if value == nil {
			record = append(record, 0)
		} else {
			record = append(binary.AppendUvarint(record, uint64(len(value))+1), value...)
		}
	}
	return w.write(record)
}

// Close writes the offsets.
func (w *Writer) Close() error {
	var tail []byte
	for _, number := range append(w.offsets, w.size, int64(len(w.offsets))) {
		tail = binary.BigEndian.AppendUint64(tail, uint64(number))
	}
	if err := w.write(tail); err != nil {
		return err
	}
	return w.out.Flush()
}

var errDamaged = errors.New("the packed records are damaged")

// Reader reads what a Writer has written. It is not safe for concurrent use.
type Reader struct {
	data          io.ReaderAt
	table, blocks int64 // where the offsets begin, and how many blocks they are of
	err           error
}

// NewReader finds the offsets.
func NewReader(data io.ReaderAt, size int64) *Reader {
	r := &Reader{data: data}
	r.blocks = r.numberAt(size - 8)
	if r.table = size - 8*(r.blocks+2); r.err == nil && (r.blocks > size/8 || r.table < 0) {
		r.err = errDamaged
	}
	return r
}

func (r *Reader) numberAt(offset int64) int64 {
	var number [8]byte
	if r.err == nil {
		_, r.err = io.ReadFull(io.NewSectionReader(r.data, offset, 8), number[:])
	}
	return int64(binary.BigEndian.Uint64(number[:]) & (1<<62 - 1))
}

func (r *Reader) offset(block int64) int64 { return r.numberAt(r.table + 8*block) }

// load reads some bytes into a buffer, once reserve has allowed their size.
func (r *Reader) load(buffer []byte, start, end int64, reserve func(size int64) error) []byte {
	if r.err == nil && (start > end || end > r.table) {
		r.err = errDamaged
	}
	if r.err == nil {
		r.err = reserve(end - start)
	}
	if r.err != nil {
		return nil
	}
	buffer = append(buffer[:0], make([]byte, end-start)...)
	_, r.err = io.ReadFull(io.NewSectionReader(r.data, start, end-start), buffer)
	return buffer
}

// Header returns what NewWriter was given.
func (r *Reader) Header(reserve func(size int64) error) ([]byte, error) {
	header := r.load(nil, 0, r.offset(0), reserve)
	return header, r.err
}

// Read fills values with each record of the blocks that begin from start and before end, and calls visit.
func (r *Reader) Read(start, end int64, values [][]byte, reserve func(size int64) error, visit func() error) error {
	if r.err != nil {
		return r.err
	}
	var block []byte
	first := sort.Search(int(r.blocks), func(i int) bool { return r.offset(int64(i)) >= start })
	for i := int64(first); i < r.blocks && r.err == nil; i++ {
		from := r.offset(i)
		if from >= end {
			break
		}
		block = r.load(block, from, r.offset(i+1), reserve)
		for rest := block; len(rest) > 0 && r.err == nil; {
			if rest, r.err = unpack(rest, values); r.err == nil {
				r.err = visit()
			}
		}
	}
	return r.err
}

func unpack(block []byte, values [][]byte) (rest []byte, err error) {
	for i := range values {
		mark, width := binary.Uvarint(block)
		if width <= 0 || mark > uint64(len(block)-width)+1 {
			return nil, errDamaged
		}
		if block, values[i] = block[width:], nil; mark > 0 {
			values[i], block = block[:mark-1:mark-1], block[mark-1:]
		}
	}
	return block, nil
}

// Format is the name of packed records in a plan.
const Format = "records"
