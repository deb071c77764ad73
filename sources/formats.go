package sources

import (
	"fmt"
	"strings"

	"github.com/hbulk/hbulk/internal/input/records"
)

// formats lists what can be read. A file of no named format has the first that knows it, or else csv.
func formats() []format {
	return []format{
		{name: "csv", describe: describeDelimited, read: readDelimited, splittable: true, hasHeader: true, knows: isCSV},
		{name: "tsv", describe: describeDelimited, read: readDelimited, splittable: true, hasHeader: true, knows: isTSV},
		{name: "jsonl", describe: describeJSON, read: readJSONLines, splittable: true, knows: isJSONLines},
		{name: "json", describe: describeJSON, read: readJSON, knows: isJSON},
		{name: "parquet", describe: describeParquet, read: readParquet, splittable: true, typed: true, magics: []string{"PAR1"}},
		{name: "orc", describe: describeORC, read: readORC, splittable: true, typed: true, begins: beginsAsORC},
		{name: "arrow", describe: describeArrow, read: readArrow, splittable: true, typed: true, magics: []string{arrowMagic, arrowContinuation},
			begins: isOldArrowStream},
		{name: "avro", describe: describeAvro, read: readAvro, splittable: true, typed: true, begins: isAvro},
		{name: HBaseExport, describe: describeSequenceFile, read: readSequenceFile, splittable: true, typed: true, begins: isSequenceFile},
		{name: OpenTSDB, describe: describePoints, read: readPoints, splittable: true},
		{name: records.Format, describe: describeRecords, read: readRecords, splittable: true, typed: true, private: true},
	}
}

// format is one kind of file.
type format struct {
	name string
	// describe completes the layout. A header must have the expected names, which tells it from a title.
	describe func(file File, options *Options, expected []string, layout *Layout) error
	read     func(r *request) (Extent, error)

	splittable bool // reading can start anywhere, unless the file is compressed or transcoded
	hasHeader  bool // a line of its text names the fields
	typed      bool // it is not text, and is never compressed as a whole
	private    bool // no file has it, so no user can name it

	magics []string          // the ways in which a typed file begins
	begins func([]byte) bool // or a test of its first bytes, where text could have its magic
	knows  func(clues) bool  // whether a text file looks like this format
}

// clues are what the format of a text file is told by.
type clues struct {
	extension string
	head      []byte // the start of the text, without skipped lines and white space
	delimited bool   // the options name a separator or the fields
}

func formatNamed(name string) (format, error) {
	for _, f := range formats() {
		if f.name == name {
			return f, nil
		}
	}
	return format{}, unknownFormat(name)
}

func unknownFormat(name string) error {
	var names []string
	for _, f := range formats() {
		if !f.private {
			names = append(names, f.name)
		}
	}
	return fmt.Errorf("format %q is not known: use %s", name, oneOf(names))
}

// oneOf lists choices in a message.
func oneOf(names []string) string {
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
