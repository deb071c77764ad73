package sources

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth is how deeply the values of JSON and of typed files may be nested.
const maxDepth = 256

var (
	errTooDeep  = fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	errCutShort = errors.New("it is cut short")
)

// objectParser turns JSON objects into records. Every value stays the text that it was written as,
// so no number passes through a float.
type objectParser struct {
	fields    []Field
	positions map[string]int // by name key
	follows   []int          // the field that came after each one last time; the last entry is for the first
	seen      []int          // the count of objects when each field was last met
	count     int
	absent    func(field int) bool
	mongo     bool // values may be wrapped as MongoDB does

	values     [][]byte
	extra      []Extra
	extraNames map[string]bool
	scratch    []byte
	memory     claim // for extra
}

// extraSize is the memory that a field which the layout does not list takes, on its way to a cell.
const extraSize = 200

func newObjectParser(fields []Field, memory *budget) *objectParser {
	p := &objectParser{
		fields: fields, positions: map[string]int{}, follows: make([]int, len(fields)+1), seen: make([]int, len(fields)),
		values: make([][]byte, len(fields)), extraNames: map[string]bool{}, scratch: []byte{},
		memory: claim{budget: memory, what: "the many fields of the record that starts here"},
	}
	p.absent = func(field int) bool { return field < len(p.seen) && p.seen[field] != p.count }
	for i, field := range fields {
		p.positions[NameKey(field.Name)] = i
	}
	return p
}

// parse fills in a record from the text of one object.
func (p *objectParser) parse(text []byte, record *Record) {
	record.Values, record.Extra, record.Blank, record.Problem = nil, nil, false, ""
	if at := skipSpace(text, 0); at == len(text) {
		record.Blank = true
	} else if err := p.members(text, at); err != nil {
		record.Problem = err.Error()
	} else {
		record.Values, record.Extra, record.Absent = p.values, p.extra, p.absent
	}
}

func (p *objectParser) members(text []byte, at int) (err error) {
	clear(p.values)
	clear(p.extraNames)
	p.count, p.extra, p.scratch = p.count+1, p.extra[:0], p.scratch[:0]
	if text[at] != '{' {
		return errors.New("it is not a JSON object")
	}
	previous := len(p.fields)
	for at = skipSpace(text, at+1); previous != len(p.fields) || len(p.extraNames) > 0 || byteAt(text, at) != '}'; at = skipSpace(text, at+1) {
		var name, value []byte
		if byteAt(text, at) != '"' {
			return unexpected(text, at, "a name in double quotes")
		}
		if name, at, err = p.text(text, at+1); err != nil {
			return fmt.Errorf("a name is not JSON: %w", err)
		}
		if at = skipSpace(text, at); byteAt(text, at) != ':' {
			return unexpected(text, at, "a colon")
		}
		if value, at, err = p.value(text, skipSpace(text, at+1)); err == nil {
			previous, err = p.store(previous, name, value)
		}
		if err != nil {
			return fmt.Errorf("field %.80q: %w", name, err)
		}
		if at = skipSpace(text, at); byteAt(text, at) == '}' {
			break
		} else if byteAt(text, at) != ',' {
			return unexpected(text, at, "a comma or a closing brace")
		}
	}
	if at = skipSpace(text, at+1); at < len(text) {
		return unexpected(text, at, "the end of the line")
	}
	return nil
}

// store puts a value in its place, and returns the last known field. Objects mostly repeat one order
// of names, which saves looking them up.
func (p *objectParser) store(previous int, name, value []byte) (_ int, err error) {
	errTwice := func() (int, error) { return 0, errors.New("the object has it twice") }
	i := p.follows[previous]
	if i >= len(p.fields) || p.fields[i].Name != string(name) {
		key := NameKey(string(name))
		var known bool
		if i, known = p.positions[key]; !known {
			if p.extraNames[key] {
				return errTwice()
			}
			if err := p.memory.raise(extraSize * int64(len(p.extra)+1)); err != nil {
				return 0, err
			}
			p.extraNames[key], p.extra = true, append(p.extra, Extra{name, value})
			return previous, nil
		}
		p.follows[previous] = i
	}
	if p.seen[i] == p.count {
		return errTwice()
	}
	if value != nil && p.fields[i].Type == Bytes {
		first := len(p.scratch)
		if p.scratch, err = base64.StdEncoding.AppendDecode(p.scratch, value); err != nil {
			return 0, errors.New("it is not base64")
		}
		value = p.scratch[first:]
	}
	p.seen[i], p.values[i] = p.count, value
	return i, nil
}

func (p *objectParser) value(text []byte, start int) (value []byte, end int, err error) {
	switch byteAt(text, start) {
	case '"':
		return p.text(text, start+1)
	case '{', '[':
		if end, err = nestedEnd(text, start, maxDepth); err != nil {
			return nil, 0, err
		}
		compact := bytes.NewBuffer(p.scratch)
		if err := json.Compact(compact, text[start:end]); err != nil {
			return nil, 0, fmt.Errorf("it is not JSON: %w", err)
		}
		value, p.scratch = compact.Bytes()[len(p.scratch):], compact.Bytes()
		if p.mongo && bytes.Contains(value, []byte(`{"$`)) {
			value, err = p.unwrap(value)
		}
		return value, end, err
	}
	plain := true // a whole number, which needs no closer look
	for end = start; end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != '}'; end++ {
		plain = plain && text[end]-'0' <= 9
	}
	switch value = text[start:end]; {
	case plain && len(value) > 0 && (value[0] != '0' || len(value) == 1):
	case string(value) == "null":
		value = nil
	case string(value) == "NaN" || string(value) == "Infinity" || string(value) == "-Infinity": // as Python writes them
	case !json.Valid(value):
		return nil, 0, unexpected(text, start, "a value")
	}
	return value, end, nil
}

// unwrap returns the value of an object or array that has MongoDB's wrappers in it, or is one.
func (p *objectParser) unwrap(text []byte) (value []byte, err error) {
	plain, err := appendUnwrapped(p.scratch, text)
	if err != nil {
		return nil, err
	}
	switch value, p.scratch = plain[len(p.scratch):], plain; value[0] {
	case '"':
		value, _, err = p.text(value, 1)
	case 'n':
		value = nil
	}
	return value, err
}

// text returns the string that starts after an opening quote, and the place after its closing quote.
func (p *objectParser) text(text []byte, start int) (value []byte, end int, err error) {
	first, plain := len(p.scratch), start // text from plain on is not yet in scratch
	for at := start; at < len(text); at++ {
		switch b := text[at]; {
		case b > '\\' || (b > '"' && b != '\\'):
		case b == '"' && plain == start:
			return text[start:at], at + 1, nil
		case b == '"':
			p.scratch = append(p.scratch, text[plain:at]...)
			return p.scratch[first:], at + 1, nil
		case b == '\\':
			r, size, err := unescape(text[at:])
			if err != nil {
				return nil, 0, err
			}
			p.scratch, plain = utf8.AppendRune(append(p.scratch, text[plain:at]...), r), at+size
			at = plain - 1
		}
	}
	return nil, 0, errors.New("its quote is never closed")
}

// unescape reads the escape at the front of text. Half a surrogate pair is an error here, where
// encoding/json would silently put U+FFFD in its place.
func unescape(text []byte) (r rune, size int, err error) {
	if i := bytes.IndexByte([]byte(`"\/bfnrt`), byteAt(text, 1)); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2, nil
	}
	unit := func(at int) rune {
		if len(text) >= at+6 && string(text[at:at+2]) == `\u` {
			if number, err := strconv.ParseUint(string(text[at+2:at+6]), 16, 16); err == nil {
				return rune(number)
			}
		}
		return -1
	}
	if r = unit(0); r >= 0 && !utf16.IsSurrogate(r) {
		return r, 6, nil
	}
	if r = utf16.DecodeRune(r, unit(6)); r != utf8.RuneError {
		return r, 12, nil
	}
	return 0, 0, fmt.Errorf("its escape %q stands for no character", text[:min(len(text), 6)])
}

// nestedEnd returns the place after the object or array that opens at start.
func nestedEnd(text []byte, start, limit int) (int, error) {
	depth, quoted := 0, false
	for at := start; at < len(text); at++ {
		switch b := text[at]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			at++
		case quoted:
		case b == '{' || b == '[':
			if depth++; depth > limit {
				return 0, errTooDeep
			}
		case b == '}' || b == ']':
			if depth--; depth == 0 {
				return at + 1, nil
			}
		}
	}
	return 0, errCutShort
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t') {
		at++
	}
	return at
}

// byteAt returns 0 past the end.
func byteAt(text []byte, at int) byte {
	if at < len(text) {
		return text[at]
	}
	return 0
}

func unexpected(text []byte, at int, wanted string) error {
	if at >= len(text) {
		return fmt.Errorf("it is not JSON: it ends where %s should be", wanted)
	}
	return fmt.Errorf("it is not JSON: byte %d should begin %s, and begins %.20q", at+1, wanted, bytes.TrimSpace(text[at:]))
}
