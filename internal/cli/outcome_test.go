package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/jobs"
)

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

var errBrokenSocket = &net.OpError{Op: "write", Net: "tcp", Err: os.NewSyscallError("write", syscall.EPIPE)}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runJob runs a job that ends as it is told to, and returns the exit code and the messages.
func runJob(t *testing.T, stdout io.Writer, report *jobs.Report, err error, args ...string) (int, string) {
	t.Helper()
	return runCommand(t, stdout, args, func(app *App, job *cobra.Command) {
		job.RunE = func(*cobra.Command, []string) error { return app.Finish(report, err) }
	})
}

// runCommand runs a job whose flags and work come from define.
func runCommand(t *testing.T, stdout io.Writer, args []string, define func(*App, *cobra.Command)) (int, string) {
	t.Helper()
	stderr, createErr := os.Create(filepath.Join(t.TempDir(), "stderr"))
	check(t, createErr)
	defer stderr.Close()
	code := Main(func(app *App) *cobra.Command {
		app.stdout, app.console = standardOutput{stdout}, newConsole(stderr)
		root := &cobra.Command{Use: "tool"}
		job := &cobra.Command{Use: "run", Args: cobra.NoArgs}
		define(app, job)
		app.JobFlags(job)
		root.AddCommand(job)
		app.Args = append([]string{"run"}, args...)
		return root
	})
	messages, readErr := os.ReadFile(stderr.Name())
	check(t, readErr)
	return code, string(messages)
}

func TestOutcomeIsTheSameEverywhere(t *testing.T) {
	for name, c := range map[string]struct {
		rejected  int64
		err       error
		code      int
		message   string
		hasCounts bool
	}{
		"done":          {hasCounts: true},
		"rejected":      {rejected: 1, code: exitRejected, hasCounts: true},
		"differs":       {err: jobs.ErrDiffers, code: exitDiffers, message: jobs.ErrDiffers.Error(), hasCounts: true},
		"broken socket": {err: fmt.Errorf("writing a file: %w", errBrokenSocket), code: exitFailed, message: "broken pipe"},
		"usage":         {err: Usagef("no key"), code: exitUsage, message: "no key"},
	} {
		t.Run(name, func(t *testing.T) {
			var stdout strings.Builder
			metrics := filepath.Join(t.TempDir(), "m.prom")
			report := &jobs.Report{Dir: "/job", Cells: 5, Rows: jobs.Rows{Rejected: c.rejected}}
			code, messages := runJob(t, &stdout, report, c.err, "--json", "--metrics-file", metrics)
			var got struct {
				outcome
				Dir   string
				Cells *int
			}
			check(t, json.Unmarshal([]byte(stdout.String()), &got))
			if code != c.code || got.ExitCode != c.code || got.Dir != "/job" || (got.Cells != nil) != c.hasCounts ||
				(got.Error == "") != (c.message == "") || !strings.Contains(got.Error, c.message) || !strings.Contains(messages, c.message) {
				t.Errorf("exit code %d, messages %q, JSON %s", code, messages, &stdout)
			}
			checkMetrics(t, metrics, c.code)
		})
	}
}

func checkMetrics(t *testing.T, path string, code int) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	if !strings.Contains(string(text), fmt.Sprintf("hbulk_exit_code{command=\"tool\",table=\"\"} %d\n", code)) {
		t.Errorf("want exit code %d in:\n%s", code, text)
	}
}

func TestLostReportIsAFailure(t *testing.T) {
	for _, cause := range []error{syscall.EPIPE, syscall.ENOSPC} {
		for jobErr, want := range map[error]int{nil: exitFailed, jobs.ErrDiffers: exitDiffers} {
			metrics := filepath.Join(t.TempDir(), "m.prom")
			code, messages := runJob(t, brokenWriter{cause}, &jobs.Report{}, jobErr, "--metrics-file", metrics)
			if code != want || !strings.Contains(messages, "writing the report") {
				t.Errorf("%v, %v: exit code %d, messages %q", cause, jobErr, code, messages)
			}
			checkMetrics(t, metrics, want)
		}
	}
}

func TestLostMetricsShowInTheJSON(t *testing.T) {
	var stdout strings.Builder
	code, _ := runJob(t, &stdout, &jobs.Report{}, nil, "--json", "--metrics-file", filepath.Join(t.TempDir(), "missing", "m.prom"))
	if code != exitFailed || !strings.Contains(stdout.String(), `"exit_code": 1`) {
		t.Errorf("exit code %d, JSON %s", code, &stdout)
	}
}

func TestOnlyAClosedStandardOutputIsQuiet(t *testing.T) {
	_, closed := standardOutput{brokenWriter{syscall.EPIPE}}.Write(nil)
	if err := unlessPipeClosed(errors.Join(fmt.Errorf("a file: %w", closed), closed)); err != nil {
		t.Errorf("a closed pipe gives %v", err)
	}
	for _, err := range []error{errBrokenSocket, syscall.EPIPE, errors.Join(closed, errBrokenSocket)} {
		if unlessPipeClosed(err) == nil {
			t.Errorf("%v is dropped", err)
		}
	}
}

func TestHelpLeavesTheMetricsAlone(t *testing.T) {
	metrics := filepath.Join(t.TempDir(), "m.prom")
	runJob(t, io.Discard, nil, errBrokenSocket, "--metrics-file", metrics)
	if code, _ := runJob(t, io.Discard, &jobs.Report{}, nil, "--metrics-file", metrics, "--help"); code != exitDone {
		t.Errorf("exit code %d", code)
	}
	checkMetrics(t, metrics, exitFailed)
}
