package main

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hbulk/hbulk/internal/input/guess"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
)

// setting is a key of a job file.
type setting struct {
	key    string
	values []string
	list   bool
}

// jobFile writes what init has found.
type jobFile struct {
	inputs []string
	table  string
	given  []setting  // the flags that say how to read the input
	found  *guess.Job // nil if the input brings its own keys and types

	text     strings.Builder
	warnings []string
}

func (f *jobFile) write() (text string, warnings []string) {
	if f.writeHeading(); slices.Contains(f.inputs, "-") {
		f.comment("- is standard input, so pipe the data into the job too.")
	}
	f.set(setting{"inputs", f.inputs, true})
	for _, s := range f.given {
		if s.key != "skip-lines" || f.found == nil || f.found.Names == nil {
			f.set(s)
		}
	}
	if f.found != nil && f.found.Names != nil {
		f.writeNames()
	}
	if f.text.WriteString("\n"); f.table == "" {
		f.comment("Guess: the table is named after the input.")
	}
	f.setOne("table", cmp.Or(f.table, tableFor(f.inputs[0])))
	f.setOne("create", "true")
	if f.found != nil {
		f.writeKey()
		f.writeRegions()
		f.writeTypes()
		f.writeCellSize()
		f.writeBadRows()
	}
	return f.text.String(), f.warnings
}

func (f *jobFile) writeHeading() {
	f.comment("Try this job with 'bulkload run --job FILE --dry-run', and then run it without --dry-run.")
	switch j := f.found; {
	case j == nil:
		f.comment("The input is an export, which brings its own keys and types.")
	case j.Whole:
		f.comment("The guesses come from all %d rows of the input, which is %s.", j.SampledRows, strings.Join(j.Formats, " and "))
	default:
		f.comment("The guesses come from %d of about %d rows of the input, which is %s.", j.SampledRows, roughly(j.Rows), strings.Join(j.Formats, " and "))
	}
	f.text.WriteString("\n")
}

func (f *jobFile) writeNames() {
	f.warn("%s, so the job file names the columns: check its fields", f.found.NamesReason)
	f.paragraph("Guess: %s. Give the columns better names.", f.found.NamesReason)
	names := slices.Clone(f.found.Names)
	for i, name := range names {
		if strings.ContainsAny(name, ",\"\r\n") { // the flag reads each item as CSV
			names[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	if f.set(setting{"fields", names, true}); f.found.SkipLines > 0 {
		f.setOne("skip-lines", strconv.Itoa(f.found.SkipLines))
	}
}

func (f *jobFile) writeKey() {
	j := f.found
	if j.KeyFormulas == nil {
		f.paragraph("Guess: no two different rows of the sample have this key. Choose the one that your readers look rows up by: see 'bulkload help keys'.")
	} else {
		f.warn("no fields of the sample tell all of its rows apart, so the key is a hash of the whole row: choose one that readers can look up")
		f.paragraph("Guess: no fields tell all rows of the sample apart, so the key is a hash of the whole row. " +
			"Choose one that your readers can look up: see 'bulkload help keys'.")
		f.set(setting{"set", j.KeyFormulas, true})
	}
	for _, note := range j.KeyNotes {
		f.comment("%s", note)
	}
	if f.setOne("key", j.Key); j.StoredKey != "" {
		f.comment("A row needs a cell, and no field is left outside the key.")
		f.set(setting{"column", []string{j.StoredKey + "=d"}, true})
	}
	if j.Repeats > 0 {
		f.comment("The sample repeats %d rows exactly, so rows with one key are merged, and the last wins. Without such repeats, this would catch a key that is not unique:", j.Repeats)
		f.text.WriteString("# on-duplicate: error\n")
	} else {
		f.comment("If the key turns out not to be unique, stop before anything is loaded.")
		f.setOne("on-duplicate", "error")
	}
}

func (f *jobFile) writeRegions() {
	j := f.found
	if j.Salt > 0 {
		f.paragraph("Guess: the start of the key %s, so new rows would all go to one region. A salt spreads them, and readers then have to compute it.", j.HotReason)
		f.setOne("salt", strconv.Itoa(j.Salt))
	} else {
		f.paragraph("Guess: these keys spread over the regions by themselves, so they need no salt.")
		f.text.WriteString("# salt: 16\n")
	}
	f.paragraph("Guess: the cells take about %s before compression. A region should begin with at most %d GiB, and each bucket of a salt needs one.",
		progress.Size(roughly(j.Bytes)), guess.RegionSize>>30)
	f.setOne("regions", strconv.Itoa(j.Regions))
	f.comment("If your servers have the codec, this makes the table smaller:")
	f.text.WriteString("# compression: snappy\n")
}

func (f *jobFile) writeTypes() {
	fields := f.found.Fields
	f.paragraph("Each field outside the key becomes a column of the family d. One with a type is stored in binary, as Java's Bytes.toBytes gives it: see 'bulkload help types'.")
	if slices.ContainsFunc(fields, func(field guess.Field) bool { return field.Guessed }) {
		f.text.WriteString("type:\n")
	}
	for _, field := range fields {
		var notes []string
		if field.Guessed {
			notes = append(notes, "Guess")
		} else if field.InKey {
			notes = append(notes, "In the key")
		}
		if field.Note != "" {
			notes = append(notes, field.Note)
		}
		line := "  " + scalar(field.Name) + ": " + scalar(field.Type)
		if !field.Guessed {
			line = "  #" + line[1:]
		}
		if len(notes) > 0 {
			line = fmt.Sprintf("%-28s # %s", line, message.Printable(strings.Join(notes, "; ")))
		}
		f.text.WriteString(line + "\n")
	}
	if f.found.DecimalComma {
		f.comment("Guess: numbers are written as in 1.250,50.")
		f.setOne("decimal-comma", "true")
	}
}

func (f *jobFile) writeCellSize() {
	size := f.found.LargeValue
	if size == 0 {
		return
	}
	f.warn("the sample has a value of %s, so the job file raises the limit on cells: check that your readers can take them", progress.Size(size))
	f.paragraph("Guess: the sample has a value of %s, while HBase's clients write cells of up to 10 MiB by default.", progress.Size(size))
	f.setOne("max-cell-size", fmt.Sprintf("%dMiB", 2*size>>20))
}

func (f *jobFile) writeBadRows() {
	j := f.found
	if j.Bad == 0 {
		return
	}
	f.warn("%d rows of the sample cannot be read, so the job file sets bad rows aside; the first: %s", j.Bad, j.FirstBad)
	f.paragraph("Guess: %d rows of the sample cannot be read. This sets such rows aside, and the job then exits with 3. The first: %s", j.Bad, j.FirstBad)
	if j.Whole {
		f.setOne("max-errors", strconv.FormatInt(j.Bad, 10))
	} else {
		f.setOne("max-errors", fmt.Sprintf("%.0f%%", math.Ceil(200*float64(j.Bad)/float64(j.Bad+j.SampledRows))))
	}
}

func (f *jobFile) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *jobFile) paragraph(format string, args ...any) {
	f.text.WriteString("\n")
	f.comment(format, args...)
}

func (f *jobFile) comment(format string, args ...any) {
	const width = 96
	line := "#"
	for word := range strings.FieldsSeq(message.Printable(fmt.Sprintf(format, args...))) {
		if len(line+" "+word) > width && line != "#" {
			f.text.WriteString(line + "\n")
			line = "#"
		}
		line += " " + word
	}
	f.text.WriteString(line + "\n")
}

func (f *jobFile) setOne(key, value string) { f.set(setting{key, []string{value}, false}) }

func (f *jobFile) set(s setting) {
	f.text.WriteString(s.key + ":")
	for _, value := range s.values {
		if s.list {
			f.text.WriteString("\n  -")
		}
		f.text.WriteString(" " + scalar(value))
	}
	f.text.WriteString("\n")
}

var plainScalar = regexp.MustCompile(`^[\w/]([\w./:%=-]*[\w/%])?$`)

// scalar returns text as a job file has to spell it. YAML's double quotes know all of Go's escapes.
func scalar(text string) string {
	switch text = strings.ReplaceAll(text, "${", "$${"); {
	case plainScalar.MatchString(text):
		return text
	case message.Printable(text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

var notInTableNames = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// tableFor takes the last name in a path that is no pattern and no partition.
func tableFor(input string) string {
	for strings.ContainsAny(path.Base(input), "*?[=") {
		input = path.Dir(input)
	}
	name, _, _ := strings.Cut(path.Base(input), ".")
	return cmp.Or(strings.Trim(notInTableNames.ReplaceAllString(name, "_"), "_"), "imported")
}

// roughly keeps two digits, since an estimate has no more.
func roughly(n int64) int64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'g', 2, 64), 64)
	return int64(rounded)
}
