package results

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
)

// Since HBase 0.96, a Result is a protobuf message after its size. Before, it was an int32 size, and
// KeyValues that each follow their own. The files have no checksum, so whatever is unexpected is refused.

var errDamaged = errors.New("its cells cannot be read, so the file is damaged")

// The fields of the messages Result and Cell.
const (
	cellField, lastResultField = 1, 5

	rowField, familyField, qualifierField, timestampField, typeField, valueField, tagsField = 1, 2, 3, 4, 5, 6, 7
)

// eachCell puts one cell of a Result after another in c, and calls visit for it.
func eachCell(result []byte, c *cell.Cell, visit func() error) error {
	if message, size := protowire.ConsumeBytes(result); size == len(result) {
		return eachMessageCell(message, c, visit)
	}
	if keyValues, rest := cutSized(result); keyValues != nil && len(rest) == 0 {
		return eachKeyValue(keyValues, c, visit)
	}
	return errDamaged
}

func eachMessageCell(message []byte, c *cell.Cell, visit func() error) error {
	for len(message) > 0 {
		field, kind := protowire.DecodeTag(uint64(message[0]))
		switch {
		case field == cellField && kind == protowire.BytesType:
			encoded, size := protowire.ConsumeBytes(message[1:])
			if size < 0 || !parseCell(encoded, c) {
				return errDamaged
			}
			if err := visit(); err != nil {
				return err
			}
			message = message[1+size:]
		case field > cellField && field <= lastResultField && kind == protowire.VarintType && len(message) > 1 && message[1] <= 1: // a flag
			message = message[2:]
		default:
			return errDamaged
		}
	}
	return nil
}

// parseCell wants every field but the tags, in order, as HBase writes them.
func parseCell(encoded []byte, c *cell.Cell) bool {
	sound := true
	begins := func(field protowire.Number, kind protowire.Type) bool {
		sound = sound && len(encoded) > 0 && uint64(encoded[0]) == protowire.EncodeTag(field, kind)
		return sound
	}
	pass := func(size int) { sound, encoded = size > 0, encoded[1+max(size, 0):] }
	bytesOf := func(field protowire.Number) (value []byte) {
		if size := 0; begins(field, protowire.BytesType) {
			value, size = protowire.ConsumeBytes(encoded[1:])
			pass(size)
		}
		return value
	}
	numberOf := func(field protowire.Number) (value uint64) {
		if size := 0; begins(field, protowire.VarintType) {
			value, size = protowire.ConsumeVarint(encoded[1:])
			pass(size)
		}
		return value
	}
	c.Row, c.Family, c.Qualifier = bytesOf(rowField), bytesOf(familyField), bytesOf(qualifierField)
	c.Timestamp, c.Type = int64(numberOf(timestampField)), cell.Type(min(numberOf(typeField), 0xff))
	if c.Value, c.Tags = bytesOf(valueField), nil; len(encoded) > 0 {
		c.Tags = bytesOf(tagsField)
	}
	return sound && len(encoded) == 0
}

func eachKeyValue(keyValues []byte, c *cell.Cell, visit func() error) error {
	for len(keyValues) > 0 {
		var one []byte
		one, keyValues = cutSized(keyValues)
		key, value, rest := hfile.SplitCell(one)
		if len(rest) > 0 || !hfile.ParseKey(key, c) {
			return errDamaged
		}
		c.Value, c.Tags = value, nil
		if err := visit(); err != nil {
			return err
		}
	}
	return nil
}

// cutSized returns the bytes that follow their int32 size, or nil.
func cutSized(data []byte) (sized, rest []byte) {
	if len(data) < 4 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil
	}
	end := 4 + int(binary.BigEndian.Uint32(data))
	return data[4:end], data[end:]
}
