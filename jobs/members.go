package jobs

import (
	"cmp"
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// member is a field of a program's struct.
type member struct {
	field  sources.Field
	index  []int
	encode encoder
}

// encoder appends a value in the form that sources.Type describes.
type encoder func(dst []byte, value reflect.Value) ([]byte, error)

func membersOf(t reflect.Type) (members []member, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("records are made of structs, and %s is none", t)
	}
	var settled [][]int // embedded structs whose own fields are no members
	for _, f := range reflect.VisibleFields(t) {
		if slices.ContainsFunc(settled, func(outer []int) bool { return len(f.Index) > len(outer) && slices.Equal(f.Index[:len(outer)], outer) }) {
			continue
		}
		plain, name := f.Type, cmp.Or(f.Tag.Get("hbulk"), f.Name)
		if plain.Kind() == reflect.Pointer {
			plain = plain.Elem()
		}
		fieldType, encode := encoderOf(plain)
		switch {
		case name == "-":
		case f.Anonymous && plain.Kind() == reflect.Struct && (encode == nil || !f.IsExported()):
			continue // its fields follow
		case !f.IsExported():
		case encode == nil:
			return nil, fmt.Errorf("field %s of %s is a %s, which a record cannot hold: make it text, or give it the tag `hbulk:\"-\"`", f.Name, t, f.Type)
		default:
			members = append(members, member{sources.Field{Name: name, Type: fieldType}, f.Index, encode})
		}
		settled = append(settled, f.Index)
	}
	return members, nil
}

// appendValue also returns the part of the buffer that is the value, or nil for null.
func (m *member) appendValue(buffer []byte, whole reflect.Value) (_, value []byte, err error) {
	own, nilOnTheWay := whole.FieldByIndexErr(m.index)
	if nilOnTheWay != nil || ((own.Kind() == reflect.Pointer || own.Kind() == reflect.Slice) && own.IsNil()) {
		return buffer, nil, nil
	}
	start := len(buffer)
	if buffer, err = m.encode(buffer, reflect.Indirect(own)); err != nil {
		return nil, nil, fault.BadInput.Mark(err)
	}
	return buffer, buffer[start:], nil
}

// encoderOf returns a nil encoder for a type that has no form.
func encoderOf(t reflect.Type) (sources.Type, encoder) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return sources.Time, encodeTime
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return sources.Text, encodeText
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return sources.Bytes, func(dst []byte, v reflect.Value) ([]byte, error) { return append(dst, v.Bytes()...), nil }
	}
	switch t.Kind() {
	case reflect.String:
		return sources.Text, func(dst []byte, v reflect.Value) ([]byte, error) { return append(dst, v.String()...), nil }
	case reflect.Bool:
		return sources.Bool, encodeBool
	case reflect.Int8, reflect.Uint8, reflect.Int16:
		return sources.Int16, integerEncoder(2)
	case reflect.Uint16, reflect.Int32:
		return sources.Int32, integerEncoder(4)
	case reflect.Uint32, reflect.Int, reflect.Int64, reflect.Uint, reflect.Uint64:
		return sources.Int64, integerEncoder(8)
	case reflect.Float32:
		return sources.Float32, func(dst []byte, v reflect.Value) ([]byte, error) {
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float()))), nil
		}
	case reflect.Float64:
		return sources.Float64, func(dst []byte, v reflect.Value) ([]byte, error) {
			return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float())), nil
		}
	}
	return "", nil
}

func encodeBool(dst []byte, v reflect.Value) ([]byte, error) {
	if v.Bool() {
		return append(dst, 0xFF), nil
	}
	return append(dst, 0), nil
}

func integerEncoder(size int) encoder {
	return func(dst []byte, v reflect.Value) ([]byte, error) {
		var bits [8]byte
		switch {
		case v.CanInt():
			binary.BigEndian.PutUint64(bits[:], uint64(v.Int()))
		case v.Uint() > math.MaxInt64:
			return nil, fmt.Errorf("%d is beyond int64", v.Uint())
		default:
			binary.BigEndian.PutUint64(bits[:], v.Uint())
		}
		return append(dst, bits[8-size:]...), nil
	}
}

func encodeTime(dst []byte, v reflect.Value) ([]byte, error) {
	t, _ := reflect.TypeAssert[*time.Time](v.Addr())
	return values.AppendCarried(dst, *t), nil
}

func encodeText(dst []byte, v reflect.Value) ([]byte, error) {
	marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](v.Addr())
	text, err := marshaler.MarshalText()
	return append(dst, text...), err
}
