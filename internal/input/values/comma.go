package values

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
)

// Mark says what stands between a number's whole part and its fraction in the input.
type Mark int

// The marks.
const (
	Point Mark = iota
	Comma
	// CommaOrPoint is for JSON, whose own numbers have a point though its strings may have a comma.
	CommaOrPoint
)

var (
	grouped        = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((\.\d{3})+|([ \x{A0}\x{202F}]\d{3})+|(['’]\d{3})+)$`)
	errCommaNumber = errors.New("is not a number with a decimal comma, such as 1250,5 or 1.250,5 (see --decimal-comma)")
)

// With returns the type for text that has this decimal mark. It changes From alone, and only for text.
func (t Type) With(mark Mark) Type {
	if slices.Contains([]Form{Int16, Int32, Int64, Float32, Float64, Decimal}, t.carried) {
		t.mark = mark
	}
	return t
}

// appendWithPoint appends a number as the types read it. Groups must be of three digits, so that a decimal point is not taken for grouping.
func (m Mark) appendWithPoint(dst, text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	whole, fraction, hasComma := bytes.Cut(text, []byte(","))
	switch {
	case bytes.ContainsAny(fraction, ".,"):
		return nil, errCommaNumber
	case !slices.ContainsFunc(whole, isGrouping):
		dst = append(dst, whole...)
	case grouped.Match(whole):
		if m == CommaOrPoint && !hasComma && bytes.Count(whole, []byte(".")) == 1 {
			return nil, errors.New("could have a decimal point, as JSON's numbers do, or a point between thousands: write it with a comma, or leave out --decimal-comma")
		}
		for _, b := range whole {
			if !isGrouping(b) {
				dst = append(dst, b)
			}
		}
	case m == CommaOrPoint && !hasComma:
		return append(dst, text...), nil
	default:
		return nil, errCommaNumber
	}
	if hasComma {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst, nil
}

func isGrouping(b byte) bool { return b == '.' || b == ' ' || b == '\'' || b >= 0x80 }

// Advise adds the way out to the error of a field's value, if that is a number with a decimal comma.
func Advise(cause error, text []byte) error {
	if !errors.Is(cause, errNotNumber) {
		return cause
	}
	if plain, err := Comma.appendWithPoint(nil, text); err == nil {
		if _, err := parseNumber(string(plain)); err == nil {
			return errors.New("is not a number with a decimal point and no grouping: if the input writes one and a half as 1,5, give --decimal-comma")
		}
	}
	return cause
}
