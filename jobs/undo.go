package jobs

import (
	"cmp"
	"context"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/kind/undo"
	"github.com/hbulk/hbulk/internal/job/manage"
)

// UndoSpec says how to take a job back. The zero value suits most, and it may differ from one attempt to the next.
type UndoSpec struct {
	// Table is the one that a built job was loaded into. The default is the job's own.
	Table string
	// Root is where the job's snapshot is. The default is HBase's root directory.
	Root string
	// Masked is the cure for cells behind the job's own delete markers: "compact" their regions first
	// (the default), or "rewrite" them just above the marker, with other timestamps.
	Masked string
	// WithoutSnapshot goes on though the job's snapshot is gone or unfit.
	WithoutSnapshot bool
	// ByTimestamp takes back all cells at the job's timestamp, where it has kept no list and some may be others'.
	ByTimestamp bool
}

// UndoReport says what an undo has done, or would do.
type UndoReport struct {
	Applied  bool          `json:"applied"`            // Whether the job has been undone, by this attempt or an earlier one
	Snapshot string        `json:"snapshot,omitempty"` // The job's snapshot, from which earlier cells are restored
	Found    UndoCounts    `json:"found"`              // What the first comparison has found
	Examples []UndoExample `json:"examples,omitempty"` // The first five cells of each count
	Left     *UndoCounts   `json:"left,omitempty"`     // What the comparison at the end has found
}

// UndoCounts counts cells.
type UndoCounts struct {
	Remove  int64 `json:"remove"`  // The job's cells, which get a marker
	Restore int64 `json:"restore"` // Earlier cells that the job replaced or deleted
	Masked  int64 `json:"masked"`  // Those to restore that are behind the job's delete markers
	// Those to restore for which a compaction has left no way to tell whether they were deleted once more after the job.
	Unproved   int64 `json:"unproved"`
	Superseded int64 `json:"superseded"` // Earlier cells that stay away, since they have been overwritten or deleted after the job
	// The job's values and markers that may have taken the place of something which cannot be restored.
	Unrestorable int64 `json:"unrestorable"`
}

// UndoExample is a cell. Its action is the JSON name of its count.
type UndoExample struct {
	Action    string   `json:"action"`    // The count that the cell is an example of
	Row       cell.Key `json:"row"`       // The cell's row, as it is stored
	Family    string   `json:"family"`    // Its family
	Qualifier cell.Key `json:"qualifier"` // Its qualifier
	Timestamp int64    `json:"timestamp"` // Its timestamp
}

// Undo takes back what the load in rt.Dir wrote or deleted, restores what its Runtime.SnapshotBefore held in
// its place, and keeps every later write. It needs no input files. With Runtime.DryRun it only reports what it
// would do. Cells that cannot be restored are no error: see UndoCounts.Unrestorable. It returns ErrDiffers if
// its last comparison finds work left, which another call takes up. A finished undo changes nothing.
func Undo(ctx context.Context, spec UndoSpec, rt Runtime) (*Report, error) {
	switch {
	case spec.Masked != "" && spec.Masked != "compact" && spec.Masked != "rewrite":
		return nil, job.Invalid("--masked %q: use compact or rewrite", spec.Masked)
	case cmp.Or(rt.Via, "bulk") != "bulk" || rt.Verify == "full" || rt.SnapshotBefore != "" || rt.Create || rt.Again:
		return nil, job.Invalid("an undo loads in bulk into a table that exists, takes no snapshot, and is verified by comparing again")
	}
	s, err := start(rt, Target{})
	if err != nil {
		return nil, err
	}
	result, err := manage.Undo(ctx, s.Session, undo.Options(spec))
	found := result.Found
	if found != nil {
		found.Warn(s.Attempt, result.Dir)
	}
	result.Outcome.Check = nil // the report has the comparison in its place
	report, err := s.finish(result.Result, err)
	if found != nil {
		report.Undo = &UndoReport{Snapshot: found.Snapshot, Found: UndoCounts(found.Found), Left: (*UndoCounts)(found.Left)}
		report.Undo.Applied = found.Left != nil && found.Left.Changes() == 0
		for _, example := range found.Examples {
			report.Undo.Examples = append(report.Undo.Examples, UndoExample(example))
		}
	}
	return report, err
}
