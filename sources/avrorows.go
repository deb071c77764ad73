package sources

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

const (
	// largeAvroRow is the size from which a row's copies are counted.
	largeAvroRow = 64 << 10
	// largestDecimal is the size of the longest one that can be turned into text.
	largestDecimal = 1000
)

// avroRows turns the rows of a block into records. Text and bytes stay where they are in the block.
type avroRows struct {
	avroCursor
	record   Record
	values   [][]byte
	columns  []avroColumn
	optional *avroType // the schema, if a whole row can be null
	arena    []byte    // the row's converted values
	copies   claim
}

type avroColumn struct {
	of     *avroType
	wanted bool
	mixed  bool   // it is a union of several types
	text   []byte // of a nested or mixed value
	memory *claim
}

func newAvroRows(schema *avroType, r *request) (*avroRows, error) {
	members, ofRecord := schema.columns()
	if len(members) != len(r.layout.Fields) {
		return nil, errors.New("its schema has changed since the job was planned")
	}
	rows := &avroRows{values: make([][]byte, len(members)), arena: []byte{}, copies: claim{budget: r.file.budget, what: "one of its rows"}}
	if ofRecord && schema.kind == avroUnion {
		rows.optional = schema
	}
	for i, member := range members {
		rows.columns = append(rows.columns, avroColumn{member.of, r.wants(i), member.of.sole() == nil, []byte{}, nestedClaim(r.file.budget, member.name)})
	}
	return rows, nil
}

func (r *avroRows) start(block []byte) { r.data, r.at = block, 0 }

// next fills the record.
func (r *avroRows) next(last bool) error {
	start := r.at
	if r.record.Blank = r.optional != nil && r.resolve(r.optional).kind == avroNull; r.record.Blank {
		r.record.Values = nil
	} else {
		r.record.Values = r.values
		r.fill()
	}
	switch {
	case r.err != nil:
		return r.err
	case last && r.at < len(r.data):
		return fmt.Errorf("it is damaged: %d bytes follow its last row", len(r.data)-r.at)
	case r.at-start < largeAvroRow:
		return nil
	}
	var size int64
	for i, value := range r.record.Values {
		if len(r.columns[i].text) == 0 { // or else it has its own claim
			size += int64(len(value))
		}
	}
	return r.copies.raise((copies - 1) * size)
}

func (r *avroRows) fill() {
	r.arena = r.arena[:0]
	for i := range r.columns {
		column := &r.columns[i]
		if !column.wanted {
			r.skip(column.of, 0)
			continue
		}
		switch t := r.resolve(column.of); {
		case t.kind == avroString && !column.mixed:
			r.values[i] = r.bytes()
		case t.nests():
			column.text = r.appendJSON(column.text[:0], t, column.memory, 0)
			r.values[i] = column.text
		default:
			if r.values[i] = r.scalar(t); column.mixed && r.values[i] != nil {
				column.text = appendUnion(column.text[:0], Field{Type: t.carried}, r.values[i])
				r.values[i] = column.text
				r.count(column.text, column.memory)
			}
		}
	}
}

// scalar returns a value that does not nest, as it is carried. It returns nil for a null, and at a fault.
func (r *avroRows) scalar(t *avroType) []byte {
	start := len(r.arena)
	switch t.kind {
	case avroBoolean:
		stored := r.take(1)
		if stored == nil || stored[0] > 1 {
			r.fail(errors.New("it is damaged: a boolean is neither 0 nor 1"))
			return nil
		}
		r.arena = appendBool(r.arena, stored[0] == 1)
	case avroInt, avroLong:
		r.arena = t.fromNumber(r.arena, r.number(t))
	case avroFloat:
		r.arena = append(r.arena, r.take(4)...)
		slices.Reverse(r.arena[start:])
	case avroDouble:
		r.arena = append(r.arena, r.take(8)...)
		slices.Reverse(r.arena[start:])
	case avroString, avroBytes:
		return r.converted(t, r.bytes())
	case avroFixed:
		return r.converted(t, r.take(t.size))
	case avroEnum:
		if position := r.choice(len(t.symbols)); position >= 0 {
			return t.symbols[position]
		}
	default:
		return nil
	}
	if r.err != nil {
		return nil
	}
	return r.arena[start:]
}

func (r *avroRows) number(t *avroType) int64 {
	value := r.long()
	if t.kind == avroInt && value != int64(int32(value)) {
		r.fail(fmt.Errorf("it is damaged: an int has the value %d", value))
	}
	return value
}

func (r *avroRows) converted(t *avroType, stored []byte) []byte {
	if t.fromBytes == nil || stored == nil {
		return stored
	}
	start, longer := len(r.arena), t.fromBytes(r.arena, stored)
	if longer == nil || len(longer)-start > largestDecimal {
		r.fail(fmt.Errorf("a decimal is damaged, or takes more than %d bytes", largestDecimal))
		return nil
	}
	r.arena = longer
	return longer[start:]
}

func (r *avroRows) count(text []byte, memory *claim) {
	if err := memory.raise(copies * int64(len(text))); err != nil {
		r.fail(err)
	}
}

// appendJSON appends a value that nests, or that lies inside so many which do.
func (r *avroRows) appendJSON(dst []byte, t *avroType, memory *claim, depth int) []byte {
	switch t = r.resolve(t); {
	case t.carried == Int32 || t.carried == Int64:
		return strconv.AppendInt(dst, r.number(t), 10)
	case !t.nests():
		used := len(r.arena)
		dst = appendJSON(dst, Field{Type: t.carried}, false, r.scalar(t))
		r.arena = r.arena[:used]
		return dst
	case !r.enter(depth):
		return dst
	case t.kind == avroRecord:
		dst = append(dst, '{')
		for i := range t.members {
			dst = append(r.appendJSON(append(dst, t.members[i].key...), t.members[i].of, memory, depth+1), ',')
		}
		r.count(dst, memory)
		return endList(dst, '}')
	}
	brackets := "[]"
	if t.kind == avroMap {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for count, _ := r.run(); count > 0; count, _ = r.run() {
		for ; count > 0 && r.err == nil; count-- {
			if t.kind == avroMap {
				dst = append(appendQuoted(dst, r.bytes()), ':')
			}
			dst = append(r.appendJSON(dst, t.element, memory, depth+1), ',')
			r.count(dst, memory)
		}
	}
	return endList(dst, brackets[1])
}
