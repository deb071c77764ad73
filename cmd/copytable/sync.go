package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func syncCommand(app *cli.App) *cobra.Command {
	var spec jobs.SyncSpec
	var tables tablesFlags
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "sync --from-table SOURCE --table TABLE [--create]",
		Short: "Keep a copy in step with its source, for the cost of what has changed",
		Long: `Make the table show what the source shows now. The first run copies, and keeps its snapshot as the
base. Each later run reads only the files that differ from the base's. Nothing else may write to
the table.`,
		Example: `  copytable sync --from-table orders --source-zk old-zk --table orders --zk new-zk --create
  copytable sync --namespace shop --source-zk old-zk --zk new-zk --create
  copytable sync --snapshot orders-0412 --root s3a://backup/hbase --table shop:orders
  copytable sync --from-table orders --source-zk old-zk --table orders --zk new-zk --full`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := tables.apply(&spec.Source); err != nil {
				return err
			}
			if tables.many(spec.Source) {
				return app.FinishTables(jobs.SyncTables(command.Context(), spec, tables.Tables, *rt))
			}
			return app.Finish(jobs.Sync(command.Context(), spec, *rt))
		},
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	cellFlags(command, &spec.Selection)
	saltFlag(command, &spec.Salt)
	f := command.Flags()
	f.Lookup("from-table").Usage = "the live `table` to follow; the job keeps a snapshot of it until it is cleaned"
	f.BoolVar(&spec.Full, "full", false, "compare everything, which also mends what others have written to the table")
	app.BuildFlags(command, &spec.Target, rt)
	cli.EngineFlags(command, rt)
	cli.FillFlags(command, rt)
	cli.CallFlags(command, rt)
	cli.PutFlags(command, rt)
	tables.define(app, command)
	cli.Lead(command, "from-table", "source-zk", "table", "zk", "create", "full")
	return command
}
