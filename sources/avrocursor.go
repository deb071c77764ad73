package sources

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var errAvroOverrun = errors.New("it is damaged: a value runs past its end")

// avroCursor takes encoded values from a block. After a fault it gives zeros, so a row checks err only once.
type avroCursor struct {
	data []byte
	at   int
	err  error
}

func (c *avroCursor) fail(err error) {
	if c.at = len(c.data); c.err == nil {
		c.err = err
	}
}

func (c *avroCursor) long() int64 {
	if at := c.at; at < len(c.data) && c.data[at] < 0x80 {
		c.at++
		return int64(c.data[at]>>1) ^ -int64(c.data[at]&1)
	}
	value, size := binary.Varint(c.data[c.at:])
	if size <= 0 {
		c.fail(errAvroOverrun)
		return 0
	}
	c.at += size
	return value
}

// take returns nil only at a fault.
func (c *avroCursor) take(size int64) []byte {
	if uint64(size) > uint64(len(c.data)-c.at) {
		c.fail(errAvroOverrun)
		return nil
	}
	start := c.at
	c.at += int(size)
	return c.data[start:c.at:c.at]
}

func (c *avroCursor) bytes() []byte { return c.take(c.long()) }

// choice returns a position among so many, or -1.
func (c *avroCursor) choice(among int) int {
	position := c.long()
	if uint64(position) >= uint64(among) {
		c.fail(fmt.Errorf("it is damaged: a union or an enum of %d has the index %d", among, position))
		return -1
	}
	return int(position)
}

var avroNothing = &avroType{kind: avroNull, empty: true}

// resolve returns the type of the next value, which for a union is one of its branches.
func (c *avroCursor) resolve(t *avroType) *avroType {
	if t.kind != avroUnion {
		return t
	}
	if position := c.choice(len(t.branches)); position >= 0 {
		return t.branches[position]
	}
	return avroNothing
}

// run returns how many elements of an array or a map come next, which is 0 at its end, and their size
// if the writer has stated it, or else -1.
func (c *avroCursor) run() (count, size int64) {
	if count = c.long(); count >= 0 {
		return count, -1
	}
	if size = c.long(); size < 0 || -count < 0 {
		c.fail(errAvroOverrun)
		return 0, -1
	}
	return -count, size
}

// enter reports whether a record, array or map may lie inside so many others.
func (c *avroCursor) enter(depth int) bool {
	if depth >= maxDepth {
		c.fail(errTooDeep)
	}
	return c.err == nil
}

// skip passes over a value.
func (c *avroCursor) skip(t *avroType, depth int) {
	switch t = c.resolve(t); t.kind {
	case avroNull, avroUnion:
	case avroBoolean:
		c.take(1)
	case avroInt, avroLong, avroEnum:
		c.long()
	case avroFloat:
		c.take(4)
	case avroDouble:
		c.take(8)
	case avroBytes, avroString:
		c.bytes()
	case avroFixed:
		c.take(t.size)
	case avroRecord:
		for i := 0; i < len(t.members) && !t.empty && c.enter(depth); i++ {
			c.skip(t.members[i].of, depth+1)
		}
	case avroArray, avroMap:
		c.skipElements(t, depth)
	}
}

func (c *avroCursor) skipElements(t *avroType, depth int) {
	for count, size := c.run(); count > 0 && c.enter(depth); count, size = c.run() {
		if size >= 0 {
			c.take(size)
			continue
		}
		for ; count > 0 && c.err == nil && (t.kind == avroMap || !t.element.empty); count-- {
			if t.kind == avroMap {
				c.bytes()
			}
			c.skip(t.element, depth+1)
		}
	}
}
