package hfiles

import (
	"cmp"
	"context"
	"errors"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// Built is the job.Kind, and the job.Matcher, that loads the files of any job which has built them.
type Built struct {
	// Restore returns the job's own source, which a full check reads again.
	Restore func(*jobdir.Dir, *job.Plan) (job.Source, error)
}

// FindBuilt returns the job directory that a path stands for, or nil if it is a tree. Pointing at a job's
// folder of HFiles must not get round the checks on the job.
func FindBuilt(path storage.Path) (*jobdir.Dir, error) {
	dir, err := jobdir.Around(path)
	if err != nil {
		return nil, err
	}
	p, err := job.ReadPlan(dir)
	if err != nil || (p != nil && p.UsersFiles) {
		return nil, err
	}
	if p != nil {
		return dir, nil
	}
	if traces, err := dir.Traces(); traces == jobdir.WholeJob || err != nil {
		return nil, cmp.Or(err, fault.DamagedJob.Errorf("the job in %s has lost its plan, so its HFiles may be incomplete", dir.Path))
	}
	return nil, nil
}

func (Built) Identity() job.Identity { return job.Identity{} }

func (Built) Match(*job.Plan, bool) (changes []string, replace bool) { return nil, false }

func (Built) Outline(context.Context, job.Planning) (*job.Outline, error) {
	return nil, errors.New("the job has been removed")
}

func (b Built) Source(dir *jobdir.Dir, p *job.Plan) (job.Source, error) {
	output, err := jobdir.Read[job.Output](dir, job.OutputRecord)
	if output == nil {
		return nil, errors.Join(err, fault.Refused.Errorf("the job in %s is unfinished, so its HFiles are incomplete: run its build command again", dir.Path))
	}
	if foreign, err := dir.UnnamedHFiles(output.Files); err != nil {
		return nil, err
	} else if len(foreign) > 0 {
		return nil, fault.DamagedJob.Errorf("the job in %s has been altered: it did not write %s", dir.Path, foreign[0])
	}
	output.Placed = dir.Place(output.Files)
	source, err := b.Restore(dir, p)
	return builtSource{source, output}, err
}

type builtSource struct {
	job.Source
	output *job.Output
}

func (s builtSource) Facts() job.Facts {
	facts := s.Source.Facts()
	facts.Built = s.output
	return facts
}
