package sim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hbulk/hbulk/internal/sim/model"
	"github.com/hbulk/hbulk/jobs"
)

var errUnrestorable = errors.New("exit code 3")

// undoScenario takes back a load, a refresh or a change feed, which may have been stopped. The table is then to be as it was,
// but for what the application has done since.
func undoScenario(w *world, s *scenario) {
	var spec jobs.BulkLoadSpec
	var loaded, removed content
	if w.oneIn(4) {
		spec, loaded, removed = w.feedSpec(s)
	} else if spec, loaded = w.loadSpec(s); w.oneIn(2) {
		spec.Replace, s.runtime.Via = true, "bulk"
	}
	old := w.someContent(s.families)
	maps.Copy(old, removed)
	for _, c := range loaded.cells(0) {
		if qualifier := pick(w, "a", "a", "b", ""); qualifier != "" {
			old[column{string(c.Row), string(c.Family), qualifier}] = pick(w, string(c.Value), "old")
		}
	}
	w.createTable(targetTable, s.families, old)
	s.name, s.runtime.Verify, s.runtime.Dir = "undo", "", pick(w, "/job", hdfsURL+"/job")
	s.brings = func() content { return old }
	s.play = func() {
		s.runtime.CompactAfter = false
		load := func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) {
			rt.SnapshotBefore = "before"
			return jobs.BulkLoad(ctx, spec, rt)
		}
		finished, begun := w.loadPerhapsHalf(load)
		if !begun {
			return
		}
		gone := w.useLoaded(loaded, finished)
		s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) {
			rt.Via = ""
			report, err := jobs.Undo(ctx, jobs.UndoSpec{}, rt)
			if err == nil && report.Undo.Found.Unrestorable > 0 {
				err = errUnrestorable
			}
			return report, err
		}
		if w.undoInStorm((spec.Replace || removed != nil) && !finished) {
			w.judgeUndone(load, gone)
		}
	}
}

// runAside runs a command whose result the oracle does not judge.
func (w *world) runAside(command func(context.Context, jobs.Runtime) (*jobs.Report, error)) *process {
	rt := w.scenario.runtime
	p := w.start(func(ctx context.Context, environment *jobs.Environment) error {
		rt.Environment = environment
		_, err := command(ctx, rt)
		return err
	}, func(*process) {})
	w.finish()
	return p
}

func (w *world) loadPerhapsHalf(load func(context.Context, jobs.Runtime) (*jobs.Report, error)) (finished, begun bool) {
	kinds := w.faults.kinds
	w.faults.kinds, w.faults.rarity, w.faults.left = []fault{killed}, pick(w, 0, 150), 1
	finished = w.runAside(load).err == nil
	w.faults.kinds, w.faults.rarity = kinds, 0
	time.Sleep(pastTheLock)
	return finished, len(w.cluster.Snapshots()) > 0
}

// useLoaded lets the application work. It returns rows that must not come back, though their markers may be compacted away.
func (w *world) useLoaded(loaded content, finished bool) (gone []string) {
	for range w.random.IntN(8) {
		w.useTable()
	}
	if finished || w.scenario.runtime.Via == "put" {
		gone = []string{pick(w, loaded.rows()...), pick(w, loaded.rows()...)}
	}
	for _, row := range gone {
		w.deleteRow(row)
	}
	if w.oneIn(2) {
		w.cluster.Flush(targetTable)
		w.compact()
	}
	return gone
}

// undoInStorm makes a few attempts with faults and then goes on without, and reports whether the undo has finished.
// Only the markers of a stopped job can leave it in doubt.
func (w *world) undoInStorm(mayDoubt bool) bool {
	w.faults.kinds = append(slices.DeleteFunc(w.faults.kinds, func(f fault) bool { return f == truncation }), killed)
	for range 1 + w.random.IntN(3) {
		w.faults.rarity, w.faults.left, w.faults.full = pick(w, 15, 50, 150), 1+w.random.IntN(4), false
		_ = w.runJob() // it has been judged if it succeeded
		w.useTable()
		time.Sleep(pick(w, time.Second, pastTheLock))
	}
	w.faults.rarity, w.faults.full = 0, false
	w.cluster.FailNextLoad(model.NoFault)
	time.Sleep(pastTheLock)
	w.note("the faults stop")
	err := w.runJob()
	if errors.Is(err, jobs.ErrDiffers) { // a load that has lost its ties shows only in the last comparison
		err = w.runJob()
	}
	damaged := w.faults.seen[flippedBit] && (says(err, "is damaged") || says(err, "/records/cells/"))
	if err != nil && !damaged && (!mayDoubt || !errors.Is(err, errUnrestorable)) {
		w.fail("running again does not finish the undo: %v", err)
	}
	return err == nil
}

// judgeUndone fails if a deleted row is back, or if the undo or its job does anything more.
func (w *world) judgeUndone(load func(context.Context, jobs.Runtime) (*jobs.Report, error), gone []string) {
	s := w.scenario
	rewritten := w.oracle.written.rows()
	for _, row := range s.output().rows() {
		if slices.Contains(gone, row) && !slices.Contains(rewritten, row) {
			w.fail("the undo has brought back row %q", row)
		}
	}
	w.deleteRow(pick(w, s.brings().rows()...))
	w.cluster.Flush(targetTable)
	w.compact()
	before := s.output()
	if err := w.runJob(); err != nil && !w.faults.seen[flippedBit] {
		w.fail("a finished undo fails: %v", err)
	}
	if w.runAside(load).err == nil {
		w.fail("an undone job exits with 0")
	}
	if !maps.Equal(s.output(), before) {
		w.fail("a finished undo, or its job, has changed the table")
	}
}
