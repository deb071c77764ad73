package runner

import (
	"strings"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// continues reports whether the job has grown out of a stopped one.
func (p *planner) continues(stopped *job.Plan) bool {
	grower, ok := p.Kind.(job.Grower)
	return ok && len(p.Target.Changes(stopped)) == 0 && grower.Continues(stopped)
}

// homeOrStopped returns a job's default directory, or that of a stopped job beside it which it has grown out of.
func (p *planner) homeOrStopped(home storage.Path) (*jobdir.Dir, error) {
	if grower, ok := p.Kind.(job.Grower); !ok || !grower.Grows() {
		return jobdir.At(home), nil
	}
	if there, err := home.Exists(); there || err != nil {
		return jobdir.At(home), err
	}
	if there, err := home.Dir().Exists(); !there {
		return jobdir.At(home), err
	}
	entries, err := home.Dir().List()
	if err != nil {
		return nil, err
	}
	table := home.Base()[:strings.LastIndex(home.Base(), "-")+1]
	for _, entry := range entries {
		if !entry.IsDir || !strings.HasPrefix(entry.Name, table) {
			continue
		}
		dir := jobdir.At(home.Dir().Join(entry.Name))
		if receipts, err := dir.Names(job.ReceiptPrefix); err != nil {
			return nil, err
		} else if len(receipts) > 0 {
			continue
		}
		if stopped, err := job.ReadPlan(dir); err != nil {
			p.Attempt.Warn("a stopped job is passed over: %v", err)
		} else if stopped != nil && p.continues(stopped) {
			return dir, nil
		}
	}
	return jobdir.At(home), nil
}
