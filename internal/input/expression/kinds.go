package expression

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"
	"unsafe"

	"github.com/hbulk/hbulk/internal/input/values"
)

// Value is nil, or has the Go type that its Kind names.
type Value = any

// Kind is the type of a part of an expression.
type Kind uint8

// The kinds.
const (
	Nil      Kind = iota // always nil
	Text                 // string
	Bytes                // string
	Bool                 // bool
	Int                  // int
	Decimal              // decimal
	Float                // float64
	Time                 // time.Time, in UTC
	Duration             // time.Duration

	list Kind = 1 << 7 // []Value, when added to the kind of its items
)

func (k Kind) isList() bool { return k&list != 0 }

func (k Kind) item() Kind { return k &^ list }

func (k Kind) isNumber() bool { return k == Int || k == Decimal || k == Float }

func (k Kind) String() string {
	if k == list {
		return "a list"
	}
	if k.isList() {
		return "a list of which each item is " + k.item().String()
	}
	return [...]string{"nil", "text", "bytes", "true or false", "an integer", "a decimal", "a float", "a time", "a duration"}[k]
}

// widensTo reports whether a value can stand where one of the other kind is wanted.
func (k Kind) widensTo(other Kind) bool {
	if k.isList() && other.isList() {
		return k.item() == Nil || k.item().widensTo(other.item())
	}
	return k == other || (k == Text && other == Bytes) || (k.isNumber() && other.isNumber() && k < other)
}

// Decoder turns a field's values, as its file carries them, into those of an expression. Empty ones are nil.
type Decoder struct {
	Kind Kind

	source  values.Form
	convert values.Convert
	decode  func(stored []byte) (Value, error)
	stored  []byte
	// known has the values so far, while they are few and short. Such are what conditions mostly test, and each spares an allocation.
	known map[string]Value
}

// NewDecoder returns the Decoder of a field with this type.
func NewDecoder(source values.Form, t values.Type) *Decoder {
	d := &Decoder{source: source, convert: t.From(source), known: map[string]Value{}}
	set := func(kind Kind, decode func([]byte) Value) { d.Kind, d.decode = kind, sure(decode) }
	switch name := t.String(); {
	case t.IsTime() && (source == values.Time || source == values.Date):
		d.convert = nil // it may be finer than it can be stored
		set(Time, func(carried []byte) Value { return values.CarriedInstant(carried) })
	case t.IsTime():
		set(Time, func(stored []byte) Value { return t.Instant(stored) })
	case name == "bytes" || name == "hex" || name == "base64":
		set(Bytes, func(stored []byte) Value { return string(stored) })
	case name == "bool":
		set(Bool, func(stored []byte) Value { return stored[0] != 0 })
	case name == "int16" || name == "int32" || name == "int64":
		set(Int, func(stored []byte) Value { return int(values.Int(stored)) })
	case name == "float64":
		set(Float, func(stored []byte) Value { return math.Float64frombits(binary.BigEndian.Uint64(stored)) })
	case name == "float32":
		d.Kind, d.decode = Float, func(stored []byte) (Value, error) { // by its digits, so that 0.1 stays 0.1
			return strconv.ParseFloat(strconv.FormatFloat(float64(math.Float32frombits(binary.BigEndian.Uint32(stored))), 'g', -1, 32), 64)
		}
	case name == "decimal":
		d.Kind, d.decode = Decimal, func(stored []byte) (Value, error) { return storedDecimal(stored) }
	default:
		set(Text, func(stored []byte) Value { return unsafe.String(unsafe.SliceData(stored), len(stored)) })
	}
	return d
}

// Decode returns a value, which lasts only while the bytes stay as they are. Its error says what is wrong with it.
func (d *Decoder) Decode(carried []byte) (Value, error) {
	const mostKnown, longestKnown = 128, 32
	if value, ok := d.known[string(carried)]; ok {
		return value, nil
	}
	if d.known == nil || len(d.known) == mostKnown || len(carried) > longestKnown {
		d.known = nil
		return d.decodeAnew(carried)
	}
	value, err := d.decodeAnew(bytes.Clone(carried))
	if d.stored = nil; err == nil { // the value may point into either
		d.known[string(carried)] = value
	}
	return value, err
}

func (d *Decoder) decodeAnew(carried []byte) (_ Value, err error) {
	switch {
	case len(carried) == 0:
		return nil, nil
	case d.convert == nil:
		return d.decode(carried)
	case d.source == values.Text && carried[0] <= ' ' && len(bytes.TrimSpace(carried)) == 0:
		return nil, nil // spaces are no number
	}
	if d.stored, err = d.convert(d.stored[:0], carried); err != nil {
		return nil, err
	}
	return d.decode(d.stored)
}

// Form returns how Append carries values of the kind.
func (k Kind) Form() values.Form {
	return map[Kind]values.Form{Bytes: values.Bytes, Time: values.Time}[k]
}

// Append appends a result that is not nil.
func Append(dst []byte, value Value) []byte {
	if instant, ok := value.(time.Time); ok {
		return values.AppendCarried(dst, instant)
	}
	return appendText(dst, value)
}

func appendText(dst []byte, value Value) []byte {
	switch v := value.(type) {
	case string:
		return append(dst, v...)
	case int:
		return strconv.AppendInt(dst, int64(v), 10)
	case decimal:
		return v.appendText(dst)
	case float64:
		dst, _ = floatType.Format(dst, binary.BigEndian.AppendUint64(nil, math.Float64bits(v))) // the size is right
		return dst
	case time.Time:
		return v.AppendFormat(dst, time.RFC3339Nano)
	}
	return fmt.Append(dst, value)
}

func textOf(value Value) string { return string(appendText(nil, value)) }

// show writes a value for a message.
func show(value Value) string {
	switch v := value.(type) {
	case nil:
		return "nil"
	case string:
		return fmt.Sprintf("%.60q", v)
	case []Value:
		return fmt.Sprintf("a list of %d", len(v))
	}
	return fmt.Sprintf("%.60s", textOf(value))
}

// sizeOf returns the work of going through a value once.
func sizeOf(value Value) (size int) {
	switch v := value.(type) {
	case string:
		return len(v)
	case decimal:
		return v.Coeff.BitLen() + int(max(v.Exponent, -v.Exponent))
	case []Value:
		for _, item := range v {
			size += stepWork + sizeOf(item)
		}
	}
	return size
}

var floatType, _ = values.ParseType("float64")
