package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/history"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/work"
)

const (
	// timeMark stands for the time of the plan in a snapshot's name.
	timeMark = "{time}"
	// timeLayout sorts by time, and has only what HBase allows in a name.
	timeLayout = "20060102T150405.000Z"
	keepFlag   = "--keep-snapshots"
)

var snapshotName = regexp.MustCompile(`^[\pL\p{Nd}_][\pL\p{Nd}_.-]*$`)

func nameAt(template string, at time.Time) string {
	return strings.ReplaceAll(template, timeMark, at.UTC().Format(timeLayout))
}

// checkSnapshotFlags refuses what could only fail after the sort.
func checkSnapshotFlags(s job.Settings) error {
	switch template := s.SnapshotBefore; {
	case strings.ContainsAny(template, "{}") && !snapshotName.MatchString(nameAt(template, time.Time{})):
		return fmt.Errorf("--snapshot-before %q: a name has letters, digits, {time} and _, and after its start also - and dots", template)
	case s.KeepSnapshots < 0:
		return errors.New("--keep-snapshots is at least 1")
	case s.KeepSnapshots > 0 && !strings.Contains(template, timeMark):
		return errors.New("--keep-snapshots needs a name of its own for each run, as in --snapshot-before 'orders-{time}'")
	}
	return nil
}

func (t *Table) snapshotRecord() string { return "snapshot-" + t.Key() }

// SnapshotBefore takes a snapshot of the table as the way back, once for the job, and returns its name.
// With an empty template it does nothing.
func (t *Table) SnapshotBefore(ctx context.Context, w *work.Work, template string) (string, error) {
	if template == "" {
		return "", nil
	}
	existing, err := t.Client.DescribeSnapshots(ctx)
	if err != nil {
		return "", err
	}
	// The record is written first, and tells this job's snapshot from an older one of that name.
	mine, err := jobdir.Read[history.Snapshot](w.Dir, t.snapshotRecord())
	if mine == nil && err == nil {
		if mine, err = t.nameSnapshot(w, template, existing); err == nil {
			mine, err = jobdir.Publish(w.Dir, t.snapshotRecord(), mine)
		}
	}
	if err != nil {
		return "", err
	}
	_, taken := existing[mine.Name]
	if !taken && t.Begun(w.Dir) {
		t.attempt.Warn("snapshot %s is taken after part of the job has been loaded", mine.Name)
	}
	if !taken {
		if err := t.claim(ctx, *mine, false); err != nil {
			return "", err
		}
	}
	t.attempt.Meter.Start("snapshot", 0)
	if err := t.Client.TakeSnapshot(ctx, t.Name, mine.Name); err != nil {
		return mine.Name, err
	}
	return mine.Name, t.claim(ctx, *mine, true)
}

func (t *Table) nameSnapshot(w *work.Work, template string, existing map[string]cluster.Snapshot) (*history.Snapshot, error) {
	if !strings.Contains(template, timeMark) {
		if _, exists := existing[template]; exists {
			return nil, fault.Refused.Errorf("a snapshot named %s exists already, and would be no way back: choose another --snapshot-before, "+
				"or put {time} in it", template)
		}
		return &history.Snapshot{Name: template}, nil
	}
	series, err := seriesOf(w, template)
	// A name is in use if one build is loaded into two tables.
	for at := w.Plan.Created; ; at = at.Add(time.Millisecond) {
		if _, exists := existing[nameAt(template, at)]; !exists {
			return &history.Snapshot{Name: nameAt(template, at), Series: series, Dir: w.Dir.Path.String(), Asked: t.attempt.Now().UTC()}, err
		}
	}
}

// seriesOf tells one schedule from another on the same table. The inputs and most flags may differ from night to night.
func seriesOf(w *work.Work, template string) (history.Series, error) {
	owner, err := ownerOf(w.Dir)
	p := w.Plan
	return history.SeriesOf(template, owner, p.Kind, p.Identity["--key"], p.Identity["--from-table"], strings.Join(p.Families(), ":")), err
}

// ownerOf returns the directory of the job that loads each file once, if this is a batch of one.
func ownerOf(dir *jobdir.Dir) (string, error) {
	if dir.Path.Dir().Base() != "batches" {
		return "", nil
	}
	owner := jobdir.At(dir.Path.Dir().Dir())
	if names, err := owner.Names(jobdir.Landing); len(names) == 0 {
		return "", err
	}
	return owner.Path.String(), nil
}

// claim enters a snapshot in the history, where the later runs of its series find it.
func (t *Table) claim(ctx context.Context, mine history.Snapshot, taken bool) error {
	if mine.Series == "" {
		return nil
	}
	h, err := t.history(ctx)
	switch {
	case err != nil:
	case taken:
		var existing map[string]cluster.Snapshot
		if existing, err = t.Client.DescribeSnapshots(ctx); err == nil {
			mine.Taken = existing[mine.Name].Taken
			err = h.AddSnapshot(&mine)
		}
	default: // one that was deleted before the job had finished is taken again, at another time
		if err = h.RemoveSnapshot(&mine); err == nil {
			err = h.AddSnapshot(&mine)
		}
	}
	if err != nil && t.attempt.KeepSnapshots == 0 && ctx.Err() == nil {
		t.attempt.Log.Info(fmt.Sprintf("%s will not remove snapshot %s, since the table's history was not written: %v", keepFlag, mine.Name, err))
		return nil
	}
	return err
}

// dropOldSnapshots follows the receipt. Without --keep-snapshots it only forgets those that someone has deleted.
func (t *Table) dropOldSnapshots(ctx context.Context, dir *jobdir.Dir) error {
	if !strings.Contains(t.attempt.SnapshotBefore, timeMark) {
		return nil
	}
	mine, err := jobdir.Read[history.Snapshot](dir, t.snapshotRecord())
	if mine != nil && mine.Series != "" {
		err = t.dropBefore(ctx, mine)
	}
	if err != nil && t.attempt.KeepSnapshots > 0 {
		return fmt.Errorf("the table holds all of the job's cells, but %s failed, and the same command does only that again: %w", keepFlag, err)
	}
	return nil
}

// dropBefore counts the snapshots of runs that failed or were cleaned like any other.
func (t *Table) dropBefore(ctx context.Context, mine *history.Snapshot) error {
	h, err := t.history(ctx)
	if err != nil {
		return err
	}
	series, damaged, err := h.Snapshots(mine.Series)
	if damaged > 0 {
		t.attempt.Warn("%d records of earlier runs' snapshots were damaged, so those snapshots are left for you to delete", damaged)
	}
	existing, listErr := t.Client.DescribeSnapshots(ctx)
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	kept := 0
	if _, exists := existing[mine.Name]; exists {
		kept++
	}
	for _, s := range series {
		if !s.Asked.Before(mine.Asked) {
			continue
		}
		there, exists := existing[s.Name]
		ours := exists && there.Table == t.Name && (s.Taken == 0 || s.Taken == there.Taken)
		if ours && (t.attempt.KeepSnapshots == 0 || kept < t.attempt.KeepSnapshots) {
			kept++
			continue
		}
		if s.Dir != mine.Dir && t.inUse(s) {
			continue
		}
		if ours {
			if err := t.Client.DeleteSnapshot(ctx, s.Name); err != nil {
				return err
			}
			t.attempt.Log.Info(fmt.Sprintf("deleted snapshot %s of an earlier run", s.Name))
		}
		if err := h.RemoveSnapshot(s); err != nil {
			return err
		}
	}
	return nil
}

// inUse reports whether a command may be working on a snapshot's job, or has stopped half way through undoing it.
// The next run looks again.
func (t *Table) inUse(s *history.Snapshot) bool {
	path, err := t.attempt.Storage.Resolve(s.Dir)
	if err == nil {
		dir := jobdir.At(path)
		holder, badLock := dir.Holder(t.attempt.Process)
		undo, badRecords := dir.UndoState()
		if err = cmp.Or(badLock, badRecords); err == nil {
			return holder != nil || undo == "undoing"
		}
	}
	t.attempt.Warn("snapshot %s stays, since its job may still be running: %v", s.Name, err)
	return true
}
