package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// ErrNoJob is wrapped by the error for a folder that holds no job.
var ErrNoJob = fault.NotFound.Errorf("is not a job directory: it has no plan.json")

// Clean removes a job in any state. It needs neither its kind nor a sound record, nor room on the disk.
func Clean(ctx context.Context, a *job.Attempt, t Target, dir *jobdir.Dir) error {
	return CleanIf(ctx, a, t, dir, func() error { return nil })
}

// CleanIf is Clean, unless a check fails that it makes under the lock.
func CleanIf(ctx context.Context, a *job.Attempt, t Target, dir *jobdir.Dir, check func() error) error {
	traces, err := dir.Traces()
	if traces == jobdir.NoTraces || err != nil {
		return cmp.Or(err, fmt.Errorf("%s %w", dir.Path, ErrNoJob))
	}
	ctx, lock, err := dir.AcquireToErase(ctx, a.Process)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		err = removeAll(ctx, a, t, dir)
	}
	if err != nil {
		lock.Release()
		return err
	}
	return lock.Remove()
}

func removeAll(ctx context.Context, a *job.Attempt, t Target, dir *jobdir.Dir) error {
	plan, err := job.ReadPlan(dir)
	if errors.Is(err, jobdir.ErrDamaged) {
		a.Warn("the plan is damaged, so the job is removed without it")
		plan = nil
	} else if err != nil {
		return err
	}
	if err := giveBack(ctx, a, t, dir, plan); err != nil {
		return err
	}
	// Folders with our names may be someone else's where no job was ever planned.
	if traces, err := dir.Traces(); traces != jobdir.WholeJob || err != nil {
		return err
	}
	return erase(ctx, t, dir, plan)
}

// erase removes a job, but for its loan.
func erase(ctx context.Context, t Target, dir *jobdir.Dir, plan *job.Plan) error {
	if err := reclaimUndo(ctx, t, dir); err != nil {
		return err
	}
	if err := t.Reclaim(ctx, dir, plan); err != nil {
		return err
	}
	return dir.Erase()
}

// reclaimUndo clears what the job's undo has outside its directory, which goes with the job's records.
func reclaimUndo(ctx context.Context, t Target, dir *jobdir.Dir) error {
	undo := dir.Undo()
	plan, err := job.ReadPlan(undo)
	if plan == nil && !errors.Is(err, jobdir.ErrDamaged) {
		return err
	}
	if err := dir.CheckRight(); err != nil {
		return err
	}
	return t.Reclaim(ctx, undo, plan)
}

// forgetUndo lets files that have been undone be loaded again.
func (j Job) forgetUndo(ctx context.Context, dir *jobdir.Dir) error {
	key := j.Target.Key()
	if begun, err := dir.Names(jobdir.Undoing + key); len(begun) == 0 {
		return err
	}
	if err := reclaimUndo(ctx, j.Target, dir); err != nil {
		return err
	}
	if err := dir.Remove(dir.Undo().Path); err != nil {
		return err
	}
	return dir.Withdraw(jobdir.Undone+key, jobdir.Undoing+key)
}
