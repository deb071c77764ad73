package extsort

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/storage"
)

// minReadSize keeps the reads of a wide merge large enough for a disk to be efficient.
const minReadSize = 128 << 10

// DamageError says that a run, or another file of a sort task, is missing or is not as it was written.
type DamageError struct {
	Path  storage.Path
	Cause error
}

func (e *DamageError) Error() string { return fmt.Sprintf("sort run %s: %v", e.Path, e.Cause) }

// Is gives the error its fault.Code.
func (*DamageError) Is(code error) bool { return code == fault.DamagedJob }

func (r FileRun) footprint() int64 { return max(r.LargestBlock, minReadSize) }

func (r FileRun) measure() (largest, held int64) { return r.LargestBlock, 0 }

func (r FileRun) blocks(start []byte, readSize int, holdOpen bool) (blockSource, error) {
	reader := &runReader{run: r, readSize: max(int64(readSize), r.footprint()), holdOpen: holdOpen}
	if err := reader.seek(start); err != nil {
		reader.close()
		return nil, err
	}
	return reader, nil
}

type runReader struct {
	run      FileRun
	readSize int64
	holdOpen bool // otherwise the file is closed after each read of data, which saves descriptors
	file     storage.File

	buffer []byte
	unread []byte // the end of buffer
	offset int64  // of unread
	end    int64  // of the blocks
}

func (r *runReader) corrupt(offset int64) error {
	return &DamageError{r.run.Path, fmt.Errorf("wrong checksum or size at offset %d", offset)}
}

func (r *runReader) readAt(data []byte, offset int64) (err error) {
	if r.file == nil {
		if r.file, err = r.run.Path.Open(); errors.Is(err, fs.ErrNotExist) {
			return &DamageError{r.run.Path, fs.ErrNotExist}
		} else if err != nil {
			return err
		}
	}
	switch n, err := r.file.ReadAt(data, offset); {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return r.corrupt(offset)
	default:
		return fmt.Errorf("reading %s: %w", r.run.Path, err)
	}
}

// seek finds the last block that starts below start. Equal keys may span blocks.
func (r *runReader) seek(start []byte) error {
	tail := make([]byte, min(r.run.Size, indexBlockSize)) // usually the whole root
	tailOffset := r.run.Size - int64(len(tail))
	if err := r.readAt(tail, tailOffset); err != nil {
		return err
	}
	footerOffset := r.run.Size - footerSize
	footer := tail[len(tail)-footerSize:]
	indexOffset, rootOffset := int64(binary.LittleEndian.Uint64(footer)), int64(binary.LittleEndian.Uint64(footer[8:]))
	if indexOffset < 0 || indexOffset > rootOffset || rootOffset > footerOffset {
		return r.corrupt(footerOffset)
	}
	// Each step leads from a block of the index to the place of one block below it.
	from, to := rootOffset, footerOffset
	for _, levelEnd := range []int64{rootOffset, indexOffset} {
		block := make([]byte, to-from)
		if from >= tailOffset {
			copy(block, tail[from-tailOffset:])
		} else if err := r.readAt(block, from); err != nil {
			return err
		}
		entries, ok := checkBlock(block)
		if !ok {
			return r.corrupt(from)
		}
		if len(entries) == 0 {
			return nil
		}
		if levelEnd == rootOffset && firstOffset(entries) != indexOffset { // no checksum covers the footer
			return r.corrupt(footerOffset)
		}
		from, to = childFor(entries, start, levelEnd)
	}
	r.offset, r.end = from, indexOffset
	return nil
}

func firstOffset(entries []byte) int64 {
	_, offset, _ := splitRecord(entries)
	return int64(binary.LittleEndian.Uint64(offset))
}

// childFor returns where the last block that starts below start lies, or else the first.
func childFor(entries, start []byte, levelEnd int64) (from, to int64) {
	from = firstOffset(entries)
	for _, _, entries = splitRecord(entries); len(entries) > 0; {
		key, _, rest := splitRecord(entries)
		if bytes.Compare(key, start) >= 0 {
			return from, firstOffset(entries)
		}
		from, entries = firstOffset(entries), rest
	}
	return from, levelEnd
}

// blockLength returns the whole length of the block at the front of data, which may be cut short.
func blockLength(data []byte) int {
	if len(data) < blockHeaderSize {
		return blockHeaderSize
	}
	return blockHeaderSize + int(binary.LittleEndian.Uint32(data))
}

func checkBlock(data []byte) (records []byte, ok bool) {
	if blockLength(data) > len(data) {
		return nil, false
	}
	records = data[blockHeaderSize:blockLength(data)]
	return records, crc32.Checksum(records, castagnoli) == binary.LittleEndian.Uint32(data[4:])
}

func (r *runReader) next() ([]byte, error) {
	if r.offset >= r.end {
		r.close()
		return nil, nil
	}
	if blockLength(r.unread) > len(r.unread) {
		size := min(r.readSize, r.end-r.offset)
		if r.buffer == nil {
			r.buffer = make([]byte, size)
		}
		if !r.holdOpen {
			defer r.close()
		}
		kept := copy(r.buffer, r.unread)
		r.unread = r.buffer[:size]
		if err := r.readAt(r.unread[kept:], r.offset+int64(kept)); err != nil {
			return nil, err
		}
	}
	records, ok := checkBlock(r.unread)
	if !ok || len(records) == 0 {
		return nil, r.corrupt(r.offset)
	}
	r.unread, r.offset = r.unread[blockHeaderSize+len(records):], r.offset+int64(blockHeaderSize+len(records))
	return records, nil
}

func (r *runReader) close() {
	if r.file != nil {
		_ = r.file.Close() // it was only read
		r.file = nil
	}
}
