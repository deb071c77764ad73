package load

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/build/rows"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/target"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/results"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/partition"
	"github.com/hbulk/hbulk/sources"
)

// Results is what a plan keeps for the files of HBase's Export.
type Results struct {
	Families map[string]results.Family `json:"families"`
	// Salted is the table's salt, which the keys must have already since the job adds none.
	Salted *job.Salting `json:"salted,omitempty"`
}

// resultsRecipe loads the cells that HBase's Export has written, as they are but for a salt.
type resultsRecipe struct{ plainRecipe }

// checkResults refuses the flags that are for fields or text. Those of a mapping have been refused already.
func (s *Spec) checkResults() error {
	const refusal = "the files of HBase's Export hold cells, which are loaded whole and as they are: leave out %s"
	switch {
	case s.MaxErrors != "" || s.Rejects != "":
		return job.Invalid(refusal, "--max-errors and --rejects")
	case !reflect.DeepEqual(s.Source, sources.Options{Format: s.Source.Format}):
		return job.Invalid(refusal, "--fields and the flags for text")
	}
	return nil
}

// planResults takes the families of the table. Where there is none to ask, it reads the whole input for them.
func (k *Kind) planResults(ctx context.Context, with *pipeline.Job, input *ingest.Plan) (*Results, error) {
	if err := k.table.NeedSalt(k.spec.Mapping.Salt); err != nil {
		return nil, err
	}
	r := &Results{Families: map[string]results.Family{}}
	if live := k.table.Live(); live != nil && len(live.Families) > 0 {
		for _, family := range live.Families {
			r.Families[family.Name] = results.Family{Tags: true, NoMarkers: family.Is("NEW_VERSION_BEHAVIOR")}
		}
		salting, _, err := target.RecordedSalting(*live)
		if salting.Salt != nil && k.spec.Mapping.Salt == "" {
			r.Salted = &job.Salting{Salt: salting.Salt.String(), On: salting.On}
		}
		return r, err
	}
	survey := &results.Survey{Families: r.Families}
	reader := &ingest.Source{Plan: input, Inputs: k.inputs, Bind: survey.Bind, NoRejects: true}
	if err := reader.Survey(ctx, with, "families"); err != nil {
		return nil, err
	}
	if len(r.Families) == 0 {
		return nil, pipeline.BadInput("the files of HBase's Export hold no cells, so they name no family for the table; nothing was loaded")
	}
	return r, nil
}

func (resultsRecipe) Needs() ingest.Needs { return ingest.Needs{Results: true} }

func (resultsRecipe) Fit(part *Part, _ int64, source *ingest.Source) (_ *job.Outline, err error) {
	rules, o := &results.Rules{Families: part.Results.Families}, &job.Outline{Tags: map[string]bool{}}
	if salt := part.Spec.Mapping.Salt; salt != "" {
		if rules.Salt, err = partition.ParseSalt(salt); err != nil {
			return nil, err
		}
		o.Salting, o.Regions = &target.Salting{Salt: rules.Salt}, rules.Salt.Splits()
	}
	if salted := part.Results.Salted; salted != nil {
		o.Salting = &target.Salting{On: salted.On}
		if o.Salting.Salt, err = partition.ParseSalt(salted.Salt); err != nil {
			return nil, err
		}
		rules.CheckKey = saltCheck(*o.Salting)
	}
	names := slices.Sorted(maps.Keys(rules.Families))
	for _, name := range names {
		family := hbase.Family{Name: name}
		if versions := rules.Families[name].Versions; versions > 1 {
			family.Attributes = map[string]string{"VERSIONS": strconv.Itoa(versions)}
		}
		o.Table.Families, o.Tags[name] = append(o.Table.Families, family), rules.Families[name].Tags
	}
	rules.Schema, err = rows.NewSchema(names, nil, 0)
	source.Schema, source.Bind, source.Exact, source.NoRejects = rules.Schema, rules.Bind, true, true
	return o, err
}

// saltCheck returns what refuses a key that the readers of a salted table would not find.
func saltCheck(salting target.Salting) func([]byte) error {
	advice := fmt.Sprintf("give --salt %s to add it", salting.Salt)
	if salting.On != "" {
		advice = "load it into another table, since cells have no fields to hash"
	}
	return func(row []byte) error {
		if _, fits := salting.Strip(row); !fits {
			return fmt.Errorf("the table was created with %s, and key %.200s does not have that salt: %s", salting, cell.Escape(row), advice)
		}
		return nil
	}
}
