package jobs

import (
	"context"
	"time"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/manage"
)

// Summary is one job of a listing.
type Summary struct {
	Dir   string `json:"dir"`             // The job directory
	Table string `json:"table,omitempty"` // The job's table
	// What the job does, such as "load", "points", "copy", "export", "repair", "tree" or "new-files-only".
	Kind     string    `json:"kind,omitempty"`
	State    string    `json:"state"`             // A state that status gives, or "damaged", "unreadable" or "erasing" (a clean was cut short)
	Planned  time.Time `json:"planned,omitzero"`  // When the job was planned
	Finished time.Time `json:"finished,omitzero"` // When it finished or, if it has a ledger, when it last ran
	Age      int64     `json:"age_seconds"`       // The seconds since it finished, or else since it was planned
	Bytes    int64     `json:"bytes"`             // The size of the files in its directory
	Error    string    `json:"error,omitempty"`   // Why it is damaged or unreadable
}

// Listing is the jobs in some folders, the oldest first.
type Listing struct {
	Folders []string  `json:"folders"` // The folders that were searched
	Jobs    []Summary `json:"jobs"`    // The jobs in them
}

// List finds the jobs in and under rt.Dir, or else in the user's default folders. It changes no job.
// If a folder cannot be read, the listing of the others comes with the error.
func List(ctx context.Context, rt Runtime) (*Listing, error) {
	s, err := start(rt, Target{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	folders, all, err := manage.List(ctx, s.Attempt)
	listing := &Listing{Folders: []string{}, Jobs: summaries(all)}
	for _, folder := range folders {
		listing.Folders = append(listing.Folders, folder.String())
	}
	return listing, err
}

func summaries(all []manage.Summary) []Summary {
	converted := make([]Summary, len(all))
	for i, s := range all {
		converted[i] = Summary(s)
	}
	return converted
}

// Sweep is what CleanOlder has done, or would do.
type Sweep struct {
	DryRun   bool      `json:"dry_run"`            // Whether the jobs were only shown
	Removed  []Summary `json:"removed"`            // The jobs that were removed, or would be
	Kept     []Kept    `json:"kept"`               // The jobs that stay for a reason other than their age
	Warnings []string  `json:"warnings,omitempty"` // The warnings that were given
}

// Kept is a job that is old enough, and stays all the same.
type Kept struct {
	Summary
	Reason string `json:"reason"` // Why the job stays
}

// CleanOlder cleans the jobs that List finds and that finished more than some time ago. Of a job with a ledger
// it takes only such batches. It goes on after a failure, so what it has done comes with the error.
func CleanOlder(ctx context.Context, age time.Duration, rt Runtime) (*Sweep, error) {
	switch {
	case age < 0:
		return nil, job.Invalid("--older-than cannot be negative")
	case rt.ForgetFiles:
		return nil, job.Invalid("--older-than never removes a ledger: give --forget-files with that job's directory alone")
	}
	s, err := start(rt, Target{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	swept, err := manage.CleanOlder(ctx, s.Attempt, s.Table, age)
	sweep := &Sweep{DryRun: rt.DryRun, Removed: summaries(swept.Removed), Kept: []Kept{}, Warnings: s.Warnings()}
	for _, kept := range swept.Kept {
		sweep.Kept = append(sweep.Kept, Kept{Summary(kept.Summary), kept.Reason})
	}
	return sweep, err
}
