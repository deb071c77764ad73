package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/loader"
	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/work"
)

// Revisit changes nothing. Loading again would bring back the rows that have been deleted since, so only
// the user or a new, empty table is a reason for that.
func (t *Table) Revisit(ctx context.Context, w *work.Work, receipt *job.Receipt) (*job.Output, *job.Check, error) {
	if t.attempt.Again {
		return nil, nil, &job.StartAgain{Reason: "--again is given"}
	}
	output, err := Delivered(w)
	if output == nil {
		return nil, nil, cmp.Or(err, fault.DamagedJob.Errorf("the job in %s has lost records: remove it with the clean command", w.Dir.Path))
	}
	if truncated, err := t.truncatedSince(ctx, receipt); err != nil {
		return output, nil, err
	} else if truncated && output.Digest.Cells > 0 {
		return nil, nil, &job.StartAgain{Reason: fmt.Sprintf("table %s has been truncated or made anew since this job loaded it", t.Name)}
	}
	if err := t.checkStillReplaced(ctx, w.Plan); err != nil {
		return output, nil, err
	}
	check, err := t.lookAgain(ctx, w, output, receipt.Check)
	return output, check, err
}

func (t *Table) lookAgain(ctx context.Context, w *work.Work, output *job.Output, last *job.Check) (*job.Check, error) {
	readable, err := inputRemains(w)
	switch full := t.attempt.Verify == "full"; {
	case err != nil:
		return nil, err
	case full && readable:
		return t.VerifyAll(ctx, w)
	case full && (last == nil || last.Check != "full"):
		return nil, fault.Refused.Errorf("--verify full cannot be done any more, since the job's own snapshot or moved files are gone")
	}
	if found, err := t.findSomeCell(ctx, w, slices.Concat(output.Files, output.Edges), readable); err != nil {
		return CheckOf("edges", found), err
	}
	return last, nil
}

// Delivered sums up what a job has built, for whichever way. It returns nil if that is unfinished.
func Delivered(w *work.Work) (*job.Output, error) {
	if w.Facts.Built != nil {
		return w.Facts.Built, nil
	}
	output, err := jobdir.Read[job.Output](w.Dir, job.OutputRecord)
	for _, stage := range []string{job.PutStage, pipeline.WriteStage} {
		if output == nil && err == nil {
			output, err = w.Sum(stage)
		}
	}
	return output, err
}

// truncatedSince reports whether the table has no row, and only regions that are younger than the load.
func (t *Table) truncatedSince(ctx context.Context, receipt *job.Receipt) (bool, error) {
	regions, err := t.Client.Regions(ctx, t.Name)
	if oldest, _ := cluster.Ages(regions); err != nil || oldest <= cmp.Or(receipt.NewestRegion, receipt.At.UnixMilli()) {
		return false, err
	}
	return t.Verifier().Empty(ctx, cluster.Query{Versions: 1})
}

// inputRemains reports whether a finished job can still produce its cells.
func inputRemains(w *work.Work) (bool, error) {
	if !w.Plan.UsersFiles {
		return w.Plan.Loan == nil, nil
	}
	for _, f := range w.Facts.Built.Placed {
		if there, err := f.Path.Exists(); !there {
			return false, err
		}
	}
	return true, nil
}

// findSomeCell fails with ErrDiffers if the table has none of the job's cells, though it should have.
func (t *Table) findSomeCell(ctx context.Context, w *work.Work, files []jobdir.HFile, readable bool) (found verify.Result, err error) {
	t.attempt.Meter.Start("verify", 0)
	for _, f := range files {
		some, err := t.Verifier().Find(ctx, f.Family, f.KnownCells()...)
		if found.Merge(some); err != nil || found.Alive > 0 {
			return found, err
		}
	}
	if readable {
		all, err := t.findAll(ctx, w)
		if err != nil {
			return found, fmt.Errorf("the job is finished, and the few cells that it recorded are not in table %s; looking for the others: %w", t.Name, err)
		}
		found = all
	}
	// Expired cells, and markers that have done their work, would not be there after another load either.
	if found.Alive > 0 || found.Faults()+found.Deleted+found.Outdated+found.Unknown == 0 {
		return found, nil
	}
	return found, fmt.Errorf("%w: the job is finished, and none of its cells were found in table %s; they may have been deleted on purpose, "+
		"so nothing was loaded: --again loads them again", verify.ErrDiffers, t.Name)
}

func (t *Table) Begun(dir *jobdir.Dir) bool { return t.Key() != "" && begun(dir, t.Key()) }

func begun(dir *jobdir.Dir, key string) bool {
	sent, err := dir.Names(job.PutStage + "-")
	finished, _ := dir.Names(job.ReceiptPrefix + key) // the records have just been listed
	journal, journalErr := loader.OpenJournal(dir, key)
	return errors.Join(err, journalErr) != nil || len(sent)+len(finished) > 0 || journal.Regions() > 0 || journal.Undecided()
}

func (t *Table) Forget(dir *jobdir.Dir) error {
	journal, err := loader.OpenJournal(dir, t.Key())
	if err = cmp.Or(err, dir.Withdraw(t.compactedRecord())); err != nil {
		return err
	}
	return journal.Forget()
}
