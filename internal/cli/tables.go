package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/jobs"
)

// manyTables is the outcome, so far, of a command that was given a pattern.
type manyTables struct {
	report *jobs.TablesReport // nil until the tables are known
	each   []tableOutcome
}

// tableOutcome has an App of its own, so that a table is judged and told exactly as a command for it alone would be.
type tableOutcome struct {
	jobs.TableResult
	app    *App
	result outcome
}

// WatchTables keeps what is known of many tables, in case the command is cut off.
func (a *App) WatchTables(report *jobs.TablesReport) {
	a.lock.Lock()
	defer a.lock.Unlock()
	if a.tables = (&manyTables{report: report}); report == nil {
		return
	}
	for _, t := range report.Tables {
		own, err := &App{running: a.running, json: true}, t.Err
		if t.State == "stopped" || t.State == "pending" {
			err = errInterrupted
		}
		err = own.Finish(cmp.Or(t.Report, &jobs.Report{Table: t.Table}), err)
		a.tables.each = append(a.tables.each, tableOutcome{t, own, own.judge(err)})
	}
}

// FinishTables is Finish for many tables.
func (a *App) FinishTables(report *jobs.TablesReport, err error) error {
	a.WatchTables(report)
	return err
}

type tablesResult struct {
	outcome
	Tables   []tableResult `json:"tables"`             // The tables, in order of their sources
	Excluded []string      `json:"excluded,omitempty"` // The sources that were left out
	Warnings []string      `json:"warnings,omitempty"` // The warnings about the command line
	Seconds  float64       `json:"seconds"`            // How long the command took
}

type tableResult struct {
	From   string          `json:"from_table"`       // The source table
	Table  string          `json:"table"`            // The target table
	State  string          `json:"state"`            // "done", "differs", "held", "failed", "stopped" (begun and not ended) or "pending" (not begun)
	Report json.RawMessage `json:"report,omitempty"` // What a command for this table alone would print, unless it is pending
}

func (a *App) printTables(result outcome) error {
	if !a.json {
		return printText(a.stdout, a.tables, describeTables)
	}
	all := tablesResult{outcome: result, Excluded: a.tables.report.Excluded, Warnings: a.warnings, Seconds: a.tables.report.Seconds}
	for _, t := range a.tables.each {
		var usual bytes.Buffer
		if t.app.stdout = &usual; t.State != "pending" {
			if err := t.app.printReport(t.result); err != nil {
				return err
			}
		}
		all.Tables = append(all.Tables, tableResult{t.From, t.Table, t.State, usual.Bytes()})
	}
	return printJSON(a.stdout, all)
}

func describeTables(w io.Writer, tables *manyTables) {
	counts := map[string]int{}
	for _, t := range tables.each {
		counts[t.State]++
	}
	var states []string
	for _, state := range []string{"done", "differs", "held", "failed", "stopped", "pending"} {
		if counts[state] > 0 {
			states = append(states, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	fmt.Fprintf(w, "%sTables: %s, in %.1fs.\n", when(tables.dry(), "Dry run: nothing was written. "), strings.Join(states, ", "), tables.report.Seconds)
	lines := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(lines, "SOURCE\tTARGET\tSTATE\tRESULT")
	for _, t := range tables.each {
		fmt.Fprintf(lines, "%s\t%s\t%s\t%s\n", t.From, t.Table, t.State, message.Printable(t.inBrief()))
	}
	_ = lines.Flush() // into memory
	if excluded := tables.report.Excluded; len(excluded) > 0 {
		fmt.Fprintf(w, "Excluded: %s\n", strings.Join(excluded, ", "))
	}
}

func (m *manyTables) dry() bool {
	return slices.ContainsFunc(m.each, func(t tableOutcome) bool { return t.app.report.Preview != nil })
}

func (t tableOutcome) inBrief() string {
	switch r := t.Report; {
	case t.State == "pending":
		return "not begun"
	case t.State == "stopped":
		return "interrupted"
	case t.app.complete && r.Found != nil:
		return fmt.Sprintf("%d cells equal%s", r.Found.Equal, when(r.Found.Total() > 0, "; "+describeDifferences(r.Found.Differences)))
	case t.Err != nil:
		return strings.ReplaceAll(t.result.Error, "\n  - ", "; ")
	case r.Preview != nil:
		var size int64
		for _, region := range r.Preview.Regions {
			size += region.Bytes
		}
		return fmt.Sprintf("about %s before compression, for %d regions", progress.Size(size), len(r.Preview.Regions))
	case r.Sync != nil:
		return fmt.Sprintf("%s: %d cells, in %.1fs%s", syncWays[r.Sync.Way], r.Sync.CellsChanged, r.Seconds, when(r.Created, " (created)"))
	case r.AlreadyDone:
		return "finished already; nothing was done"
	default:
		return fmt.Sprintf("%d cells, %s, in %.1fs%s", r.Cells, progress.Size(r.Bytes), r.Seconds, when(r.Created, " (created)"))
	}
}
