package jobs

import (
	"context"
	"time"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/manage"
)

// Summary is one job of a listing.
type Summary struct {
	Dir   string `json:"dir"`
	Table string `json:"table,omitempty"`
	// Kind is "load", "points", "copy", "export", "repair", "tree" or "new-files-only".
	Kind string `json:"kind,omitempty"`
	// State is one of Status, or "damaged", "unreadable" or "erasing" (a clean was cut short).
	State   string    `json:"state"`
	Planned time.Time `json:"planned,omitzero"`
	// Finished is the time of the last run for a job with a ledger.
	Finished time.Time `json:"finished,omitzero"`
	// Age is the seconds since it finished, or else since it was planned.
	Age   int64  `json:"age_seconds"`
	Bytes int64  `json:"bytes"` // of the files in its directory
	Error string `json:"error,omitempty"`
}

// Listing is the jobs in some folders, the oldest first.
type Listing struct {
	Folders []string  `json:"folders"`
	Jobs    []Summary `json:"jobs"`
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
	DryRun   bool      `json:"dry_run"`
	Removed  []Summary `json:"removed"`
	Kept     []Kept    `json:"kept"`
	Warnings []string  `json:"warnings,omitempty"`
}

// Kept is a job that is old enough, and stays all the same.
type Kept struct {
	Summary
	Reason string `json:"reason"`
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
