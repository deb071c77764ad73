package orc

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// Column gives a column's values in turn. For each, call Present and, if that is true, the method
// for its kind. A child has values only where its parent has them.
type Column struct {
	present    *bits
	integers   *runs // values, lengths, tags, seconds or places in the dictionary
	data       *stream
	dictionary *dictionary
	secondary  *runs // scales or nanoseconds
	booleans   *bits
	clock      *clock
	decimal    *decimalBuffers

	Type     *Type
	Children []*Column

	rows    *Rows
	name    string // for messages, that of its top-level column
	stored  *storedColumn
	seekers []seeker // in the order in which the index has their positions
}

// dictionary holds the different strings of a column in one stripe.
type dictionary struct {
	text   []byte
	starts []int64 // and the end of the last

	lengths *runs
	data    *stream
}

// The encodings of a column.
const (
	directV1 = iota
	dictionaryV1
	directV2
	dictionaryV2
)

func (c *Column) open() {
	kind, stored := c.Type.Kind, c.stored
	isText := kind == String || kind == Varchar || kind == Char
	hasDictionary := stored.encoding == dictionaryV1 || stored.encoding == dictionaryV2
	if stored.encoding > dictionaryV2 || (hasDictionary && !isText) {
		c.rows.fail(damaged("%s has encoding number %d, which its type cannot have", c.name, stored.encoding))
	}
	version := version1
	if stored.encoding >= directV2 {
		version = version2
	}
	if stored.streams[presentStream].size > 0 {
		c.present = indexed(c, &bits{bytes: c.runs(presentStream, byteRuns, false)})
	}
	switch kind {
	case Boolean:
		c.booleans = indexed(c, &bits{bytes: c.runs(dataStream, byteRuns, false)})
	case Byte, Union:
		c.integers = indexed(c, c.runs(dataStream, byteRuns, false))
	case Short, Int, Long, Date:
		c.integers = indexed(c, c.runs(dataStream, version, true))
	case Float, Double:
		c.data = indexed(c, c.stream(dataStream))
	case List, Map:
		c.integers = indexed(c, c.runs(lengthStream, version, false))
	case Decimal:
		c.data, c.decimal = indexed(c, c.stream(dataStream)), &decimalBuffers{}
		c.secondary = indexed(c, c.runs(secondaryStream, version, true))
	case Timestamp, Instant:
		c.integers = indexed(c, c.runs(dataStream, version, true))
		c.secondary = indexed(c, c.runs(secondaryStream, version, false))
		c.openClock()
	case String, Varchar, Char, Binary:
		if hasDictionary {
			c.integers = indexed(c, c.runs(dataStream, version, false))
			c.dictionary = &dictionary{lengths: c.runs(lengthStream, version, false), data: c.stream(dictionaryStream)}
		} else {
			c.data = indexed(c, c.stream(dataStream))
			c.integers = indexed(c, c.runs(lengthStream, version, false))
		}
	}
}

// indexed notes that the column's index has positions for a stream.
func indexed[S seeker](c *Column, s S) S {
	c.seekers = append(c.seekers, s)
	return s
}

// stream opens a stream. One that the stripe lacks is empty.
func (c *Column) stream(kind streamKind) *stream {
	s := newStream(&c.rows.reading, c.stored.streams[kind], c.name)
	s.claim(streamSize)
	c.rows.streams = append(c.rows.streams, s)
	return s
}

func (c *Column) runs(kind streamKind, encoding encoding, signed bool) *runs {
	return &runs{stream: c.stream(kind), encoding: encoding, signed: signed}
}

func (c *Column) readDictionary() {
	d, size := c.dictionary, c.stored.dictionarySize
	// A run takes at least two bytes.
	if d == nil || !d.lengths.stream.mayHold(2*size/maxRun) || !d.data.claim(8*size) {
		return
	}
	d.starts = make([]int64, 1, size+1)
	end := int64(0)
	for i := int64(0); i < size && c.rows.failure == nil; i++ {
		end = bounded(uint64(end + bounded(uint64(d.lengths.next()))))
		d.starts = append(d.starts, end)
	}
	if d.data.mayHold(end) && d.data.claim(end) {
		d.text = make([]byte, end)
		d.data.fill(d.text)
	}
}

// more reports whether values are left. Booleans cannot tell, since their last byte is padded.
func (c *Column) more() bool {
	return (c.data != nil && c.data.more()) ||
		slices.ContainsFunc([]*runs{c.integers, c.secondary}, func(r *runs) bool { return r != nil && r.more() })
}

// Present reports whether the next value is not null.
func (c *Column) Present() bool { return c.present == nil || c.present.next() }

// Bool is for a Boolean.
func (c *Column) Bool() bool { return c.booleans.next() }

// Int8 is for a Byte.
func (c *Column) Int8() int8 { return int8(c.integers.next()) }

// Int16 is for a Short.
func (c *Column) Int16() int16 { return int16(c.within(math.MinInt16, math.MaxInt16)) }

// Int32 is for an Int, and for the days of a Date since 1970.
func (c *Column) Int32() int32 { return int32(c.within(math.MinInt32, math.MaxInt32)) }

// Int64 is for a Long.
func (c *Column) Int64() int64 { return c.integers.next() }

// Length returns how many values of its children a List or a Map has.
func (c *Column) Length() int64 { return c.within(0, math.MaxInt32) }

// Tag returns which child of a Union has its value.
func (c *Column) Tag() int { return int(c.within(0, int64(len(c.Children))-1)) }

func (c *Column) within(least, most int64) int64 {
	value := c.integers.next()
	if value < least || value > most {
		c.integers.stream.damage("has a number that its type cannot hold")
		return 0
	}
	return value
}

// Float32 is for a Float.
func (c *Column) Float32() float32 {
	if stored := c.data.take(4); len(stored) == 4 {
		return math.Float32frombits(binary.LittleEndian.Uint32(stored))
	}
	return 0
}

// Float64 is for a Double.
func (c *Column) Float64() float64 {
	if stored := c.data.take(8); len(stored) == 8 {
		return math.Float64frombits(binary.LittleEndian.Uint64(stored))
	}
	return 0
}

// Bytes is for a String, a Varchar or a Binary. The value is valid until the next, and is nil only after a failure.
func (c *Column) Bytes() []byte {
	number, d := c.integers.next(), c.dictionary
	if d == nil {
		return c.data.take(number)
	}
	if uint64(number) >= uint64(len(d.starts)-1) {
		d.data.damage("points outside its dictionary")
		return nil
	}
	start, end := d.starts[number], d.starts[number+1]
	return d.text[start:end:end]
}

// Char is Bytes without the spaces that a Char is padded with.
func (c *Column) Char() []byte {
	padded := c.Bytes()
	return padded[:len(bytes.TrimRight(padded, " "))]
}
