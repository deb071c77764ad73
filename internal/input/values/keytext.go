package values

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// Pad fills on the left with zeros, or on the right with spaces.
func Pad(dst, text []byte, width int, left bool) ([]byte, error) {
	missing := width - utf8.RuneCount(text)
	switch {
	case missing < 0:
		return nil, fmt.Errorf("is wider than its padding of %d, so it would sort out of place", width)
	case !left:
		return append(append(dst, text...), bytes.Repeat([]byte(" "), missing)...), nil
	case len(text) > 0 && text[0] == '-': // as Java's %05d writes it
		dst, text = append(dst, '-'), text[1:]
	}
	for range missing {
		dst = append(dst, '0')
	}
	return append(dst, text...), nil
}

// Reverse goes by character, as Java's StringBuilder.reverse does.
func Reverse(dst, text []byte) ([]byte, error) {
	for len(text) > 0 {
		_, size := utf8.DecodeLastRune(text)
		dst, text = append(dst, text[len(text)-size:]...), text[:len(text)-size]
	}
	return dst, nil
}
