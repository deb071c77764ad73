package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/jobs"
)

// landing is a folder that gains a file before each attempt while there are faults.
type landing struct {
	*world
	coming  []content
	arrived int
	brings  content
	// stamps are the timestamps that each file's own row has been seen with. A second one means a second load.
	stamps map[string]int64
	mended int // the truncations that a whole run has followed
}

func landingScenario(w *world, s *scenario) {
	l := &landing{world: w, brings: content{}, stamps: map[string]int64{}}
	spec := jobs.BulkLoadSpec{Inputs: []string{hdfsURL + "/landing"}, NewFilesOnly: true, Mapping: jobs.Mapping{Key: "{id}"}, Target: jobs.Target{Table: string(targetTable)}}
	for _, family := range s.families {
		spec.Mapping.Columns = append(spec.Mapping.Columns, family+"="+family+":a")
	}
	spec.Mapping.Where = []string{`d != "unwanted"`}
	calm := 0
	if w.oneIn(12) {
		calm = 15 // batches, so that the faults meet the merging of the ledger and the removal of old batches
	}
	for i := range calm + 5 {
		c := content{}
		if i == 0 || calm == 0 {
			c = w.someContent(s.families)
		}
		for _, family := range s.families {
			c[column{fmt.Sprint("own", i), family, "a"}], c[column{"shared", family, "a"}] = "once", fmt.Sprint("file ", i)
		}
		l.coming = append(l.coming, c)
	}
	l.arrive(s)
	w.chooseTarget(s, l.brings)
	output := s.output
	s.name, s.output = "landing", func() content { l.watch(); return output() }
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) {
		alone, rarity := len(w.processes) == 1, w.faults.rarity
		for w.faults.rarity = 0; calm > 0; calm-- {
			_, err := jobs.BulkLoad(ctx, spec, rt)
			w.must(err)
			l.arrive(s)
		}
		w.faults.rarity = rarity
		if l.watch(); alone && rarity > 0 && len(w.started) > 1 {
			l.arrive(s)
		}
		// The job notices a truncation by itself only while the table is still empty.
		truncations := w.oracle.truncations
		if truncations > l.mended && (!alone || len(output()) > 0 || len(w.oracle.deleted) > 0 || slices.Contains(w.faults.kinds, application)) {
			rt.Again = true
		}
		report, err := jobs.BulkLoad(ctx, spec, rt)
		for ; err == nil && truncations < w.oracle.truncations; report, err = jobs.BulkLoad(ctx, spec, rt) {
			truncations, rt.Again = w.oracle.truncations, true // as its warning says
		}
		if err == nil {
			l.mended = max(l.mended, truncations)
		}
		return report, err
	}
}

func (l *landing) arrive(s *scenario) {
	if l.arrived == len(l.coming) {
		return
	}
	c, text := l.coming[l.arrived], "id,"+strings.Join(s.families, ",")+"\n"
	for _, row := range c.rows() {
		text += row
		for _, family := range s.families {
			text += "," + c[column{row, family, "a"}]
		}
		text += "\n"
	}
	text += "shared" + strings.Repeat(",unwanted", len(s.families)) + "\n"
	l.note("file %d arrives", l.arrived)
	l.must(l.hdfs.PutOnce(fmt.Sprintf("/landing/%02d.csv", l.arrived), []byte(text)))
	maps.Copy(l.brings, c)
	l.arrived++
}

// watch fails if a file's cells have been loaded with two timestamps, and nobody has asked for that.
func (l *landing) watch() {
	if l.oracle.truncated || l.cleaned {
		return
	}
	for _, c := range l.cluster.Visible(targetTable) {
		row := string(c.Row)
		if !strings.HasPrefix(row, "own") || string(c.Value) != "once" || c.Timestamp == oldTime {
			continue
		}
		if first, seen := l.stamps[row]; seen && first != c.Timestamp {
			l.fail("the file of row %s was loaded at %d, and again at %d", row, first, c.Timestamp)
		}
		l.stamps[row] = c.Timestamp
	}
}
