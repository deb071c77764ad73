package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/sources"
)

// defineJob makes a command run a BulkLoadSpec.
func defineJob(app *cli.App, command *cobra.Command, target jobs.Target, rt *jobs.Runtime) {
	spec := jobs.BulkLoadSpec{Target: target}
	var deletes []string
	takeInput := inputFlags(command, &spec, rt)
	command.Args = cobra.MinimumNArgs(1)
	command.RunE = func(command *cobra.Command, inputs []string) error {
		takeInput(inputs)
		if len(deletes) > 0 {
			spec.Mapping.DeleteIf, spec.Mapping.MoreDeleteIfs = deletes[0], afterFirst(deletes)
		}
		return app.Finish(jobs.BulkLoad(command.Context(), spec, *rt))
	}
	f := command.Flags()
	mappingFlags(command, &spec.Mapping, &deletes)
	f.Var(cli.Optional(&spec.Timestamp), "timestamp", "the cells' timestamp in milliseconds (default: the time of planning)")
	f.StringVar(&spec.MaxErrors, "max-errors", "", "bad rows to set aside, a `count` or a percentage such as 0.1% (default: none)")
	f.StringVar(&spec.Rejects, "rejects", "", "a `folder` for rejected rows (default: the job directory)")
	f.StringVar(&spec.OnDuplicate, "on-duplicate", "", "`which` of two cells with one row, column and timestamp wins: last (default), first or error")
	f.BoolVar(&spec.Replace, "replace", false, "remove the other rows and columns of the job's families, so that the table shows just the input")
	f.StringVar(&spec.MinRows, "min-rows", "", "load nothing if the input has fewer `rows`: a count, or a percentage of the table's last load such as 90%")
	if !target.BuildOnly {
		f.BoolVar(&spec.NewFilesOnly, "new-files-only", false, "load only the files that earlier runs of this job have not loaded")
		f.StringVar(&spec.OnChanged, "on-changed", "", "with --new-files-only, `what` to do about a loaded file that has changed: stop (default), reload or ignore")
		f.BoolVar(&spec.NewFlags, "new-flags", false, "with --new-files-only, keep the ledger though the input's names or the mapping have changed")
	}
	app.BuildFlags(command, &spec.Target, rt)
	cli.EngineFlags(command, rt)
	pointFlags(command, &spec.OpenTSDB)
	completeFields(command, &spec.Source)
}

// afterFirst returns the values of a repeated flag that add to its first, or nil.
func afterFirst(values []string) (more []string) {
	for i, value := range values {
		if !slices.Contains(values[:i], value) && i > 0 {
			more = append(more, value)
		}
	}
	return more
}

func pointFlags(command *cobra.Command, o *jobs.OpenTSDB) {
	f := command.Flags()
	f.StringVar(&o.UIDTable, "uid-table", "", "the `table` of UIDs (default tsdb-uid)")
	f.BoolVar(&o.AutoMetric, "auto-metric", false, "give unknown metrics a UID")
	f.IntSliceVar(&o.UIDWidths, "uid-widths", nil, "bytes in the UIDs of metrics, tag names and tag values, `METRIC,TAGK,TAGV` (default 3,3,3)")
	f.IntVar(&o.SaltWidth, "salt-width", 0, "bytes in the salt, whose buckets --salt gives (default 1)")
	f.StringVar(&o.Floats, "floats", "", "`how` to store fractions: exact (default), float32 or float64")
	f.BoolVar(&o.PlainColumns, "plain-columns", false, "write a cell for each point, not one for each row")
	f.BoolVar(&o.PointTime, "point-time", false, "stamp cells with their point's time, for tsd.storage.use_otsdb_timestamp")
	f.IntVar(&o.MaxTags, "max-tags", 0, "the most tags of a point (default 8)")
	f.StringVar(&o.SpecialChars, "special-chars", "", "other `characters` to allow in names")
}

func mappingFlags(command *cobra.Command, m *jobs.Mapping, deletes *[]string) {
	f := command.Flags()
	f.StringVar(&m.Key, "key", "", "the row key, a `template` over fields such as '{country}-{id|pad:8}'; see 'bulkload help keys'")
	f.StringVar(&m.Salt, "salt", "", "spread the rows over N buckets by a hash in front of each key, `[SCHEME:]N`")
	f.StringVar(&m.SaltOn, "salt-on", "", "hash this `template` in place of the whole key, to keep related rows together")
	f.StringVar(&m.Family, "family", "", "the `family` for every field that has no other use (default d)")
	f.StringArrayVar(&m.Columns, "column", nil, "place a field, `FIELD=FAMILY[:QUALIFIER]`; the qualifier may hold {fields}")
	f.StringArrayVar(&m.Types, "type", nil, "store a field in binary, `FIELD=TYPE`, such as price=decimal; see 'bulkload help types'")
	f.BoolVar(&m.DecimalComma, "decimal-comma", false, "read the text of numeric types as in 1.250,50")
	f.StringSliceVar(&m.Drop, "drop", nil, "`fields` to leave out")
	f.StringSliceVar(&m.Only, "only", nil, "store just these `fields`, and those that --column places; OBJECT.* is the members of a nested value")
	f.StringArrayVar(&m.Where, "where", nil, "load only the records for which an `expression` such as 'status != \"test\"' is true; if it is repeated, all must be")
	f.StringArrayVar(&m.Set, "set", nil, "make or replace a field, `FIELD=EXPRESSION`, such as 'mail=lower(email)'; see 'bulkload help expressions'")
	f.BoolVar(&m.KeepEmpty, "keep-empty", false, "make cells of empty fields")
	f.StringVar(&m.TimestampField, "timestamp-field", "", "take the cells' timestamp from this `field`")
	f.StringVar(&m.TTLField, "ttl-field", "", "take the cells' time to live from this `field`")
	f.StringArrayVar(deletes, "delete-if", nil, "a record with `FIELD=VALUE` deletes its row; if it is repeated, any one is enough")
	f.StringSliceVar(&m.OrderBy, "order-by", nil, "`fields`, such as a log position, that decide between changes to one row: the highest wins")
	f.BoolVar(&m.NullDeletes, "null-deletes", false, "a null deletes its column, while an absent field leaves it alone")
	f.Var(cli.Size(&m.MaxCell), "max-cell-size", "the largest cell to accept (default 10MiB)")
}

// inputFlags say which files are read, and how. Call the result with the arguments once the flags are parsed.
func inputFlags(command *cobra.Command, spec *jobs.BulkLoadSpec, rt *jobs.Runtime) func(inputs []string) {
	var nulls []string
	f := command.Flags()
	sourceFlags(command, &spec.Source)
	f.BoolVar(&rt.AllFiles, "all-files", false, "also read unfinished files such as *.tmp, and the folders of Delta Lake and other table formats")
	f.DurationVar(&spec.MinAge, "min-age", 0, "leave out files that were modified less than this `time` ago, such as 5m")
	f.StringArrayVar(&spec.Exclude, "exclude", nil, "leave out files and folders that match a `pattern` such as '*.log'; repeat it for several")
	f.StringVar(&spec.Require, "require", "", "take only the folders that have a file of this `name`, such as _SUCCESS")
	f.StringArrayVar(&nulls, "null", nil, "an unquoted `text` that means no value; repeat it for several, or give '' for none (default \\N)")
	return func(inputs []string) {
		spec.Inputs, spec.Source.Separator = inputs, separator(spec.Source.Separator)
		if len(nulls) > 0 {
			spec.Source.Null, spec.Source.MoreNulls = &nulls[0], afterFirst(nulls)
		}
	}
}

func sourceFlags(command *cobra.Command, s *sources.Options) {
	f := command.Flags()
	f.StringVar(&s.Format, "format", "", "the input's `format`: csv, tsv, jsonl, json, parquet, orc, arrow, avro, hbase-export or opentsdb (default: by content)")
	f.StringVar(&s.Dialect, "dialect", "", "decode the backslash sequences or wrapped values of a `writer`: postgres, mysql, hive, mongo or spreadsheet; plain for none")
	f.StringSliceVar(&s.Fields, "fields", nil, "`names` for the columns of text without a header, or of a typed file by position")
	f.StringVar(&s.Separator, "separator", "", "the `text` between fields, such as ';', '||', '\\t' or '\\x01' (default: by the header)")
	f.StringVar(&s.Quote, "quote", "", "the `character` around fields, or none")
	f.StringVar(&s.Escape, "escape", "", "the `character` before a quote inside a field (default: the quote is doubled)")
	f.StringVar(&s.Charset, "charset", "", "the text's `encoding`, such as gbk or latin1, or bytes to keep it as it is (default utf-8)")
	f.IntVar(&s.SkipLines, "skip-lines", 0, "lines to pass over at the top of each file")
	f.Var(cli.Size(&s.MaxRecord), "max-record-size", "the longest text record to accept (default 64MiB)")
}

// separator reads the ways in which people type what a shell makes awkward.
func separator(typed string) string {
	if strings.EqualFold(typed, "tab") {
		return "\t"
	}
	return string(cell.Unescape(strings.NewReplacer(`\t`, "\t", `\001`, "\x01", `\u0001`, "\x01").Replace(typed)))
}
