package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/jobs"
)

// mayStayInHistory reports whether a clean may leave a file of a table's history.
func (w *world) mayStayInHistory(name string) bool {
	return w.faults.seen[flippedBit] || strings.HasSuffix(name, "-replace.json") || (w.scenario.name == keptSnapshots && strings.Contains(name, "/snapshot-"))
}

// keptSnapshotsScenario is a load that follows three nights of the same schedule, and keeps two snapshots.
func keptSnapshotsScenario(w *world, s *scenario) {
	spec, brings := w.loadSpec(s)
	s.name, s.runtime.SnapshotBefore, s.runtime.KeepSnapshots = keptSnapshots, "nightly-{time}", 2
	s.brings = func() content { return brings }
	w.createTable(targetTable, s.families, content{})
	const persons = "nightly-19990101T000000.000Z"
	w.must(w.cluster.TakeSnapshot(targetTable, persons))
	w.scenario = s // which the world consults while a command runs
	earlier := spec
	earlier.Inputs = []string{"/earlier"}
	w.must(w.disk.PutOnce("/earlier", []byte("id,"+strings.Join(s.families, ",")+",ttl\n"))) // no rows, which the oracle would have to know of
	for range 3 {
		rt := s.runtime
		rt.Dir, rt.KeepSnapshots = "/night", 0
		night := w.start(func(ctx context.Context, environment *jobs.Environment) error {
			rt.Environment = environment
			if _, err := jobs.BulkLoad(ctx, earlier, rt); err != nil {
				return err
			}
			return jobs.Clean(ctx, rt)
		}, func(*process) {})
		w.finish()
		w.must(night.err)
		time.Sleep(time.Second)
	}
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) {
		report, err := jobs.BulkLoad(ctx, spec, rt)
		left := w.cluster.Snapshots()
		switch {
		case !slices.Contains(left, persons):
			w.fail("a person's snapshot is gone")
		case len(left) < 3:
			w.fail("too few snapshots are left: %q", left)
		case err == nil && ctx.Err() == nil && len(w.processes) == 1 && !w.faults.seen[flippedBit] && len(left) > 3 &&
			!strings.Contains(strings.Join(report.Warnings, "\n"), "its job may still be running"):
			w.fail("too many snapshots are left: %q", left)
		}
		return report, err
	}
}

const keptSnapshots = "kept snapshots"
