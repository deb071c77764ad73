package sim

import (
	"context"
	"maps"

	"github.com/hbulk/hbulk/jobs"
)

// replaceScenario loads over a table that has other rows, other columns, and a family that is not the job's.
func replaceScenario(w *world, s *scenario) {
	spec, brings := w.loadSpec(s)
	spec.Replace, spec.MinRows = true, pick(w, "", "10")
	s.name, s.runtime.Via, s.brings = "replace", "", func() content { return brings }
	s.bystanders = content{{"other", "z", "a"}: "not the job's"}

	// With --timestamp, these have the job's own.
	old := maps.Clone(s.bystanders)
	old[column{"other", "d", "a"}] = "stale"
	maps.Copy(old, w.someContent(s.families))
	for _, row := range brings.rows() {
		if w.oneIn(2) {
			old[column{row, pick(w, s.families...), pick(w, "a", "a", "", "dropped")}] = "stale"
		}
	}
	w.createTable(targetTable, append([]string{"z"}, s.families...), old)
	if w.oneIn(2) {
		w.cluster.Flush(targetTable)
	}
	w.must(w.cluster.Write(targetTable, w.someContent(s.families).cells(oldTime-1-int64(w.random.IntN(2)))...))

	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.BulkLoad(ctx, spec, rt) }
}
