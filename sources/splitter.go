package sources

import (
	"bytes"
	"math/bits"
	"slices"
)

// Dialect is how delimited text is written.
type Dialect struct {
	Separator []byte `json:"separator"`
	LineEnd   byte   `json:"line_end"`
	Quote     byte   `json:"quote,omitempty"`  // 0 if fields are never quoted
	Escape    byte   `json:"escape,omitempty"` // 0 if a quote in a field is doubled
	// QuoteDoubt is set when Quote is 0 only because the top of the file had no sign of quoting.
	QuoteDoubt bool `json:"quote_doubt,omitempty"`
	// Sequences names the writer, if Escape begins its sequences both inside and outside quotes.
	Sequences string `json:"sequences,omitempty"`
	// CRLF is set when an LF ends a record only after a CR.
	CRLF bool `json:"crlf,omitempty"`
}

// splitter cuts text into records and fields.
type splitter struct {
	Dialect
	nulls     []string // the texts that mean no value
	nullSizes uint64   // a bit for the size of each, which rules out most fields at once
	// most is how many values of a record to keep, or 0 for all. A value takes 24 bytes, and a line can have millions.
	most        int
	sequences   sequences
	emptyIsNull bool
	hasZeroDate bool // among the nulls

	whole bool // no more text follows
	text  []byte
	marks []uint64
	at    int // where the next record starts

	// These describe the last record.
	values    [][]byte
	lines     int
	strayText bool // something followed a closing quote
	hasQuote  bool // a field starts with a quote, whether or not that quotes it
	madeBytes bool // a sequence gave a byte beyond ASCII
	unescaped []byte
	surplus   surplus
}

// surplus describes the values of a record that were not kept.
type surplus struct {
	count   int
	filled  int  // how many of them there are up to the last that is not empty
	hasText bool // one is not blank
}

// reset starts on text that ends in a line end or is to be continued.
func (s *splitter) reset(text []byte, at int, whole bool) {
	special := s.quoteSought()
	if s.Sequences != "" {
		special, s.sequences = s.Escape, sequencesOf[s.Sequences]
	}
	s.text, s.at, s.whole, s.marks = text, at, whole, findMarks(s.marks, text, s.Separator[0], s.LineEnd, special)
}

// quoteSought is the usual quote even where nothing is quoted, so that a doubt about that can be raised.
func (s *splitter) quoteSought() byte {
	if s.Quote == 0 {
		return '"'
	}
	return s.Quote
}

// next parses one record. It returns false, and stays where it is, if the text ends first.
func (s *splitter) next() bool {
	if s.Sequences != "" {
		return s.nextEscaped()
	}
	text, marks, values := s.text, s.marks, s.values[:0]
	separator, longSeparator := s.Separator[0], len(s.Separator) > 1
	s.lines, s.strayText, s.hasQuote, s.unescaped = 1, false, false, s.unescaped[:0]
	s.surplus = surplus{}
	start := s.at // of the current field
	word, pending := start/64, marks[start/64]>>(start%64)<<(start%64)
	var quoted []byte // the current field's value, if it was quoted; start is then after the closing quote
	for {
		for pending == 0 {
			if word++; word >= len(marks) {
				s.values = values
				return false
			}
			if pending = marks[word]; len(values) > s.most && s.most > 0 {
				values = s.dropSurplus(values)
			}
		}
		at := word*64 + bits.TrailingZeros64(pending)
		pending &= pending - 1
		switch b := text[at]; {
		case b == separator && !longSeparator:
			values, start, quoted = append(values, s.field(text[start:at], quoted)), at+1, nil
		case b == s.LineEnd:
			end := at
			if end > start && text[end-1] == '\r' {
				end--
			}
			s.values, s.at = append(values, s.field(text[start:end], quoted)), at+1
			return true
		case b == separator:
			if at >= start && bytes.HasPrefix(text[at:], s.Separator) {
				values, start, quoted = append(values, s.field(text[start:at], quoted)), at+len(s.Separator), nil
			}
		case at == start && quoted == nil: // a quote anywhere else is just a character
			if s.hasQuote = true; s.Quote == 0 {
				continue
			}
			if quoted, start = s.unquote(at + 1); quoted == nil {
				s.values = values
				return false
			}
			word, pending = start/64, marks[start/64]>>(start%64)<<(start%64)
		}
	}
}

func (s *splitter) dropSurplus(values [][]byte) [][]byte {
	for _, value := range values[s.most:] {
		if s.surplus.count++; len(value) > 0 {
			s.surplus.filled = s.surplus.count
		}
		s.surplus.hasText = s.surplus.hasText || hasText(value)
	}
	return values[:s.most]
}

// field returns a field's value, given its bare text and what was quoted before that.
func (s *splitter) field(bare, quoted []byte) []byte {
	if quoted != nil {
		s.strayText = s.strayText || len(bare) > 0
		return quoted
	}
	if s.nullSizes>>(len(bare)&63)&1 != 0 {
		for _, null := range s.nulls { // slices.Contains would keep this function from being inlined
			if string(bare) == null {
				return nil
			}
		}
	}
	return bare
}

// unquote returns the value that starts after an opening quote, and the place after its closing
// quote. The value is nil if the text ends first.
func (s *splitter) unquote(start int) (value []byte, after int) {
	first, plain := len(s.unescaped), start // text from plain on is not yet in unescaped
	for at := start; ; at += 2 {
		next := bytes.IndexByte(s.text[at:], s.Quote)
		if s.Escape != 0 && next > 0 {
			if escape := bytes.IndexByte(s.text[at:at+next], s.Escape); escape >= 0 {
				next = escape
			}
		}
		if at += next; next < 0 || at+1 >= len(s.text) {
			return nil, 0
		}
		switch this, following := s.text[at], s.text[at+1]; {
		case following == s.Quote || (this != s.Quote && following == s.Escape):
			s.unescaped, plain = append(s.unescaped, s.text[plain:at]...), at+1
		case this == s.Quote:
			return s.closeQuoted(start, plain, at, first), at + 1
		}
	}
}

// closeQuoted counts the lines of the quoted text from start to end, and returns its value. The text
// before plain is already in unescaped, from first on.
func (s *splitter) closeQuoted(start, plain, end, first int) []byte {
	s.lines += bytes.Count(s.text[start:end], []byte{s.LineEnd})
	if plain == start {
		return s.text[start:end]
	}
	s.unescaped = append(s.unescaped, s.text[plain:end]...)
	return s.unescaped[first:]
}

// blank reports whether the last record has nothing but separators and spaces.
func (s *splitter) blank() bool {
	return !s.surplus.hasText && !slices.ContainsFunc(s.values, func(value []byte) bool { return hasText(value) && (value != nil || !s.emptyIsNull) })
}

// hasText reports whether a value was written as more than spaces, as a null was.
func hasText(value []byte) bool {
	return value == nil || (len(value) > 0 && (value[0] > ' ' || len(bytes.TrimSpace(value)) > 0))
}

// raisesDoubt reports whether a value that was read literally may have been quoted after all.
func (s *splitter) raisesDoubt(value []byte) bool {
	if s.Sequences != "" {
		return len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"'
	}
	return looksQuoted(value)
}

// looksQuoted reports whether a value that was read literally has the form of a quoted field with
// quotes inside, which hardly ever comes about by chance.
func looksQuoted(value []byte) bool {
	if len(value) < 4 || value[0] != '"' || value[len(value)-1] != '"' {
		return false
	}
	inside := value[1 : len(value)-1]
	pairs := bytes.Count(inside, []byte(`""`))
	return pairs > 0 && 2*pairs == bytes.Count(inside, []byte(`"`))
}
