package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/jobs"
)

func now() float64 { return float64(time.Now().Unix()) }

// lastSuccessIn also knows the files of the first release, which tell only of the last run.
func lastSuccessIn(text metricsText) float64 {
	if labels, at := text.sample(lastSuccess.name); labels != "" {
		return at
	}
	if labels, code := text.sample(exitCodeGauge.name); labels != "" && (code == exitDone || code == exitRejected) {
		return text.value(lastRun.name)
	}
	return 0
}

// startMetrics leaves a trace of a run that is killed, and so can write nothing at its end.
func (a *App) startMetrics(command *cobra.Command) error {
	labels, err := a.metrics.labelText(command.Root().Name())
	if err != nil || a.metrics.path == "" {
		return err
	}
	if twin := a.metrics.twin(labels); twin != "" {
		a.Warn("%s has the same labels as %s, and the node exporter takes only one of them: give each job a --metrics-label, such as name=orders", twin, a.metrics.path)
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	_ = a.metrics.update(changeWhole(func(text metricsText) metricsText { // the end tells of a file that cannot be written
		a.metrics.started, a.metrics.startedBefore = now(), text.value(lastStart.name)
		labels := cmp.Or(text.labels(), labels)
		return text.withValue(lastSuccess, labels, lastSuccessIn(text)).withValue(lastStart, labels, a.metrics.started)
	}))
	return nil
}

func (a *App) writeMetrics(command *cobra.Command, result outcome) error {
	m := &a.metrics
	if m.path == "" || (m.started == 0 && result.ExitCode == exitDone) { // --help and completions say nothing about the job
		return nil
	}
	labels, _ := m.labelText(command.Root().Name())
	return m.update(func(earlier metricsText) metricsText {
		if m.started == 0 || result.ExitCode == exitHeld { // a job file that cannot be read must not begin other series
			labels = cmp.Or(earlier.labels(), labels)
		}
		whole, tables := earlier.split()
		if a.tables != nil || (a.report == nil && len(tables) > 0) {
			return a.tablesMetrics(command, result, labels, whole, tables)
		}
		return a.endMetrics(command, result, labels, whole)
	})
}

func (a *App) endMetrics(command *cobra.Command, result outcome, labels string, earlier metricsText) metricsText {
	if result.ExitCode != exitHeld {
		return a.outcomeMetrics(command, result, labels, earlier)
	}
	if earlier.value(lastStart.name) == a.metrics.started { // the holder's start and outcome are those that count
		earlier = earlier.withValue(lastStart, labels, a.metrics.startedBefore)
	}
	return earlier.withValue(lastHeld, labels, now())
}

func (a *App) outcomeMetrics(command *cobra.Command, result outcome, labels string, earlier metricsText) (text metricsText) {
	job, run, ended := cmp.Or(a.report, &jobs.Report{}), &jobs.Report{}, now()
	dry := job.Preview != nil || (job.Undo != nil && !job.Undo.Applied)
	someBatches := job.Landing != nil && !a.complete // those before a failure are finished
	if (a.finished || someBatches) && !job.AlreadyDone && !dry && command.Name() != "verify" {
		run = job
	}
	text = text.withValue(successGauge, labels, oneIf(result.ExitCode == exitDone))
	text = text.withValue(exitCodeGauge, labels, float64(result.ExitCode))
	text = text.withValue(lastRun, labels, ended)
	text = text.withValue(durationGauge, labels, job.Seconds)
	text = text.withValue(cellsGauge, labels, float64(job.Cells))
	text = text.withValue(bytesGauge, labels, float64(job.Bytes))
	text = text.with(rowsGauge, labels, rowsByState(job.Rows))
	text = text.with(stagesGauge, labels, job.Stages)
	text = text.withValue(runCellsGauge, labels, float64(run.Cells))
	text = text.with(runRowsGauge, labels, rowsByState(run.Rows))
	if command.Name() == "sync" {
		text = withSyncMetrics(text, job.Sync, labels, earlier)
	}
	if job.Stats != nil {
		text = withStats(text, labels, job.Stats)
	}
	if result.Code != "" {
		text = text.with(failureGauge, labels, map[string]float64{string(result.Code): 1})
	}
	// A report that is lost makes this the second writing, and the first one's success must not stay.
	if a.metrics.successBefore == nil {
		a.metrics.successBefore = new(lastSuccessIn(earlier))
	}
	succeeded := result.Code == "" && !dry
	text = text.withValue(lastSuccess, labels, cmp.Or(oneIf(succeeded)*ended, *a.metrics.successBefore))
	text = text.withValue(lastWrite, labels, cmp.Or(oneIf(run.Cells > 0)*ended, earlier.value(lastWrite.name)))
	text = text.withValue(lastStart, labels, cmp.Or(earlier.value(lastStart.name), ended))
	return text.withValue(lastHeld, labels, earlier.value(lastHeld.name))
}

func rowsByState(r jobs.Rows) map[string]float64 {
	return map[string]float64{
		"read": float64(r.Read), "written": float64(r.Written), "rejected": float64(r.Rejected), "superseded": float64(r.Superseded), "empty": float64(r.Empty),
		"filtered": float64(r.Filtered),
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
