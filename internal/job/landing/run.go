package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/kind/load"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/runner"
)

// Run is one attempt at a job.
type Run struct {
	Attempt *job.Attempt
	Table   *destination.Table
	Spec    Spec
	// Kind checks a spec, and returns its job.
	Kind func(context.Context, load.Spec) (job.Kind, error)
	// Load has the runner take a batch to its receipt, in an attempt of its own.
	Load func(ctx context.Context, dir string, spec load.Spec) error
}

// Counts is jobs.Landing, which documents it.
type Counts struct {
	New, Reloaded, Ignored, Waiting, InLedger int
	Batches                                   []string
}

// Result is how far a run has come.
type Result struct {
	Dir string
	Counts
}

// run is a Run that is under way.
type run struct {
	Run
	Result
	places []string
	list   func() (*ingest.Inputs, error) // once
	dir    *jobdir.Dir
	ledger *ledger
}

// Do finishes a stopped batch, and then loads the files that are new as another.
func (given Run) Do(ctx context.Context) (Result, error) {
	r := &run{Run: given}
	r.list = sync.OnceValues(func() (*ingest.Inputs, error) { return r.find(ctx) })
	if err := r.prepare(ctx); err != nil || r.dir == nil && !r.Attempt.DryRun {
		return r.Result, err
	}
	if r.Attempt.DryRun {
		err := r.dryRun(ctx)
		return r.Result, err
	}
	held, err := runner.Lock(ctx, r.Attempt, r.dir)
	if err != nil {
		return r.Result, fmt.Errorf("taking the job directory (see --dir): %w", err)
	}
	if err = r.advance(held); err != nil && held.Err() != nil && !errors.Is(err, context.Cause(held)) {
		err = context.Cause(held) // any other error may only be its echo
	}
	return r.Result, err
}

// prepare checks the flags and finds the directory. There is none while a default one lacks its table, and that its files.
func (r *run) prepare(ctx context.Context) (err error) {
	if err := job.AsInvalid(r.Spec.check(r.Attempt)); err != nil {
		return err
	}
	if _, err := r.Kind(ctx, r.specFor([]ingest.File{})); err != nil {
		return err
	}
	if r.Table.Name == "" {
		return job.Invalid("--table is missing")
	}
	if r.places, err = places(r.Attempt.Storage, r.Spec.Load.Inputs); err != nil {
		return err
	}
	r.Table.AllowUnseen()
	if err := r.Table.Connect(ctx); err != nil {
		return err
	}
	if r.Table.Client == nil {
		r.Attempt.Warn("a ledger belongs to a table, so without the cluster every file counts as new")
		return nil
	}
	if r.dir, err = r.Attempt.NamedDir(); r.dir != nil || err != nil {
		return err
	}
	if r.Table.Missing() { // the default directory is found through the table
		listed, err := r.list()
		if err != nil || r.Attempt.DryRun {
			return err
		}
		if r.Waiting = len(listed.Waiting); len(listed.Files) == 0 {
			return nil
		}
		kind, err := r.Kind(ctx, r.specFor(listed.Files))
		if err != nil {
			return err
		}
		if err := (runner.Job{Attempt: r.Attempt, Kind: kind, Target: r.Table}).CreateTarget(ctx); err != nil {
			return err
		}
	}
	home, err := r.Table.LastingHome(ctx, job.Identity{"--new-files-only": strings.Join(r.places, "\n")})
	r.dir = jobdir.At(home)
	return err
}

func (r *run) specFor(files []ingest.File) load.Spec {
	spec := r.Spec.Load
	if spec.Batch = files; r.ledger != nil {
		spec.EarlierTypes = r.ledger.Types
	}
	return spec
}

// find lists the inputs. What the job itself writes is never one.
func (r *run) find(ctx context.Context) (*ingest.Inputs, error) {
	search, err := load.Search(r.Attempt, r.Spec.Load)
	if err != nil {
		return nil, err
	}
	if search.MayBeEmpty = true; r.dir != nil {
		search.JobDir = &r.dir.Path
	}
	listed, err := ingest.Find(ctx, search)
	if r.Spec.Load.Rejects == "" || err != nil {
		return listed, err
	}
	rejects, err := r.Attempt.Storage.Resolve(r.Spec.Load.Rejects)
	isRejects := func(f ingest.File) bool {
		rest, inside := strings.CutPrefix(f.URL, rejects.String()+"/")
		return inside && load.InRejectsFolder(rest)
	}
	listed.Files, listed.Waiting = slices.DeleteFunc(listed.Files, isRejects), slices.DeleteFunc(listed.Waiting, isRejects)
	return listed, err
}

func (r *run) advance(ctx context.Context) error {
	if err := r.open(); err != nil {
		return err
	}
	r.Dir = r.dir.Path.String()
	listed, err := r.list()
	if err != nil {
		return err
	}
	if emptied, err := r.tableEmptied(ctx); err != nil {
		return err
	} else if emptied {
		if err := r.startAgain(ctx); err != nil {
			return err
		}
	}
	defer r.warnIfVanished(ctx, r.ledger.state)
	if err := r.finishStopped(ctx, listed); err != nil {
		return err
	}
	if changed, err := r.checkFlags(); err != nil {
		return err
	} else if changed {
		now := r.ledger.state
		now.Flags = flagsOf(r.Spec.Load, r.places)
		if err := r.ledger.add(now, nil); err != nil {
			return err
		}
	}
	files, err := r.pick(listed)
	if len(files) > 0 && err == nil {
		err = r.loadBatch(ctx, r.batchSpec(files, max(r.Attempt.Now().UnixMilli(), r.ledger.Timestamp+1)))
	}
	if r.InLedger = len(r.ledger.files); err != nil {
		return err
	}
	if err := errors.Join(r.ledger.tidy(ctx, r.Attempt.Storage, listed, r.Attempt.Now()), r.removeOldBatches(ctx)); err != nil {
		r.Attempt.Warn("old records are left for the next run to remove: %v", err)
	}
	return nil
}

// open reads the job in the directory, or starts one there.
func (r *run) open() (err error) {
	stored, err := Read(r.dir)
	if err != nil {
		return err
	}
	client := r.Table.Client
	if stored == nil {
		if err := r.checkUnused(); err != nil {
			return err
		}
		if len(r.places) > 1 && r.Attempt.Dir == "" {
			r.Attempt.Warn("the job is known by the names of its %d input folders, and with other names it would load every file again: "+
				"if a shell has made them of a pattern, put that in quotes", len(r.places))
		}
		stored = &Job{Version: jobdir.Version, Created: r.Attempt.Now().UTC(), Table: r.Table.Name, ZK: client.Address(), ClusterID: client.ID()}
		if !r.Attempt.DryRun {
			if stored, err = jobdir.Publish(r.dir, jobdir.Landing, stored); err != nil {
				return err
			}
		}
	}
	if stored.Table != r.Table.Name || stored.ClusterID != client.ID() {
		return fault.Refused.Errorf("%s holds another job, which loads table %s on %s (id %s): choose another --dir", r.dir.Path, stored.Table, stored.ZK, stored.ClusterID)
	}
	if r.ledger, err = readLedger(r.dir); err != nil {
		return err
	}
	numbers, err := batchNumbers(r.dir)
	if len(numbers) > 0 && numbers[len(numbers)-1] > r.ledger.Batch+1 {
		return damaged(r.dir, "it lacks the last batches")
	}
	return err
}

func (r *run) checkUnused() error {
	if traces, err := r.dir.Traces(); err != nil {
		return err
	} else if traces == jobdir.WholeJob {
		return fault.Refused.Errorf("%s holds another job, which was begun without --new-files-only: choose another --dir, or remove that job with the clean command", r.dir.Path)
	}
	if numbers, err := batchNumbers(r.dir); err != nil {
		return err
	} else if len(numbers) > 0 {
		return fault.Refused.Errorf("%s has batches and no ledger: choose another --dir, or remove that folder", r.dir.Path)
	}
	return r.dir.CheckUnused()
}

// tableEmptied reports whether the table is a new one without rows. To load every file again then overwrites nothing.
func (r *run) tableEmptied(ctx context.Context) (emptied bool, err error) {
	if r.ledger.NewestRegion == 0 {
		return false, nil
	}
	if emptied, err = r.Table.EmptiedSince(ctx, r.ledger.NewestRegion); emptied {
		r.Attempt.Warn("table %s has been truncated or made anew since this job loaded it, so the job starts again with the files that are there", r.Table.Name)
	}
	return emptied, err
}

// warnIfVanished is for a table that was made anew and has been written to since, by this run or by others.
func (r *run) warnIfVanished(ctx context.Context, before state) {
	if before.NewestRegion == 0 || r.Attempt.Again || ctx.Err() != nil {
		return
	}
	if vanished, err := r.Table.Vanished(ctx, batchDir(r.dir, before.Batch), before.NewestRegion); err != nil {
		r.Attempt.Log.Info(fmt.Sprintf("it is not known whether the table still has the earlier batches: %v", err))
	} else if vanished {
		r.Attempt.Warn("table %s seems to have been truncated or made anew since the earlier batches, and has newer rows, "+
			"so their files are not loaded again: --again loads all that are there", r.Table.Name)
	}
}

func (r *run) startAgain(ctx context.Context) error {
	if err := removeBatches(ctx, r.Attempt, r.Table, r.dir, func(int) bool { return true }); err != nil {
		return err
	}
	if err := r.dir.WithdrawAll(redoPrefix); err != nil {
		return err
	}
	return r.ledger.forgetFiles()
}

// checkFlags reports whether the flags have changed, and fails unless that is meant.
func (r *run) checkFlags() (changed bool, err error) {
	if r.ledger.Flags == nil {
		return false, nil
	}
	changes := flagsOf(r.Spec.Load, r.places).ChangesFrom(r.ledger.Flags)
	if len(changes) > 0 && !r.Spec.NewFlags {
		return true, message.List(fault.Refused.Errorf("the job in %s has loaded its files with other flags; --new-flags goes on with these for the files "+
			"whose paths are not in its ledger, and another --dir starts a job that loads them all. What changed", r.dir.Path), changes)
	}
	return len(changes) > 0, nil
}

// pick returns the files of the next batch.
func (r *run) pick(listed *ingest.Inputs) (files []ingest.File, err error) {
	const mostNamed = 10
	var changed []string
	for i := range listed.Files {
		f := &listed.Files[i]
		switch loaded, known := r.ledger.files[f.URL]; {
		case !known || r.Attempt.Again:
			files = append(files, *f)
		case loaded.is(f):
		case r.Spec.OnChanged == reload:
			files = append(files, *f)
		case r.Spec.OnChanged == ignore:
			r.Ignored++
		default:
			changed = append(changed, fmt.Sprintf("%s was %s, and is now %s", f.URL, loaded.describe(), f.Identity()))
		}
	}
	for i := range listed.Waiting {
		if loaded, known := r.ledger.files[listed.Waiting[i].URL]; !known || !loaded.is(&listed.Waiting[i]) {
			r.Waiting++
		}
	}
	if count := len(changed); count > 0 {
		return nil, message.List(fault.Refused.Errorf("%d of the files that were loaded have changed since, so no new file is loaded: "+
			"--on-changed reload loads them again, and --on-changed ignore passes over them", count), changed[:min(count, mostNamed)])
	}
	return files, nil
}

// batchSpec keeps rejected rows outside the batch, which is removed before long.
func (r *run) batchSpec(files []ingest.File, timestamp int64) load.Spec {
	spec := r.specFor(files)
	spec.Timestamp, spec.Rejects = &timestamp, cmp.Or(spec.Rejects, r.dir.Path.Join(jobdir.Rejects).String())
	return spec
}

func (r *run) count(files []ingest.File) {
	for _, f := range files {
		if _, known := r.ledger.files[f.URL]; known {
			r.Reloaded++
		} else {
			r.New++
		}
	}
}

// dryRun shows the files that the ledger lacks, which include those of a stopped batch. It takes no lock.
func (r *run) dryRun(ctx context.Context) error {
	if r.ledger = (&ledger{}); r.dir != nil {
		if err := r.open(); err != nil {
			return err
		}
	}
	listed, err := r.list()
	if err != nil {
		return err
	}
	if emptied, err := r.tableEmptied(ctx); err != nil {
		return err
	} else if emptied {
		r.ledger = &ledger{}
	}
	if _, err := r.checkFlags(); err != nil {
		return err
	}
	files, err := r.pick(listed)
	if r.InLedger = len(r.ledger.files); len(files) == 0 {
		return err
	}
	r.count(files)
	return r.Load(ctx, "", r.specFor(files))
}
