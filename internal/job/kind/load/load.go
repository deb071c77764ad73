// Package load is the kind of job that turns the records of files into cells.
package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/input/opentsdb"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/table/export"
	"github.com/hbulk/hbulk/partition"
	"github.com/hbulk/hbulk/sources"
)

// Name is the kind's, in a plan.
const Name = "load"

// Spec is jobs.BulkLoadSpec, which documents it.
type Spec struct {
	Inputs      []string          `json:"-"`
	Source      sources.Options   `json:"source"`
	Mapping     mapping.Spec      `json:"mapping"`
	OpenTSDB    opentsdb.Settings `json:"opentsdb,omitzero"`
	Target      destination.Spec  `json:"target"`
	Timestamp   *int64            `json:"timestamp,omitempty"`
	MaxErrors   string            `json:"max_errors,omitempty"`
	Rejects     string            `json:"rejects,omitempty"`
	OnDuplicate string            `json:"on_duplicate,omitempty"`

	// Records, unless it is nil, takes the place of Inputs.
	Records *ingest.Records `json:"-"`
	// Filter is no part of a job's identity, since the files that it leaves are.
	Filter ingest.Filter `json:"-"`
	// Batch, unless it is nil, is the files that a job with a ledger has picked from its inputs.
	Batch   []ingest.File `json:"-"`
	Replace bool          `json:"replace,omitempty"`
	MinRows string        `json:"-"`
	// EarlierTypes are those that the batches before this one have stored, by family.
	EarlierTypes map[string]values.Columns `json:"-"`
}

// Part is the kind's share of a plan.
type Part struct {
	Spec  Spec         `json:"spec"`
	Input *ingest.Plan `json:"input"`
	// TableFamilies are those that a deleted row is deleted from.
	TableFamilies []string         `json:"table_families,omitempty"`
	Export        *export.Manifest `json:"export,omitempty"`
	Results       *Results         `json:"results,omitempty"`
}

// HasCells reports whether the input is cells as a table held them, with their own timestamps and markers.
func (p *Part) HasCells() bool { return p.Export != nil || p.Results != nil }

// OwnTimestamp reports whether all cells have the time of planning, by which an undo can find them.
func (p *Part) OwnTimestamp() bool {
	return p.Spec.Timestamp == nil && p.Spec.Mapping.TimestampField == "" && !p.HasCells()
}

type details struct {
	Part *Part `json:"bulkload"`
}

// PartOf returns the kind's share of a plan.
func PartOf(p *job.Plan) (*Part, error) {
	d, err := job.DetailsOf[details](p)
	return d.Part, err
}

// Recipe is a way to turn records into cells.
type Recipe interface {
	// Name is that of the kind of job that uses the recipe.
	Name() string
	// ReadsTable reports whether the cells depend on those that the table has.
	ReadsTable() bool
	Needs() ingest.Needs
	// Fit sets the source's schema and binding, and says what table that calls for.
	Fit(part *Part, timestamp int64, source *ingest.Source) (*job.Outline, error)
	// Settle does what must come before the first record is mapped. It may be called again.
	Settle(ctx context.Context, with *pipeline.Job, source *ingest.Source) error
	// Share stores what has been settled, and TakeShare stands in for Settle in an engine's processes.
	Share(dir *jobdir.Dir) error
	TakeShare(dir *jobdir.Dir) error
}

// Kind is a job.Kind.
type Kind struct {
	attempt  *job.Attempt
	table    *destination.Table
	spec     Spec
	recipe   Recipe
	inputs   *ingest.Inputs
	least    minRows
	restored *restoredRows // nil unless the job loads an export of rows without a key
}

// New finds the input of a job that maps fields to columns, or that loads an export.
func New(ctx context.Context, a *job.Attempt, table *destination.Table, spec Spec) (*Kind, error) {
	recipe, err := fieldsOf(spec)
	return With(ctx, a, table, spec, recipe, err)
}

// fieldsOf returns nil if the spec has no mapping, or only a salt.
func fieldsOf(spec Spec) (Recipe, error) {
	switch {
	case !reflect.ValueOf(spec.OpenTSDB).IsZero():
		return nil, errors.New("OpenTSDB's flags need --format opentsdb")
	case !spec.MapsFields():
		_, err := partition.ParseSalt(spec.Mapping.Salt)
		return nil, err
	}
	rules, err := spec.Mapping.Parse()
	if err != nil && spec.Mapping.Key == "" {
		err = fmt.Errorf("%w; an export needs no key, and then takes no flags that map fields", err)
	}
	return fieldRecipe{rules: rules}, err
}

// With is New for any recipe. What is wrong with the recipe is reported with what is wrong with the spec.
func With(ctx context.Context, a *job.Attempt, table *destination.Table, spec Spec, recipe Recipe, badRecipe error) (*Kind, error) {
	_, badBudget := ingest.ParseBudget(spec.MaxErrors)
	misfit := func(recipe Recipe) error { return job.AsInvalid(spec.check(recipe), spec.checkReplace(a, recipe)) }
	// Without a mapping the input may still be an export of rows, which takes the flags that fields do.
	if err := job.AsInvalid(badRecipe, badBudget, misfit(cmp.Or[Recipe](recipe, fieldRecipe{})), spec.checkMinRows(), spec.Source.Check(), spec.Filter.Check(), spec.checkRecords()); err != nil {
		return nil, err
	}
	if len(spec.Inputs) == 0 && spec.Records == nil {
		return nil, job.Invalid("no input is named")
	}
	inputs, err := findInputs(ctx, a, spec)
	if err != nil {
		return nil, cmp.Or(misfit(recipe), err)
	}
	a.OnClose(inputs.Close)
	k := &Kind{attempt: a, table: table, spec: spec, recipe: recipe, inputs: inputs}
	k.least, _ = parseMinRows(spec.MinRows) // it has been checked
	if err = k.fitToInputs(); k.restored == nil {
		err = cmp.Or(misfit(recipe), err)
	}
	return k, err
}

// fitToInputs finds the recipe of a job without a mapping, and completes the mapping for an export of rows.
func (k *Kind) fitToInputs() (err error) {
	if k.recipe == nil {
		k.recipe, err = findCells(k.attempt, k.spec, k.inputs)
	}
	switch recipe := k.recipe.(type) {
	case fieldRecipe:
		err = k.spec.keepValues(k.attempt, k.inputs)
	case exportRecipe:
		if recipe.manifest == nil || recipe.manifest.Rows == nil {
			return err
		}
		if k.restored = (&restoredRows{recipe.manifest, k.spec.Mapping.Salt != ""}); err == nil {
			err = k.spec.restoreRows(recipe.manifest)
		}
	default:
		return err
	}
	if err == nil {
		k.recipe, err = fieldsOf(k.spec)
	}
	return err
}

// Search returns where a job's files are.
func Search(a *job.Attempt, spec Spec) (ingest.Search, error) {
	search := ingest.Search{Storage: a.Storage, Names: spec.Inputs, Stdin: a.Stdin, AllFiles: a.AllFiles, Filter: spec.Filter, Now: a.Now(), Log: a.Log}
	dir, err := a.NamedDir()
	if dir != nil {
		search.JobDir = &dir.Path
	}
	return search, err
}

func findInputs(ctx context.Context, a *job.Attempt, spec Spec) (*ingest.Inputs, error) {
	if spec.Batch != nil {
		return &ingest.Inputs{Files: spec.Batch, Storage: a.Storage}, nil
	}
	if spec.Records != nil {
		return spec.Records.Take(ctx, a.Storage, a.Memory/8)
	}
	search, err := Search(a, spec)
	if err != nil {
		return nil, err
	}
	inputs, err := ingest.Find(ctx, search)
	if err == nil && len(inputs.Waiting) > 0 && spec.Replace {
		inputs.Close()
		return nil, fault.NotFound.Errorf("%d files wait for --min-age or --require, such as %s, and --replace would remove their rows; nothing was loaded: "+
			"run the command again once they are ready", len(inputs.Waiting), inputs.Waiting[0].URL)
	}
	if err == nil && len(inputs.Waiting) > 0 {
		a.Warn("%d files are left out by --min-age or --require, such as %s", len(inputs.Waiting), inputs.Waiting[0].URL)
	}
	return inputs, err
}

// MapsFields reports whether the spec has more of a mapping than a salt.
func (s *Spec) MapsFields() bool {
	m := s.Mapping
	m.Salt = ""
	return !reflect.ValueOf(m).IsZero()
}

// findCells returns the recipe of a job without a mapping.
func findCells(a *job.Attempt, spec Spec, inputs *ingest.Inputs) (Recipe, error) {
	switch areResults, err := inputs.AreResults(spec.Source, a.Memory); {
	case err != nil:
		return nil, err
	case areResults:
		return resultsRecipe{}, spec.checkResults()
	}
	recipe, err := findExport(inputs)
	if spec.Mapping.Salt != "" && (recipe.manifest == nil || recipe.manifest.Rows == nil) {
		return nil, job.Invalid("--key is missing: give one such as --key '{id}'. Only the files of HBase's Export, and an export of rows, are salted without it")
	}
	return recipe, err
}

func (s *Spec) duplicates() ingest.Duplicates {
	return ingest.Duplicates(cmp.Or(s.OnDuplicate, "last"))
}

func (s *Spec) check(recipe Recipe) error {
	switch d := s.duplicates(); {
	case d != ingest.KeepLast && d != ingest.KeepFirst && d != ingest.Refuse:
		return fmt.Errorf("--on-duplicate %q: use last, first or error", d)
	case s.Timestamp != nil && (*s.Timestamp < 0 || *s.Timestamp == math.MaxInt64):
		return errors.New("--timestamp is in milliseconds since 1970, from 0 to just below the largest int64")
	case s.Timestamp != nil && recipe == nil:
		return errors.New("--key is missing; only an export is loaded without one, and its cells keep their own timestamps")
	}
	return nil
}

func (s *Spec) checkRecords() error {
	switch {
	case s.Records == nil:
		return nil
	case len(s.Inputs) > 0 || !reflect.ValueOf(s.Source).IsZero() || !reflect.ValueOf(s.Filter).IsZero():
		return errors.New("a job with Records reads no files, so it takes no Inputs, Source, MinAge, Exclude or Require")
	case s.Mapping.Key == "":
		return errors.New("a job with Records needs Mapping.Key")
	}
	return s.Records.Check()
}

func (k *Kind) Outline(ctx context.Context, planning job.Planning) (_ *job.Outline, err error) {
	a, part := k.attempt, &Part{Spec: k.spec}
	if err := k.checkSettings(); err != nil {
		return nil, err
	}
	if part.Input, err = ingest.Describe(ctx, k.inputs, k.spec.Source, k.recipe.Needs(), a.Memory, a.Log); err != nil {
		return nil, err
	}
	a.Warn("%s", part.Input.Doubt)
	a.Warn("%s", part.Input.Misspelt)
	part.Input.Divide(a.Spread, a.Memory)
	soFar := &job.Plan{Created: planning.Now, Timestamp: *cmp.Or(k.spec.Timestamp, new(planning.Now.UnixMilli()))}
	if live := k.table.Live(); live != nil {
		soFar.Table, part.TableFamilies = *live, live.FamilyNames()
	}
	if exported, ok := k.recipe.(exportRecipe); ok {
		part.Export = exported.manifest
	}
	if _, ok := k.recipe.(resultsRecipe); ok {
		if part.Results, err = k.planResults(ctx, planning.Pipeline, part.Input); err != nil {
			return nil, err
		}
	}
	reader, outline, err := newReader(part, soFar, k.recipe, k.inputs)
	if err != nil {
		return nil, err
	}
	if err := k.checkMarkers(outline.Table.FamilyNames()); err != nil {
		return nil, err
	}
	if err := k.checkTypes(ctx, planning.Pipeline, part, reader, outline); err != nil {
		return nil, err
	}
	if k.restored != nil {
		if err := k.outlineRows(ctx, outline); err != nil {
			return nil, err
		}
	}
	outline.Kind, outline.Timestamp = k.recipe.Name(), k.spec.Timestamp
	if outline.Replaces = k.spec.Replace; outline.Replaces {
		if err := checkNotEmpty(ctx, planning.Pipeline, reader); err != nil {
			return nil, err
		}
	}
	if err := k.checkLongEnough(ctx, planning.Pipeline, reader, outline.Table.FamilyNames()); err != nil {
		return nil, err
	}
	outline.KeepsKeys = outline.Kind == Name && !k.spec.Target.BuildOnly && (a.SnapshotBefore != "" || !part.OwnTimestamp())
	outline.Identity = identityToKeep(k.spec, k.inputs.Files)
	outline.Preview = func(ctx context.Context) ([]cell.Cell, error) {
		if err := k.recipe.Settle(ctx, planning.Pipeline, reader); err != nil {
			return nil, err
		}
		return reader.Preview(ctx, planning.Pipeline, job.PreviewRows)
	}
	outline.Sample = func(ctx context.Context, regions int) ([]partition.Sample, error) {
		if err := k.recipe.Settle(ctx, planning.Pipeline, reader); err != nil {
			return nil, err
		}
		sample, err := reader.Sample(ctx, planning.Pipeline, regions)
		if sample.Expired {
			a.Warn("some cells are already past the TTL of their family, so readers will not see them")
		}
		return sample.Rows, err
	}
	outline.Details, err = json.Marshal(details{part})
	return outline, err
}

func (k *Kind) Source(dir *jobdir.Dir, p *job.Plan) (job.Source, error) {
	part, err := PartOf(p)
	return &source{kind: k, attempt: k.attempt, table: k.table, dir: dir, plan: p, part: part, recipe: k.recipe, inputs: k.inputs}, err
}

// newReader returns what reads a plan's files, and the table that its cells call for.
func newReader(part *Part, p *job.Plan, recipe Recipe, inputs *ingest.Inputs) (*ingest.Source, *job.Outline, error) {
	reader := &ingest.Source{Plan: part.Input, Inputs: inputs, Options: part.Spec.Source, Duplicates: part.Spec.duplicates(), ExpiredBefore: math.MinInt64}
	reader.Budget, _ = ingest.ParseBudget(part.Spec.MaxErrors) // the spec has been checked
	outline, err := recipe.Fit(part, p.Timestamp, reader)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range outline.Table.FamilyNames() {
		family, _ := p.Table.Family(name)
		reader.ExpiredBefore = max(reader.ExpiredBefore, family.ExpiredBefore(p.Created.UnixMilli()))
	}
	return reader, outline, nil
}

// checkSettings refuses a mapping that could go wrong unnoticed if the table's settings are hidden.
func (k *Kind) checkSettings() error {
	if _, mapped := k.recipe.(fieldRecipe); !mapped {
		return nil
	}
	if m := k.spec.Mapping; m.DeleteIf != "" || len(m.MoreDeleteIfs) > 0 {
		return k.table.NeedSettings("--delete-if, which deletes from every family,", "leave it out")
	}
	return k.table.NeedSalt(k.spec.Mapping.Salt)
}

// checkMarkers refuses a family in which the deletes of a change feed may hide nothing.
func (k *Kind) checkMarkers(families []string) error {
	m, live := k.spec.Mapping, k.table.Live()
	deletes := m.NullDeletes || (len(m.OrderBy) > 0 && (m.DeleteIf != "" || len(m.MoreDeleteIfs) > 0))
	if !deletes || live == nil || (k.attempt.Via == "put" && m.TimestampField == "") {
		return nil
	}
	for _, name := range families {
		if family, _ := live.Family(name); family.Is("NEW_VERSION_BEHAVIOR") {
			return job.Invalid("family %s has NEW_VERSION_BEHAVIOR, where a delete hides only the cells that have arrived before it: "+
				"load a change feed with run --via put, and without --timestamp-field", name)
		}
	}
	return nil
}
