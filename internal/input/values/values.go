// Package values converts between text and the binary forms of Java's Bytes.toBytes.
package values

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Convert appends another form of a value. Its error says what is wrong with the value.
type Convert func(dst, value []byte) ([]byte, error)

// Form is how a source carries a value. It is sources.Type, which documents it.
type Form string

// The forms.
const (
	Text    Form = ""
	Bytes   Form = "bytes"
	Bool    Form = "bool"
	Int16   Form = "int16"
	Int32   Form = "int32"
	Int64   Form = "int64"
	Float32 Form = "float32"
	Float64 Form = "float64"
	Decimal Form = "decimal"
	Date    Form = "date"
	Time    Form = "time"
)

// Type is how a value is stored.
type Type struct {
	name string
	// Parse turns text into the stored form. It is nil where the two are the same.
	Parse Convert
	// Format is the inverse of Parse.
	Format Convert

	carried Form          // the source type whose values are stored as they are
	unit    time.Duration // of a time
	mark    Mark          // of a number
}

var types = map[string]Type{
	"string":  {carried: Text},
	"bytes":   {carried: Bytes},
	"hex":     {carried: Bytes, Parse: parseHex, Format: infallible(hex.AppendEncode)},
	"base64":  {carried: Bytes, Parse: parseBase64, Format: infallible(base64.StdEncoding.AppendEncode)},
	"bool":    {carried: Bool, Parse: parseBool, Format: sized(1, formatBool)},
	"int16":   {carried: Int16, Parse: integerParser(2), Format: sized(2, formatInteger)},
	"int32":   {carried: Int32, Parse: integerParser(4), Format: sized(4, formatInteger)},
	"int64":   {carried: Int64, Parse: integerParser(8), Format: sized(8, formatInteger)},
	"float32": {carried: Float32, Parse: floatParser(32), Format: sized(4, formatFloat)},
	"float64": {carried: Float64, Parse: floatParser(64), Format: sized(8, formatFloat)},
	"decimal": {carried: Decimal, Parse: parseDecimal, Format: formatDecimal},
	"date":    {carried: Date, unit: time.Millisecond},
	"time":    {carried: Date, unit: time.Millisecond},
	"time-s":  {carried: "none", unit: time.Second},
	"time-us": {carried: "none", unit: time.Microsecond},
	"time-ns": {carried: "none", unit: time.Nanosecond},
}

var javaNames = map[string]string{
	"boolean": "bool", "short": "int16", "int": "int32", "long": "int64", "float": "float32", "double": "float64",
	"bigdecimal": "decimal", "timestamp": "time", "text": "string", "": "string",
}

// TypeNames returns the names of all types, in order.
func TypeNames() []string { return slices.Sorted(maps.Keys(types)) }

// ParseType reads a type's name or, for dates and times, NAME[:LAYOUT][@ZONE].
func ParseType(text string) (Type, error) {
	rest, zone, _ := strings.Cut(text, "@")
	name, layout, _ := strings.Cut(rest, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	name = cmp.Or(javaNames[name], name)
	t, ok := types[name]
	if !ok || (t.unit == 0 && layout+zone != "") {
		return t, fmt.Errorf("type %q is not known: use string, bytes, hex, base64, bool, int16, int32, int64, "+
			"float32, float64, decimal, or date, time, time-s, time-us or time-ns with [:LAYOUT][@ZONE]", text)
	}
	if t.name = name; t.unit == 0 {
		return t, nil
	}
	reader, err := newTimeReader(name, layout, zone)
	t.Parse = func(dst, text []byte) ([]byte, error) {
		if t.unit == time.Millisecond {
			if millis, ok := reader.readISO(text); ok {
				return binary.BigEndian.AppendUint64(dst, uint64(millis)), nil
			}
		}
		instant, err := reader.read(string(bytes.TrimSpace(text)))
		if err != nil {
			return nil, err
		}
		return appendTime(dst, instant, t.unit)
	}
	t.Format = sized(8, func(dst, stored []byte) []byte { return formatTime(dst, timeIn(Int(stored), t.unit), name == "date") })
	return t, err
}

// IsTime reports whether values are stored as a count of time units since 1970.
func (t Type) IsTime() bool { return t.unit != 0 }

// IsText reports whether values are stored as their text.
func (t Type) IsText() bool { return t.Parse == nil }

// String returns the type's name.
func (t Type) String() string { return t.name }

// From returns what turns a source's values into this type, or nil if they need no change.
func (t Type) From(source Form) Convert {
	switch {
	case source == t.carried || (source == Bytes && t.IsText()):
		return nil
	case source == Text && t.mark != Point:
		return Chain(t.mark.appendWithPoint, t.Parse)
	case source == Text:
		return t.Parse
	case t.IsTime() && (source == Time || source == Date):
		return func(dst, value []byte) ([]byte, error) { return appendTime(dst, carriedTime(value), t.unit) }
	case t.carried == Int64 && (source == Time || source == Date):
		return func(dst, value []byte) ([]byte, error) { return appendTime(dst, carriedTime(value), time.Millisecond) }
	}
	return Chain(TextOf(source), t.Parse)
}

// TextOf returns what turns a source's values into text, or nil if they are text.
func TextOf(source Form) Convert {
	if source == Date || source == Time {
		return func(dst, value []byte) ([]byte, error) {
			return formatTime(dst, carriedTime(value), source == Date), nil
		}
	}
	return types[string(source)].Format
}

// Chain returns the conversion that applies one and then the other. Either may be nil.
func Chain(first, second Convert) Convert {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func(dst, value []byte) ([]byte, error) {
		// The middle form borrows the end of dst, and the result then takes its place.
		middle, err := first(dst, value)
		if err != nil {
			return nil, err
		}
		both, err := second(middle, middle[len(dst):])
		if err != nil {
			return nil, err
		}
		return append(both[:len(dst)], both[len(middle):]...), nil
	}
}

func infallible(format func(dst, value []byte) []byte) Convert {
	return func(dst, value []byte) ([]byte, error) { return format(dst, value), nil }
}

func sized(size int, format func(dst, stored []byte) []byte) Convert {
	return func(dst, stored []byte) ([]byte, error) {
		if len(stored) != size {
			return nil, fmt.Errorf("has %d bytes, and the type has %d", len(stored), size)
		}
		return format(dst, stored), nil
	}
}

func parseHex(dst, text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	dst, err := hex.AppendDecode(dst, bytes.TrimPrefix(bytes.TrimPrefix(text, []byte("0x")), []byte(`\x`)))
	if err != nil {
		return nil, errors.New("is not an even number of hex digits")
	}
	return dst, nil
}

func parseBase64(dst, text []byte) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	dst, err := encoding.AppendDecode(dst, bytes.TrimRight(bytes.TrimSpace(text), "="))
	if err != nil {
		return nil, errors.New("is not base64")
	}
	return dst, nil
}

func parseBool(dst, text []byte) ([]byte, error) {
	switch strings.ToLower(string(bytes.TrimSpace(text))) {
	case "true", "t", "yes", "y", "1":
		return append(dst, 0xFF), nil
	case "false", "f", "no", "n", "0":
		return append(dst, 0), nil
	}
	return nil, errors.New("is not true or false (nor yes, no, t, f, y, n, 1 or 0)")
}

func formatBool(dst, stored []byte) []byte { return strconv.AppendBool(dst, stored[0] != 0) }

// Int reads a big-endian signed integer of 1 to 8 bytes.
func Int(stored []byte) int64 {
	value := int64(int8(stored[0]))
	for _, b := range stored[1:] {
		value = value<<8 | int64(b)
	}
	return value
}

func formatInteger(dst, stored []byte) []byte { return strconv.AppendInt(dst, Int(stored), 10) }

func formatFloat(dst, stored []byte) []byte {
	value := math.Float64frombits(uint64(Int(stored)))
	if len(stored) == 4 {
		value = float64(math.Float32frombits(binary.BigEndian.Uint32(stored)))
	}
	switch size := math.Abs(value); {
	case math.IsInf(value, 0):
		return append(dst, "-Infinity"[max(int(math.Copysign(1, value)), 0):]...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, value, 'e', -1, 8*len(stored))
	}
	return strconv.AppendFloat(dst, value, 'f', -1, 8*len(stored))
}
