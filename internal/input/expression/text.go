package expression

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/internal/input/values"
)

var textFunctions = table{
	"+":          {two(Text, Text, Text, sure2(concatenate)), two(Bytes, Bytes, Bytes, sure2(concatenate))},
	"contains":   {falseOfNil(two(Bytes, Bytes, Bool, sure2(strings.Contains)))},
	"startsWith": {falseOfNil(two(Bytes, Bytes, Bool, sure2(strings.HasPrefix)))},
	"endsWith":   {falseOfNil(two(Bytes, Bytes, Bool, sure2(strings.HasSuffix)))},
	"matches": {withPattern(func(pattern *regexp.Regexp) overload {
		return falseOfNil(one(Text, Bool, sure(pattern.MatchString)))
	})},
	"extract": {withPattern(func(pattern *regexp.Regexp) overload {
		return one(Text, Text, sure(func(text string) string {
			if found := pattern.FindStringSubmatch(text); found != nil {
				return found[min(1, len(found)-1)]
			}
			return ""
		}))
	})},
	"[:]": {
		{takes: []Kind{Text, Int, Int}, gives: Text, run: func(a []Value) (Value, error) { return characters(a[0].(string), a[1].(int), a[2].(int)), nil }},
		{takes: []Kind{Bytes, Int, Int}, gives: Bytes, run: func(a []Value) (Value, error) {
			from, to := bounds(len(a[0].(string)), a[1].(int), a[2].(int))
			return a[0].(string)[from:to], nil
		}},
	},
	"len": {
		one(Text, Int, sure(utf8.RuneCountInString)),
		one(Bytes, Int, sure(func(raw string) int { return len(raw) })),
		one(list, Int, sure(func(items []Value) int { return len(items) })),
	},
	"string": {
		one(Bytes, Text, same[string]), one(Bool, Text, sure(textOf)), one(Int, Text, sure(textOf)), one(Decimal, Text, sure(textOf)),
		one(Float, Text, sure(textOf)), one(Time, Text, sure(textOf)), one(Duration, Text, sure(textOf)),
	},
	"lower":       {one(Text, Text, changeCase(strings.ToLower))},
	"upper":       {one(Text, Text, changeCase(strings.ToUpper))},
	"trim":        {one(Text, Text, sure(strings.TrimSpace)), two(Text, Text, Text, sure2(strings.Trim)).growing(product)},
	"trimPrefix":  {two(Text, Text, Text, sure2(strings.TrimPrefix))},
	"trimSuffix":  {two(Text, Text, Text, sure2(strings.TrimSuffix))},
	"hasPrefix":   {two(Bytes, Bytes, Bool, sure2(strings.HasPrefix))},
	"hasSuffix":   {two(Bytes, Bytes, Bool, sure2(strings.HasSuffix))},
	"indexOf":     {two(Text, Text, Int, inCharacters(strings.Index))},
	"lastIndexOf": {two(Text, Text, Int, inCharacters(strings.LastIndex))},
	"replace": {{
		takes: []Kind{Text, Text, Text}, gives: Text,
		run: func(a []Value) (Value, error) {
			return strings.ReplaceAll(a[0].(string), a[1].(string), a[2].(string)), nil
		},
		grows: func(a []Value) int { return strings.Count(a[0].(string), a[1].(string)) * len(a[2].(string)) },
	}},
	"repeat": {two(Text, Int, Text, func(text string, count int) (string, error) {
		if count < 0 {
			return "", errors.New("the count is negative")
		}
		return strings.Repeat(text, count), nil
	}).growing(func(a []Value) int { return len(a[0].(string)) * min(max(a[1].(int), 0), maxWork+1) })},
	"reverse": {one(Text, Text, converting(values.Reverse))},
	"pad":     {padding(Text, true), padding(Int, true)},
	"rpad":    {padding(Text, false)},

	"split": {two(Text, Text, list|Text, func(text, separator string) (items []Value, _ error) {
		for item := range strings.SplitSeq(text, separator) {
			items = append(items, item)
		}
		return items, nil
	}).growing(func(a []Value) int { return 2 * stepWork * strings.Count(a[0].(string), a[1].(string)) })},
	"items": {one(Text, list|Text, arrayItems).growing(func(a []Value) int { return 4 * stepWork * strings.Count(a[0].(string), ",") })},
	"join":  {two(list|Text, Text, Text, join).growing(func(a []Value) int { return len(a[0].([]Value)) * len(a[1].(string)) })},

	"hex": {
		one(Bytes, Text, sure(func(raw string) string { return hex.EncodeToString([]byte(raw)) })),
		one(Int, Text, sure(func(i int) string { return strconv.FormatUint(uint64(i), 16) })), // as Java's Long.toHexString
	},
	"fromHex":    {one(Text, Bytes, parsing("hex"))},
	"toBase64":   {one(Bytes, Text, sure(func(raw string) string { return base64.StdEncoding.EncodeToString([]byte(raw)) }))},
	"fromBase64": {one(Text, Bytes, parsing("base64"))},
}

func concatenate(a, b string) string { return a + b }

func product(a []Value) int { return len(a[0].(string)) * len(a[1].(string)) / stepWork }

// falseOfNil follows the library, in which nil contains and matches nothing.
func falseOfNil(o overload) overload {
	run := o.run
	o.takesNil, o.run = true, func(a []Value) (Value, error) {
		if a[0] == nil || a[len(a)-1] == nil {
			return false, nil
		}
		return run(a)
	}
	return o
}

// withPattern returns an overload that takes text and a regular expression.
func withPattern(use func(*regexp.Regexp) overload) overload {
	return overload{takes: []Kind{Text, Text}, prepare: func(settings []string) (overload, error) {
		pattern, err := regexp.Compile(settings[0])
		if err != nil {
			return overload{}, err
		}
		tree, _ := syntax.Parse(settings[0], syntax.Perl) // it has compiled
		code, _ := syntax.Compile(tree.Simplify())
		return use(pattern).growing(func(a []Value) int { return sizeOf(a[0]) * len(code.Inst) / stepWork }), nil
	}}
}

// bounds reads those of a slice as the library does: a negative one counts from the end.
func bounds(length, from, to int) (int, int) {
	within := func(i int) int {
		if i < 0 {
			return max(length+i, 0)
		}
		return min(i, length)
	}
	return min(within(from), within(to)), within(to)
}

func characters(text string, from, to int) string {
	from, to = bounds(utf8.RuneCountInString(text), from, to)
	start, count := len(text), 0
	for at := range text {
		if count == from {
			start = at
		}
		if count == to {
			return text[start:at]
		}
		count++
	}
	return text[start:]
}

func inCharacters(index func(text, part string) int) func(text, part string) (int, error) {
	return func(text, part string) (int, error) {
		if at := index(text, part); at >= 0 {
			return utf8.RuneCountInString(text[:at]), nil
		}
		return -1, nil
	}
}

func changeCase(change func(string) string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !utf8.ValidString(text) {
			return "", errors.New("it is not UTF-8, and would lose bytes")
		}
		return change(text), nil
	}
}

func converting(convert values.Convert) func(string) (string, error) {
	return func(text string) (string, error) {
		converted, err := convert(nil, []byte(text))
		return string(converted), err
	}
}

func parsing(typeName string) func(string) (string, error) {
	t, _ := values.ParseType(typeName)
	return converting(t.Parse)
}

func padding(takes Kind, left bool) overload {
	return two(takes, Int, Text, func(value Value, width int) (string, error) {
		if width < 1 || width > cell.MaxRowLen {
			return "", fmt.Errorf("the width must be from 1 to %d", cell.MaxRowLen)
		}
		padded, err := values.Pad(nil, appendText(nil, value), width, left)
		return string(padded), err
	}).growing(func(a []Value) int { return min(max(a[1].(int), 0), cell.MaxRowLen) })
}

// arrayItems returns the elements of a JSON array, each as a field would hold it.
func arrayItems(text string) ([]Value, error) {
	array := []byte(text)
	if err := nested.Check(array); err != nil {
		return nil, err
	}
	if !nested.IsArray(array) {
		return nil, errors.New("it is not a JSON array")
	}
	members, err := nested.AppendMembers(nil, array)
	items := make([]Value, len(members))
	for i := 0; i < len(members) && err == nil; i++ {
		var item []byte
		if item, err = nested.Text(members[i].JSON); item != nil {
			items[i] = string(item)
		}
	}
	return items, err
}

func join(items []Value, separator string) (string, error) {
	texts := make([]string, len(items))
	for i, item := range items {
		if item == nil {
			return "", fmt.Errorf("item %d is nil: leave such out with filter(list, # != nil)", i)
		}
		texts[i] = item.(string)
	}
	return strings.Join(texts, separator), nil
}
