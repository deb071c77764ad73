package values

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// writtenLetters are the parts of a Java pattern that can be written, each with Go's layout for it.
var writtenLetters = map[string]string{
	"yyyy": "2006", "uuuu": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2", "DDD": "002",
	"EEEE": "Monday", "EEE": "Mon", "HH": "15", "hh": "03", "h": "3", "mm": "04", "m": "4", "ss": "05", "s": "5", "a": "PM",
	"XXX": "Z07:00", "XX": "Z0700", "Z": "-0700",
}

var quotedText = regexp.MustCompile(`^'((?:[^']|'')*)'`)

type timePart func(dst []byte, instant time.Time) []byte

// NewTimeFormat returns what writes a time in a zone, by a pattern of Java's DateTimeFormatter.
func NewTimeFormat(pattern, zone string) (func(time.Time) string, error) {
	reader, err := newTimeReader("time", "", zone)
	if err != nil {
		return nil, err
	}
	var parts []timePart
	for rest := pattern; rest != ""; {
		part, length, err := firstTimePart(rest)
		if err != nil {
			return nil, fmt.Errorf("layout %q: %w", pattern, err)
		}
		parts, rest = append(parts, part), rest[length:]
	}
	return func(instant time.Time) string {
		text, local := make([]byte, 0, 2*len(pattern)), instant.In(reader.zone)
		for _, part := range parts {
			text = part(text, local)
		}
		return string(text)
	}, nil
}

func firstTimePart(pattern string) (_ timePart, length int, _ error) {
	literal := func(text string) timePart {
		return func(dst []byte, _ time.Time) []byte { return append(dst, text...) }
	}
	switch quoted := quotedText.FindStringSubmatch(pattern); {
	case strings.HasPrefix(pattern, "''"):
		return literal("'"), 2, nil
	case quoted != nil:
		return literal(strings.ReplaceAll(quoted[1], "''", "'")), len(quoted[0]), nil
	case pattern[0] == '\'':
		return nil, 0, errors.New("a quote is not closed")
	case pattern[0]|0x20 < 'a' || pattern[0]|0x20 > 'z' || pattern[0] == 'T':
		return literal(pattern[:1]), 1, nil
	}
	run := pattern[:len(pattern)-len(strings.TrimLeft(pattern, pattern[:1]))]
	switch layout := writtenLetters[run]; {
	case layout != "":
		return func(dst []byte, t time.Time) []byte { return t.AppendFormat(dst, layout) }, len(run), nil
	case run == "H":
		return func(dst []byte, t time.Time) []byte { return fmt.Append(dst, t.Hour()) }, 1, nil
	case run[0] == 'S' && len(run) <= 9:
		return func(dst []byte, t time.Time) []byte {
			return fmt.Appendf(dst, "%09d", t.Nanosecond())[:len(dst)+len(run)]
		}, len(run), nil
	}
	return nil, 0, fmt.Errorf("%q cannot be written; use a layout like yyyy-MM-dd HH:mm:ss.SSSXXX, with other letters in single quotes", run)
}
