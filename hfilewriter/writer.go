// Package hfilewriter writes sorted cells as one HFile (version 3), ready for a bulk load.
//
// Make a [Writer] for each family, add cells in the order of cell.Compare, and close it. It neither sorts nor
// looks at a table's regions: package jobs does both, and can load the files.
package hfilewriter

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
)

// ErrOrder is wrapped by the error for a cell that does not sort after the one before it.
var ErrOrder = errors.New("cell out of order")

var errClosed = errors.New("the HFile is already closed")

// Writer writes the cells of one family. It keeps no reference to what it is given, and is not safe
// for concurrent use. After any error the file is useless and every later call fails. To abandon a
// file, drop the Writer without closing it.
type Writer struct {
	settings
	out         output
	index       index
	rows        *bloom // the general filter
	deletedRows *bloom // rows that have a family marker
	bloomKey    []byte
	paddedRow   []byte
	shortcut    shortcut

	family  []byte
	first   cell.Cell
	last    cell.Cell // key only; points into paddedRow or lastKey
	lastKey []byte    // is that of last, unless AddRow has put a row into a block without deltas
	key     []byte    // where the next one is put together

	firstData, lastData       int64 // offsets of data blocks; -1 without any
	dataBlocks, lastBlockSize int

	cells, keyBytes, valueBytes int64
	familyDeletes               int64
	oldest, newest, earliestPut int64
	longestTags                 int
	estimated                   bool // those figures are, since some blocks were not read
}

// Summary describes a finished file.
type Summary struct {
	Cells       int64
	Size        int64
	First, Last cell.Cell // without values and tags
}

// New starts a file. The Writer buffers its output, and never closes destination.
func New(destination io.Writer, options Options) (*Writer, error) {
	s, err := options.parse()
	if err != nil {
		return nil, err
	}
	w := &Writer{settings: s, firstData: -1, lastData: -1, oldest: math.MaxInt64, earliestPut: math.MaxInt64}
	w.out = output{
		buffers: bufferPool.Get().(*buffers), destination: destination, codec: s.codec, previous: map[hfile.Magic]int64{},
	}
	w.out.open.Reset(s.form)
	w.index = index{out: &w.out, blockSize: s.indexBlockSize}
	w.rows, w.deletedRows = newBloom(&w.out, s.bloom.Type), newBloom(&w.out, hfile.BloomRow)
	return w, nil
}

// Add appends a cell. It must sort after every cell before it; an equal key is an error too.
func (w *Writer) Add(c *cell.Cell) error {
	if w.out.err != nil {
		return w.out.err
	}
	sameRow := bytes.Equal(c.Row, w.last.Row)
	if err := w.admit(c); err != nil {
		return err
	}
	if w.leaveShortcut(); !sameRow {
		w.addRowToBloom(c.Row)
	}
	if w.bloom.Type == hfile.BloomRowColumn {
		w.addColumnToBloom(c)
	} else if c.Type.CoversFamily() {
		w.deletedRows.add(c.Row)
	}
	w.noteColumn(c)
	w.key = hfile.AppendKey(w.key[:0], c)
	w.cells, w.keyBytes, w.valueBytes = w.cells+1, w.keyBytes+int64(len(w.key)), w.valueBytes+int64(len(c.Value))
	w.longestTags = max(w.longestTags, len(c.Tags))
	w.put(c.Value, c.Tags)
	if hfile.ParseKey(w.lastKey, &w.last); w.out.open.Size >= w.blockSize {
		w.closeBlock()
	}
	return w.out.err
}

// put adds the cell whose key has been put together to the open block.
func (w *Writer) put(value, tags []byte) {
	w.out.open.Add(w.key, value, tags, w.lastKey)
	w.key, w.lastKey = w.lastKey, w.key
}

// admit checks that c may come next, and ends the file if not.
func (w *Writer) admit(c *cell.Cell) error {
	var problem error
	switch {
	case len(c.Row) == 0 || len(c.Row) > cell.MaxRowLen:
		problem = fmt.Errorf("a row key has 1 to %d bytes, not %d", cell.MaxRowLen, len(c.Row))
	case len(c.Family) == 0 || len(c.Family) > cell.MaxFamilyLen:
		problem = fmt.Errorf("a family has 1 to %d bytes, not %d", cell.MaxFamilyLen, len(c.Family))
	case !c.Type.Valid():
		problem = fmt.Errorf("%d is not a cell type", c.Type)
	case c.Timestamp < 0:
		problem = errors.New("HBase cannot read a negative timestamp")
	case len(c.Tags) > 0 && !w.form.Tags:
		problem = errors.New("it has tags, and Options.Tags is not set")
	case len(c.Tags) > cell.MaxTagsLen:
		problem = fmt.Errorf("its tags are longer than %d bytes", cell.MaxTagsLen)
	case w.cells == 0:
		w.family = bytes.Clone(c.Family)
		hfile.ParseKey(hfile.AppendKey(nil, c), &w.first)
	case !bytes.Equal(c.Family, w.family):
		problem = fmt.Errorf("the file holds family %s", cell.Escape(w.family))
	case cell.Compare(&w.last, c) >= 0:
		problem = fmt.Errorf("%w: it does not sort after %s", ErrOrder, describe(&w.last))
	}
	if problem != nil {
		w.out.err = fmt.Errorf("cell %s: %w", describe(c), problem)
	}
	return w.out.err
}

func describe(c *cell.Cell) string {
	return fmt.Sprintf("%.200s/%.200s:%.200s/%d/%s",
		cell.Escape(c.Row), cell.Escape(c.Family), cell.Escape(c.Qualifier), c.Timestamp, c.Type)
}

// noteColumn keeps the figures that let a server skip the file, or trust it to have no markers.
func (w *Writer) noteColumn(c *cell.Cell) {
	w.oldest, w.newest = min(w.oldest, c.Timestamp), max(w.newest, c.Timestamp)
	if c.Type == cell.Put {
		w.earliestPut = min(w.earliestPut, c.Timestamp)
	} else if c.Type.CoversFamily() {
		w.familyDeletes++
	}
}

func (w *Writer) addRowToBloom(row []byte) {
	switch w.bloom.Type {
	case hfile.BloomRow:
		w.rows.add(row)
	case hfile.BloomRowPrefix:
		w.rows.add(row[:min(len(row), w.bloom.PrefixLen)])
	}
}

func (w *Writer) addColumnToBloom(c *cell.Cell) {
	// The key that sorts first in the column, with no family.
	w.bloomKey = hfile.AppendKey(w.bloomKey[:0],
		&cell.Cell{Row: c.Row, Qualifier: c.Qualifier, Timestamp: math.MaxInt64, Type: math.MaxUint8})
	w.rows.add(w.bloomKey)
}

func (w *Writer) closeBlock() {
	open := &w.out.open
	if w.out.snappy.set != nil {
		w.closeShortcutBlock()
	} else if open.Size > 0 {
		w.indexBlock(w.out.block(w.form.Encoding.Magic(), open.Payload()), open.FirstKey)
		if open.Size > w.blockSize+largestKeptBlock {
			w.out.flush()
			*open, w.out.pending = hfile.OpenBlock{}, nil
		}
		open.Reset(w.form)
	}
}

// indexBlock notes a data block that has been written, and lets go of its memory.
func (w *Writer) indexBlock(block hfile.IndexEntry, firstKey []byte) {
	block.Key = bytes.Clone(firstKey)
	if w.lastData = block.Offset; w.firstData < 0 {
		w.firstData = block.Offset
	}
	w.dataBlocks, w.lastBlockSize = w.dataBlocks+1, block.Size
	w.index.add(block)
	w.endAt(&w.last)
}

// endAt notes the last cell that has been written.
func (w *Writer) endAt(c *cell.Cell) {
	w.lastKey = hfile.AppendKey(w.lastKey[:0], c)
	hfile.ParseKey(w.lastKey, &w.last)
}

// Close writes the rest of the file. A file without cells is valid, but HBase refuses to load one.
func (w *Writer) Close() (Summary, error) {
	if w.out.err != nil {
		return Summary{}, w.out.err
	}
	w.closeBlock()
	w.rows.closeChunk()
	w.deletedRows.closeChunk()
	trailer := hfile.Trailer{Cells: w.cells, Codec: w.codec, FirstDataOffset: w.firstData, LastDataOffset: w.lastData}
	w.index.finish(&trailer)
	w.out.block(hfile.RootIndex, nil) // the index of meta blocks, which must be there though empty
	trailer.FileInfoOffset = w.out.block(hfile.FileInfo, w.info().Payload()).Offset
	w.rows.writeMeta(hfile.BloomMeta)
	w.deletedRows.writeMeta(hfile.DeleteBloomMeta)
	trailer.PlainBytes = w.out.plainBytes + hfile.TrailerSize
	w.out.pending = trailer.Append(w.out.pending)
	if w.out.flush(); w.out.err != nil {
		return Summary{}, w.out.err
	}
	bufferPool.Put(w.out.buffers)
	w.out.buffers, w.out.err = nil, errClosed
	return Summary{Cells: w.cells, Size: w.out.offset + hfile.TrailerSize, First: w.first, Last: w.last}, nil
}

func (w *Writer) info() hfile.Info {
	info := hfile.Info{
		hfile.InfoBulkLoadSource:   []byte("hbulk"),
		hfile.InfoMajorCompaction:  {0xFF},
		hfile.InfoExcludeFromMinor: {0},
	}
	info.SetInt64(hfile.InfoCreated, w.created.UnixMilli())
	info.SetInt64(hfile.InfoBulkLoadTime, w.created.UnixMilli())
	info.SetInt32(hfile.InfoAverageKeySize, int(w.keyBytes/max(w.cells, 1)))
	info.SetInt32(hfile.InfoAverageValueSize, int(w.valueBytes/max(w.cells, 1)))
	info.SetInt64(hfile.InfoFamilyDeletes, w.familyDeletes)
	info.SetInt64(hfile.InfoEarliestPut, w.earliestPut)
	if w.cells > 0 {
		info[hfile.InfoLastKey] = w.lastKey
		info.SetInt64(hfile.InfoTimeRange, w.oldest)
		info[hfile.InfoTimeRange] = binary.BigEndian.AppendUint64(info[hfile.InfoTimeRange], uint64(w.newest))
	}
	if w.form.Encoding != hfile.Unencoded {
		info[hfile.InfoEncoding] = []byte(w.form.Encoding.String())
	}
	if w.estimated {
		info[hfile.InfoCellsEstimated] = []byte{0xFF}
	}
	if w.form.Tags {
		info.SetInt32(hfile.InfoMaxTagsSize, w.longestTags)
		info[hfile.InfoTagsCompressed] = []byte{0}
	}
	if w.form.SequenceIDs {
		info.SetInt32(hfile.InfoCellVersion, 1)
		info.SetInt64(hfile.InfoMaxCellSequence, 1) // a server looks no further than at its sign, in a file that was bulk loaded
	}
	if w.rows.summary.Keys > 0 {
		info[hfile.InfoBloomType], info[hfile.InfoLastBloomKey] = []byte(w.bloom.Type), w.rows.lastKey
		if w.bloom.Type == hfile.BloomRowPrefix {
			info.SetInt32(hfile.InfoBloomParameter, w.bloom.PrefixLen)
		}
	}
	return info
}
