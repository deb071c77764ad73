package guess

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// spelling is one way to read a field's text.
type spelling struct {
	name  string // as --type writes it
	shape *regexp.Regexp
	parse values.Convert
	comma bool // it needs --decimal-comma
}

// reads is stricter than the type itself, which would take 007 for 7 and 20260105 for a date.
func (s *spelling) reads(text []byte) bool {
	const longest = 64
	if text = bytes.TrimSpace(text); len(text) > longest || !s.shape.Match(text) {
		return false
	}
	_, err := s.parse(nil, text)
	return err == nil
}

// spellings are in order of preference.
var spellings = sync.OnceValue(func() (all []*spelling) {
	add := func(name, shape string, mark values.Mark) {
		t, _ := values.ParseType(name) // a test reads a value with each
		all = append(all, &spelling{name, regexp.MustCompile("^(?:" + shape + ")$"), t.With(mark).From(values.Text), mark == values.Comma})
	}
	const whole = `(?:0|[1-9]\d{0,18})` // a longer one is a name, and not an amount
	add("int64", "-?"+whole, values.Point)
	add("decimal", "-?"+whole+`(?:\.\d+)?`, values.Point)
	add("float64", "-?"+whole+`(?:\.\d+)?(?:[eE][-+]?\d+)?`, values.Point)
	add("decimal", `-?(?:`+whole+`|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?`, values.Comma)
	add("bool", "(?i)true|false|yes|no", values.Point)
	add("date", `[^:]*[^:\d][^:]*`, values.Point)
	for _, name := range []string{"time", "time-us", "time-ns"} {
		add(name, `.*\D.*`, values.Point)
	}
	for _, day := range []string{"dd.MM.yyyy", "dd/MM/yyyy", "MM/dd/yyyy", "dd-MM-yyyy", "MM-dd-yyyy"} {
		add("date:"+day, `\d.*`, values.Point)
		add("time:"+day+" HH:mm[:ss]", `\d.*`, values.Point)
	}
	return all
})

var (
	nullWords = []string{"NULL", "null", "NA", "N/A", "n/a", "None", "NaN", "nan"}
	// codeName is that of a field whose digits are no number, though the sample may have none with a leading zero.
	codeName = regexp.MustCompile(`(?i)zip|postal|phone|mobile|fax|isbn|iban|code$`)
	// threeDigits is what 1,250 and 1.250 have in common: each is a whole number to some people.
	threeDigits = regexp.MustCompile(`^[^,]*$|,\d{3}\s*$`)
)

// narrow drops the spellings that cannot read a value.
func (c *column) narrow(value []byte) {
	if len(c.spellings) == 0 || (c.hasOwnType() && c.forms[0] != sources.Time) {
		return
	}
	if i := slices.IndexFunc(nullWords, func(word string) bool { return word == string(value) }); i >= 0 {
		c.nullWord = nullWords[i]
		return
	}
	// An integer is a decimal and a float too, so the first spelling that reads it spares the others.
	first := c.spellings[0]
	if c.read && first.name == "int64" && first.reads(value) && len(value) < 16 {
		return
	}
	if c.spellings = slices.DeleteFunc(c.spellings, func(s *spelling) bool { return !s.reads(value) }); len(c.spellings) == 0 && c.read {
		c.misfit = fmt.Sprintf("it begins like %s, but it also has %.40q", first.name, value)
	}
	c.read = true
	c.decimalComma = c.decimalComma || (len(c.spellings) > 0 && c.spellings[0].comma && !threeDigits.Match(value))
}

func (c *column) hasOwnType() bool { return len(c.forms) == 1 && c.forms[0] != sources.Text }

// likely returns the spelling to propose, or nil with a note if the field had better stay text.
func (c *column) likely() (*spelling, string) {
	switch {
	case c.filled == 0:
		return nil, "the sample has no value of it"
	case c.nested:
		return nil, "a nested value, stored as JSON; a path such as NAME.MEMBER reaches into it"
	case len(c.spellings) == 0 || !c.read:
		return nil, c.misfit
	}
	first := c.spellings[0]
	last := c.spellings[len(c.spellings)-1]
	switch {
	case c.nullWord != "":
		return nil, fmt.Sprintf("it would be %s if %s meant no value, which the setting null can say", first.name, c.nullWord)
	case first.name == "int64" && codeName.MatchString(c.name):
		return nil, "it has only digits, but its name suggests a code that may begin with 0"
	case first.comma && !c.decimalComma:
		return nil, "its commas may be decimal marks, or may group thousands"
	case strings.Contains(first.name, ":") && first != last:
		return nil, fmt.Sprintf("it may be %s or %s, and the sample does not tell which", first.name, last.name)
	case strings.HasPrefix(first.name, "time"):
		return first, "a time without a zone is taken as UTC, unless @ZONE follows the type"
	}
	return first, ""
}

// kind returns the name of the type that a field has or seems to have, without any layout, or "".
func (c *column) kind() string {
	if c.hasOwnType() {
		return string(c.forms[0])
	}
	if len(c.spellings) == 0 || !c.read {
		return ""
	}
	name, _, _ := strings.Cut(c.spellings[0].name, ":")
	return name
}

func (c *column) isTime() bool { return c.kind() == "date" || strings.HasPrefix(c.kind(), "time") }

// canBeNamed reports whether flags and job files can name the field.
func (c *column) canBeNamed() bool {
	return len(c.name) <= longestKeyPart && utf8.ValidString(c.name) && !strings.Contains(c.name, "=") && strings.TrimSpace(c.name) != "*"
}

func (j *Job) chooseTypes(s *sample, key []*column) {
	// One flag sets the decimal mark of all fields. Beside 2,50 it is clear that 1.250 is a whole number.
	commas := slices.ContainsFunc(s.columns, func(c *column) bool { return c.decimalComma && len(c.spellings) > 0 })
	for _, c := range s.columns {
		if i := slices.IndexFunc(c.spellings, func(s *spelling) bool { return s.comma }); commas && i >= 0 && c.kind() == "decimal" {
			c.spellings, c.decimalComma = c.spellings[i:], true
		}
	}
	points := slices.ContainsFunc(s.columns, func(c *column) bool {
		likely, _ := c.likely()
		return likely != nil && !likely.comma && (likely.name == "decimal" || likely.name == "float64")
	})
	for _, c := range s.columns {
		likely, note := c.likely()
		field := Field{Name: c.name, Type: "string", InKey: slices.Contains(key, c), Note: note}
		switch {
		case c.hasOwnType() && c.fine && c.canBeNamed() && (!field.InKey || c.name == j.StoredKey):
			if field.Guessed, field.Note = true, "it has times that are finer than the milliseconds of the type time"; likely != nil {
				field.Type = likely.name
			}
		case c.hasOwnType():
			field.Type, field.Note = string(c.forms[0]), "the file's own type"
		case field.InKey:
			field.Note = "a type would make it binary in the key too"
		case !c.canBeNamed():
			field.Note = "its name cannot be written in a type"
		case likely != nil && likely.comma && points:
			field.Note = "it has a decimal comma, while other fields have a point"
		case len(c.forms) > 1: // without a type, the job would be refused
			if field.Guessed, field.Note = true, "the files give it different types"; likely != nil && !likely.comma {
				field.Type = likely.name
			}
		case likely != nil && slices.ContainsFunc(s.plan.Layouts, func(l sources.Layout) bool { return l.IsText() && len(l.Fields) > 0 }):
			field.Type, field.Guessed, j.DecimalComma = likely.name, true, j.DecimalComma || likely.comma
		default: // a typed file that says text is taken at its word
		}
		j.Fields = append(j.Fields, field)
	}
}
