package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/jobs"
)

func TestTheLogIsOnlyJSON(t *testing.T) {
	args := []string{"--job", jobFile(t, "log-format: json")}
	_, messages := runCommand(t, io.Discard, args, func(app *App, job *cobra.Command) {
		job.RunE = func(*cobra.Command, []string) error {
			rt := app.Runtime()
			for done := range int64(50) {
				rt.Progress(jobs.Progress{Stage: "sort", Done: done, Total: 50, Elapsed: time.Second})
			}
			rt.Log.Info("two\nlines")
			app.Warn("careful")
			log.Print("a library's log")
			fmt.Fprintln(os.Stderr, "a library's own line")
			return errors.Join(errBrokenSocket, io.EOF)
		}
	})
	var events []string
	for line := range strings.Lines(messages) {
		var got struct{ Time, Level, Msg, Event, Stage, Code string }
		if check(t, json.Unmarshal([]byte(line), &got)); got.Time == "" || got.Msg == "" {
			t.Error(line)
		}
		events = append(events, strings.TrimSpace(got.Level+" "+got.Event+" "+got.Stage+got.Code))
	}
	if want := []string{"INFO progress sort", "INFO notice", "WARN warning", "WARN warning", "WARN warning", "ERROR error unreachable"}; !slices.Equal(events, want) {
		t.Error(messages)
	}
}

func TestAFailureJoinsWhatWasPrinted(t *testing.T) {
	const failed = `"exit_code":1,"error":"EOF","code":"failed","retry":true`
	for want, print := range map[string]func(*App, *cobra.Command) error{
		`{"code":"failed","error":"EOF","exit_code":1,"files":2,"retry":true}`: func(app *App, _ *cobra.Command) error {
			return Show(app, map[string]int{"files": 2}, nil)
		},
		`{"code":"failed","error":"EOF","exit_code":1,"result":[2],"retry":true}`: func(app *App, _ *cobra.Command) error { return Show(app, []int{2}, nil) },
		`{"row":"r","family":"","qualifier":"","timestamp":0,"type":"Put","value":""}{` + failed + `}`: func(app *App, job *cobra.Command) error {
			return app.PrintCells(job.Context(), func(print func(*cell.Cell) error) error { return print(&cell.Cell{Row: []byte("r"), Type: cell.Put}) })
		},
	} {
		var stdout strings.Builder
		runCommand(t, &stdout, []string{"--json"}, func(app *App, job *cobra.Command) {
			job.RunE = func(*cobra.Command, []string) error { return errors.Join(print(app, job), io.EOF) }
		})
		if got := strings.Join(strings.Fields(stdout.String()), ""); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
