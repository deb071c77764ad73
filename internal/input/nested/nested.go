// Package nested takes apart the JSON text in which every input format carries its nested values.
// No value is decoded further than asked, so numbers keep their digits.
package nested

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hbulk/hbulk/sources"
)

// Member is a member of an object, or an element of an array under its number from 0.
type Member struct {
	Name []byte
	JSON []byte
}

// Opens reports whether text begins as an object or an array does.
func Opens(text []byte) bool {
	at := skipSpace(text, 0)
	return at < len(text) && (text[at] == '{' || text[at] == '[')
}

// IsArray reports whether text begins as an array does.
func IsArray(text []byte) bool { return bytes.HasPrefix(text[skipSpace(text, 0):], []byte("[")) }

// Check returns why text is not JSON, or nil.
func Check(text []byte) error {
	if json.Valid(text) {
		return nil
	}
	return fmt.Errorf("it is not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
}

// AppendMembers lists the members of an object or array that is known to be well formed.
func AppendMembers(members []Member, text []byte) (_ []Member, err error) {
	isArray, first := IsArray(text), len(members)
	for at := skipSpace(text, skipSpace(text, 0)+1); at < len(text) && text[at] != '}' && text[at] != ']'; {
		var name []byte
		end := valueEnd(text, at)
		if isArray {
			name = strconv.AppendInt(nil, int64(len(members)-first), 10)
		} else {
			if name, err = Text(text[at:end]); err != nil {
				return nil, err
			}
			at = skipSpace(text, skipSpace(text, end)+1)
			end = valueEnd(text, at)
		}
		members = append(members, Member{name, text[at:end]})
		if at = skipSpace(text, end); at < len(text) && text[at] != ',' {
			break
		}
		at = skipSpace(text, at+1)
	}
	return members, nil
}

// Text returns a value as a field holds it: a string without its quotes, nil for null, and anything else as it is written.
func Text(value []byte) ([]byte, error) {
	switch {
	case string(value) == "null":
		return nil, nil
	case len(value) < 2 || value[0] != '"':
		return value, nil
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], nil
	}
	var text string
	if err := json.Unmarshal(value, &text); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	// The library puts U+FFFD in place of half a surrogate pair.
	if marks := strings.Count(text, "\uFFFD"); marks > 0 && marks > bytes.Count(value, []byte("\uFFFD"))+bytes.Count(bytes.ToLower(value), []byte(`\ufffd`)) {
		return nil, errors.New("it has an escape that stands for no character")
	}
	return []byte(text), nil
}

// Name is what a member is looked up by. As with fields, letter case and stray spaces make no difference.
type Name struct{ spelling, key string }

// NewName returns the name with this spelling.
func NewName(spelling string) Name { return Name{spelling, sources.NameKey(spelling)} }

func (n Name) String() string { return n.spelling }

// Matches reports whether a member's name is this one.
func (n Name) Matches(name []byte) bool {
	for i, b := range name {
		if b >= 'A' && b <= 'Z' {
			b += 'a' - 'A'
		}
		if b <= ' ' || b >= utf8.RuneSelf {
			return sources.NameKey(string(name)) == n.key
		}
		if i >= len(n.key) || n.key[i] != b {
			return false
		}
	}
	return len(name) == len(n.key)
}

// Find returns the JSON of the member with this name, or nil. The keys of a map may differ in case alone, so the
// very spelling wins.
func (n Name) Find(members []Member) ([]byte, error) {
	var found []byte
	alike, same := 0, 0
	for i := range members {
		m := &members[i]
		if !n.Matches(m.Name) {
			continue
		}
		if alike++; string(m.Name) == n.spelling {
			found, same = m.JSON, same+1
		} else if same == 0 {
			found = m.JSON
		}
	}
	if alike > 1 && same != 1 {
		return nil, fmt.Errorf("it has member %q twice", n.spelling)
	}
	return found, nil
}

// Without returns a well-formed object or array that lacks the member at a path.
func Without(text []byte, path string) ([]byte, error) {
	members, err := AppendMembers(nil, text)
	if err != nil {
		return nil, err
	}
	brackets, changed := "{}", false
	if IsArray(text) {
		brackets = "[]"
	}
	rest, whole := []byte{brackets[0]}, NewName(path)
	for _, m := range members {
		if whole.Matches(m.Name) {
			changed = true
			continue
		}
		value := m.JSON
		for _, split := range Splits(path) {
			if NewName(split.Parent).Matches(m.Name) {
				if value, err = withoutInside(value, split.Member); err != nil {
					return nil, err
				}
			}
		}
		if changed = changed || !bytes.Equal(value, m.JSON); brackets == "{}" {
			rest = append(AppendQuoted(rest, string(m.Name)), ':')
		}
		rest = append(append(rest, value...), ',')
	}
	if !changed {
		return text, nil
	}
	return append(bytes.TrimSuffix(rest, []byte(",")), brackets[1]), nil
}

// withoutInside is Without for a member's value, which may also be a string that holds JSON.
func withoutInside(value []byte, path string) ([]byte, error) {
	if Opens(value) {
		return Without(value, path)
	}
	text, err := Text(value)
	if err != nil || !Opens(text) {
		return value, err
	}
	if err := Check(text); err != nil {
		return nil, err
	}
	rest, err := Without(text, path)
	if err != nil || len(rest) == len(text) {
		return value, err
	}
	return AppendQuoted(nil, string(rest)), nil
}

// AppendQuoted appends text as a JSON string.
func AppendQuoted(dst []byte, text string) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return out.Bytes()[:out.Len()-1]
}

// Split is one way to read a dotted path.
type Split struct{ Parent, Member string }

// Splits returns every way, that with the longest member first, since a name that holds a dot wins.
func Splits(path string) (splits []Split) {
	for i := 1; i < len(path)-1; i++ {
		if path[i] == '.' {
			splits = append(splits, Split{path[:i], path[i+1:]})
		}
	}
	return splits
}

// valueEnd returns the place after the value that starts at start.
func valueEnd(text []byte, start int) int {
	depth := 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			if depth == 0 {
				return min(at+1, len(text))
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return at + 1 + depth
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' {
		at++
	}
	return min(at, len(text))
}
