package sim

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hbulk/hbulk/internal/job/engine"
	"github.com/hbulk/hbulk/jobs"
)

// onAnEngine has any scenario use one.
func onAnEngine(w *world, s *scenario) {
	if pick(w, scenarios...)(w, s); !s.oneProcess {
		s.runtime.Engine = "exec:simulated"
	}
}

// runStage is an engine whose tasks share the fate of their command's process. It runs some twice at once, and never begins some others.
func (p *process) runStage(ctx context.Context, stage engine.Stage) error {
	p.world.gate.Lock()
	p.stages++
	turn := p.pid + p.stages
	p.world.gate.Unlock()
	var running sync.WaitGroup
	failures := make([]error, 2*len(stage.Tasks))
	for i, task := range stage.Tasks {
		run := func(copy int) {
			rt := jobs.Runtime{Dir: stage.Dir, Memory: stage.Memory, Workers: 1, Cluster: p.world.scenario.runtime.Cluster, Environment: p.environment()}
			running.Go(func() { failures[2*i+copy] = jobs.RunTasks(ctx, stage.Name, []int{task}, rt) })
		}
		switch (turn + task) % 4 {
		case 0:
			run(0)
			run(1)
		case 1:
			if i == 1 { // the first has to show that the engine works at all
				running.Go(func() {
					select {
					case <-ctx.Done():
					case <-time.After(time.Hour): // as long as no task has sent a pulse, the command takes this for a queue
					}
				})
				continue
			}
			fallthrough
		default:
			run(0)
		}
	}
	running.Wait()
	return errors.Join(failures...)
}
