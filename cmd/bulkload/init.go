package main

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/input/guess"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/table/export"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/sources"
)

// proposal is the JSON of init.
type proposal struct {
	JobFile string `json:"job_file"` // The text of the job file
	*guess.Job
}

func initCommand(app *cli.App) *cobra.Command {
	var spec jobs.BulkLoadSpec
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "init INPUT...",
		Short: "Sample an input, and print a job file for it",
		Long: `The job file has the fields with their likely types, a key that was unique in the sample, a salt if
that key would make one region hot, and the number of regions for the input's size. Each guess is
marked as one. Read those before you run the file, since a table keeps its key, salt and types.`,
		Example: `  bulkload init orders.csv --table shop:orders > orders.yaml
  bulkload run --job orders.yaml --zk localhost:2181`,
		Args: cobra.MinimumNArgs(1),
	}
	command.Flags().StringVar(&spec.Target.Table, "table", "", "the table to name in the job file, `[NAMESPACE:]NAME` (default: the input's name)")
	takeInput := inputFlags(command, &spec, rt)
	cli.Lead(command, "table", "fields", "separator", "null")
	command.RunE = func(command *cobra.Command, inputs []string) error {
		takeInput(inputs)
		found, err := propose(command.Context(), spec, rt)
		if err != nil {
			return err
		}
		file := jobFile{table: spec.Target.Table, found: found}
		for _, input := range inputs {
			if path, err := app.Host.Storage.Resolve(input); err == nil && input != "-" {
				input = path.String() // so that the file runs from any folder
			}
			file.inputs = append(file.inputs, input)
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && flag.Name != "table" && flag.Name != "help" {
				file.given = append(file.given, setting{flag.Name, app.Given(flag), cli.TakesMany(flag)})
			}
		})
		text, warnings := file.write()
		for _, warning := range warnings {
			app.Warn("%s", warning)
		}
		return cli.Show(app, proposal{text, found}, func(w io.Writer, p proposal) { _, _ = io.WriteString(w, p.JobFile) })
	}
	return command
}

// propose returns nil for an input that brings its own keys and types.
func propose(ctx context.Context, spec jobs.BulkLoadSpec, rt *jobs.Runtime) (*guess.Job, error) {
	filter := ingest.Filter{MinAge: spec.MinAge, Exclude: spec.Exclude, Require: spec.Require}
	var badTable error
	if spec.Target.Table != "" {
		_, badTable = hbase.ParseTableName(spec.Target.Table)
	}
	if err := job.AsInvalid(badTable, spec.Source.Check(), filter.Check()); err != nil {
		return nil, err
	}
	if strings.EqualFold(spec.Source.Format, sources.OpenTSDB) {
		return nil, cli.Usagef("OpenTSDB's points have a fixed key and no fields, so there is nothing to guess: see its flags in 'bulkload run --help'")
	}
	files := rt.Environment.Storage
	inputs, err := ingest.Find(ctx, ingest.Search{Storage: files, Names: spec.Inputs, Stdin: rt.Stdin, AllFiles: rt.AllFiles, Filter: filter, Now: time.Now(), Log: rt.Log})
	if err != nil {
		return nil, err
	}
	defer inputs.Close()
	if cells, err := inputs.AreResults(spec.Source, job.DefaultMemory); cells || err != nil {
		return nil, err
	}
	if folder, err := files.Resolve(spec.Inputs[0]); err == nil && len(spec.Inputs) == 1 && inputs.Files[0].URL != folder.String() && inputs.Files[0].SHA256 == "" {
		if manifest, err := export.ReadManifest(folder); manifest != nil || err != nil {
			return nil, err
		}
	}
	return guess.From(ctx, inputs, spec.Source, job.DefaultMemory, rt.Log)
}
