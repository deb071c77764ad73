package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/history"
)

// minRows is how many rows a job has to write. The zero value asks for none.
type minRows struct {
	count   int64
	percent float64 // of the last load, until that has been looked up
	why     string  // how the count came about
}

func parseMinRows(text string) (m minRows, err error) {
	if number, isPercent := strings.CutSuffix(text, "%"); isPercent {
		m.percent, err = strconv.ParseFloat(number, 64)
	} else if text != "" {
		m.count, err = strconv.ParseInt(text, 10, 64)
	}
	if err != nil || m.count < 0 || m.percent != min(max(m.percent, 0), 100) {
		return m, fmt.Errorf("--min-rows %q: write a count such as 1000, or a percentage of the last load up to 100%%, such as 90%%", text)
	}
	return m, nil
}

func (s *Spec) checkMinRows() error {
	m, err := parseMinRows(s.MinRows)
	if err == nil && m.percent > 0 && s.Target.BuildOnly {
		return fmt.Errorf("--min-rows %s goes by a table's last load, and a build loads nothing: give a count", s.MinRows)
	}
	return err
}

// of turns a percentage into a count.
func (m minRows) of(last *history.Load) minRows {
	// The product is rounded first, or 7% of 100 would come to a little over 7.
	count := math.Ceil(math.Round(m.percent*float64(last.Rows)*1e4) / 1e6)
	return minRows{count: int64(count), why: fmt.Sprintf(", which is %g%% of the %d that the job in %s loaded", m.percent, last.Rows, last.Dir)}
}

func (m minRows) short(has string) error {
	return pipeline.BadInput("the input has %s rows to write, and --min-rows asks for %d%s; nothing was loaded: "+
		"if the input is complete, run it once with a lower --min-rows", has, m.count, m.why)
}

// leastRows returns what --min-rows asks of a job that writes to some families.
func (k *Kind) leastRows(ctx context.Context, families []string) (minRows, error) {
	if k.least.percent == 0 {
		return k.least, nil
	}
	// A refresh is measured against a refresh, and not against the small loads in between.
	for _, anyLoad := range []bool{false, true} {
		last, err := k.table.LastLoad(ctx, "--min-rows "+k.spec.MinRows, func(l *history.Load) bool {
			overlaps := slices.ContainsFunc(l.Families, func(family string) bool { return slices.Contains(families, family) })
			return l.Kind == k.recipe.Name() && overlaps && (anyLoad || l.Replace == k.spec.Replace)
		})
		if err != nil {
			return minRows{}, err
		}
		if last != nil {
			k.least = k.least.of(last)
			return k.least, nil
		}
	}
	k.attempt.Log.Info(fmt.Sprintf("--min-rows %s has nothing to go by, since no earlier load of table %s is known", k.spec.MinRows, k.table.Name))
	k.least = minRows{}
	return k.least, nil
}

// checkLongEnough reads ahead where no sort would come in time: before a table is created, and in a dry run.
func (k *Kind) checkLongEnough(ctx context.Context, with *pipeline.Job, reader *ingest.Source, families []string) error {
	creates := k.table.Missing()
	if (!creates && !k.attempt.DryRun) || (creates && k.least.count == 0) || k.recipe.Name() != Name { // points cannot be read before their UIDs exist
		return nil
	}
	least, err := k.leastRows(ctx, families)
	if err != nil || least.count == 0 {
		return err
	}
	enough, err := reader.HasRows(ctx, with, least.count)
	if err == nil && !enough {
		return least.short("too few")
	}
	return err
}

// checkRows fails if a job has too few rows, unless it is too late to stop it.
func (s *source) checkRows(ctx context.Context, input pipeline.Input, superseded int64) error {
	if s.kind == nil {
		return nil
	}
	least, err := s.kind.leastRows(ctx, s.plan.Families())
	rows := input.Counts.Kept() - superseded
	if err != nil || rows >= least.count || s.table.Begun(s.dir) {
		return err
	}
	return least.short(fmt.Sprint(rows))
}

// Approve counts the rows once more, now that it is known how many repeat a key.
func (s *source) Approve(ctx context.Context, output *job.Output) error {
	if s.part.Spec.Target.BuildOnly && !output.Fresh { // a finished build is not taken back
		return nil
	}
	return s.checkRows(ctx, output.Input, output.Tally.SupersededRows)
}
