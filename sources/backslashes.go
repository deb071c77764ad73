package sources

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// This file notices backslash sequences in text for which no dialect is given.

// windowsPath finds a drive or a share with single backslashes, which a database would have doubled.
var windowsPath = regexp.MustCompile(`(^|\W)[A-Za-z]:\\([^\\]|$)|^"?\\\\[\w.$-]+\\[^\\]`)

// backslashes is what those at the top of a file say about its writer.
type backslashes struct {
	example string // the first that would change a value
	at      int    // where that is

	foreign bool // one is not as a database writes it
	null    bool
	doubled bool
	control bool // one stands for a control character, in a value that can hardly be a path
	cutting bool // one is before a separator or a line end
	endMark bool

	onlyPostgres, onlyMySQL bool
}

// noticeSequences fails if the top of a file plainly has sequences, and leaves a warning if it may have.
func noticeSequences(head []byte, read reading, options *Options, layout *Layout) error {
	if options.Dialect != "" || options.Escape != "" || bytes.IndexByte(head, '\\') < 0 {
		return nil
	}
	first := 0
	if read.header >= 0 {
		first = read.rows[read.header].start
	}
	seen, d := findBackslashes(head, first, read.dialect), read.dialect
	if seen.foreign || seen.example == "" {
		return nil
	}
	d.Sequences, d.Escape = mysql, '\\'
	d.CRLF = endsLinesWithCRLF(head[first:], d)
	rows := bytes.TrimSuffix(bytes.TrimRight(head[first:], "\r\n"), []byte(`\.`))
	escaped := readWith(append(bytes.Clone(rows), d.LineEnd), d)
	even := !escaped.ragged() && (len(layout.Fields) == escaped.width())
	misfits := read.ragged() || read.width() != len(layout.Fields)
	isHive := string(d.Separator) == "\x01" // whose tables mostly have no escape character, and still have \N
	if (seen.cutting && !even && !misfits) || (isHive && !seen.cutting) {
		return nil
	}
	writer, flags := "PostgreSQL or MySQL", "--dialect postgres or --dialect mysql"
	switch {
	case isHive:
		writer, flags = "Hive", "--dialect hive"
	case seen.onlyMySQL || (d.Quote != 0 && read.mostlyQuoted()):
		writer, flags = "MySQL", "--dialect mysql"
	case seen.onlyPostgres:
		writer, flags = "PostgreSQL", "--dialect postgres"
	}
	line := layout.LinesBefore - int64(bytes.Count(head[:first+len(layout.Header)], []byte{d.LineEnd})) + int64(bytes.Count(head[:seen.at], []byte{d.LineEnd})) + 1
	found := fmt.Sprintf("line %d has %s, as %s writes it", line, seen.example, writer)
	twoSigns := (seen.null && (seen.doubled || seen.control)) || (seen.doubled && seen.control)
	if seen.endMark || twoSigns || (seen.cutting && even && (misfits || seen.null)) {
		return errors.New(found + ": give " + flags + " to decode such sequences, or --dialect plain if its backslashes are plain text")
	}
	layout.Doubt = found + ", and backslashes are kept as they are: give " + flags + " to decode them, or --dialect plain if they are plain text"
	return nil
}

func findBackslashes(head []byte, start int, d Dialect) (seen backslashes) {
	for at := start; at < len(head); at++ {
		switch head[at] {
		case '\\':
			at++
		case d.LineEnd, d.Separator[0]:
			seen.addField(bytes.TrimSuffix(head[start:at], []byte("\r")), start, d)
			start = at + 1
		}
	}
	return seen
}

func (s *backslashes) addField(field []byte, offset int, d Dialect) {
	note := func(at int, example string) {
		if s.example == "" {
			s.example, s.at = example, offset+at
		}
	}
	switch text := string(field); {
	case !strings.Contains(text, `\`):
		return
	case strings.TrimLeft(text, string(d.Separator)) == `\N`:
		s.null = true
		return
	case text == `\.`:
		s.endMark, s.onlyPostgres = true, true
		note(0, `the end mark \.`)
		return
	case windowsPath.Match(field):
		s.foreign = true
		return
	}
	isJSON := field[0] == '{' || field[0] == '[' // which has sequences of its own
	for at := 0; at+1 < len(field); at++ {
		if field[at] != '\\' {
			continue
		}
		switch at++; {
		case field[at] == d.Separator[0]:
			s.cutting = true
			note(at-1, "a backslash before a separator")
		case field[at] == '\n' || field[at] == '\r':
			s.cutting, s.onlyMySQL = true, true
			note(at-1, "a backslash before a line end")
		case field[at] == '"' && d.Quote == '"':
		case !strings.Contains(`\0bfnrtv`, string(field[at])):
			s.foreign = true
		case !isJSON:
			s.doubled = s.doubled || field[at] == '\\'
			s.control = s.control || (field[at] != '\\' && bytes.IndexByte(field, ' ') >= 0)
			s.onlyMySQL, s.onlyPostgres = s.onlyMySQL || field[at] == '0', s.onlyPostgres || strings.Contains("bfrv", string(field[at]))
			note(at-1, `\`+string(field[at]))
		}
	}
}

// backslashHint returns what to add to the message about a record with too many or too few fields.
func (s *splitter) backslashHint(raw []byte) string {
	switch line := bytes.TrimRight(raw, "\r\n"); {
	case isEndMark(raw):
		return `; if \. is PostgreSQL's end mark, give --dialect postgres`
	case s.Sequences != "":
	case bytes.HasSuffix(line, []byte(`\`)):
		return "; if its last backslash escapes the line end, give --dialect mysql"
	case bytes.Contains(line, []byte{'\\', s.Separator[0]}):
		return "; if a backslash escapes a separator in it, give --dialect postgres, mysql or hive"
	}
	return ""
}
