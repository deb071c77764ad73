package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/jobs"
)

// The exit codes.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitRejected    = 3
	exitDiffers     = 4
	exitHeld        = 5
	exitInterrupted = 130
)

var (
	errRejected    = errors.New("some rows were rejected")
	errInterrupted = errors.New("interrupted; run the same command again to resume")
)

// Usagef returns an error in how the command was called.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// outcome is how a command ended.
type outcome struct {
	ExitCode int        `json:"exit_code"`       // The exit code of the process
	Error    string     `json:"error,omitempty"` // The message of a failure, as it is shown
	Code     fault.Code `json:"code,omitempty"`  // The failure's code, which does not change between releases
	Retry    *bool      `json:"retry,omitempty"` // Whether the same command may succeed later with nobody mending anything
}

func failure(exitCode int, code fault.Code, err error) outcome {
	return outcome{exitCode, message.Of(err), code, new(code.Retry())}
}

// jobResult is the JSON of a job that came to its end.
type jobResult struct {
	outcome
	*jobs.Report
}

// jobFailure is the JSON of any other failure. It has no counts, which a script could take for success.
type jobFailure struct {
	outcome
	Table    string   `json:"table,omitempty"`           // The target table, if it is known
	Dir      string   `json:"dir,omitempty"`             // The job directory, if it is known
	Rejects  string   `json:"rejects,omitempty"`         // The folder of the rejected rows, if there is one
	Snapshot string   `json:"snapshot_before,omitempty"` // The snapshot that was taken before the table was changed
	Warnings []string `json:"warnings,omitempty"`        // The warnings that were given
}

// Finish keeps a job's report for the end of the command, and returns the error that decides the exit code.
func (a *App) Finish(report *jobs.Report, err error) error {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.report, a.complete = report, report != nil && (err == nil || errors.Is(err, jobs.ErrDiffers))
	if a.finished = err == nil; a.complete && err == nil && (report.Rows.Rejected > 0 || report.Undo != nil && report.Undo.Found.Unrestorable > 0) {
		return errRejected
	}
	return err
}

// end tells the outcome in the metrics, the report and a message, and returns the exit code that they all agree on.
func (a *App) end(command *cobra.Command, err error) int {
	a.console.clear()
	result := a.judge(err)
	fail := func(cause error) {
		if result.ExitCode == exitDone || result.ExitCode == exitRejected {
			result, err = failure(exitFailed, fault.OutputLost, cause), nil
			if fault.Of(cause) == fault.DiskFull {
				result.Code = fault.DiskFull
			}
		}
		err = errors.Join(err, cause)
		result.Error = message.Of(err)
	}
	metricsErr := a.writeMetrics(command, result)
	if metricsErr != nil {
		fail(metricsErr)
	}
	if printErr := a.printReport(result); printErr != nil {
		fail(fmt.Errorf("writing the report: %w", printErr))
		if metricsErr == nil {
			if metricsErr = a.writeMetrics(command, result); metricsErr != nil {
				fail(metricsErr)
			}
		}
	}
	a.console.drain()
	if result.Error == "" {
		return result.ExitCode
	}
	if a.console.json != nil {
		a.console.errorEvent(result)
		return result.ExitCode
	}
	fmt.Fprintf(a.console.file, "%s: %s\n", command.Root().Name(), result.Error)
	if result.ExitCode == exitUsage {
		a.console.line(fmt.Sprintf("See '%s --help'.", command.CommandPath()))
	}
	return result.ExitCode
}

// judge is the one place that turns an error into an exit code.
func (a *App) judge(err error) outcome {
	_, misuse := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return outcome{ExitCode: exitDone}
	case errors.Is(err, errRejected):
		return outcome{ExitCode: exitRejected}
	case errors.Is(err, errInterrupted):
		if a.report != nil && a.report.Dir != "" {
			err = fmt.Errorf("%w the job in %s", err, a.report.Dir)
		}
		return failure(exitInterrupted, fault.Interrupted, err)
	case errors.Is(err, fault.Internal):
	case misuse || a.running == nil || errors.Is(err, jobs.ErrSpec):
		return failure(exitUsage, fault.Usage, err)
	case errors.Is(err, jobs.ErrDiffers):
		return failure(exitDiffers, fault.Differs, err)
	case errors.Is(err, jobs.ErrHeld):
		return failure(exitHeld, fault.Held, err)
	}
	return failure(exitFailed, fault.Of(err), err)
}

func (a *App) printReport(result outcome) error {
	r := *cmp.Or(a.report, &jobs.Report{})
	r.Warnings = slices.Concat(a.warnings, r.Warnings)
	switch {
	case a.tables != nil && a.tables.report != nil:
		return a.printTables(result)
	case a.complete && a.json:
		return printJSON(a.stdout, jobResult{result, &r})
	case a.complete:
		return printText(a.stdout, a.report, a.describeReport)
	case a.shown != nil:
		return unlessPipeClosed(printShown(a.stdout, a.shown, result))
	case !a.json || result.Code == "":
		return nil
	case a.streams:
		return unlessPipeClosed(json.NewEncoder(a.stdout).Encode(result))
	}
	return printJSON(a.stdout, jobFailure{result, r.Table, r.Dir, r.Rejects, r.Snapshot, r.Warnings})
}
