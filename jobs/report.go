package jobs

import "github.com/hbulk/hbulk/cell"

// Report says what a job did. Its figures cover the whole job, however many attempts that took.
type Report struct {
	Table     string `json:"table,omitempty"`           // The target table
	Dir       string `json:"dir,omitempty"`             // The job directory
	Source    string `json:"source_snapshot,omitempty"` // The snapshot that was read
	Timestamp int64  `json:"timestamp,omitempty"`       // The timestamp of the cells that have none of their own
	Salt      string `json:"salt,omitempty"`            // The salt of the table's keys

	Created     bool `json:"created"`      // Whether this attempt has created the table
	Resumed     bool `json:"resumed"`      // Whether it has continued an earlier attempt
	AlreadyDone bool `json:"already_done"` // Whether the job was finished before it began, or had no new file

	Rows            Rows   `json:"rows"`             // What became of the input's rows
	Cells           int64  `json:"cells"`            // How many cells were written
	SupersededCells int64  `json:"superseded_cells"` // How many cells lost to another with the same row, column and timestamp
	Digest          string `json:"digest,omitempty"` // A hash of the cells, which does not depend on regions or file settings
	Files           int    `json:"files"`            // How many HFiles were written, or how many parts of an export
	Bytes           int64  `json:"bytes"`            // The size of those files
	Regions         int    `json:"regions"`          // How many regions the job was planned for
	LoadCalls       int    `json:"load_calls"`       // How many load calls this attempt has made

	Stats *TableStats `json:"stats,omitempty"` // The counts of stats
	// The blocks that a copy by blocks has not decoded. The counts of rows and cells then leave them out, and there is no digest.
	Unread *UnreadBlocks `json:"unread,omitempty"`

	Replaced     *Replacement  `json:"replaced,omitempty"`        // What a refresh has found in the table
	Rejects      string        `json:"rejects,omitempty"`         // The folder of the rejected rows
	Snapshot     string        `json:"snapshot_before,omitempty"` // The snapshot that was taken before the table was changed
	Verification *Verification `json:"verification,omitempty"`    // The result of looking for the job's cells
	Found        *Comparison   `json:"found,omitempty"`           // What a diff has found, or a repair at its start
	Left         *Comparison   `json:"left,omitempty"`            // What is left after a repair
	Undo         *UndoReport   `json:"undo,omitempty"`            // What an undo has found and done
	Preview      *Preview      `json:"preview,omitempty"`         // What a dry run has found
	// The files of a job that loads only new ones. All other counts are then those of the batches that this run has finished.
	Landing  *Landing    `json:"landing,omitempty"`
	Sync     *SyncReport `json:"sync,omitempty"`     // The passes of a sync
	Cost     *Cost       `json:"cost,omitempty"`     // What the job asks of its machines and file systems
	Warnings []string    `json:"warnings,omitempty"` // The warnings that were given

	Seconds float64            `json:"seconds"`                 // How long this attempt took
	Stages  map[string]float64 `json:"stage_seconds,omitempty"` // How long each of its stages took
}

// Rows says what became of the input's rows. Read is the sum of the five counts after it.
type Rows struct {
	Read       int64 `json:"read"`       // How many rows were read, which is the sum of the next five counts
	Written    int64 `json:"written"`    // Rows that gave cells
	Rejected   int64 `json:"rejected"`   // Bad rows that were set aside
	Superseded int64 `json:"superseded"` // Rows all of whose cells lost to other rows with the same key
	Empty      int64 `json:"empty"`      // Rows that were blank, or had a key and no values
	Filtered   int64 `json:"filtered"`   // Rows that a condition left out

	Reasons map[string]int64 `json:"rejected_by_reason,omitempty"` // How many of OpenTSDB's points were rejected for each reason
}

// Cost is what a job asks of its machines and file systems.
type Cost struct {
	Estimate       bool  `json:"estimate"`        // Whether these figures are the estimate of a dry run
	SortTasks      int   `json:"sort_tasks"`      // The number of tasks that sort
	WriteTasks     int   `json:"write_tasks"`     // The number of tasks that write
	RestartedTasks int   `json:"restarted_tasks"` // How many tasks this attempt has started again, because they were late
	ScratchBytes   int64 `json:"scratch_bytes"`   // The size of the runs and the HFiles, with all their replicas
	// What this attempt and its tasks have read, and written with all replicas. In a Go program, other jobs that share its environment count too.
	MovedBytes int64 `json:"moved_bytes"`
	Calls      int64 `json:"file_system_calls"` // Their calls to NameNodes and requests to S3, without those of the region servers
}

// UnreadBlocks are those that a copy has taken as they were stored.
type UnreadBlocks struct {
	Blocks int64  `json:"blocks"` // How many blocks were taken as they were stored
	Bytes  int64  `json:"bytes"`  // Their size
	Check  string `json:"check"`  // How they were checked, which is "block checksums"
}

// Replacement says what a job with Replace found in the table when it wrote its files.
type Replacement struct {
	RemovedRows int64 `json:"removed_rows"` // Rows that the input lacks, and that have no later value
	Markers     int64 `json:"markers"`      // The delete markers that were written, which are among the report's cells
	LaterCells  int64 `json:"later_cells"`  // Values and markers with a later timestamp than the job's, which stay
}

// Verification is the result of looking for a job's cells. A hidden cell is no fault: the table has
// its own reason not to show it, and may have dropped it since.
type Verification struct {
	Check           string   `json:"check"`                      // "digest" if only the files were checked, and otherwise "edges" or "full"
	Checked         int64    `json:"checked"`                    // How many cells were looked for
	Missing         int64    `json:"missing"`                    // Cells that the table lacks
	Different       int64    `json:"different"`                  // Cells that it has with another value
	HiddenByVersion int64    `json:"hidden_by_version"`          // Cells behind newer versions, which is no fault
	HiddenByDelete  int64    `json:"hidden_by_delete"`           // Cells behind a delete marker, which is no fault
	HiddenByTTL     int64    `json:"hidden_by_ttl"`              // Cells that have expired, which is no fault
	Examples        []string `json:"examples,omitempty"`         // Some missing and different cells, with their regions and rows
	HiddenByOthers  *int64   `json:"hidden_by_others,omitempty"` // In a full check, the cells that are hidden by versions or markers other than the job's own
}

// Preview is what a dry run found.
type Preview struct {
	Cells   []string         `json:"cells"`   // The cells of the first rows, each as a line of cell text
	Regions []RegionEstimate `json:"regions"` // The regions in order
}

// RegionEstimate is a region and about how many bytes it would get, before compression.
type RegionEstimate struct {
	Start cell.Key `json:"start"` // The region's first row
	Bytes int64    `json:"bytes"` // About how many bytes it would get, before compression
}
