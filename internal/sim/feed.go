package sim

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hbulk/hbulk/jobs"
)

// feedSpec writes shuffled changes, and returns their job, the rows that they end with, and cells that they remove.
func (w *world) feedSpec(s *scenario) (spec jobs.BulkLoadSpec, brings, removes content) {
	brings, removes = w.someContent(s.families), content{}
	var lines []string
	change := func(row, op, members string) {
		lines = append(lines, fmt.Sprintf(`{"id":%q,"lsn":"0/%X","op":%q%s}`+"\n", row, len(lines), op, members))
	}
	for _, row := range brings.rows() {
		var values string
		for _, family := range s.families {
			values += fmt.Sprintf(",%q:%q", family, brings[column{row, family, "a"}])
		}
		if w.oneIn(2) {
			change(row, "c", `,"d":"early","b":"early"`)
		}
		switch removes[column{row, "d", "b"}] = "stale"; w.random.IntN(4) {
		case 0:
			change(row, "u", values+`,"b":null`)
		case 1:
			change(row, "u", values)
			change(row, "u", `,"b":null`)
		case 2:
			change(row, "d", "")
			change(row, "c", values)
		default:
			change(row, "d", "")
			for _, family := range s.families {
				delete(brings, column{row, family, "a"})
				removes[column{row, family, "a"}] = "stale"
			}
		}
	}
	w.random.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
	spec = jobs.BulkLoadSpec{
		Inputs: []string{w.writeInput(strings.Join(lines, "null\n"))}, Timestamp: pick(w, nil, new(int64(oldTime+1))), Target: jobs.Target{Table: string(targetTable)},
		Mapping: jobs.Mapping{Key: "{id}", OrderBy: []string{"lsn"}, NullDeletes: true, DeleteIf: "op=d"},
	}
	for _, family := range s.families {
		spec.Mapping.Columns = append(spec.Mapping.Columns, family+"="+family+":a")
	}
	return spec, brings, removes
}

// feedScenario loads changes over a table that has the columns and rows which they delete.
func feedScenario(w *world, s *scenario) {
	spec, brings, old := w.feedSpec(s)
	s.name, s.brings, s.bystanders = "feed", func() content { return brings }, content{{"other", "d", "a"}: "not the job's"}
	maps.Copy(old, s.bystanders)
	w.createTable(targetTable, s.families, old)
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.BulkLoad(ctx, spec, rt) }
}
