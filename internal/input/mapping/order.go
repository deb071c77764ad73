package mapping

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/hbulk/hbulk/internal/input/values"
)

// A Row's Order compares as bytes in the way that the fields of --order-by compare. It has one byte
// for the kind of each field's value, and then the values, each in a form that shows where it ends.
// Spilled runs hold it, so it is part of the job directory's format.

// OrderKind is a kind of value. Only values of one kind can be compared.
type OrderKind byte

const (
	numberOrder OrderKind = 'n'
	timeOrder   OrderKind = 't'
	textOrder   OrderKind = 'x'
	bytesOrder  OrderKind = 'b'
)

func (k OrderKind) String() string {
	return map[OrderKind]string{numberOrder: "a number", timeOrder: "a time", textOrder: "text", bytesOrder: "bytes"}[k]
}

// maxOrderSize bounds a value, of which a row's assembly holds one for each change.
const maxOrderSize = 1000

var looksLikeTime = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\w{1,3}[-/.]\d{4}|\d\d?/\d\d?/\d\d)($|T)| `)

// orderField is a field of --order-by in one file. Its conversion gives text, unless it compares as bytes.
type orderField struct {
	input
	asBytes bool
	times   []values.Type // that read a time, the finest first
}

func newOrderField(in input, given *values.Type) orderField {
	nanos, _ := values.ParseType("time-ns")
	millis, _ := values.ParseType("time") // which reaches further
	f := orderField{input: in, times: []values.Type{nanos, millis}}
	if given == nil {
		if f.asBytes = in.source == values.Bytes || in.source == values.Bool; !f.asBytes {
			f.convert = values.TextOf(in.source)
		}
		return f
	}
	switch f.convert = given.From(in.source); given.String() {
	case "string", "bytes", "hex", "base64", "bool":
		f.asBytes = true
	default:
		f.convert = values.Chain(f.convert, given.Format)
	}
	return f
}

// readOrder sets the Order of the record, whose timestamp has been read.
func (m *mapper) readOrder(record [][]byte) (err error) {
	m.Order = append(m.Order[:0], make([]byte, len(m.order))...)
	for i := range m.order {
		f := &m.order[i]
		if f.index < 0 || len(bytes.TrimSpace(record[f.index])) == 0 && (f.source == values.Text || len(record[f.index]) == 0) {
			return fmt.Errorf("field %q is empty, and --order-by needs it: to put such changes first, order by a field that --set fills in with ??", f.name)
		}
		if m.value, err = f.appendTo(m.value[:0], record[f.index]); err != nil {
			return err
		}
		order, kind, err := f.appendOrder(m.Order, m.value)
		if err != nil {
			return f.problem(record[f.index], err)
		}
		m.Order, order[i] = order, byte(kind)
	}
	if m.timestamp.name != "" { // which settles a tie
		m.Order = binary.BigEndian.AppendUint64(m.Order, uint64(m.cell.Timestamp))
	}
	return nil
}

func (f *orderField) appendOrder(dst, value []byte) ([]byte, OrderKind, error) {
	if len(value) > maxOrderSize {
		return nil, 0, fmt.Errorf("is longer than the %d bytes that --order-by takes", maxOrderSize)
	}
	if f.asBytes {
		return appendBytesOrder(dst, value), bytesOrder, nil
	}
	value = bytes.TrimSpace(value)
	if position, ok := parseLSN(value); ok {
		value = strconv.AppendUint(nil, position, 10)
	}
	if order, ok := appendNumberOrder(dst, value); ok {
		return order, numberOrder, nil
	}
	if !bytes.ContainsRune(value, ' ') && (value[0]-'0' > 9 || !looksLikeTime.Match(value)) {
		return appendTextOrder(dst, value), textOrder, nil
	}
	instant, err := f.parseTime(value)
	if err != nil {
		return nil, 0, fmt.Errorf("%w; if it is no time, --type %s=string orders it by its bytes", err, f.name)
	}
	dst = binary.BigEndian.AppendUint64(dst, uint64(instant.Unix())^1<<63)
	return binary.BigEndian.AppendUint32(dst, uint32(instant.Nanosecond())), timeOrder, nil
}

func (f *orderField) parseTime(text []byte) (time.Time, error) {
	stored, err := f.times[0].Parse(nil, text)
	if err == nil {
		return time.Unix(0, values.Int(stored)), nil
	}
	if stored, err = f.times[1].Parse(nil, text); err != nil {
		return time.Time{}, err
	}
	return time.UnixMilli(values.Int(stored)), nil
}

// parseLSN reads a place in PostgreSQL's log, as in 16/B374D848.
func parseLSN(text []byte) (uint64, bool) {
	first, second, found := bytes.Cut(text, []byte("/"))
	if !found {
		return 0, false
	}
	high, badHigh := strconv.ParseUint(string(first), 16, 32)
	low, badLow := strconv.ParseUint(string(second), 16, 32)
	return high<<32 | low, errors.Join(badHigh, badLow) == nil
}

// appendNumberOrder appends the sign, the place of the point and the digits that count, so no number is rounded.
func appendNumberOrder(dst, text []byte) (_ []byte, ok bool) {
	const below, zero, above, pointBias = 1, 2, 3, 1 << 15
	negative := text[0] == '-'
	if negative || text[0] == '+' {
		text = text[1:]
	}
	start, point, digits, hasPoint := len(dst), 0, 0, false
	dst = append(dst, above, 0, 0)
	for ; len(text) > 0 && text[0]|0x20 != 'e'; text = text[1:] {
		switch b := text[0]; {
		case b == '.' && !hasPoint:
			hasPoint = true
			continue
		case b-'0' > 9:
			return nil, false
		case b != '0' || len(dst) > start+3:
			dst = append(dst, b)
		default:
			point--
		}
		if digits++; !hasPoint {
			point++
		}
	}
	if len(text) > 0 {
		// With neither a point nor a sign, as in 00001e10, it is more likely to be hex.
		exponent, err := strconv.ParseInt(string(text[1:]), 10, 15)
		if err != nil || (!hasPoint && text[1] >= '0') {
			return nil, false
		}
		point += int(exponent)
	}
	if len(dst) == start+3 {
		return append(dst[:start], zero), digits > 0
	}
	dst = append(bytes.TrimRight(dst, "0"), 0)
	binary.BigEndian.PutUint16(dst[start+1:], uint16(point+pointBias))
	if negative {
		for i := range dst[start:] {
			dst[start+i] ^= 0xFF
		}
		dst[start] = below
	}
	return dst, true
}

// appendTextOrder puts its length before each run of letters and digits. So bin.999999 comes before
// bin.1000000, and texts of a fixed width, hex among them, keep the order of their bytes.
func appendTextOrder(dst, text []byte) []byte {
	for {
		run := 0
		for run < len(text) && (text[run]-'0' <= 9 || text[run]|0x20-'a' < 26) {
			run++
		}
		if dst = append(binary.BigEndian.AppendUint16(dst, uint16(run)), text[:run]...); run == len(text) {
			return append(dst, 0)
		}
		dst, text = append(dst, 1, text[run]), text[run+1:]
	}
}

func appendBytesOrder(dst, value []byte) []byte {
	for _, b := range value {
		if dst = append(dst, b); b == 0 {
			dst = append(dst, 1)
		}
	}
	return append(dst, 0, 0)
}
