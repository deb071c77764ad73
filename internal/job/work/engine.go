package work

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/build/extsort"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/engine"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// recordsInterval is how often the job directory is asked how far an engine has come.
const recordsInterval = 2 * time.Second

// ChooseEngine returns nil if this process does the work.
func ChooseEngine(a *job.Attempt) (engine.Engine, error) {
	if i := slices.IndexFunc(a.HadoopOptions, func(option string) bool { return strings.Index(option, "=") < 1 }); i >= 0 {
		return nil, job.Invalid("--hadoop-option %q: write KEY=VALUE", a.HadoopOptions[i])
	}
	switch program, isProgram := strings.CutPrefix(a.Engine, "exec:"); {
	case a.Engine == "local":
		return nil, nil
	case a.Engine == "yarn":
		yarn, err := engine.YARN(a.Account, a.Storage, a.HadoopOptions, a.Log)
		return yarn, job.AsInvalid(err)
	case isProgram:
		program, err := exec.LookPath(program)
		return engine.Program(program), job.AsInvalid(err)
	}
	return nil, job.Invalid("--engine %q: use local, yarn or exec:PROGRAM", a.Engine)
}

// CheckShared refuses a job that an engine's processes could not read or work out.
func CheckShared(a *job.Attempt, facts job.Facts) error {
	if a.Engine == "local" {
		return nil
	}
	if facts.Unshared != "" {
		return job.Invalid("%s, so it cannot use --engine %s", facts.Unshared, a.Engine)
	}
	urls := facts.Reads
	if a.Dir != "" {
		urls = append([]string{a.Dir}, urls...)
	}
	for _, url := range urls {
		// Resolving also tells the engine which file systems its containers need tokens for.
		if path, err := a.Storage.Resolve(url); err != nil {
			return err
		} else if path.Target().IsLocal() && a.Engine == "yarn" {
			return job.Invalid("%s is on this machine, where containers cannot reach it: --engine yarn needs the input and --dir on HDFS or S3", path)
		}
	}
	return nil
}

// delegate has the engine, if there is one, finish the tasks of a stage, which are about so many bytes in all.
func (w *Work) delegate(ctx context.Context, stage string, tasks int, size int64) error {
	if w.engine == nil {
		return nil
	}
	pending, err := w.pipeline.Pending(stage, tasks)
	if err != nil || len(pending) == 0 {
		return err
	}
	if err := w.Dir.WithdrawAll(failurePrefix); err != nil {
		return err
	}
	a := w.Attempt
	a.Meter.Start(stage, size)
	ended := make(chan error, 1)
	go func() {
		ended <- w.engine(ctx, engine.Stage{Dir: w.Dir.Path.String(), Name: stage, Tasks: pending, Workers: a.Spread, Memory: a.Memory})
	}()
	var engineErr error
	for shown, running := 0, true; running; {
		select {
		case engineErr = <-ended:
			running = false
		case <-time.After(recordsInterval):
		}
		w.Dir.Refresh()
		var left []int
		if left, err = w.pipeline.Pending(stage, tasks); err == nil {
			a.Meter.Add(int64(tasks-len(left)-shown) * (size / int64(tasks)))
			shown = tasks - len(left)
		}
		if !running && err == nil && len(left) > 0 {
			err = w.whyUnfinished(stage, left, engineErr)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// failurePrefix begins the name of a task's failure.
const failurePrefix = "failure-"

// failure is the record of why a task failed in another process, whose messages are hard to get at.
type failure struct {
	Message    string     `json:"message"`
	BadInput   bool       `json:"bad_input,omitempty"`
	DamagedRun string     `json:"damaged_run,omitempty"`
	WriteLost  bool       `json:"write_lost,omitempty"`
	Code       fault.Code `json:"code,omitempty"`
}

func failureOf(err error) *failure {
	f := &failure{Message: err.Error(), WriteLost: errors.Is(err, storage.ErrWriteLost), Code: fault.Of(err)}
	_, f.BadInput = errors.AsType[pipeline.InputError](err)
	if damage, ok := errors.AsType[*extsort.DamageError](err); ok {
		f.Message, f.DamagedRun = damage.Cause.Error(), damage.Path.Base()
	}
	return f
}

// lostElsewhere is the message of another process's storage.ErrWriteLost.
type lostElsewhere string

func (e lostElsewhere) Error() string { return string(e) }

func (lostElsewhere) Unwrap() error { return storage.ErrWriteLost }

// whyUnfinished returns the error that the first failed task would have had in this process.
func (w *Work) whyUnfinished(stage string, left []int, engineErr error) error {
	for _, task := range left {
		name := pipeline.TaskName(stage, task)
		switch f, err := jobdir.Read[failure](w.Dir, failurePrefix+name); {
		case err != nil:
			return errors.Join(engineErr, err)
		case f == nil:
		case f.BadInput:
			return pipeline.BadInput("%s", f.Message)
		case f.DamagedRun != "":
			return &extsort.DamageError{Path: w.Dir.Path.Join(jobdir.Runs, f.DamagedRun), Cause: errors.New(f.Message)}
		case f.WriteLost:
			return fmt.Errorf("task %s: %w", name, lostElsewhere(f.Message))
		default:
			return errors.Join(f.Code.Errorf("task %s: %s", name, f.Message), engineErr)
		}
	}
	return errors.Join(fmt.Errorf("the engine has ended, and %d %s tasks are not done, the first being %d", len(left), stage, left[0]), engineErr)
}
