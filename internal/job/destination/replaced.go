package destination

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
)

// What makes a table show a job's input after all, for a finished job and for any other.
const (
	runAgain = "run the command with --again, and with a later --timestamp or none"
	runAnew  = "remove the job with the clean command if it has begun, and run it with a later --timestamp or none"
)

// checkReplacing fails if an unfinished job cannot make the table show its input.
func (t *Table) checkReplacing(ctx context.Context, p *job.Plan) error {
	if !p.Replaces {
		return nil
	}
	if t.Name != p.Table.Name || t.Client.ID() != p.ClusterID {
		return job.Invalid("this job replaces the content of table %s on %s, and its markers fit no other: run it anew with this --table", p.Table.Name, p.ZK)
	}
	for _, name := range p.Families() {
		if family, _ := t.live.Family(name); strings.EqualFold(family.Setting("NEW_VERSION_BEHAVIOR"), "true") {
			return job.Invalid("--replace cannot be combined with family %s, which has NEW_VERSION_BEHAVIOR: there a marker that is loaded "+
				"during a flush hides nothing; load a new table and switch to it", name)
		}
	}
	if p.Timestamp > t.attempt.Now().UnixMilli() {
		t.attempt.Warn("timestamp %d lies in the future, so until then the job's markers also hide what is written to these rows", p.Timestamp)
	}
	return t.checkNotOvertaken(ctx, p, runAnew)
}

// checkStillReplaced fails if the table has moved on from a finished replace.
func (t *Table) checkStillReplaced(ctx context.Context, p *job.Plan) error {
	if !p.Replaces {
		return nil
	}
	if err := t.checkNotOvertaken(ctx, p, runAgain); err != nil {
		return err
	}
	return t.CheckShown(ctx, p, true)
}

// checkNotOvertaken fails if the history has a later replace of one of a job's families, and the table shows that one's cells.
func (t *Table) checkNotOvertaken(ctx context.Context, p *job.Plan, cure string) error {
	h, err := t.history(ctx)
	if err != nil {
		return err
	}
	loads, err := h.Loads(ctx)
	if err != nil && !errors.Is(err, fs.ErrPermission) { // such a user has no history
		return fmt.Errorf("reading the history of table %s: %w", t.Name, err)
	}
	for _, other := range loads {
		later := other.Timestamp > p.Timestamp || (other.Timestamp == p.Timestamp && other.Planned.After(p.Created))
		shared := slices.DeleteFunc(p.Families(), func(family string) bool { return !slices.Contains(other.Families, family) })
		if !other.Replace || !later || len(shared) == 0 {
			continue
		}
		if shown, err := t.shows(ctx, shared, other.Timestamp); err != nil {
			return err
		} else if shown {
			return fmt.Errorf("%w: the job in %s has replaced the content of table %s at timestamp %d, and this one's is %d, so nothing was loaded; "+
				"to make the table show this input, %s", verify.ErrDiffers, other.Dir, t.Name, other.Timestamp, p.Timestamp, cure)
		}
	}
	return nil
}

// CheckShown fails if a job was to replace the table's content, and readers get none of its cells. Hidden cells
// are no fault in other jobs, but here they would pass a later load's content off as this one's.
func (t *Table) CheckShown(ctx context.Context, p *job.Plan, finished bool) error {
	if !p.Replaces {
		return nil
	}
	if shown, err := t.shows(ctx, p.Families(), p.Timestamp); shown || err != nil {
		return err
	}
	cure := runAnew
	if finished {
		cure = runAgain
	}
	return fmt.Errorf("%w: table %s shows none of this job's cells, which have been replaced, overwritten or deleted, or have expired; "+
		"to make it show this input, %s", verify.ErrDiffers, t.Name, cure)
}

// shows reports whether readers get any cell with a timestamp.
func (t *Table) shows(ctx context.Context, families []string, timestamp int64) (bool, error) {
	const rowsAtATime = 100 // the first is nearly always enough
	scanner := t.Client.Scan(ctx, t.Name, cluster.Query{Families: families, Versions: 1, KeysOnly: true, Batch: rowsAtATime, Times: cluster.Since(timestamp)})
	defer scanner.Close()
	for scanner.Next() {
		if scanner.Cell().Timestamp == timestamp {
			return true, nil
		}
	}
	return false, scanner.Err()
}
