package landing

import (
	"context"
	"errors"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// Summary is what a job's records say of it.
type Summary struct {
	Files   int  // in the ledger
	Batches int  // that have ended
	Stopped bool // the next batch has been begun
}

// Summarize takes no lock, and changes nothing.
func Summarize(dir *jobdir.Dir) (Summary, error) {
	l, err := readLedger(dir)
	if errors.Is(err, jobdir.ErrDamaged) { // a run may just have merged the segments
		dir.Refresh()
		l, err = readLedger(dir)
	}
	if err != nil {
		return Summary{}, err
	}
	redos, _ := dir.Names(redoPrefix + numbered(l.Batch+1)) // the records have just been listed
	traces, err := batchDir(dir, l.Batch+1).Traces()
	return Summary{Files: len(l.files), Batches: l.Batch, Stopped: traces == jobdir.WholeJob || len(redos) > 0}, err
}

// Clean removes a job with its batches. Without its ledger the next run would load every file again, so
// one that may hold any goes only with forget.
func Clean(ctx context.Context, a *job.Attempt, table *destination.Table, dir *jobdir.Dir, forget bool) error {
	ctx, lock, err := dir.AcquireToErase(ctx, a.Process)
	if err != nil {
		return err
	}
	if err := erase(ctx, a, table, dir, forget); err != nil {
		lock.Release()
		return err
	}
	return lock.Remove()
}

func erase(ctx context.Context, a *job.Attempt, table *destination.Table, dir *jobdir.Dir, forget bool) error {
	if !forget {
		found, err := Summarize(dir)
		if err != nil {
			return err
		}
		if found.Files > 0 || found.Stopped {
			return fault.Refused.Errorf("the job in %s has the ledger of the %d files that it has loaded, and without that its command would load them again, "+
				"over later writes: give --forget-files to remove it all the same", dir.Path, found.Files)
		}
	}
	// The ledger goes last, so that a clean which is cut short leaves a job that can go on.
	if err := removeBatches(ctx, a, table, dir, func(int) bool { return true }); err != nil {
		return err
	}
	if err := dir.RemoveIfEmpty(batchesFolder); err != nil {
		return err
	}
	return dir.Erase()
}

// CleanBatch removes one batch of the job in dir, and leaves the job able to go on.
func CleanBatch(ctx context.Context, a *job.Attempt, table *destination.Table, dir, batch *jobdir.Dir) error {
	ctx, lock, err := dir.AcquireToErase(ctx, a.Process)
	if err != nil {
		return err
	}
	defer lock.Release()
	l, err := readLedger(dir)
	if err != nil {
		return err
	}
	number := numberOf(batch.Path.Base())
	if number != l.Batch+1 {
		return removeBatch(ctx, a, table, dir, number)
	}
	undone, err := batch.UndoState()
	if err != nil {
		return err
	}
	b, err := readBatch(dir, number)
	if b != nil && b.receipt == nil && undone != "" { // its files stay dealt with
		b.receipt = &job.Receipt{NewestRegion: l.NewestRegion}
	}
	switch {
	case b == nil && errors.Is(err, jobdir.ErrDamaged):
		a.Warn("the batch's plan is damaged, so the next run takes its files for new ones, though some of their rows may be loaded")
	case b == nil && err == nil:
	case err != nil && (b == nil || !errors.Is(err, jobdir.ErrDamaged)):
		return err
	case b.receipt == nil:
		return giveUp(ctx, a, table, dir, b)
	default:
		if err := b.enter(l, l.Flags); err != nil {
			return err
		}
	}
	return removeBatch(ctx, a, table, dir, number)
}

// Standing returns the batches that are kept, finished and not undone, oldest first.
func Standing(dir *jobdir.Dir) (standing []*jobdir.Dir, err error) {
	batches, err := Batches(dir)
	for _, batch := range batches {
		receipts, err := batch.Names(job.ReceiptPrefix)
		if err != nil {
			return nil, err
		}
		undone, _ := batch.UndoState() // the records have just been listed
		if erasing, err := batch.Erasing(); err != nil {
			return nil, err
		} else if len(receipts) > 0 && !erasing && undone == "" {
			standing = append(standing, batch)
		}
	}
	return standing, err
}
