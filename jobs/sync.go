package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/kind/copying"
	"github.com/hbulk/hbulk/internal/job/kind/repair"
	"github.com/hbulk/hbulk/internal/job/runner"
	"github.com/hbulk/hbulk/internal/job/syncing"
)

// SyncSpec is a job that keeps a table showing what a source shows. Nothing else may write to that table.
type SyncSpec struct {
	// Source is a live table, or the next of a series of its snapshots.
	Source    Source    `json:"source"`
	Selection Selection `json:"selection"`
	// Salt replaces the source's salt, and "none" removes it. The default is the target's, or else the source's.
	Salt   string `json:"salt,omitempty"`
	Target Target `json:"target"`
	// Full compares everything, which also mends what others have written to the target.
	Full bool `json:"full,omitempty"`
}

// SyncReport is the part of a report that only Sync has. The counts are those of all the passes of one call.
type SyncReport struct {
	Way        string    `json:"way,omitempty"`       // The way of the last pass: "copy", "changes" or "compare". A dry run has none.
	Reason     string    `json:"reason,omitempty"`    // Why a pass could not go by the changes
	Passes     int       `json:"passes"`              // How many passes this run has verified
	Base       string    `json:"base,omitempty"`      // The snapshot of the last verified pass, whose cells the target shows
	BaseRoot   string    `json:"base_root,omitempty"` // The root directory that holds it
	BaseTaken  time.Time `json:"base_taken,omitzero"` // When it was taken
	AgeSeconds float64   `json:"age_seconds"`         // How old it was when this run ended

	CellsChanged int64 `json:"cells_changed"` // The values and delete markers that this run has loaded
	BytesRead    int64 `json:"bytes_read"`    // What this run has read of the source's files
	BytesSkipped int64 `json:"bytes_skipped"` // The size of the files that the base has too. Single blocks of them may be among the bytes read.
}

// SyncStatus is what a sync has done so far.
type SyncStatus struct {
	Base      string    `json:"base,omitempty"`      // The snapshot whose cells the target shows
	BaseRoot  string    `json:"base_root,omitempty"` // The root directory that holds it
	BaseTaken time.Time `json:"base_taken,omitzero"` // When it was taken
	Verified  time.Time `json:"verified,omitzero"`   // When its pass was verified
	Way       string    `json:"way,omitempty"`       // The way of a pass that has not ended
	Reason    string    `json:"reason,omitempty"`    // Why the next pass compares everything
}

// Sync makes the target show what the source shows now. The first pass copies, and each later one loads only what has
// changed since the one before. A stopped pass is finished first. The job keeps a snapshot of a live source until Clean.
func Sync(ctx context.Context, spec SyncSpec, rt Runtime) (*Report, error) {
	copySpec, err := spec.asCopy(rt)
	if err != nil {
		return nil, err
	}
	s, checked, err := startCopy(copySpec, rt)
	if err != nil {
		return nil, err
	}
	rt.Environment = s.Host
	var passes []*Report
	result, err := syncing.Run{
		Attempt: s.Attempt, Table: s.Table, Spec: checked, Full: spec.Full,
		Pass: func(ctx context.Context, dir string, source copying.Spec, mirror *repair.Mirror) (repair.Reading, error) {
			s.Meter.Start("", 0) // the pass times its own stages
			report, seen, err := runPass(ctx, source, mirror, spec.Target, rt, dir)
			if report != nil {
				if passes = append(passes, report); err != nil { // the run that finishes the pass counts it
					report.Rows, report.Cells = Rows{}, 0
				}
			}
			return seen, err
		},
	}.Do(ctx)
	if err == nil && rt.DryRun {
		var preview *Report
		rt.Dir = ""
		if preview, err = CopyTable(ctx, copySpec, rt); preview != nil {
			passes = append(passes, preview)
		}
	}
	now := s.Now()
	r, err := s.finish(runner.Result{Dir: result.Dir}, err)
	for i, pass := range passes {
		if i < len(passes)-1 && !(*job.Check)(pass.Verification).Passed() {
			pass.Verification = nil // a later pass has taken its place
		}
		r.add(pass)
		r.Source, r.Left = cmp.Or(pass.Source, r.Source), pass.Left
	}
	r.Sync = &SyncReport{
		Way: string(result.Way), Reason: result.Reason, Passes: result.Passes, CellsChanged: r.Cells, BytesRead: result.BytesRead, BytesSkipped: result.BytesSkipped,
	}
	if base := result.Base; base != nil {
		r.Sync.Base, r.Sync.BaseRoot, r.Sync.BaseTaken = base.Name, base.Root, base.Taken
		r.Sync.AgeSeconds = float64(max(now.Sub(base.Taken), 0).Milliseconds()) / 1000
	}
	return r, err
}

// asCopy returns the spec of the first pass, and refuses what only a plain copy can do.
func (s SyncSpec) asCopy(rt Runtime) (CopySpec, error) {
	if rt.SnapshotBefore != "" || rt.KeepSnapshots != 0 || rt.Again || rt.FailIfHidden || s.Target.BuildOnly {
		return CopySpec{}, job.Invalid("a sync takes no --snapshot-before, --keep-snapshots, --again or --fail-if-hidden")
	}
	return CopySpec{Source: s.Source, Selection: s.Selection, Salt: s.Salt, Target: s.Target}, nil
}

// runPass runs one pass in a session of its own.
func runPass(ctx context.Context, spec copying.Spec, mirror *repair.Mirror, target Target, rt Runtime, dir string) (_ *Report, seen repair.Reading, _ error) {
	rt.Dir, rt.Create, rt.TableOptions, rt.FamilyOptions = dir, false, nil, nil
	s, err := start(rt, target)
	if err != nil {
		return nil, seen, err
	}
	var result runner.Result
	var left *Comparison
	if mirror == nil {
		result, seen, err = s.copyPass(ctx, spec)
	} else if kind, badSpec := repair.NewMirror(s.Attempt, s.Table, spec, *mirror); badSpec != nil {
		err = badSpec
	} else {
		delivery := kind.Delivery(nil)
		s.Delivery = delivery
		if result, err = s.Run(ctx, kind); err == nil {
			err = delivery.Verdict()
		}
		if seen = delivery.Seen; err != nil {
			left = comparisonOf(delivery.Left)
		}
	}
	report, err := s.finish(result, err)
	report.Left = left
	return report, seen, err
}

func (s *session) copyPass(ctx context.Context, spec copying.Spec) (result runner.Result, seen repair.Reading, err error) {
	kind, err := copying.New(s.Attempt, s.Table, spec)
	if err == nil {
		result, err = s.Run(ctx, kind)
	}
	if output := result.Output; output != nil {
		seen = repair.Reading{NewestMarker: max(output.Input.Counts.NewestMarker, output.Tally.NewestMarker), BytesRead: result.Facts.InputSize}
	}
	return result, seen, err
}

// syncStatus returns nil unless the named directory holds a sync. Its stages and regions are those of the pass under way.
func (s *session) syncStatus() (*Status, error) {
	dir, err := s.NamedDir()
	if dir == nil {
		return nil, err
	}
	stored, err := syncing.Read(dir)
	if stored == nil {
		return nil, err
	}
	found, badRecords := syncing.Summarize(dir)
	holder, badLock := dir.Holder(s.Process)
	traces, badPass := syncing.PassDir(dir).Traces()
	if err := cmp.Or(badRecords, badLock, badPass); err != nil {
		return nil, fmt.Errorf("reading the sync in %s: %w", dir.Path, err)
	}
	status := &Status{Dir: dir.Path.String(), Table: string(stored.Table), Planned: stored.Created, State: "stopped", Stages: []StageStatus{}, Regions: []RegionStatus{}}
	status.Sync = &SyncStatus{Verified: found.Verified, Way: string(found.Way), Reason: found.Doubt}
	if base := found.Base; base != nil {
		status.Sync.Base, status.Sync.BaseRoot, status.Sync.BaseTaken = base.Name, base.Root, base.Taken
	}
	if holder != nil {
		status.State, status.Holder = "running", holder.String()
	} else if found.InStep() {
		status.State = "done"
	}
	if found.Way != "" && traces == jobdir.WholeJob {
		if pass, err := ReadStatus(syncing.PassDir(dir).Path.String()); err == nil { // a running one may just have gone
			status.Stages, status.Regions = pass.Stages, pass.Regions
		}
	}
	return status, nil
}
