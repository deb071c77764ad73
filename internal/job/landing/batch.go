package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/kind/load"
	"github.com/hbulk/hbulk/internal/job/runner"
)

const (
	keptBatches = 10
	redoPrefix  = "redo-"
)

// redo is the record of a batch that was given up when some of its cells may have reached the table. Its files are
// loaded with its timestamp once more, so that those cells are written as the very same cells.
type redo struct {
	Timestamp int64         `json:"timestamp"`
	Files     []ingest.File `json:"files"`
}

// batch is one that has a plan, and is not in the ledger yet.
type batch struct {
	dir     *jobdir.Dir
	number  int
	spec    load.Spec // with its files and its timestamp
	types   map[string]values.Columns
	receipt *job.Receipt
	built   bool // its HFiles are complete, so it needs its input no more
	sent    bool // some of its cells may be in the table
}

// readBatch returns nil if the batch has no plan.
func readBatch(dir *jobdir.Dir, number int) (*batch, error) {
	b := &batch{dir: batchDir(dir, number), number: number}
	plan, err := job.ReadPlan(b.dir)
	if plan == nil || err != nil {
		return nil, err
	}
	part, err := load.PartOf(plan)
	if err != nil {
		return nil, err
	}
	b.spec, b.types = part.Spec, plan.Shape.Types
	b.spec.Batch, b.spec.Timestamp = part.Input.Files, &plan.Timestamp
	built, err := b.dir.Names(job.OutputRecord)
	if err != nil {
		return nil, err
	}
	checked, _ := b.dir.Names(job.CheckStage + "-") // the records have just been listed
	receipts, _ := b.dir.Names(job.ReceiptPrefix)
	// Puts follow their check, and have no record until a whole task has been sent.
	b.built, b.sent = len(built) > 0, len(checked) > 0 || destination.PlanBegun(b.dir, plan)
	if len(receipts) > 0 {
		b.receipt, err = jobdir.Read[job.Receipt](b.dir, receipts[0])
	}
	return b, err
}

// settled returns readBatch of the next batch, once whatever a killed process had half written there has been decided.
func (r *run) settled(ctx context.Context) (*batch, error) {
	number := r.ledger.Batch + 1
	dir := batchDir(r.dir, number)
	if traces, err := dir.Traces(); traces == jobdir.NoTraces || err != nil {
		return nil, err
	}
	_, lock, err := dir.Acquire(ctx, r.Attempt.Process)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	return readBatch(r.dir, number)
}

// finishStopped ends the batch that an earlier run has left, if there is one.
func (r *run) finishStopped(ctx context.Context, listed *ingest.Inputs) error {
	b, err := r.settled(ctx)
	if errors.Is(err, jobdir.ErrDamaged) {
		return r.stuck(err)
	} else if err != nil {
		return err
	}
	if b != nil {
		// An undo has taken it back, so it is not finished, and its files count as dealt with.
		if undone, err := b.dir.UndoState(); err != nil {
			return err
		} else if undone != "" {
			r.Attempt.Warn("the stopped batch in %s is %s, so its %d files are not loaded", b.dir.Path, undone, len(b.spec.Batch))
			b.receipt, b.types = cmp.Or(b.receipt, &job.Receipt{NewestRegion: r.ledger.NewestRegion}), nil
			return b.enter(r.ledger, flagsOf(b.spec, r.places))
		}
		if resumed, err := r.resume(ctx, b, listed); resumed || err != nil {
			return err
		}
	}
	again, err := jobdir.Read[redo](r.dir, redoPrefix+numbered(r.ledger.Batch+1))
	if again == nil || err != nil {
		return err
	}
	if _, err := r.checkFlags(); err != nil {
		return err
	}
	files, others := unchanged(again.Files, listed)
	if len(others) > 0 {
		r.Attempt.Warn("%d files of a stopped batch have changed, gone or been left out, such as %s; what was loaded of them stays in the table",
			len(others), others[0].URL)
	}
	if len(files) > 0 {
		return r.loadBatch(ctx, r.batchSpec(files, again.Timestamp))
	}
	now := r.ledger.state
	now.Batch, now.Timestamp = now.Batch+1, again.Timestamp
	return r.ledger.add(now, nil)
}

// resume finishes a batch as it was planned, or else gives it up.
func (r *run) resume(ctx context.Context, b *batch, listed *ingest.Inputs) (resumed bool, err error) {
	_, others := unchanged(b.spec.Batch, listed)
	var gone []string
	for _, f := range others {
		if is, err := isGone(r.Attempt.Storage, f.URL); err != nil {
			return false, err
		} else if is {
			gone = append(gone, f.URL)
		}
	}
	asked := job.Identify(r.batchSpec(nil, *b.spec.Timestamp))
	switch asPlanned := len(others) == 0 && len(asked.ChangesFrom(job.Identify(b.spec))) == 0; {
	case asPlanned, b.receipt != nil:
	case b.built && (b.sent || len(gone) > 0):
	case b.sent && (len(others) == 0 || len(gone) > 0): // its sorted runs may be all that is left of a file
	default:
		if len(gone) > 0 {
			r.Attempt.Warn("%d files have gone before the stopped batch could load them, such as %s", len(gone), gone[0])
		}
		r.Attempt.Log.Info("the files or flags of the stopped batch have changed, so it is planned anew")
		return false, giveUp(ctx, r.Attempt, r.Table, r.dir, b)
	}
	if b.sent && b.receipt == nil { // the runner erases a job whose input turns out bad, unless it knows of cells in the table
		if err := b.noteRedo(r.dir); err != nil {
			return false, err
		}
	}
	b.spec.Inputs, b.spec.MinRows = r.Spec.Load.Inputs, r.Spec.Load.MinRows
	err = r.loadBatch(ctx, b.spec)
	if unfinished := r.ledger.Batch < b.number; unfinished && (errors.Is(err, jobdir.ErrDamaged) || len(gone) > 0 && errors.Is(err, fs.ErrNotExist)) {
		err = r.stuck(err)
	}
	return true, err
}

func (r *run) stuck(cause error) error {
	return fault.DamagedJob.Errorf("%w; the stopped batch cannot be finished like this, and the clean command on %s gives up that batch alone, "+
		"so that the next run takes those of its files that are there", cause, batchDir(r.dir, r.ledger.Batch+1).Path)
}

// unchanged divides a batch's files into those that are listed as they were, and the others.
func unchanged(files []ingest.File, listed *ingest.Inputs) (same, others []ingest.File) {
	now := make(map[string]*ingest.File, len(listed.Files))
	for _, part := range [][]ingest.File{listed.Files, listed.Waiting} {
		for i := range part {
			now[part[i].URL] = &part[i]
		}
	}
	for _, f := range files {
		if there := now[f.URL]; there != nil && entryOf(there).is(&f) {
			same = append(same, *there)
		} else {
			others = append(others, f)
		}
	}
	return same, others
}

// loadBatch runs the next batch. Once that has its receipt its files enter the ledger, whatever has failed afterwards.
func (r *run) loadBatch(ctx context.Context, spec load.Spec) error {
	number := r.ledger.Batch + 1
	dir := batchDir(r.dir, number)
	if err := r.dir.CheckRight(); err != nil {
		return err
	}
	failure := r.Load(ctx, dir.Path.String(), spec)
	b, err := readBatch(r.dir, number)
	if b == nil || b.receipt == nil || err != nil {
		return cmp.Or(failure, err, fmt.Errorf("the batch in %s has no receipt: run the same command again", dir.Path))
	}
	r.count(b.spec.Batch)
	r.Batches = append(r.Batches, dir.Path.String())
	flags := flagsOf(b.spec, r.places)
	if r.ledger.Flags != nil && !r.Spec.NewFlags {
		flags[inputsFlag] = r.ledger.Flags[inputsFlag] // a plan does not have it
	}
	return errors.Join(failure, b.enter(r.ledger, flags))
}

func (b *batch) enter(l *ledger, flags job.Identity) error {
	now := state{Batch: b.number, Timestamp: *b.spec.Timestamp, Flags: flags, NewestRegion: b.receipt.NewestRegion}
	now.Types = values.Joined(l.Types, b.types)
	return l.add(now, b.spec.Batch)
}

func (b *batch) noteRedo(dir *jobdir.Dir) error {
	_, err := jobdir.Publish(dir, redoPrefix+numbered(b.number), &redo{*b.spec.Timestamp, b.spec.Batch})
	return err
}

// giveUp removes an unfinished batch.
func giveUp(ctx context.Context, a *job.Attempt, table *destination.Table, dir *jobdir.Dir, b *batch) error {
	if b.sent {
		if err := b.noteRedo(dir); err != nil {
			return err
		}
	}
	return removeBatch(ctx, a, table, dir, b.number)
}

func removeBatch(ctx context.Context, a *job.Attempt, table *destination.Table, dir *jobdir.Dir, number int) error {
	if err := dir.CheckRight(); err != nil {
		return err
	}
	batch := batchDir(dir, number)
	if err := runner.Clean(ctx, a, table, batch); err != nil && !errors.Is(err, runner.ErrNoJob) {
		return err
	}
	return nil
}

func removeBatches(ctx context.Context, a *job.Attempt, table *destination.Table, dir *jobdir.Dir, chosen func(number int) bool) error {
	numbers, err := batchNumbers(dir)
	for _, number := range numbers {
		if err == nil && chosen(number) {
			if err = removeBatch(ctx, a, table, dir, number); err == nil {
				err = dir.Remove(batchDir(dir, number).Path) // with what a kill may have left
			}
		}
	}
	return err
}

func (r *run) removeOldBatches(ctx context.Context) error {
	redos, err := r.dir.Names(redoPrefix)
	if err == nil {
		err = r.dir.Withdraw(slices.DeleteFunc(redos, func(name string) bool { return name == redoPrefix+numbered(r.ledger.Batch+1) })...)
	}
	return errors.Join(err, removeBatches(ctx, r.Attempt, r.Table, r.dir, func(number int) bool { return number <= r.ledger.Batch-keptBatches }))
}
