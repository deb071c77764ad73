package sources

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	flatbuffers "github.com/google/flatbuffers/go"
)

// This file checks Arrow's metadata before the library reads it, since the library allocates whatever a count there
// asks for. An offset that points outside the metadata panics, as it would in the library.

// The places of fields in their tables, and some values, as Arrow's .fbs files have them.
const (
	messageVersionAt, messageKindAt, messageHeaderAt, messageBodySizeAt, messagePairsAt = 4, 6, 8, 10, 12
	footerSchemaAt, footerDictionariesAt, footerBatchesAt, footerPairsAt                = 6, 8, 10, 12
	schemaFieldsAt, schemaPairsAt                                                       = 6, 8
	fieldNameAt, fieldKindAt, fieldDictionaryAt, fieldChildrenAt, fieldPairsAt          = 4, 8, 12, 14, 16
	dictionaryIDAt, dictionaryBatchAt, batchViewCountsAt                                = 4, 6, 12

	arrowVersion4, arrowVersion5            = 3, 4
	schemaMessage, dictionaryMessage        = 1, 2
	unionKind, binaryViewKind, textViewKind = 14, 23, 24
)

const maxArrowMetadata = 64 << 20

var errArrowCount = errors.New("its Arrow metadata is damaged, and counts more than it holds")

// flatTable is a table of FlatBuffers.
type flatTable struct{ *flatbuffers.Table }

func rootTable(data []byte) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func (t flatTable) tableAt(place flatbuffers.UOffsetT) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(place)}}
}

func (t flatTable) child(field flatbuffers.VOffsetT) flatTable {
	return t.tableAt(t.Pos + flatbuffers.UOffsetT(t.Offset(field)))
}

// list returns where a list's elements begin, and how many it says that it has.
func (t flatTable) list(field flatbuffers.VOffsetT) (start, count flatbuffers.UOffsetT) {
	place := flatbuffers.UOffsetT(t.Offset(field))
	if place == 0 {
		return 0, 0
	}
	return t.Vector(place), flatbuffers.UOffsetT(t.VectorLen(place))
}

// checkList fails if a list of tables cannot be as long as it says.
func (t flatTable) checkList(field flatbuffers.VOffsetT) error {
	if _, count := t.list(field); int(count) > len(t.Bytes)/4 {
		return errArrowCount
	}
	return nil
}

// isOldArrowStream reports whether a file begins with a size and then, with no continuation, the message of a schema.
func isOldArrowStream(front []byte) (is bool) {
	if len(front) < 8 || binary.LittleEndian.Uint32(front)%4 != 0 || binary.LittleEndian.Uint32(front[4:]) > 64 {
		return false
	}
	_ = guarded("Arrow", func() error { // other data can point anywhere
		message := rootTable(front[4:])
		version := message.GetInt16Slot(messageVersionAt, 0)
		is = (version == arrowVersion4 || version == arrowVersion5) && message.GetByteSlot(messageKindAt, 0) == schemaMessage
		return nil
	})
	return is
}

// noDictionary stands for the batches of rows, where a dictionary's id is asked for.
const noDictionary = math.MinInt64

// arrowCheck checks a schema, and then the messages that follow it.
type arrowCheck struct {
	room  int           // for more fields and pairs, which could otherwise repeat each other without end
	views map[int64]int // how many fields are views, each with a count of buffers, by dictionary
}

func (c *arrowCheck) schema(schema flatTable) error {
	c.room, c.views = len(schema.Bytes)/4, map[int64]int{}
	return cmp.Or(schema.checkList(schemaPairsAt), c.fields(schema, schemaFieldsAt, 0, noDictionary))
}

func (c *arrowCheck) fields(parent flatTable, list flatbuffers.VOffsetT, depth int, dictionary int64) error {
	start, count := parent.list(list)
	if c.room -= int(count); c.room < 0 {
		return errArrowCount
	}
	for i := range count {
		field := parent.tableAt(start + 4*i)
		if err := c.field(field, depth, dictionary); err != nil && depth == 0 {
			name, size := field.list(fieldNameAt)
			return fmt.Errorf("column %.200q: %w", field.Bytes[name:][:size], err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *arrowCheck) field(field flatTable, depth int, dictionary int64) error {
	if field.Offset(fieldDictionaryAt) != 0 {
		dictionary = field.child(fieldDictionaryAt).GetInt64Slot(dictionaryIDAt, 0)
	}
	switch kind := field.GetByteSlot(fieldKindAt, 0); {
	case depth > maxDepth:
		return errTooDeep
	case kind == unionKind && dictionary != noDictionary: // the library would take the wrong buffers for it
		return errors.New("a union among the values of a dictionary is not supported: write the column without a dictionary")
	case kind == binaryViewKind || kind == textViewKind:
		c.views[dictionary]++
	}
	_, pairs := field.list(fieldPairsAt)
	c.room -= int(pairs)
	return c.fields(field, fieldChildrenAt, depth+1, dictionary)
}

func (c *arrowCheck) message(message flatTable) error {
	if err := message.checkList(messagePairsAt); err != nil {
		return err
	}
	header, views := message.child(messageHeaderAt), c.views[noDictionary]
	switch message.GetByteSlot(messageKindAt, 0) {
	case schemaMessage:
		return c.schema(header)
	case dictionaryMessage: // fields may share a dictionary, and are then counted more than once
		header, views = header.child(dictionaryBatchAt), min(c.views[header.GetInt64Slot(dictionaryIDAt, 0)], 1)
	}
	start, counts := header.list(batchViewCountsAt)
	if int(counts) < views {
		return errArrowCount
	}
	for i := range counts {
		if header.GetUint64(start+8*i) > uint64(len(header.Bytes)/16) { // each buffer takes so much to describe
			return errArrowCount
		}
	}
	return nil
}

// readMessage reads and checks all that stands before a message's body. At the end of a stream, or where the
// data is cut short or a size is impossible, it returns what it has read, for the library to judge.
func (c *arrowCheck) readMessage(from io.Reader) (front []byte, bodySize int64, err error) {
	var read bytes.Buffer // it grows only as far as there is data
	take := func(size int64) []byte {
		start := read.Len()
		if _, err := io.CopyN(&read, from, size); err != nil { // File.use reports a failure
			return nil
		}
		return read.Bytes()[start:]
	}
	size := take(4)
	if string(size) == arrowContinuation {
		size = take(4)
	}
	if size == nil || binary.LittleEndian.Uint32(size) < 4 || binary.LittleEndian.Uint32(size) > maxArrowMetadata {
		return read.Bytes(), 0, nil
	}
	metadata := take(int64(binary.LittleEndian.Uint32(size)))
	if metadata == nil {
		return read.Bytes(), 0, nil
	}
	message := rootTable(metadata)
	return read.Bytes(), message.GetInt64Slot(messageBodySizeAt, 0), c.message(message)
}

// checkedArrowStream passes on each message of a stream once it has been checked.
type checkedArrowStream struct {
	data    *bufio.Reader
	check   arrowCheck
	front   []byte // what is left of the current message's metadata
	body    int64  // and of its body
	refusal error  // kept here, since the library wraps it in words that mislead
}

func (s *checkedArrowStream) Read(buffer []byte) (n int, err error) {
	if len(s.front) == 0 && s.body <= 0 {
		if s.front, s.body, err = s.check.readMessage(s.data); err != nil {
			s.refusal = err
			return 0, err
		} else if len(s.front) == 0 {
			return 0, io.EOF
		}
	}
	if len(s.front) > 0 {
		n = copy(buffer, s.front)
		s.front = s.front[n:]
		return n, nil
	}
	n, err = s.data.Read(buffer[:min(int64(len(buffer)), s.body)])
	s.body -= int64(n)
	return n, err
}
