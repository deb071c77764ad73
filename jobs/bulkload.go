package jobs

import (
	"context"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/input/opentsdb"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/kind/load"
	"github.com/hbulk/hbulk/internal/job/kind/points"
	"github.com/hbulk/hbulk/internal/job/landing"
	"github.com/hbulk/hbulk/internal/job/runner"
	"github.com/hbulk/hbulk/sources"
)

// BulkLoadSpec is a job that turns files, or a program's own records, into cells of a table.
type BulkLoadSpec struct {
	// Inputs are files, folders and patterns, as paths or URLs, or "-" for Runtime.Stdin.
	Inputs []string `json:"-"`
	// Records are a program's own input, in place of Inputs and Source.
	Records *Records        `json:"-"`
	Source  sources.Options `json:"source"`
	// Mapping stays empty for the files of an export, which are loaded as they are. Those of HBase's Export may have a Salt.
	Mapping Mapping `json:"mapping"`
	// OpenTSDB goes with the format "opentsdb".
	OpenTSDB OpenTSDB `json:"opentsdb,omitzero"`
	Target   Target   `json:"target"`
	// Timestamp is that of the cells, in milliseconds. The default is the time of planning.
	Timestamp *int64 `json:"timestamp,omitempty"`
	// MaxErrors is how many bad rows to set aside, as a count or a percentage such as "0.1%".
	MaxErrors string `json:"max_errors,omitempty"`
	// Rejects is a folder to keep rejected rows in. The default is the job directory.
	Rejects string `json:"rejects,omitempty"`
	// OnDuplicate says which of two cells with one row, column and timestamp wins: the "last" in the
	// input (the default) or the "first". With "error" the job fails.
	OnDuplicate string `json:"on_duplicate,omitempty"`

	// MinAge leaves out the files that were modified less long ago.
	MinAge time.Duration `json:"min_age,omitempty"`
	// Exclude leaves out the files and folders whose path ends in names that one of these patterns matches.
	Exclude []string `json:"exclude,omitempty"`
	// Require leaves out the files of folders that have no file of this name, such as "_SUCCESS".
	Require string `json:"require,omitempty"`

	// NewFilesOnly loads only the files that earlier runs of the job have not, and keeps a ledger of them.
	NewFilesOnly bool `json:"new_files_only,omitempty"`
	// OnChanged is what such a run does about a loaded file that has changed: "stop" (the default), "reload" or "ignore".
	OnChanged string `json:"on_changed,omitempty"`
	// NewFlags lets such a job keep its ledger, though its inputs, source or mapping have changed.
	NewFlags bool `json:"new_flags,omitempty"`

	// Replace removes all that the job's families hold from before its timestamp, so that they show just the input.
	Replace bool `json:"replace,omitempty"`
	// MinRows stops a job whose input has fewer rows: a count, or a percentage of the table's last load such as "90%".
	// It may differ from one attempt to the next.
	MinRows string `json:"-"`
}

// Mapping says how a record becomes a row. Fields are matched by name, in any letter case, and a dotted
// path such as "after.id" reaches into a nested value.
type Mapping struct {
	Key    string `json:"key"`               // a template such as "{country}-{id|pad:8}"
	Salt   string `json:"salt,omitempty"`    // see partition.ParseSalt
	SaltOn string `json:"salt_on,omitempty"` // a template of what is hashed; default: the whole key
	// Family gets every field that has no other use, under the field's name. The default is "d".
	Family  string   `json:"family,omitempty"`
	Columns []string `json:"columns,omitempty"` // FIELD=FAMILY[:QUALIFIER], where QUALIFIER is a template
	Types   []string `json:"types,omitempty"`   // FIELD=TYPE, or *=TYPE for all others
	Drop    []string `json:"drop,omitempty"`
	// KeepEmpty makes cells of empty fields. Null fields never make cells.
	KeepEmpty      bool   `json:"keep_empty,omitempty"`
	TimestampField string `json:"timestamp_field,omitempty"`
	TTLField       string `json:"ttl_field,omitempty"`
	DeleteIf       string `json:"delete_if,omitempty"` // FIELD=VALUE marks a record that deletes its row
	MaxCell        int    `json:"max_cell,omitempty"`  // in bytes; default 10 MiB
	// MoreDeleteIfs are further conditions like DeleteIf. A record that meets any one deletes its row.
	MoreDeleteIfs []string `json:"more_delete_ifs,omitempty"`
	// Only, if given, are the fields that go to Family. OBJECT.* stands for the members of a nested value.
	Only []string `json:"only,omitempty"`
	// OrderBy are fields that decide between the changes to one row, whatever their order in the files. The highest wins.
	OrderBy []string `json:"order_by,omitempty"`
	// NullDeletes makes a null delete its column. A field that a record lacks leaves the column alone.
	NullDeletes bool `json:"null_deletes,omitempty"`
	// Where are expressions, as docs/shaping.md describes them. A record is loaded only if all are true.
	Where []string `json:"where,omitempty"`
	// Set are FIELD=EXPRESSION. Each makes or replaces a field, which all that follows it can use.
	Set []string `json:"set,omitempty"`
	// DecimalComma reads the text of numeric types as in 1.250,50.
	DecimalComma bool `json:"decimal_comma,omitempty"`
}

// OpenTSDB holds the settings of input in the format "opentsdb", which must agree with those of the
// TSDs. Of the Mapping, only Salt applies: it is tsd.storage.salt.buckets.
type OpenTSDB struct {
	UIDTable   string `json:"uid_table,omitempty"`   // default tsdb-uid
	AutoMetric bool   `json:"auto_metric,omitempty"` // give unknown metrics a UID
	UIDWidths  []int  `json:"uid_widths,omitempty"`  // of metrics, tag names and tag values; default 3 each
	SaltWidth  int    `json:"salt_width,omitempty"`  // default 1 with a salt
	// Floats is "float32", "float64" or "exact" (the default), which takes the smaller if it loses nothing.
	Floats       string `json:"floats,omitempty"`
	PlainColumns bool   `json:"plain_columns,omitempty"` // one cell for each point
	PointTime    bool   `json:"point_time,omitempty"`    // tsd.storage.use_otsdb_timestamp
	MaxTags      int    `json:"max_tags,omitempty"`      // default 8
	SpecialChars string `json:"special_chars,omitempty"` // tsd.core.tag.allow_specialchars
}

// BulkLoad reads files or records into a table, or into HFiles if the target is BuildOnly. Rows that were set
// aside are no error: see Report.Rows.
func BulkLoad(ctx context.Context, spec BulkLoadSpec, rt Runtime) (*Report, error) {
	s, err := start(rt, spec.Target)
	if err != nil {
		return nil, err
	}
	asked := load.Spec{
		Inputs: spec.Inputs, Source: spec.Source, Mapping: mapping.Spec(spec.Mapping), OpenTSDB: opentsdb.Settings(spec.OpenTSDB),
		Target: destination.Spec(spec.Target), Timestamp: spec.Timestamp, MaxErrors: spec.MaxErrors, Rejects: spec.Rejects, OnDuplicate: spec.OnDuplicate,
		Filter:  ingest.Filter{MinAge: spec.MinAge, Exclude: spec.Exclude, Require: spec.Require},
		Replace: spec.Replace, MinRows: spec.MinRows, Records: (*ingest.Records)(spec.Records),
	}
	switch {
	case spec.NewFilesOnly:
		return s.loadNewFiles(ctx, landing.Spec{Load: asked, OnChanged: spec.OnChanged, NewFlags: spec.NewFlags}, rt)
	case spec.OnChanged != "" || spec.NewFlags:
		return s.finish(runner.Result{}, job.Invalid("--on-changed and --new-flags need --new-files-only"))
	}
	return s.load(ctx, asked)
}

func (s *session) load(ctx context.Context, spec load.Spec) (*Report, error) {
	s.Table.AllowUnseen()
	kind, err := s.loadKind(ctx, spec)
	if err != nil {
		return s.finish(runner.Result{}, err)
	}
	return s.finish(s.Run(ctx, kind))
}

func (s *session) loadKind(ctx context.Context, spec load.Spec) (*load.Kind, error) {
	if strings.EqualFold(spec.Source.Format, sources.OpenTSDB) {
		return points.New(ctx, s.Attempt, s.Table, spec)
	}
	return load.New(ctx, s.Attempt, s.Table, spec)
}
