package sources

import (
	"bytes"
	"math/bits"
	"strconv"
	"strings"
)

// This file cuts up text in which an escape character, nearly always a backslash, gives the next one another meaning.

// sequences are the letters that stand for a byte after the escape character. Any other character stands for itself.
type sequences struct {
	letters, bytes string
	numbers        bool // so do up to three octal digits, and x with up to two hex digits
}

var sequencesOf = map[string]sequences{
	postgres: {"bfnrtv", "\b\f\n\r\t\v", true},
	mysql:    {"0bnrtZ", "\x00\b\n\r\t\x1a", false},
	hive:     {"nr", "\n\r", false},
}

// decode returns the byte that the text after an escape character begins with, and how much of the text that takes.
func (q *sequences) decode(text []byte) (b byte, size int) {
	if i := strings.IndexByte(q.letters, text[0]); i >= 0 {
		return q.bytes[i], 1
	}
	if !q.numbers {
		return text[0], 1
	}
	first, base, digits := 0, 8, "01234567"
	if text[0] == 'x' {
		first, base, digits = 1, 16, "0123456789abcdefABCDEF"
	}
	for size = first; size < min(len(text), 3) && strings.IndexByte(digits, text[size]) >= 0; {
		size++
	}
	if size == first {
		return text[0], 1
	}
	number, _ := strconv.ParseUint(string(text[first:size]), base, 16)
	return byte(number), size
}

// nextEscaped is next for a dialect with sequences. Its marks are at separators, line ends and escape characters.
func (s *splitter) nextEscaped() bool {
	s.values, s.lines, s.strayText, s.hasQuote, s.madeBytes = s.values[:0], 1, false, false, false
	s.unescaped, s.surplus = s.unescaped[:0], surplus{}
	for start := s.at; start < len(s.text); {
		var quoted []byte
		quotedNull := false // MySQL reads \N as null even between quotes
		if first := s.text[start]; first == s.quoteSought() {
			if s.hasQuote = true; s.Quote != 0 {
				inside := start + 1
				if quoted, start = s.unquoteEscaped(inside); quoted == nil {
					return false
				}
				quotedNull = string(quoted) == "N" && s.text[inside] == s.Escape
			}
		}
		end, after, escaped := s.fieldEnd(start)
		if after < 0 {
			return false
		}
		last := s.text[after-1] == s.LineEnd
		bare := s.text[start:end]
		if last && quoted != nil && string(bare) == "\r" {
			bare = nil
		}
		value := s.field(bare, quoted)
		if quotedNull {
			value = nil
		} else if escaped && quoted == nil && value != nil {
			value = s.unescape(value)
		}
		if s.values = append(s.values, value); last {
			s.at = after
			return true
		}
		if start = after; s.most > 0 && len(s.values) > s.most {
			s.values = s.dropSurplus(s.values)
		}
	}
	return false
}

// fieldEnd returns where a bare field ends and where the next one or the next record starts, which is -1 if the text ends first.
func (s *splitter) fieldEnd(start int) (end, after int, escaped bool) {
	plain := start // no byte from here on is escaped
	for at := s.nextMark(start); at >= 0; at = s.nextMark(at + 1) {
		switch s.text[at] {
		case s.Escape:
			if at++; at == len(s.text) {
				return 0, -1, false
			}
			if escaped, plain = true, at+1; s.text[at] == s.LineEnd {
				s.lines++
			}
		case s.LineEnd:
			afterCR := at > plain && s.text[at-1] == '\r'
			switch {
			case afterCR && (s.CRLF || s.Sequences != mysql):
				return at - 1, at + 1, escaped
			case !s.CRLF || (s.whole && at+1 == len(s.text)):
				return at, at + 1, escaped
			}
			s.lines++
		default:
			if len(s.Separator) == 1 || bytes.HasPrefix(s.text[at:], s.Separator) {
				return at, at + len(s.Separator), escaped
			}
		}
	}
	return 0, -1, false
}

// nextMark returns the first marked place from one on, or -1.
func (s *splitter) nextMark(from int) int {
	word := from / 64
	for pending := s.marks[word] >> (from % 64) << (from % 64); ; pending = s.marks[word] {
		if pending != 0 {
			return word*64 + bits.TrailingZeros64(pending)
		}
		if word++; word == len(s.marks) {
			return -1
		}
	}
}

// unescape returns the value of a field in which something follows each escape character.
func (s *splitter) unescape(text []byte) []byte {
	first := len(s.unescaped)
	for at := bytes.IndexByte(text, s.Escape); at >= 0; at = bytes.IndexByte(text, s.Escape) {
		b, size := s.sequences.decode(text[at+1:])
		s.madeBytes = s.madeBytes || (b >= 0x80 && size > 1)
		s.unescaped, text = append(append(s.unescaped, text[:at]...), b), text[at+1+size:]
	}
	s.unescaped = append(s.unescaped, text...)
	return s.unescaped[first:]
}

// unquoteEscaped is unquote for a dialect with sequences, where a quote inside may be escaped or doubled.
func (s *splitter) unquoteEscaped(start int) (value []byte, after int) {
	first, plain := len(s.unescaped), start // text from plain on is not yet in unescaped
	for at := start; at+1 < len(s.text); at++ {
		switch this := s.text[at]; {
		case this == s.Escape, this == s.Quote && s.text[at+1] == s.Quote:
			b, size := s.sequences.decode(s.text[at+1:])
			s.unescaped = append(append(s.unescaped, s.text[plain:at]...), b)
			at += size
			plain = at + 1
		case this == s.Quote:
			return s.closeQuoted(start, plain, at, first), at + 1
		}
	}
	return nil, 0
}

// firstRecordEnd returns the place after the first line end that is not escaped, or 0. The writers escape those inside quotes too.
func (s *splitter) firstRecordEnd(text []byte) int {
	for at := 0; at < len(text); at++ {
		switch b := text[at]; {
		case b == s.Escape:
			at++
		case s.CRLF && b == '\r' && byteAt(text, at+1) == '\n':
			return at + 2
		case !s.CRLF && b == s.LineEnd:
			return at + 1
		}
	}
	return 0
}

// isEndMark reports whether a record is the line with which PostgreSQL ends its data.
func isEndMark(raw []byte) bool {
	return len(raw) <= len("\\.\r\n") && string(bytes.TrimRight(raw, "\r\n")) == `\.`
}
