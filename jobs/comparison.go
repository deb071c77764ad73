package jobs

import (
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/job/compare"
)

// Comparison is how a target differs from a source, as their readers see them.
type Comparison struct {
	At    time.Time `json:"at"`    // The time at which TTLs were judged
	Equal int64     `json:"equal"` // How many of the cells that were read are equal
	// What was not read because both sides share its files. It is absent if every selected cell was read.
	Skipped *Skipped `json:"skipped,omitempty"`
	Differences
	Regions  []RegionDifferences `json:"regions"`  // The target's regions that differ
	Examples []Difference        `json:"examples"` // The first ten cells that differ
}

// Skipped is what a comparison did not read, because both sides keep it in the very same files. Its cells are
// equal, and are not counted.
type Skipped struct {
	Ranges int `json:"ranges"` // The number of row ranges, each in one family and one region of either side
	// The size of their files on one side, which is an estimate where a range has only a part of a file.
	Bytes int64 `json:"bytes"`
}

// Differences counts cells.
type Differences struct {
	Missing   int64 `json:"missing"`   // Cells that only the source shows
	Changed   int64 `json:"changed"`   // Cells that both show with the same key and another value
	Masked    int64 `json:"masked"`    // Cells that the source shows, and that are behind a delete marker in the target
	Extra     int64 `json:"extra"`     // Cells that only the target shows
	Newer     int64 `json:"newer"`     // Those of the extra cells whose timestamp is after the source was taken
	Rewritten int64 `json:"rewritten"` // Masked cells whose value the target shows in a newer version, which is no fault

	ToRestore int64 `json:"to_restore"` // Cells that a repair loads again. It leaves alone those that newer versions or a TTL would hide.
	ToRewrite int64 `json:"to_rewrite"` // Cells that a repair writes above their marker
	ToRemove  int64 `json:"to_remove"`  // Cells that a repair removes
	Blocked   int64 `json:"blocked"`    // Cells that a marker keeps a repair from restoring
}

// Total returns how many cells differ.
func (d Differences) Total() int64 { return d.Missing + d.Changed + d.Masked + d.Extra }

// RegionDifferences are those of one region.
type RegionDifferences struct {
	Rows cell.Range `json:"rows"` // The region's rows
	Differences
}

// Difference is one cell, with its key as the target has it.
type Difference struct {
	// "missing", "changed", "masked", "extra" or "rewritten"; or "uncovered" for a hidden version that a repair removes along with the one above it.
	Kind string `json:"kind"`
	// What a repair does: "restore", "rewrite", "remove" or "leave"; or "blocked" if it can do nothing.
	Action    string    `json:"action"`
	Row       cell.Key  `json:"row"`              // The cell's row, as it is stored
	Family    string    `json:"family"`           // Its family
	Qualifier cell.Key  `json:"qualifier"`        // Its qualifier
	Timestamp int64     `json:"timestamp"`        // Its timestamp
	Source    *cell.Key `json:"source,omitempty"` // Its value in the source
	Target    *cell.Key `json:"target,omitempty"` // Its value in the target
}

func comparisonOf(c *compare.Comparison) *Comparison {
	if c == nil {
		return nil
	}
	public := &Comparison{At: c.At, Equal: c.Equal, Skipped: (*Skipped)(c.Skipped), Differences: Differences(c.Differences), Regions: []RegionDifferences{}, Examples: []Difference{}}
	for _, region := range c.Regions {
		public.Regions = append(public.Regions, RegionDifferences{region.Rows, Differences(region.Differences)})
	}
	for _, example := range c.Examples {
		public.Examples = append(public.Examples, Difference(example))
	}
	return public
}
