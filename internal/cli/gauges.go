package cli

// gauge is a metric. Its label, if any, tells its samples apart. docs/reference/metrics.md is made of those in this file.
type gauge struct{ name, label, help string }

// Every job writes these.
var (
	successGauge  = gauge{"success", "", "1 if the last run ended with exit code 0."}
	exitCodeGauge = gauge{"exit_code", "", "The exit code of the last run."}
	failureGauge  = gauge{"failure", "code", "1 for the code that the last run failed with. It has no sample after a success."}
	lastRun       = gauge{"last_run_timestamp_seconds", "", "When the last run ended."}
	durationGauge = gauge{"duration_seconds", "", "How long the last run took."}
	stagesGauge   = gauge{"stage_duration_seconds", "stage", "How long each stage of the last run took."}
	rowsGauge     = gauge{"rows", "state", "The job's input rows that were read, written, rejected, superseded, empty or filtered, whichever run did the work."}
	cellsGauge    = gauge{"cells", "", "The cells that the job wrote, whichever run did the work."}
	bytesGauge    = gauge{"file_bytes", "", "The size of the job's HFiles."}
	runRowsGauge  = gauge{"run_rows", "state", "The input rows of the work that the last run finished, or 0 if it finished none."}
	runCellsGauge = gauge{"run_cells", "", "The cells of the work that the last run finished, or 0 if it finished none."}
)

// These times are carried over from the file, and each is 0 until the thing first happens.
var (
	lastSuccess = gauge{"last_success_timestamp_seconds", "", "When a run last ended with exit code 0 or 3, other than a dry run."}
	lastWrite   = gauge{"last_write_timestamp_seconds", "", "When a run last finished work that had cells. It shows a feed that has dried up."}
	lastStart   = gauge{"last_start_timestamp_seconds", "", "When a run last began. If that is after the last run's end, it is running, was killed or has crashed."}
	lastHeld    = gauge{"last_held_timestamp_seconds", "", "When a run last found the job held by another process."}
)

// A sync adds these.
var (
	syncTaken   = gauge{"sync_base_timestamp_seconds", "", "When the source had the cells that the table shows, or 0 before the first pass."}
	syncAge     = gauge{"sync_age_seconds", "", "How old the table's data was when the last run ended, or 0 before the first pass."}
	syncChanged = gauge{"sync_cells_changed", "", "The values and delete markers that the last run loaded."}
	syncRead    = gauge{"sync_read_bytes", "", "What the last run read of the source's files."}
	syncSkipped = gauge{"sync_skipped_bytes", "", "The size of the source's files that had not changed."}
)

// The stats command adds these after a count that succeeds.
var (
	statsRows  = gauge{"stats_rows", "", "The rows that a scan returns."}
	statsCells = gauge{"stats_cells", "state", "The cells in the files: latest, versions, markers, deleted, expired or superseded."}
	statsBytes = gauge{"stats_bytes", "state", "The size of all cells, the visible ones, the files, the largest_region or the largest_row."}
)
