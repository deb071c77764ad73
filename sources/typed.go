package sources

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/values"
)

// This file has the forms that the values of the typed formats share.

func appendInt16(dst []byte, value int16) []byte {
	return binary.BigEndian.AppendUint16(dst, uint16(value))
}
func appendInt32(dst []byte, value int32) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(value))
}
func appendInt64(dst []byte, value int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(value))
}

func appendFloat32(dst []byte, value float32) []byte {
	return binary.BigEndian.AppendUint32(dst, math.Float32bits(value))
}

func appendFloat64(dst []byte, value float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(value))
}

func appendBool(dst []byte, value bool) []byte {
	if value {
		return append(dst, 0xFF)
	}
	return append(dst, 0)
}

func appendDays(dst []byte, days int32) []byte {
	return appendInt64(dst, int64(days)*24*time.Hour.Milliseconds())
}

func instant(count int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC()
}

// appendClock appends a time of day, as text.
func appendClock(dst []byte, count int64, unit time.Duration) []byte {
	return instant(count, unit).AppendFormat(dst, "15:04:05.999999999")
}

// appendDecimal takes a big-endian two's complement, and shortens it as Java's BigInteger does.
func appendDecimal(dst []byte, scale int32, unscaled []byte) []byte {
	if len(unscaled) == 0 {
		unscaled = []byte{0}
	}
	for len(unscaled) > 1 && unscaled[0] == byte(int8(unscaled[1])>>7) {
		unscaled = unscaled[1:]
	}
	return append(appendInt32(dst, scale), unscaled...)
}

// appendJSON appends a value that lies inside a nested one. isJSON says that its text needs no quotes.
func appendJSON(dst []byte, field Field, isJSON bool, value []byte) []byte {
	if value == nil {
		return append(dst, "null"...)
	}
	if field.Type == Bytes {
		value = base64.StdEncoding.AppendEncode(nil, value)
	} else if textOf := values.TextOf(values.Form(field.Type)); textOf != nil {
		value, _ = textOf(nil, value) // it has its type's size
	}
	isNumber := field.StoreAs != Text || (field.Type != Text && field.Type != Bytes && field.Type != Date && field.Type != Time)
	if isJSON || (isNumber && json.Valid(value)) { // NaN is not
		return append(dst, value...)
	}
	return appendQuoted(dst, value)
}

// appendUnion appends the value of a column that is a union of several types, and is carried as Text. It is
// the JSON of the member that is set, without quotes around it. A null member is a null, and is not passed here.
// Inside a nested value, a union is simply its member, as appendJSON gives it.
func appendUnion(dst []byte, member Field, value []byte) []byte {
	if member.Type == Bytes {
		return base64.StdEncoding.AppendEncode(dst, value)
	}
	if textOf := values.TextOf(values.Form(member.Type)); textOf != nil {
		dst, _ = textOf(dst, value) // it has its type's size
		return dst
	}
	return append(dst, value...)
}

func appendQuoted(dst, text []byte) []byte {
	if !slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' || b == '"' || b == '\\' }) { // most text needs no encoder
		return append(append(append(dst, '"'), text...), '"')
	}
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(text)) // a string always encodes
	return out.Bytes()[:out.Len()-1]
}

// asName turns the JSON from start on into the name of an object's member.
func asName(text []byte, start int) []byte {
	if text[start] != '"' {
		text = appendQuoted(text[:start], bytes.Clone(text[start:]))
	}
	return append(text, ':')
}

// endList closes a JSON array or object, each of whose elements has been followed by a comma.
func endList(text []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(text, []byte(",")), bracket)
}

// nestedClaim is for the text of a column's nested values, which a few bytes of file can make endless.
func nestedClaim(memory *budget, column string) *claim {
	return &claim{budget: memory, what: fmt.Sprintf("a nested value of column %q", column)}
}

// footerSize returns the size that stands before the magic at a file's end, or 0 if the magic is not there.
func footerSize(file File, magic string) int64 {
	tail := make([]byte, 4+len(magic))
	if _, err := io.NewSectionReader(file.Data, 0, file.Size).ReadAt(tail, file.Size-int64(len(tail))); err != nil || string(tail[4:]) != magic {
		return 0
	}
	return int64(binary.LittleEndian.Uint32(tail))
}

// guarded runs a decoder that panics at some kinds of damage.
func guarded(format string, decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.BadInput.Errorf("its %s data is damaged: %v", format, cause)
		}
	}()
	return decode()
}
