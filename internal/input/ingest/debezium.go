package ingest

import (
	"errors"
	"regexp"
	"slices"

	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/sources"
)

var (
	// tombstone is how the tools of Kafka print a message without a value, which follows each delete.
	tombstone  = regexp.MustCompile(`^\s*(null|NULL|\{\s*"schema"\s*:\s*null\s*,\s*"payload"\s*:\s*null\s*})\s*$`)
	truncation = regexp.MustCompile(`"op"\s*:\s*"t"\s*[,}]`)

	errTruncation = errors.New(`it says that the source table was truncated ("op":"t"), which a load cannot do: ` +
		"run truncate_preserve in the HBase shell, and load only the changes that follow it")
)

// withDebezium gives a second look to the bad rows of a change feed, for the two kinds of line that name no row.
func withDebezium(layout *sources.Layout, each visit) visit {
	op := slices.IndexFunc(layout.Fields, func(field sources.Field) bool { return field.Name == "op" })
	return func(record *sources.Record, row *mapping.Row, problem error) error {
		switch {
		case problem == nil:
		case tombstone.Match(record.Raw):
			return each(&sources.Record{Line: record.Line, Raw: record.Raw, Blank: true}, row, nil)
		case record.Problem == "" && truncation.Match(record.Raw), layout.Format == "avro" && op >= 0 && string(record.Values[op]) == "t":
			problem = errTruncation
		}
		return each(record, row, problem)
	}
}
