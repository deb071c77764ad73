package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/kind/load"
	"github.com/hbulk/hbulk/internal/job/landing"
	"github.com/hbulk/hbulk/internal/job/runner"
)

// Landing counts the input files of a run with NewFilesOnly.
type Landing struct {
	New      int      `json:"new_files"`         // Files that this run has loaded for the first time, or that a dry run would load
	Reloaded int      `json:"reloaded_files"`    // The same for files that had been loaded before
	Ignored  int      `json:"ignored_files"`     // Files that were passed over though they have changed since they were loaded
	Waiting  int      `json:"waiting_files"`     // Files that are too young, or whose folder lacks the required file
	InLedger int      `json:"ledger_files"`      // How many files the ledger has
	Batches  []string `json:"batches,omitempty"` // The job directories of the batches that this run has finished
}

// loadNewFiles runs each batch in a session of its own, and reports their sum.
func (s *session) loadNewFiles(ctx context.Context, spec landing.Spec, rt Runtime) (*Report, error) {
	var batches []*Report
	// Hidden cells are judged at the end, since a batch that has them is finished all the same.
	rt.Environment, rt.Again, rt.FailIfHidden, rt.Verify = s.Host, false, false, s.Verify
	result, err := landing.Run{
		Attempt: s.Attempt, Table: s.Table, Spec: spec,
		Kind: func(ctx context.Context, spec load.Spec) (job.Kind, error) { return s.loadKind(ctx, spec) },
		Load: func(ctx context.Context, dir string, spec load.Spec) error {
			rt.Dir = dir
			batch, err := start(rt, Target(spec.Target))
			if err != nil {
				return err
			}
			report, err := batch.load(ctx, spec)
			if err != nil && !errors.Is(err, ErrDiffers) { // the run that finishes the batch counts it
				report.Rows, report.Cells = Rows{}, 0
			}
			if batches = append(batches, report); err == nil && report.Rows.Rejected > 0 { // a later failure hides the counts
				s.Warn("%d rows were rejected, and are kept in %s", report.Rows.Rejected, report.Rejects)
			}
			return err
		},
	}.Do(ctx)
	r, err := s.finish(runner.Result{Dir: result.Dir, AlreadyDone: err == nil && len(batches) == 0 && !rt.DryRun}, err)
	if r.Landing = new(Landing(result.Counts)); rt.DryRun {
		r.Preview = &Preview{Cells: []string{}, Regions: []RegionEstimate{}}
	}
	for _, batch := range batches {
		r.add(batch)
	}
	if err == nil {
		err = s.Table.JudgeHidden((*job.Check)(r.Verification))
	}
	return r, err
}

// verifyBatches checks the finished batches that are kept, as far as their files are still as they were.
func (s *session) verifyBatches(ctx context.Context, dir *jobdir.Dir, table string, rt Runtime) (*Report, error) {
	ctx, err := runner.Lock(ctx, s.Attempt, dir)
	var batches []*jobdir.Dir
	if err == nil {
		batches, err = landing.Standing(dir)
	}
	var reports []*Report
	rt.Environment = s.Host
	for _, batch := range batches {
		rt.Dir = batch.Path.String()
		report, failure := Verify(ctx, table, rt)
		if _, changed := errors.AsType[pipeline.InputError](failure); changed || errors.Is(failure, fs.ErrNotExist) {
			s.Warn("the batch in %s is not checked: %v", rt.Dir, failure)
			continue
		}
		if failure != nil && !errors.Is(failure, ErrDiffers) {
			err = failure
			break
		}
		reports, err = append(reports, report), errors.Join(err, failure)
	}
	if len(reports) == 0 && err == nil {
		err = fault.Refused.Errorf("the job in %s has no finished batch that is not undone and whose files are still as they were, so nothing can be checked", dir.Path)
	}
	r, err := s.finish(runner.Result{Dir: dir.Path.String()}, err)
	for _, report := range reports {
		r.add(report)
	}
	return r, err
}

// add takes in a batch's report. What cannot be added up is the last batch's.
func (r *Report) add(b *Report) {
	r.Table, r.Timestamp, r.Salt, r.Snapshot = cmp.Or(b.Table, r.Table), cmp.Or(b.Timestamp, r.Timestamp), cmp.Or(b.Salt, r.Salt), cmp.Or(b.Snapshot, r.Snapshot)
	r.Created, r.Resumed, r.Regions, r.Preview = r.Created || b.Created, r.Resumed || b.Resumed, cmp.Or(b.Regions, r.Regions), cmp.Or(b.Preview, r.Preview)
	if r.Digest = ""; r.Cells == 0 {
		r.Digest = b.Digest
	}
	r.Cells, r.SupersededCells = r.Cells+b.Cells, r.SupersededCells+b.SupersededCells
	r.Files, r.Bytes, r.LoadCalls = r.Files+b.Files, r.Bytes+b.Bytes, r.LoadCalls+b.LoadCalls
	r.Rows = Rows{
		Read: r.Rows.Read + b.Rows.Read, Written: r.Rows.Written + b.Rows.Written, Rejected: r.Rows.Rejected + b.Rows.Rejected,
		Superseded: r.Rows.Superseded + b.Rows.Superseded, Empty: r.Rows.Empty + b.Rows.Empty, Filtered: r.Rows.Filtered + b.Rows.Filtered,
		Reasons: sum(r.Rows.Reasons, b.Rows.Reasons),
	}
	if r.Rejects != "" && b.Rejects != "" {
		parent, _ := path.Split(b.Rejects) // which holds both
		r.Rejects = strings.TrimSuffix(parent, "/")
	}
	r.Rejects, r.Stages = cmp.Or(r.Rejects, b.Rejects), sum(r.Stages, b.Stages)
	if c, was := b.Cost, cmp.Or(r.Cost, &Cost{}); c != nil {
		r.Cost = &Cost{
			Estimate: c.Estimate, SortTasks: was.SortTasks + c.SortTasks, WriteTasks: was.WriteTasks + c.WriteTasks, RestartedTasks: was.RestartedTasks + c.RestartedTasks,
			ScratchBytes: max(was.ScratchBytes, c.ScratchBytes), MovedBytes: was.MovedBytes + c.MovedBytes, Calls: was.Calls + c.Calls,
		}
	}
	if v := b.Verification; v != nil {
		was := cmp.Or(r.Verification, &Verification{})
		r.Verification = &Verification{
			Check: v.Check, Checked: was.Checked + v.Checked, Missing: was.Missing + v.Missing, Different: was.Different + v.Different,
			HiddenByVersion: was.HiddenByVersion + v.HiddenByVersion, HiddenByDelete: was.HiddenByDelete + v.HiddenByDelete,
			HiddenByTTL: was.HiddenByTTL + v.HiddenByTTL, Examples: slices.Concat(was.Examples, v.Examples),
		}
		if v.HiddenByOthers != nil {
			r.Verification.HiddenByOthers = new(*v.HiddenByOthers + *cmp.Or(was.HiddenByOthers, new(int64)))
		}
	}
	for _, warning := range b.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

func sum[N int64 | float64](total, more map[string]N) map[string]N {
	if total == nil {
		return more
	}
	for name, n := range more {
		total[name] += n
	}
	return total
}

// landingDir returns the named directory if it holds a job with a ledger, or else nil.
func (s *session) landingDir() (*jobdir.Dir, error) {
	dir, err := s.NamedDir()
	if dir == nil {
		return nil, err
	}
	if is, err := landing.Is(dir); !is {
		return nil, err
	}
	return dir, nil
}

// landingStatus has the stages and regions of the last batch.
func (s *session) landingStatus(dir *jobdir.Dir) (*Status, error) {
	stored, err := landing.Read(dir)
	if stored == nil || err != nil {
		return nil, cmp.Or(err, fmt.Errorf("%s %w", dir.Path, runner.ErrNoJob))
	}
	summary, badLedger := landing.Summarize(dir)
	batches, badBatches := landing.Batches(dir)
	holder, badLock := dir.Holder(s.Process)
	lastRun, badTime := landing.LastRun(dir)
	rejected, badRejects := dir.Path.Join(jobdir.Rejects).Exists()
	if err := cmp.Or(badLedger, badBatches, badLock, badTime, badRejects); err != nil {
		return nil, err
	}
	status := &Status{Dir: dir.Path.String(), Table: string(stored.Table), Planned: stored.Created, State: "done", Stages: []StageStatus{}, Regions: []RegionStatus{}}
	status.Ledger = &LedgerStatus{Files: summary.Files, Batches: summary.Batches, LastRun: lastRun.UTC()}
	if rejected {
		status.Ledger.Rejects = dir.Path.Join(jobdir.Rejects).String()
	}
	if holder != nil {
		status.State, status.Holder = "running", holder.String()
	} else if summary.Stopped {
		status.State = "stopped"
	}
	for _, batch := range slices.Backward(batches) {
		if last, err := ReadStatus(batch.Path.String()); err == nil {
			status.Ledger.LastBatch, status.Stages, status.Regions = last.Dir, last.Stages, last.Regions
			break
		} else if !errors.Is(err, runner.ErrNoJob) {
			return nil, err
		}
	}
	return status, nil
}
