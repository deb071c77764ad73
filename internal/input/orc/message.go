package orc

import (
	"encoding/binary"
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMessage = errors.New("it is not a protobuf message")

// field is one field of a protobuf message. Messages are walked and not unmarshalled, since most of
// their bytes are statistics, and so that the memory for the rest can be counted.
type field struct {
	number protowire.Number
	value  int64  // of an integer; never negative, and small enough to be added to others
	bytes  []byte // of a string, a message or packed integers; nil for an integer
}

func bounded(value uint64) int64 { return int64(min(value, math.MaxInt64>>3)) }

// eachField stops at the first error.
func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeTag(message)
		if size < 0 {
			return errMessage
		}
		f := field{number: number}
		switch message = message[size:]; kind {
		case protowire.VarintType:
			var value uint64
			value, size = protowire.ConsumeVarint(message)
			f.value = bounded(value)
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(number, kind, message)
		}
		if size < 0 {
			return errMessage
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

// readIntegers sets each target to the field with its number, counted from 1.
func readIntegers(message []byte, targets ...*int64) error {
	return eachField(message, func(f field) error {
		if int(f.number) <= len(targets) {
			*targets[f.number-1] = f.value
		}
		return nil
	})
}

// readPair reads a message that has a name and a value.
func readPair(message []byte) (key string, value []byte, err error) {
	err = eachField(message, func(f field) error {
		switch f.number {
		case 1:
			key = string(f.bytes)
		case 2:
			value = f.bytes
		}
		return nil
	})
	return key, value, err
}

// appendTo adds the integers of a repeated field, which may be packed.
func (f field) appendTo(list *[]int64) error {
	if f.bytes == nil {
		*list = append(*list, f.value)
	}
	for rest := f.bytes; len(rest) > 0; {
		value, size := binary.Uvarint(rest)
		if size <= 0 {
			return errMessage
		}
		*list, rest = append(*list, bounded(value)), rest[size:]
	}
	return nil
}
