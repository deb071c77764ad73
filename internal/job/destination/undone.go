package destination

import (
	"context"
	"fmt"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/history"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/work"
)

const wayBackPrefix = "wayback-"

// WayBack is what an undo needs to know of a job's snapshot.
type WayBack struct {
	Name string `json:"name"`
	// Taken tells it from another snapshot of that name. It and the rest are zero for a job of an earlier release.
	Taken int64 `json:"taken,omitempty"`
	// Late says that some of the job's cells may have been in the table by then.
	Late bool `json:"late,omitempty"`
	// NewestRegion is when the table's newest region had been created.
	NewestRegion int64 `json:"newest_region,omitempty"`
}

// NoteWayBack follows SnapshotBefore, and comes before any cell is sent. The first record stands, so a snapshot
// that is deleted and taken again in the middle of a job does not pass for the first.
func (t *Table) NoteWayBack(ctx context.Context, dir *jobdir.Dir, name string) error {
	if noted, err := dir.Names(wayBackPrefix + t.Key()); name == "" || len(noted) > 0 || err != nil {
		return err
	}
	existing, err := t.Client.DescribeSnapshots(ctx)
	if err != nil {
		return err
	}
	regions, err := t.Client.Regions(ctx, t.Name)
	if err != nil {
		return err
	}
	_, newest := cluster.Ages(regions)
	_, err = jobdir.Publish(dir, wayBackPrefix+t.Key(), &WayBack{name, existing[name].Taken, t.Begun(dir), newest})
	return err
}

// WayBackOf returns nil if a job has taken no snapshot of the table.
func (t *Table) WayBackOf(dir *jobdir.Dir) (*WayBack, error) {
	if noted, err := jobdir.Read[WayBack](dir, wayBackPrefix+t.Key()); noted != nil || err != nil {
		return noted, err
	}
	named, err := jobdir.Read[history.Snapshot](dir, t.snapshotRecord())
	if named == nil {
		return nil, err
	}
	return &WayBack{Name: named.Name}, nil
}

// Undone is the part of an undo's last record that bears on the job.
type Undone struct {
	// Marked says that the job's cells have been given delete markers, and SameKeys that a new plan would write to those again.
	Marked   bool `json:"marked,omitempty"`
	SameKeys bool `json:"same_keys,omitempty"`
}

func (t *Table) CheckNotUndone(w *work.Work) error {
	if begun, err := w.Dir.Names(jobdir.Undoing + t.Key()); t.Key() == "" || len(begun) == 0 {
		return err
	}
	dir := w.Dir.Path
	undone, err := jobdir.Read[Undone](w.Dir, jobdir.Undone+t.Key())
	switch {
	case err != nil:
		return err
	case undone == nil:
		return fmt.Errorf("%w: the job is being undone, so nothing was loaded: finish that with 'bulkload undo %s --apply'", verify.ErrDiffers, dir)
	case !t.attempt.Again:
		return fmt.Errorf("%w: the job in %s has been undone, so nothing was loaded: --again loads it again", verify.ErrDiffers, dir)
	}
	if undone.Marked && (undone.SameKeys || w.Facts.Built != nil) {
		if compacted, err := w.Dir.Undo().Names(t.compactedRecord()); err != nil {
			return err
		} else if len(compacted) == 0 {
			return fault.Refused.Errorf("the job has been undone with delete markers, which would hide the same cells if they were loaded again: "+
				"drop them first with 'bulkload undo %s --apply --compact-after'", dir)
		}
	}
	return &job.StartAgain{Reason: "--again is given"}
}

// CompactUndone is --compact-after for an undo, whose cells all lie in the rows of the job that it has taken back.
func (t *Table) CompactUndone(ctx context.Context, w *work.Work) error {
	if err := t.checkCompacts(*t.live); err != nil || !t.attempt.CompactAfter {
		return err
	}
	output, err := Delivered(w)
	if output == nil && err == nil {
		output, err = w.Sum(job.CheckStage)
	}
	if output == nil {
		return err // nothing was loaded
	}
	return t.compactAfter(ctx, w.Dir.Undo(), output)
}
