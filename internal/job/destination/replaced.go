package destination

import (
	"context"
	"fmt"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
)

// checkReplacing fails if an unfinished job cannot make the table show its input.
func (t *Table) checkReplacing(p *job.Plan) error {
	if !p.Replaces {
		return nil
	}
	if t.Name != p.Table.Name || t.Client.ID() != p.ClusterID {
		return job.Invalid("this job replaces the content of table %s on %s, and its markers fit no other: run it anew with this --table", p.Table.Name, p.ZK)
	}
	if p.Timestamp > t.attempt.Now().UnixMilli() {
		t.attempt.Warn("timestamp %d lies in the future, so until then the job's markers also hide what is written to these rows", p.Timestamp)
	}
	return nil
}

// CheckShown fails if a job was to replace the table's content, and readers get none of its cells. Hidden cells
// are no fault in other jobs, but here they would pass a later load's content off as this one's.
func (t *Table) CheckShown(ctx context.Context, p *job.Plan) error {
	if !p.Replaces {
		return nil
	}
	const rowsAtATime = 100 // the first is nearly always enough
	scanner := t.Client.Scan(ctx, t.Name, cluster.Query{Families: p.Families(), Versions: 1, KeysOnly: true, Batch: rowsAtATime})
	defer scanner.Close()
	for scanner.Next() {
		if scanner.Cell().Timestamp == p.Timestamp {
			return nil
		}
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	return fmt.Errorf("%w: table %s shows none of this job's cells, which have been replaced, overwritten or deleted, or have expired; %s",
		verify.ErrDiffers, t.Name, wayBack)
}

const wayBack = "to make it show this input, run the command with --again, and with a later --timestamp or none"
