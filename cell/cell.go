// Package cell defines the HBase cell, its order and its text form. The other packages of hbulk pass these
// cells to each other. [Escape] and [Unescape] write bytes as the HBase shell does, and [Range] selects rows.
package cell

import (
	"bytes"
	"cmp"
	"math"
)

// Limits that the HFile format sets.
const (
	MaxRowLen    = math.MaxInt16
	MaxFamilyLen = math.MaxInt8
	MaxTagsLen   = math.MaxInt16
)

// Type says whether a cell is a value or a delete marker. The numbers are HBase's.
type Type byte

// The types of cell that a table can hold.
const (
	Put                 Type = 4
	Delete              Type = 8  // one version of one column
	DeleteFamilyVersion Type = 10 // one timestamp in every column of the family
	DeleteColumn        Type = 12 // one column, up to the timestamp
	DeleteFamily        Type = 14 // every column of the family, up to the timestamp
)

// Valid reports whether a table can hold cells of this type.
func (t Type) Valid() bool {
	return t == Put || t == Delete || t == DeleteColumn || t.CoversFamily()
}

// CoversFamily reports whether t is a marker for all columns of a family.
func (t Type) CoversFamily() bool { return t == DeleteFamily || t == DeleteFamilyVersion }

// Cell is one value or delete marker. Its slices often point into a buffer that the producer
// reuses, so keep a Clone.
type Cell struct {
	Row       []byte
	Family    []byte
	Qualifier []byte
	Timestamp int64 // milliseconds since 1970
	Type      Type
	Value     []byte
	Tags      []byte // as stored: each tag is a uint16 length, a type byte and its data
}

// Clone returns a copy that shares no memory with c.
func (c *Cell) Clone() Cell {
	return Cell{
		Row: bytes.Clone(c.Row), Family: bytes.Clone(c.Family), Qualifier: bytes.Clone(c.Qualifier),
		Timestamp: c.Timestamp, Type: c.Type, Value: bytes.Clone(c.Value), Tags: bytes.Clone(c.Tags),
	}
}

// Compare orders cells as HBase stores them: by row, family and qualifier, then newest first, then
// delete markers before puts. Values and tags play no part.
func Compare(a, b *Cell) int {
	if order := bytes.Compare(a.Row, b.Row); order != 0 {
		return order
	}
	if order := bytes.Compare(a.Family, b.Family); order != 0 {
		return order
	}
	if order := bytes.Compare(a.Qualifier, b.Qualifier); order != 0 {
		return order
	}
	if a.Timestamp != b.Timestamp {
		return cmp.Compare(b.Timestamp, a.Timestamp)
	}
	return cmp.Compare(b.Type, a.Type)
}

// Masks reports whether c is a delete marker that hides put from readers.
func (c *Cell) Masks(put *Cell) bool {
	if c.Type == Put || !bytes.Equal(c.Row, put.Row) || !bytes.Equal(c.Family, put.Family) {
		return false
	}
	if !c.Type.CoversFamily() && !bytes.Equal(c.Qualifier, put.Qualifier) {
		return false
	}
	if c.Type == Delete || c.Type == DeleteFamilyVersion {
		return put.Timestamp == c.Timestamp
	}
	return put.Timestamp <= c.Timestamp
}
