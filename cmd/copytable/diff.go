package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func diffCommand(app *cli.App) *cobra.Command {
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "diff --snapshot NAME --root URL (--table TABLE | --target-snapshot NAME)",
		Short: "Compare a snapshot with a live table or another snapshot",
		Long: `Count the cells that are missing, changed, masked or extra in the target, as readers see them.
Exit code 4 means that the two sides differ.`,
		Example: `  copytable diff --snapshot nightly --table shop:orders --list differences.jsonl
  copytable diff --snapshot monday --target-snapshot tuesday --root hdfs://backup/hbase`,
	}
	var tables tablesFlags
	spec := defineComparison(app, command, rt, func(spec jobs.DiffSpec) (*jobs.Report, error) {
		if err := tables.apply(&spec.Source); err != nil {
			return nil, err
		}
		if tables.many(spec.Source) {
			return nil, app.FinishTables(jobs.DiffTables(command.Context(), spec, tables.Tables, *rt))
		}
		return jobs.Diff(command.Context(), spec, *rt)
	})
	tables.define(app, command)
	f := command.Flags()
	f.StringVar(&spec.TargetSnapshot, "target-snapshot", "", "the `name` of a snapshot to compare with, in place of --table")
	f.StringVar(&spec.TargetRoot, "target-root", "", "the root of --target-snapshot, a path or `URL` (default: as --root)")
	f.StringVar(&rt.Dir, "dir", "", "where to sort if the salts differ, and where an engine's tasks meet, a path or `URL` (default: the temporary folder)")
	cli.Lead(command, "from-table", "snapshot", "root", "table", "target-snapshot", "list", "zk")
	return command
}

// defineComparison makes a command run a DiffSpec.
func defineComparison(app *cli.App, command *cobra.Command, rt *jobs.Runtime, run func(jobs.DiffSpec) (*jobs.Report, error)) *jobs.DiffSpec {
	var spec jobs.DiffSpec
	var list string
	command.Args = cobra.NoArgs
	command.RunE = func(*cobra.Command, []string) error {
		if list == "" {
			return app.Finish(run(spec))
		}
		file, err := createList(list)
		if err != nil {
			return fmt.Errorf("opening --list: %w", err)
		}
		spec.List = listWriter{file}
		report, err := run(spec)
		if file != os.Stdout {
			if closeErr := file.Close(); closeErr != nil && (err == nil || errors.Is(err, jobs.ErrDiffers)) {
				err = fmt.Errorf("writing --list: %w", closeErr)
			}
		}
		return app.Finish(report, err)
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	f := command.Flags()
	f.StringVar(&spec.Table, "table", "", "the target table, `[NAMESPACE:]NAME`")
	f.StringVar(&spec.Salt, "salt", "", "the target's salt, `[SCHEME:]N` or none (default: the one that it records, or the source's)")
	f.StringVar(&list, "list", "", "write every difference to this `file`, as JSON Lines")
	f.BoolVar(&spec.ReadAll, "read-all", false, "read and count even the cells of files that both sides share, and do not flush the table to find those")
	cli.WorkFlags(command, rt)
	cli.EngineFlags(command, rt)
	cli.ClusterFlags(command, &rt.Cluster)
	app.JobFlags(command)
	return &spec
}

// createList opens the file of --list.
func createList(path string) (*os.File, error) {
	named, namedErr := os.Stat(path)
	stdout, stdoutErr := os.Stdout.Stat()
	if namedErr == nil && stdoutErr == nil && os.SameFile(named, stdout) {
		return os.Stdout, nil // if it were opened anew, the report would overwrite the list
	}
	// A pipe that is opened for reading too never breaks, so a write to it would wait for ever.
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
}

// listWriter names the flag in its errors.
type listWriter struct{ file *os.File }

func (w listWriter) Write(text []byte) (int, error) {
	n, err := w.file.Write(text)
	if err != nil {
		err = fmt.Errorf("writing --list: %w", err)
	}
	return n, err
}
