package runner

import "context"

// CreateTarget plans the job only to create its table, for a caller that finds its directory through that.
func (j Job) CreateTarget(ctx context.Context) error { return (&planner{Job: j}).createEarly(ctx) }

func (p *planner) createEarly(ctx context.Context) (err error) {
	if p.early, _, err = p.makePlan(ctx); err != nil {
		return err
	}
	if _, err := p.sourceOf(p.early); err != nil {
		return err
	}
	return p.Target.Create(ctx, p.early)
}
