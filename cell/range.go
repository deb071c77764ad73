package cell

import (
	"bytes"
	"slices"
)

// Range is the rows from Start up to, but not including, Stop. An empty Stop means no end, so the
// zero Range holds every row.
type Range struct {
	Start Key `json:"start"` // The first row
	Stop  Key `json:"stop"`  // The row to stop before. If it is empty, there is no end.
}

// PrefixRange returns the rows that begin with prefix.
func PrefixRange(prefix []byte) Range {
	stop := bytes.Clone(prefix)
	for len(stop) > 0 && stop[len(stop)-1] == 0xFF {
		stop = stop[:len(stop)-1]
	}
	if len(stop) > 0 {
		stop[len(stop)-1]++
	}
	return Range{prefix, stop}
}

// RowsThrough returns the rows from first to last, both included.
func RowsThrough(first, last []byte) Range {
	if len(last) >= MaxRowLen { // nothing longer can follow it, and a server refuses a longer key
		return Range{first, PrefixRange(last).Stop}
	}
	return Range{first, append(bytes.Clone(last), 0)}
}

// EndsBefore reports whether row lies beyond the range.
func (r Range) EndsBefore(row []byte) bool {
	return len(r.Stop) > 0 && bytes.Compare(row, r.Stop) >= 0
}

// Contains reports whether row lies in the range.
func (r Range) Contains(row []byte) bool {
	return bytes.Compare(row, r.Start) >= 0 && !r.EndsBefore(row)
}

// Empty reports whether no row lies in the range.
func (r Range) Empty() bool { return r.EndsBefore(r.Start) }

// Intersect returns the rows that lie in both ranges.
func (r Range) Intersect(other Range) Range {
	if bytes.Compare(other.Start, r.Start) > 0 {
		r.Start = other.Start
	}
	if len(other.Stop) > 0 && !r.EndsBefore(other.Stop) {
		r.Stop = other.Stop
	}
	return r
}

// Under returns the same range among the rows that begin with prefix, such as a salt.
func (r Range) Under(prefix []byte) Range {
	under := Range{slices.Concat(prefix, r.Start), slices.Concat(prefix, r.Stop)}
	if len(r.Stop) == 0 {
		under.Stop = PrefixRange(prefix).Stop
	}
	return under
}

// String shows the range as [start, stop).
func (r Range) String() string { return "[" + r.Start.String() + ", " + r.Stop.String() + ")" }
