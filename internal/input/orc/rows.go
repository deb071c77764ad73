package orc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// The streams of a part share so many bytes of read buffers, in proportion to their sizes. Those of
	// a remote file get more, since each refill is a new request.
	localBuffers, remoteBuffers = 4 << 20, 64 << 20
	minReadSize                 = 4 << 10
	// streamSize is the memory of a stream and its decoder, without buffers.
	streamSize = 5 << 10
)

// streamKind has the number that it has in a file.
type streamKind int64

const (
	presentStream    streamKind = 0
	dataStream       streamKind = 1
	lengthStream     streamKind = 2
	dictionaryStream streamKind = 3
	secondaryStream  streamKind = 5
	indexStream      streamKind = 6
)

// storedColumn is what a stripe's footer says of a column.
type storedColumn struct {
	streams                  [indexStream + 1]span
	encoding, dictionarySize int64
}

// Rows reads a part. Take one value of each of its columns for each row, and then look at Err.
type Rows struct {
	// Root has the children that were asked for, and nil in place of the others.
	Root *Column
	// Before is how many rows come before those of the part. It is 0 unless the index is of no use.
	Before int64

	reading
	part     Part
	stored   []storedColumn // by id
	zoneName string
	zone     *time.Location // once a column has needed it
	columns  []*Column
	streams  []*stream
}

var errNoIndex = errors.New("the index does not fit the streams")

// Read opens a part. wanted chooses between the children of a root that is a struct, and nil wants all.
func (file *File) Read(part Part, wanted []bool) (*Rows, error) {
	rows, err := file.read(part, wanted)
	if errors.Is(err, errNoIndex) {
		before := part.firstRow
		if rows, err = file.read(Part{Rows: before + part.Rows, stripe: part.stripe}, wanted); err == nil {
			rows.Before = before
		}
	}
	return rows, err
}

func (file *File) read(part Part, wanted []bool) (*Rows, error) {
	r := &Rows{reading: reading{file: file, memory: account{memory: file.input.Memory}}, part: part}
	if r.fail(r.readStripeFooter()); r.failure == nil {
		r.Root = r.newColumn(file.Root, "the table", wanted)
		r.seek()
		r.startStreams()
	}
	for _, c := range r.columns {
		c.readDictionary()
	}
	if r.failure != nil {
		r.Close()
		return nil, r.failure
	}
	return r, nil
}

func (r *Rows) readStripeFooter() error {
	s := r.part.stripe
	r.stored = make([]storedColumn, len(r.file.types)) // counted with the types
	offset, end, encodings := s.offset, s.offset+s.indexSize+s.dataSize, 0
	err := r.file.withMessage(span{end, s.footerSize}, "a stripe's footer", func(footer []byte) error {
		return eachField(footer, func(f field) (err error) {
			switch f.number {
			case 1:
				var kind, id, size int64
				err = readIntegers(f.bytes, &kind, &id, &size)
				if streamKind(kind) <= indexStream && id < int64(len(r.stored)) {
					r.stored[id].streams[kind] = span{offset, size}
				}
				offset = min(offset+size, end+1)
			case 2:
				if encodings++; encodings <= len(r.stored) {
					c := &r.stored[encodings-1]
					err = readIntegers(f.bytes, &c.encoding, &c.dictionarySize)
				}
			case 3:
				r.zoneName = string(f.bytes)
			}
			return err
		})
	})
	if err == nil && (offset != end || encodings < len(r.stored)) {
		return damaged("the footer of the stripe at byte %d does not fit its streams and columns", s.offset)
	}
	return err
}

func (r *Rows) newColumn(t *Type, name string, wanted []bool) *Column {
	c := &Column{Type: t, rows: r, name: name, stored: &r.stored[t.id]}
	r.columns = append(r.columns, c)
	c.open()
	c.Children = make([]*Column, len(t.Children))
	for i, child := range t.Children {
		if t == r.file.Root && t.Kind == Struct {
			if wanted != nil && !wanted[i] {
				continue
			}
			name = fmt.Sprintf("column %q", t.Names[i])
		}
		if r.failure == nil {
			c.Children[i] = r.newColumn(child, name, nil)
		}
	}
	return c
}

// seek moves every stream to the part's first row.
func (r *Rows) seek() {
	for _, c := range r.columns {
		if r.part.firstGroup == 0 || r.failure != nil || len(c.seekers) == 0 {
			continue
		}
		at, err := r.file.readPositions(c.stored.streams[indexStream], r.part.firstGroup, c.name)
		r.fail(err)
		for _, s := range c.seekers {
			s.seek(at)
		}
		if err == nil && at.taken != len(at.numbers) {
			r.failure = errNoIndex // whatever the streams have made of its numbers
		}
	}
}

// startStreams shares out the read buffers, and fills them in the order of the file.
func (r *Rows) startStreams() {
	buffers := int64(localBuffers)
	if r.file.input.Remote {
		buffers = remoteBuffers
	}
	buffers = min(buffers, r.file.input.Memory.Room()/4)
	// A part is likely to need its share of what is left of a stream, and the rest of a chunk.
	share := 1.1 * float64(r.part.Rows) / float64(r.part.stripe.rows-r.part.firstRow)
	total := int64(1)
	for _, s := range r.streams {
		s.readSize = min(int64(share*float64(s.unread.size))+tailSize, s.unread.size)
		total += s.readSize
	}
	slices.SortFunc(r.streams, func(a, b *stream) int { return cmp.Compare(a.unread.offset, b.unread.offset) })
	for _, s := range r.streams {
		// Short streams would be read in crumbs, so half of the buffers is shared evenly.
		fair := float64(buffers) / 2 * (float64(s.readSize)/float64(total) + 1/float64(len(r.streams)))
		if total > buffers {
			s.readSize = min(s.readSize, max(int64(fair), minReadSize))
		}
		if s.unread.size > 0 && r.failure == nil {
			s.fetch(1)
		}
	}
}

// Err returns the first failure. No value that was taken since the last look at it can then be trusted.
func (r *Rows) Err() error { return r.failure }

// Fail stops the reading for a cause of the caller's, unless it has failed already.
func (r *Rows) Fail(err error) { r.fail(err) }

// Finish is called after the last row. If that ends the stripe, no column may have values left.
func (r *Rows) Finish() error {
	for _, c := range r.columns {
		if r.part.firstRow+r.part.Rows == r.part.stripe.rows && c.more() {
			r.fail(damaged("%s has more values than its stripe has rows", c.name))
		}
	}
	return r.failure
}

// Close gives back the part's memory.
func (r *Rows) Close() { r.memory.close() }
