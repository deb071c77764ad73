package jobs

import (
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/table/stats"
	"github.com/hbulk/hbulk/partition"
)

// TableStats is what the selected part of a snapshot holds.
type TableStats struct {
	At time.Time `json:"at"` // The time at which TTLs were judged
	Counts
	Families    []FamilyStats    `json:"families"`     // The counts of each family, in order of name
	Regions     []RegionStats    `json:"regions"`      // The counts of each region that the selection reaches, in order
	LargestRows []RowSize        `json:"largest_rows"` // The rows with the most bytes
	Splits      partition.Splits `json:"splits"`       // The suggested split points, as stored keys
	SplitBytes  []int64          `json:"split_bytes"`  // About how many bytes each region between those points would have
}

// Counts are those of a table, a region, a family or a store.
type Counts struct {
	Rows       int64 `json:"rows"`        // Rows that a scan returns after deletes, TTL and VERSIONS, which is RowCounter's count
	HiddenRows int64 `json:"hidden_rows"` // Rows that have cells in the files, and no visible one

	Cells      int64 `json:"cells"`      // Cells in the files, which is the sum of the next six counts
	Latest     int64 `json:"latest"`     // The newest visible version of each column in each row
	Versions   int64 `json:"versions"`   // Older versions that are visible too
	Markers    int64 `json:"markers"`    // Delete markers
	Deleted    int64 `json:"deleted"`    // Values behind a marker
	Expired    int64 `json:"expired"`    // Values past their family's TTL or their own
	Superseded int64 `json:"superseded"` // Values beyond the family's VERSIONS, or written again with the same timestamp

	// The size of all keys and values, before encoding and compression. A key has 12 bytes besides its row, family and qualifier.
	Bytes        int64 `json:"bytes"`
	VisibleBytes int64 `json:"visible_bytes"` // The same for the latest cells and the visible versions
	MOBCells     int64 `json:"mob_cells"`     // Cells whose values are in MOB files
	MOBBytes     int64 `json:"mob_bytes"`     // The size of those values, which is a part of the bytes above

	// Store files that have cells, whichever rows are selected, and without MOB files. One that two regions share after a split counts in both.
	Files     int   `json:"files"`
	FileBytes int64 `json:"file_bytes"` // Their size on disk. That of a shared file is divided between its regions.
}

// FamilyStats is a family in all regions.
type FamilyStats struct {
	Name string `json:"name"` // The family's name
	Counts
	Columns []ColumnStats `json:"columns"` // Its columns, those with the most cells first
	// Whether there are over 1,000 columns, or qualifiers of over 1,024 bytes. The list then has the commonest, and its counts may be too low.
	ColumnsCut bool `json:"columns_cut"`
}

// ColumnStats is a qualifier that has values.
type ColumnStats struct {
	Qualifier cell.Key `json:"qualifier"` // The column's qualifier
	Rows      int64    `json:"rows"`      // How many rows show it
	Cells     int64    `json:"cells"`     // How many values of it are stored, visible or not
	Bytes     int64    `json:"bytes"`     // Their size
}

// RegionStats is a region.
type RegionStats struct {
	Name string `json:"name"` // The region's encoded name
	cell.Range
	Counts
	Families map[string]Counts `json:"families"` // The counts of each family in it
}

// RowSize is a row by its stored key, with all its stored cells.
type RowSize struct {
	Key   cell.Key `json:"key"`   // The row's key, as it is stored
	Cells int64    `json:"cells"` // How many cells it has
	Bytes int64    `json:"bytes"` // Their size
}

func tableStatsOf(r *stats.Result, at time.Time) *TableStats {
	public := &TableStats{At: at, Counts: Counts(r.Counts), Regions: []RegionStats{}, LargestRows: []RowSize{}, Splits: append(partition.Splits{}, r.Splits...), SplitBytes: r.Sizes}
	for _, family := range r.Families {
		columns := []ColumnStats{}
		for _, column := range family.Columns {
			columns = append(columns, ColumnStats(column))
		}
		public.Families = append(public.Families, FamilyStats{family.Name, Counts(family.Counts), columns, family.ColumnsCut})
	}
	for _, region := range r.Regions {
		stores := map[string]Counts{}
		for i, store := range region.Stores {
			stores[r.Families[i].Name] = Counts(store)
		}
		public.Regions = append(public.Regions, RegionStats{region.Name, region.Keys, Counts(region.Counts), stores})
	}
	for _, row := range r.Largest {
		public.LargestRows = append(public.LargestRows, RowSize(row))
	}
	return public
}
