package mapping

import (
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/input/values"
)

// template builds a row key or a qualifier from literal text and {field|step|step} parts.
type template []part

type part struct {
	literal []byte
	field   string // empty for a literal
	steps   []string
}

func parseTemplate(text string) (template, error) {
	var t template
	for rest := text; rest != ""; {
		literal, after, opens := strings.Cut(rest, "{")
		inside, next, closes := strings.Cut(after, "}")
		if opens != closes || strings.Contains(literal, "}") || strings.Contains(inside, "{") {
			return nil, fmt.Errorf(`template %q has an unmatched brace; write a literal one as \x7B or \x7D`, text)
		}
		if rest = next; literal != "" {
			t = append(t, part{literal: cell.Unescape(literal)})
		}
		if !opens {
			break
		}
		words := strings.Split(inside, "|")
		p := part{field: strings.TrimSpace(words[0]), steps: words[1:]}
		if p.field == "" {
			return nil, fmt.Errorf("template %q has braces without a field", text)
		}
		if _, err := p.convert(values.Text, nil, values.Point); err != nil {
			return nil, fmt.Errorf("template %q: %w", text, err)
		}
		t = append(t, p)
	}
	return t, nil
}

func (t template) fields() (names []string) {
	for _, p := range t {
		if p.field != "" {
			names = append(names, p.field)
		}
	}
	return names
}

// convert returns what turns a value into its part of the result. A bare field is its text, in
// every input format, unless the user gave it a type. Steps always start from the text.
func (p part) convert(source values.Form, given *values.Type, mark values.Mark) (values.Convert, error) {
	if given == nil {
		given = &values.Type{}
	} else if len(p.steps) == 0 {
		return given.With(mark).From(source), nil
	}
	convert := values.TextOf(source)
	if convert != nil {
		mark = values.Point
	}
	for _, text := range p.steps {
		step, err := parseStep(strings.TrimSpace(text), *given, mark)
		if err != nil {
			return nil, err
		}
		convert, given = values.Chain(convert, step), &values.Type{}
	}
	return convert, nil
}

// parseStep returns a step. given says how to read a time, and mark how to read a number.
func parseStep(text string, given values.Type, mark values.Mark) (values.Convert, error) {
	name, argument, hasArgument := strings.Cut(text, ":")
	size, err := strconv.Atoi(argument)
	validSize := err == nil && size > 0 && size <= cell.MaxRowLen
	switch name = strings.ToLower(name); {
	case name == "pad" && validSize, name == "rpad" && validSize:
		return func(dst, text []byte) ([]byte, error) { return values.Pad(dst, text, size, name == "pad") }, nil
	case name == "md5" && (!hasArgument || (validSize && size <= 32)):
		return func(dst, text []byte) ([]byte, error) {
			sum := md5.Sum(text)
			if !hasArgument {
				return hex.AppendEncode(dst, sum[:]), nil
			}
			return hex.AppendEncode(dst, sum[:])[:len(dst)+size], nil
		}, nil
	case text == "ms":
		return values.Chain(given.Millis(nil), values.TextOf(values.Int64)), nil
	case text == "revtime":
		return values.Chain(given.Millis(nil), reverseTime), nil
	case textSteps[text] != nil:
		return textSteps[text], nil
	}
	t, err := values.ParseType(text)
	if err != nil || text == "" {
		return nil, fmt.Errorf("step %q is not known: use pad:N, rpad:N, reverse, domain, lower, upper, md5[:N], ms, revtime, signed or a type", text)
	}
	return t.With(mark).From(values.Text), nil
}

var textSteps = map[string]values.Convert{
	"lower":   func(dst, text []byte) ([]byte, error) { return append(dst, bytes.ToLower(text)...), nil },
	"upper":   func(dst, text []byte) ([]byte, error) { return append(dst, bytes.ToUpper(text)...), nil },
	"reverse": values.Reverse,
	"domain": func(dst, text []byte) ([]byte, error) {
		labels := bytes.Split(text, []byte("."))
		slices.Reverse(labels)
		return append(dst, bytes.Join(labels, []byte("."))...), nil
	},
	// After a binary integer, this makes negative numbers sort first, as Phoenix does.
	"signed": func(dst, number []byte) ([]byte, error) {
		if len(number) == 0 {
			return dst, nil
		}
		return append(append(dst, number[0]^0x80), number[1:]...), nil
	},
}

func reverseTime(dst, millis []byte) ([]byte, error) {
	if values.Int(millis) < 0 {
		return nil, errors.New("is before 1970, where a reversed time overflows")
	}
	return strconv.AppendInt(dst, math.MaxInt64-values.Int(millis), 10), nil
}
