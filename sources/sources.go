// Package sources finds out how an input file is laid out, and parses any byte range of it into
// records, so that many workers can share one file.
//
// [Describe] recognises CSV, TSV, JSON, Parquet, ORC, Avro and Arrow, and returns the file's [Layout].
// [Layout.Read] then passes on each [Record] of a [Split].
package sources

import (
	"cmp"
	"fmt"
	"strings"
)

// DefaultMaxRecord is the default of Options.MaxRecord.
const DefaultMaxRecord = 64 << 20

// fieldSize is the memory that each field of a layout takes in a job's plan and mapping.
const fieldSize = 1 << 10

// Options say what cannot be, or should not be, worked out from a file.
type Options struct {
	// Format is csv, tsv, jsonl, json, parquet, orc, arrow, avro, hbase-export or opentsdb. The default goes by the content.
	Format string `json:"format,omitempty"`
	// Separator stands between the fields of delimited text, and may be several bytes long.
	Separator string `json:"separator,omitempty"`
	// Quote is the character around fields that hold separators or line ends, or "none".
	Quote string `json:"quote,omitempty"`
	// Escape is the character before a quote inside a quoted field. The default is the quote itself.
	Escape string `json:"escape,omitempty"`
	// Null is the unquoted text that means no value. The default is \N.
	Null *string `json:"null,omitempty"`
	// MoreNulls are further texts that mean no value.
	MoreNulls []string `json:"more_nulls,omitempty"`
	// Charset is an IANA name, or "bytes" to store text as it is. The default is UTF-8. A byte order
	// mark overrides it.
	Charset string `json:"charset,omitempty"`
	// Fields name the columns of delimited text that has no header, and rename those of a typed file by position.
	Fields []string `json:"fields,omitempty"`
	// SkipLines is how many lines to pass over at the top of each text file.
	SkipLines int `json:"skip_lines,omitempty"`
	// MaxRecord is the size in bytes of the largest text record to accept.
	MaxRecord int `json:"max_record,omitempty"`
	// Verbatim reads delimited text as ImportTsv does: nothing is detected, unquoted or skipped, and a
	// record may lack fields at its end.
	Verbatim bool `json:"verbatim,omitempty"`
	// MinFields is how many fields a verbatim record must have, if that is more than 2.
	MinFields int `json:"min_fields,omitempty"`
	// Dialect names the writer whose conventions are to be decoded: postgres, mysql, hive, mongo or spreadsheet. With "plain" there are
	// none. Without a dialect, Describe refuses a file that plainly has one.
	Dialect string `json:"dialect,omitempty"`
}

func (o *Options) maxRecord() int { return cmp.Or(o.MaxRecord, DefaultMaxRecord) }

// Type says how a field's values are carried. Numbers are in the form of Java's Bytes.toBytes.
type Type string

// The types of field.
const (
	Text    Type = ""
	Bytes   Type = "bytes"
	Bool    Type = "bool"
	Int16   Type = "int16"
	Int32   Type = "int32"
	Int64   Type = "int64"
	Float32 Type = "float32"
	Float64 Type = "float64"
	Decimal Type = "decimal"
	Date    Type = "date" // int64 milliseconds since 1970
	Time    Type = "time" // the same, followed by int32 nanoseconds if there are any beyond that
)

// Field is a column of an input.
type Field struct {
	Name    string `json:"name"`
	Type    Type   `json:"type,omitempty"`
	StoreAs Type   `json:"store_as,omitempty"` // the type that a Text field has in its source, if any
	// AlwaysNull marks a Text field whose source gives it no type, because it has no values.
	AlwaysNull bool `json:"always_null,omitempty"`
}

// NameKey returns what field names are matched by: letter case and stray spaces make no difference.
func NameKey(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// Layout is everything about a file that a worker must know to start in the middle of it.
type Layout struct {
	Format      string  `json:"format"`
	Fields      []Field `json:"fields"`
	OpenEnded   bool    `json:"open_ended,omitempty"` // records may have fields beyond these
	Compression string  `json:"compression,omitempty"`
	Transcoded  bool    `json:"transcoded,omitempty"` // the text is not stored as UTF-8
	Dialect     Dialect `json:"dialect,omitzero"`
	Header      []byte  `json:"header,omitempty"`       // as text, with its line end
	DataStart   int64   `json:"data_start,omitempty"`   // in the text, once decompressed and transcoded
	LinesBefore int64   `json:"lines_before,omitempty"` // above DataStart
	TitleLines  int     `json:"title_lines,omitempty"`  // lines with text that were found above the header
	// Doubt is a warning from Describe that the file may need other options.
	Doubt string `json:"-"`
}

// Split is a byte range of a file. It owns the records that start in it.
type Split struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Aligned says that a record is known to start at Start. Otherwise the reader has to guess.
	Aligned bool `json:"aligned,omitempty"`
}

// Extent is what reading a split really covered. A quoted field can hold line ends, so a guessed
// start is only proved right when it equals the End of the split before. If it does not, read the
// split again, aligned at that End.
type Extent struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Lines int64 `json:"lines"` // or rows, in a format without lines
}

// Record is one row of input. All of it is valid only during the call that it is passed to.
type Record struct {
	Values [][]byte // by field; nil is null, which differs from empty
	Extra  []Extra  // the fields that the layout does not list
	Line   int64    // where it starts, counted from 1 at the split's first record
	Raw    []byte   // its text with its line end, in a text format
	Blank  bool     // it has no content, and no Values
	// Problem says why the record cannot be parsed. It then has no Values.
	Problem string
	// Absent, if set, reports whether the record leaves out a field of its layout. Use Has.
	Absent func(field int) bool
}

// Has reports whether the record states a field, be it as null. Only a JSON object can leave out a
// field of its layout. A column that a whole file lacks is not among that file's fields at all.
func (r *Record) Has(field int) bool {
	return r.Values[field] != nil || r.Absent == nil || !r.Absent(field)
}

// Extra is a named text value. A nil Value is an explicit null.
type Extra struct{ Name, Value []byte }

// SyntaxError is a fault in the input that leaves no way to tell where the next record starts.
type SyntaxError struct {
	Line  int64 // as Record.Line
	Cause string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// request is one call of Read.
type request struct {
	file    File
	options *Options
	layout  *Layout
	split   Split
	wanted  []bool
	emit    func(*Record) error
}

func (r *request) wants(field int) bool { return r.wanted == nil || r.wanted[field] }

// Check reports options that no file could be read with.
func (o Options) Check() error {
	if o.Format != "" {
		if f, err := formatNamed(strings.ToLower(o.Format)); err != nil || f.private {
			return unknownFormat(strings.ToLower(o.Format))
		}
	}
	switch {
	case len(o.Quote) > 1 && o.Quote != "none", len(o.Escape) > 1:
		return fmt.Errorf("--quote takes one ASCII character or none, and --escape one ASCII character")
	case strings.ContainsAny(o.Separator+o.Quote, "\r\n") || (len(o.Quote) == 1 && strings.Contains(o.Separator, o.Quote)):
		return fmt.Errorf("the separator, the quote and the line end must all differ")
	case o.SkipLines < 0 || o.MaxRecord < 0:
		return fmt.Errorf("--skip-lines and --max-record-size cannot be negative")
	}
	_, err := o.decoder()
	return cmp.Or(err, o.checkDialect())
}

// Describe reads the start of a file, or its footer, and returns its layout. expected are names
// that the file must have.
func Describe(file File, options Options, expected []string) (Layout, error) {
	var layout Layout
	err := file.use(func(file File) error {
		if err := sniff(file, &options, &layout); err != nil {
			return err
		}
		f, err := formatNamed(layout.Format)
		if err != nil {
			return err
		}
		if err := f.describe(file, &options, expected, &layout); err != nil {
			return err
		}
		if f.typed {
			if err := renameByPosition(layout.Fields, options.Fields); err != nil {
				return err
			}
		}
		return file.budget.take(fieldSize*int64(len(layout.Fields)), fmt.Sprintf("its %d columns", len(layout.Fields)))
	})
	if err != nil {
		return layout, err
	}
	seen := map[string]int{}
	for i, field := range layout.Fields {
		key := NameKey(field.Name)
		if earlier, ok := seen[key]; ok && key != "" {
			advice := "name all with --fields"
			if layout.IsText() && layout.Header != nil {
				advice += fmt.Sprintf(" and --skip-lines %d", layout.LinesBefore)
			}
			return layout, fmt.Errorf("columns %d and %d are both named %q: rename one, or %s", earlier+1, i+1, field.Name, advice)
		}
		seen[key] = i
	}
	return layout, nil
}

// Splittable reports whether the file can be read as several splits.
func (l *Layout) Splittable() bool {
	f, _ := formatNamed(l.Format)
	return f.splittable && l.Compression == "" && !l.Transcoded
}

// Read passes each record of a split to emit, and stops at the first error that emit returns.
// Fields that are not wanted may be left nil; a nil list wants all.
// The Extent's Start is set even after an error.
func (l *Layout) Read(file File, options Options, split Split, wanted []bool, emit func(*Record) error) (Extent, error) {
	f, err := formatNamed(l.Format)
	if err != nil {
		return Extent{}, err
	}
	var extent Extent
	err = file.use(func(file File) (err error) {
		extent, err = f.read(&request{file, &options, l, split, wanted, emit})
		return err
	})
	return extent, err
}

// IsText reports whether the file has lines, and so whether its records have a Raw form.
func (l *Layout) IsText() bool {
	f, _ := formatNamed(l.Format)
	return !f.typed
}

// TypesKey is the only key of an optional first line of JSON Lines that gives fields their types,
// as in {"hbulk:types":{"id":"int64"}}.
const TypesKey = "hbulk:types"
