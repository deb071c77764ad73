package sim

import (
	"context"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/sources"
)

// recordsScenario is a program that hands the same records to every attempt.
func recordsScenario(w *world, s *scenario) {
	c, buckets := w.someContent(s.families), pick(w, 0, 3)
	rows := c.rows()
	w.random.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	spec := jobs.BulkLoadSpec{
		Records: &jobs.Records{Fields: []sources.Field{{Name: "id"}}}, Mapping: jobs.Mapping{Key: "{id}", Salt: saltFlag(buckets)},
		Timestamp: pick(w, nil, new(int64(oldTime))), Target: jobs.Target{Table: string(targetTable)},
	}
	for _, family := range s.families {
		spec.Records.Fields = append(spec.Records.Fields, sources.Field{Name: family})
		spec.Mapping.Columns = append(spec.Mapping.Columns, family+"="+family+":a")
	}
	spec.Records.Each = func(_ context.Context, emit func(...[]byte) error) error {
		for _, row := range rows {
			values := [][]byte{[]byte(row)}
			for _, family := range s.families {
				values = append(values, []byte(c[column{row, family, "a"}]))
			}
			if err := emit(values...); err != nil {
				return err
			}
		}
		return nil
	}
	s.name, s.oneProcess = "records", true
	w.chooseTarget(s, salted(c, buckets))
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.BulkLoad(ctx, spec, rt) }
}
