package values

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// layout is a pattern of Java's DateTimeFormatter or SimpleDateFormat, which is what HBase's users know.
type layout []element

// element is a run of one letter, literal text, or a section in square brackets.
type element struct {
	letter  byte // 0 for a literal, and [ for a section
	count   int
	literal string
	section layout

	// A number has from least to most digits, and leaves reserved digits to the numbers that follow it at once.
	least, most, reserved int
}

// longestRuns says how often each letter can be repeated.
var longestRuns = map[byte]int{
	'y': 4, 'u': 4, 'M': 4, 'L': 4, 'd': 2, 'D': 3, 'E': 4, 'a': 2, 'H': 2, 'k': 2, 'K': 2, 'h': 2, 'm': 2, 's': 2, 'S': 9, 'n': 9,
	'X': 5, 'x': 5, 'Z': 5, 'O': 4, 'z': 4, 'V': 2,
}

const maxLayout = 200

func parseLayout(pattern string) (layout, error) {
	if len(pattern) > maxLayout {
		return nil, fmt.Errorf("a layout has at most %d characters", maxLayout)
	}
	l, _, err := parseSection(pattern, false)
	switch {
	case err != nil:
	case l.has("d") && !l.has("ML"):
		err = errors.New("it has a day and no month: the month is MM, and mm is the minute")
	case l.has("D") && l.has("ML") && !l.has("d"):
		err = errors.New("DD is the day of the year: the day of the month is dd")
	}
	if err != nil {
		return nil, fmt.Errorf("layout %q: %w", pattern, err)
	}
	l.setWidths()
	return l, nil
}

// parseSection reads a pattern to its end or, if it is inside brackets, to the closing one.
func parseSection(pattern string, inside bool) (l layout, rest string, err error) {
	for rest = pattern; rest != "" && err == nil; {
		e, first := element{literal: rest[:1]}, rest[0]
		run := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
		switch {
		case first == ']' && inside:
			return l, rest[1:], nil
		case first == '[':
			e = element{letter: first}
			e.section, rest, err = parseSection(rest[1:], true)
		case first == '\'':
			e.literal, rest = cutQuoted(rest[1:])
		case !isLetter(first) || run == "T":
			rest = rest[1:]
		case first == 'Y':
			err = errors.New("YYYY is the year that a week belongs to: the year of a date is yyyy")
		case len(run) > longestRuns[first]:
			err = fmt.Errorf("%q is not supported; write it like yyyy-MM-dd HH:mm:ss.SSSXXX, put plain letters in single quotes, or use epoch-s or epoch-ms", run)
		default:
			e, rest = element{letter: first, count: len(run)}, rest[len(run):]
		}
		l = append(l, e)
	}
	return l, "", err
}

// cutQuoted returns the text after an opening quote, where two quotes stand for one.
func cutQuoted(pattern string) (literal, rest string) {
	if literal, rest, _ = strings.Cut(pattern, "'"); literal == "" {
		return "'", rest
	}
	for strings.HasPrefix(rest, "'") {
		var more string
		more, rest, _ = strings.Cut(rest[1:], "'")
		literal += "'" + more
	}
	return literal, rest
}

func (l layout) has(letters string) bool {
	return slices.ContainsFunc(l, func(e element) bool { return strings.IndexByte(letters, e.letter) >= 0 || e.section.has(letters) })
}

func (e *element) isNumber() bool {
	return strings.IndexByte("yudDHkKhmsSn", e.letter) >= 0 || ((e.letter == 'M' || e.letter == 'L') && e.count <= 2)
}

// setWidths lets a number go without its leading zero only where no other number touches it.
func (l layout) setWidths() {
	for i := len(l) - 1; i >= 0; i-- {
		e := &l[i]
		if e.section.setWidths(); !e.isNumber() {
			continue
		}
		touched := i > 0 && l[i-1].isNumber()
		if i+1 < len(l) && l[i+1].isNumber() {
			touched, e.reserved = true, l[i+1].least+l[i+1].reserved
		}
		switch e.least, e.most = e.count, 2; e.letter {
		case 'y', 'u':
			if e.count != 2 {
				e.least, e.most = 4, 4
			}
			continue
		case 'S':
			if e.most = e.count; !touched {
				e.most = max(e.count, 3)
			}
			continue
		case 'D':
			e.most = 3
		case 'n':
			e.most = 9
		}
		if !touched {
			e.least = 1
		}
	}
}

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

func isDigit(b byte) bool { return b-'0' <= 9 }

func leadingDigits(text string) (count int) {
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}
