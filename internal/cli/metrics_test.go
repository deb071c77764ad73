package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/jobs"
)

// afterASuccess returns a metrics file as the first release left it, with a success at second 1000.
func afterASuccess(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "m.prom")
	check(t, os.WriteFile(path, []byte(`hbulk_success{command="tool",table=""} 1
hbulk_exit_code{command="tool",table=""} 0
hbulk_last_run_timestamp_seconds{command="tool",table=""} 1000
`), 0o666))
	return path
}

func TestMetricsTellOfThisRunAndKeepTheLastSuccess(t *testing.T) {
	for name, c := range map[string]struct {
		report    jobs.Report
		err       error
		stdout    io.Writer
		succeeded bool
		runCells  float64
	}{
		"fresh":        {report: jobs.Report{Cells: 5}, succeeded: true, runCells: 5},
		"rejected":     {report: jobs.Report{Cells: 5, Rows: jobs.Rows{Rejected: 1}}, succeeded: true, runCells: 5},
		"rerun":        {report: jobs.Report{Cells: 5, AlreadyDone: true}, succeeded: true},
		"dry run":      {report: jobs.Report{Preview: &jobs.Preview{}}},
		"failed":       {report: jobs.Report{Cells: 5}, err: errBrokenSocket},
		"second batch": {report: jobs.Report{Cells: 5, Landing: &jobs.Landing{}}, err: errBrokenSocket, runCells: 5},
		"undo, shown":  {report: jobs.Report{Undo: &jobs.UndoReport{}}},
		"differs":      {report: jobs.Report{Cells: 5}, err: jobs.ErrDiffers},
		"lost report":  {report: jobs.Report{Cells: 5}, stdout: brokenWriter{syscall.ENOSPC}, runCells: 5},
	} {
		path := afterASuccess(t)
		if c.stdout == nil {
			c.stdout = io.Discard
		}
		runJob(t, c.stdout, &c.report, c.err, "--metrics-file", path)
		text := readMetrics(path)
		if at := text.value(lastSuccess.name); at < 1000 || (at > 1000) != c.succeeded || text.value("run_cells") != c.runCells ||
			text.value("cells") != float64(c.report.Cells) || (text.value(lastWrite.name) > 0) != (c.runCells > 0) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestMetricsAreWrittenOnEveryExit(t *testing.T) {
	nothing := func(*cobra.Command) error { return nil }
	for name, c := range map[string]struct {
		args, file string // METRICS stands for the metrics file
		run        func(*cobra.Command) error
		exitCode   int
		code       string
	}{
		"unknown flag": {"--nope --metrics-file METRICS", "", nothing, exitUsage, "usage"},
		"bad label":    {"--metrics-label table=x --metrics-file METRICS", "", nothing, exitUsage, "usage"},
		"no job file":  {"--job /no/such/file --metrics-file METRICS", "", nothing, exitUsage, "usage"},
		"unknown key":  {"", "nope: 1\nmetrics-file: METRICS", nothing, exitUsage, "usage"},
		"unset name":   {"", "inputs: ${day}\nmetrics_file: METRICS", nothing, exitUsage, "usage"},
		"not YAML":     {"", "inputs: [a\nmetrics-file: METRICS # here\n", nothing, exitUsage, "usage"},
		"panic":        {"--metrics-file METRICS", "", func(*cobra.Command) error { panic("oh") }, exitFailed, "internal"},
		"a worker's panic": {"--metrics-file METRICS", "", func(job *cobra.Command) error {
			return pipeline.Each(job.Context(), 2, 2, func(context.Context, int, int) error { panic("oh") })
		}, exitFailed, "internal"},
		"full disk": {"--metrics-file METRICS", "", func(*cobra.Command) error { return fmt.Errorf("writing: %w", syscall.ENOSPC) }, exitFailed, "disk_full"},
	} {
		path := afterASuccess(t)
		args := strings.Fields(strings.ReplaceAll(c.args, "METRICS", path))
		if c.file != "" {
			args = append(args, "--job", jobFile(t, strings.ReplaceAll(c.file, "METRICS", path)))
		}
		exitCode, _ := runCommand(t, io.Discard, args, func(_ *App, job *cobra.Command) {
			job.RunE = func(job *cobra.Command, _ []string) error { return c.run(job) }
		})
		text := readMetrics(path)
		if labels, _ := text.sample("failure"); exitCode != c.exitCode || text.value("exit_code") != float64(c.exitCode) ||
			text.value(lastSuccess.name) != 1000 || !strings.HasSuffix(labels, `code="`+c.code+`"`) {
			t.Errorf("%s: exit code %d:\n%s", name, exitCode, text)
		}
	}
}

func TestAClashLeavesTheHoldersOutcome(t *testing.T) {
	path := afterASuccess(t)
	runCommand(t, io.Discard, []string{"--metrics-file", path}, func(app *App, job *cobra.Command) {
		job.RunE = func(*cobra.Command, []string) error {
			if text := readMetrics(path); text.value(lastStart.name) <= text.value("last_run_timestamp_seconds") {
				t.Errorf("a kill now would leave no trace:\n%s", text)
			}
			return app.Finish(nil, jobs.ErrHeld)
		}
	})
	text := readMetrics(path)
	held := text.value(lastHeld.name)
	if held == 0 || text.value("success") != 1 || text.value("last_run_timestamp_seconds") != 1000 || text.value(lastStart.name) != 0 {
		t.Errorf("after the clash:\n%s", text)
	}
	if runJob(t, io.Discard, nil, errors.New("the holder fails"), "--metrics-file", path); readMetrics(path).value(lastHeld.name) != held {
		t.Errorf("after the holder:\n%s", readMetrics(path))
	}
}

func TestTwoJobsNeedTheirOwnLabels(t *testing.T) {
	second := filepath.Join(filepath.Dir(afterASuccess(t)), "second.prom")
	if _, messages := runJob(t, io.Discard, &jobs.Report{}, nil, "--metrics-file", second); !strings.Contains(messages, "--metrics-label") {
		t.Errorf("no warning: %q", messages)
	}
	_, messages := runJob(t, io.Discard, &jobs.Report{}, nil, "--metrics-file", second, "--metrics-label", "name=a\"}\n")
	if labels := readMetrics(second).labels(); messages != "" || labels != `command="tool",table="",name="a\"}\\n"` {
		t.Errorf("labels %s, messages %q", labels, messages)
	}
}
