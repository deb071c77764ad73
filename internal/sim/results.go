package sim

import (
	"context"
	"encoding/binary"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/pb"
	"github.com/hbulk/hbulk/jobs"
)

// resultsScenario loads a file of HBase's Export, in which each column has an older version, and some rows are deleted.
func resultsScenario(w *world, s *scenario) {
	const mark = "sixteen bytes..."
	file := []byte("SEQ\x06\x31org.apache.hadoop.hbase.io.ImmutableBytesWritable\x25org.apache.hadoop.hbase.client.Result\x00\x00\x00\x00\x00\x00" + mark)
	c, buckets := w.someContent(s.families), pick(w, 0, 0, 3)
	for i, row := range c.rows() {
		result := &pb.Result{}
		add := func(family, qualifier string, timestamp int64, kind cell.Type, value string) {
			result.Cells = append(result.Cells, &pb.Cell{
				Row: []byte(row), Family: []byte(family), Qualifier: []byte(qualifier), Timestamp: &timestamp, Type: new(uint32(kind)), Value: []byte(value),
			})
		}
		for _, family := range s.families {
			at := column{row, family, "a"}
			value := c[at]
			if i%10 == 5 {
				delete(c, at)
				add(family, "", oldTime, cell.DeleteFamily, "")
			}
			add(family, "a", oldTime, cell.Put, value)
			add(family, "a", oldTime-1, cell.Put, "older")
		}
		if w.oneIn(4) {
			file = append(file, "\xff\xff\xff\xff"+mark...)
		}
		value := pb.AppendDelimited(nil, result)
		for _, size := range []int{4 + len(row) + len(value), 4 + len(row), len(row)} {
			file = binary.BigEndian.AppendUint32(file, uint32(size))
		}
		file = append(append(file, row...), value...)
	}
	spec := jobs.BulkLoadSpec{
		Inputs: []string{w.writeInput(string(file))}, Mapping: jobs.Mapping{Salt: saltFlag(buckets)}, Target: jobs.Target{Table: string(targetTable)},
	}
	s.name = "HBase's Export"
	w.chooseTarget(s, salted(c, buckets))
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.BulkLoad(ctx, spec, rt) }
}
