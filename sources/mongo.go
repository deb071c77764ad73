package sources

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// This file reads MongoDB's Extended JSON, which wraps each value that JSON has no type for in an object such as {"$oid": "..."}.
// Its canonical, relaxed and first forms all give the same plain JSON.

// mongoWrapper finds the start of a wrapper. Inside a string, its quotes would be escaped.
var mongoWrapper = regexp.MustCompile(`\{\s*"(\$(oid|date|number(Int|Long|Double|Decimal)|binary|uuid|timestamp|regularExpression))"\s*:`)

// noticeMongo fails if most records at the top of a file have a wrapper, and leaves a warning if some have.
func noticeMongo(wrapper string, wrapped, records int, layout *Layout) error {
	if wrapped == 0 {
		return nil
	}
	found := fmt.Sprintf("it has {%q: ...}, as MongoDB writes it", wrapper)
	const advice = ": give --dialect mongo to read such objects as the values that they stand for, or --dialect plain to keep them as JSON"
	if 2*wrapped > records {
		return errors.New(found + advice)
	}
	layout.Doubt = found + advice
	return nil
}

// appendUnwrapped appends compact, well-formed JSON with a plain value in place of each wrapper.
func appendUnwrapped(dst, text []byte) ([]byte, error) {
	plain := 0 // text from here on is not yet in dst
	for at := 0; at < len(text); at++ {
		if text[at] == '"' {
			at = stringEnd(text, at) - 1
		}
		if !bytes.HasPrefix(text[at:], []byte(`{"$`)) {
			continue
		}
		name := text[at+2 : stringEnd(text, at+1)-1]
		unwrap := unwrappers[string(name)]
		if unwrap == nil {
			continue
		}
		end, err := nestedEnd(text, at, maxDepth)
		if err != nil {
			return nil, err
		}
		value := unwrap(wrapper{text[at:end], text[at+len(name)+4 : end-1]})
		if value == nil {
			return nil, fmt.Errorf("%.80q is not a %s as MongoDB writes it", text[at:end], name)
		}
		if len(value) != end-at || value[0] != '{' { // or else it stays, and what it holds is looked at next
			dst, plain, at = append(append(dst, text[plain:at]...), value...), end, end-1
		}
	}
	return append(dst, text[plain:]...), nil
}

// stringEnd returns the place after the string that opens at start.
func stringEnd(text []byte, start int) int {
	at := start + 1
	for ; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at + 1
}

// wrapper is an object whose first name begins with a dollar sign.
type wrapper struct {
	whole []byte
	rest  []byte // between the first colon and the closing brace
}

// unwrappers return plain JSON, or nil if the wrapper is malformed, or the wrapper itself if no plain value says the same.
var unwrappers = map[string]func(wrapper) []byte{
	"$oid":               wrapper.objectID,
	"$date":              wrapper.date,
	"$numberInt":         func(w wrapper) []byte { return w.integer(32) },
	"$numberLong":        func(w wrapper) []byte { return w.integer(64) },
	"$numberDouble":      wrapper.fraction,
	"$numberDecimal":     wrapper.fraction,
	"$binary":            wrapper.binary,
	"$type":              wrapper.oldBinary,
	"$uuid":              wrapper.onlyString,
	"$symbol":            wrapper.onlyString,
	"$code":              wrapper.code,
	"$timestamp":         wrapper.timestamp,
	"$regularExpression": wrapper.regularExpression,
	"$regex":             wrapper.oldRegularExpression,
	"$options":           wrapper.oldRegularExpression,
	"$undefined":         wrapper.undefined,
}

// onlyString returns the wrapper's value, with its quotes, if that is a string and it has no other.
func (w wrapper) onlyString() []byte {
	if w.rest[0] != '"' || stringEnd(w.rest, 0) != len(w.rest) {
		return nil
	}
	return w.rest
}

// bare returns the wrapper's string without quotes, or else all that it holds.
func (w wrapper) bare() []byte {
	if text := w.onlyString(); text != nil {
		return text[1 : len(text)-1]
	}
	return w.rest
}

// into fills a struct, and reports whether that has a place for all of the wrapper.
func (w wrapper) into(members any) bool {
	decoder := json.NewDecoder(bytes.NewReader(w.whole))
	decoder.DisallowUnknownFields()
	return decoder.Decode(members) == nil
}

func (w wrapper) objectID() []byte {
	var id [12]byte
	if len(w.bare()) != 2*len(id) {
		return nil
	}
	if _, err := hex.Decode(id[:], w.bare()); err != nil {
		return nil
	}
	return w.onlyString()
}

func (w wrapper) integer(bits int) []byte {
	number, err := strconv.ParseInt(string(w.bare()), 10, bits)
	if err != nil {
		return nil
	}
	return strconv.AppendInt(nil, number, 10)
}

func (w wrapper) fraction() []byte {
	switch text := w.bare(); {
	case string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity":
		return w.onlyString()
	case len(text) > 0 && (text[0] == '-' || text[0]-'0' <= 9) && json.Valid(text):
		return bytes.TrimSpace(text)
	}
	return nil
}

func (w wrapper) date() []byte {
	if inner, ok := bytes.CutPrefix(w.rest, []byte(`{"$numberLong":`)); ok {
		w.rest = inner[:len(inner)-1]
	} else if w.onlyString() != nil {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
			if instant, err := time.Parse(layout, string(w.bare())); err == nil {
				return quotedTime(instant)
			}
		}
		return nil
	}
	millis, err := strconv.ParseInt(string(w.bare()), 10, 64)
	if err != nil {
		return nil
	}
	return quotedTime(time.UnixMilli(millis))
}

func quotedTime(instant time.Time) []byte {
	return append(instant.UTC().AppendFormat([]byte{'"'}, time.RFC3339Nano), '"')
}

func (w wrapper) binary() []byte {
	if w.rest[0] == '"' {
		return w.oldBinaryValue()
	}
	var v struct {
		Binary struct{ Base64, SubType *string } `json:"$binary"`
	}
	if !w.into(&v) {
		return nil
	}
	return binaryText(v.Binary.Base64, v.Binary.SubType)
}

// oldBinary leaves other objects with a $type as they are.
func (w wrapper) oldBinary() []byte {
	if value := w.oldBinaryValue(); value != nil {
		return value
	}
	return w.whole
}

func (w wrapper) oldBinaryValue() []byte {
	var v struct {
		Binary *string `json:"$binary"`
		Type   *string `json:"$type"`
	}
	if !w.into(&v) {
		return nil
	}
	return binaryText(v.Binary, v.Type)
}

// binaryText returns a UUID as its text, and other bytes in base64.
func binaryText(encoded, subType *string) []byte {
	if encoded == nil || subType == nil {
		return nil
	}
	b, err := base64.StdEncoding.DecodeString(*encoded)
	switch {
	case err != nil:
		return nil
	case (*subType == "04" || *subType == "4") && len(b) == 16:
		return fmt.Appendf(nil, `"%x-%x-%x-%x-%x"`, b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	return append(base64.StdEncoding.AppendEncode([]byte{'"'}, b), '"')
}

// code leaves code that has a scope as it is.
func (w wrapper) code() []byte {
	if text := w.onlyString(); text != nil {
		return text
	}
	return w.whole
}

// timestamp returns the one number that MongoDB keeps, which sorts as the oplog does.
func (w wrapper) timestamp() []byte {
	var v struct {
		Timestamp struct{ T, I *uint32 } `json:"$timestamp"`
	}
	if !w.into(&v) || v.Timestamp.T == nil || v.Timestamp.I == nil {
		return nil
	}
	return strconv.AppendUint(nil, uint64(*v.Timestamp.T)<<32|uint64(*v.Timestamp.I), 10)
}

func (w wrapper) regularExpression() []byte {
	var v struct {
		Expression struct{ Pattern, Options json.RawMessage } `json:"$regularExpression"`
	}
	if !w.into(&v) {
		return nil
	}
	return betweenSlashes(v.Expression.Pattern, v.Expression.Options)
}

// oldRegularExpression leaves the query operator of the same name as it is.
func (w wrapper) oldRegularExpression() []byte {
	var v struct {
		Pattern json.RawMessage `json:"$regex"`
		Options json.RawMessage `json:"$options"`
	}
	if w.into(&v) {
		if text := betweenSlashes(v.Pattern, v.Options); text != nil {
			return text
		}
	}
	return w.whole
}

// betweenSlashes joins two JSON strings as /pattern/options.
func betweenSlashes(pattern, options []byte) []byte {
	if byteAt(pattern, 0) != '"' || byteAt(options, 0) != '"' {
		return nil
	}
	return fmt.Appendf(nil, `"/%s/%s`, pattern[1:len(pattern)-1], options[1:])
}

func (w wrapper) undefined() []byte {
	if string(w.rest) != "true" {
		return nil
	}
	return []byte("null")
}
