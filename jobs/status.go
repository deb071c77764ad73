package jobs

import (
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/job/manage"
)

// Status is how far a job has come.
type Status struct {
	Dir     string    `json:"dir"`             // The job directory
	Table   string    `json:"table,omitempty"` // The job's table
	Planned time.Time `json:"planned"`         // When the job was planned
	// "running", "stopped", "built" (its files are complete, and no table has them), "done", "undoing" (an undo was stopped) or "undone".
	State   string         `json:"state"`
	Holder  string         `json:"holder,omitempty"` // The process that is running it
	Stages  []StageStatus  `json:"stages"`           // How far each stage has come
	Regions []RegionStatus `json:"regions"`          // How far each region has come
	// The ledger of a job that loads only new files. Its stages and regions are those of its last batch.
	Ledger *LedgerStatus `json:"ledger,omitempty"`
	Sync   *SyncStatus   `json:"sync,omitempty"` // The base of a sync. Its stages and regions are those of the pass that is under way.
	// The jobs in the directory of many tables, which has no stages or regions. A table that is not begun is "pending".
	Tables []Summary `json:"tables,omitempty"`
}

// LedgerStatus is what a job with NewFilesOnly has done so far.
type LedgerStatus struct {
	Files     int       `json:"files"`                // How many files have been loaded
	Batches   int       `json:"batches"`              // How many batches have ended
	LastRun   time.Time `json:"last_run,omitzero"`    // When the job last ran
	LastBatch string    `json:"last_batch,omitempty"` // The job directory of the last batch
	Rejects   string    `json:"rejects,omitempty"`    // The folder of all batches' rejected rows, if the job directory has any
}

// StageStatus counts a stage's finished tasks. Total is 0 while it is not known.
type StageStatus struct {
	Name  string `json:"name"`  // The stage's name
	Done  int    `json:"done"`  // How many of its parts are done
	Total int    `json:"total"` // How many parts it has
}

// RegionStatus is a region as it was when the job was planned.
type RegionStatus struct {
	Start cell.Key `json:"start"` // The region's first row
	State string   `json:"state"` // "pending", "empty", "written", "loading" or "loaded"
	Files int      `json:"files"` // How many HFiles have been written for it
	Bytes int64    `json:"bytes"` // Their size
}

// ReadStatus looks at a job directory without changing it or needing the cluster.
func ReadStatus(dir string) (*Status, error) {
	s, err := start(Runtime{Dir: dir}, Target{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if status, err := s.tablesStatus(); status != nil || err != nil {
		return status, err
	}
	if status, err := s.syncStatus(); status != nil || err != nil {
		return status, err
	}
	if ledger, err := s.landingDir(); err != nil {
		return nil, err
	} else if ledger != nil {
		return s.landingStatus(ledger)
	}
	w, table, err := manage.Open(s.Attempt, "")
	if err != nil {
		return nil, err
	}
	found, err := manage.ReadStatus(w)
	if err != nil {
		return nil, err
	}
	status := &Status{Dir: w.Dir.Path.String(), Table: string(table.Name), Planned: w.Plan.Created, State: found.State, Holder: found.Holder}
	for _, stage := range found.Stages {
		status.Stages = append(status.Stages, StageStatus(stage))
	}
	for _, region := range found.Regions {
		status.Regions = append(status.Regions, RegionStatus(region))
	}
	return status, nil
}
