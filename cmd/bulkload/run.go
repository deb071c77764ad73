package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func runCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "run INPUT... --table TABLE --key TEMPLATE",
		Short: "Load files into a table, and check the result",
		Long:  "An input is a file, a folder, a pattern, or - for standard input. See 'bulkload help formats'.",
		Example: `  bulkload run orders.csv --table shop:orders --create --key '{id}' --salt 16 --zk localhost:2181
  bulkload run hdfs:///export/events --table events --key '{user}:{at|revtime}' --type n=int64
  bulkload run --job nightly.yaml --dry-run`,
	}
	rt := app.Runtime()
	defineJob(app, command, jobs.Target{}, rt)
	cli.KeyedByField(command.Flags(), "type")
	cli.LoadFlags(command, rt)
	cli.PutFlags(command, rt)
	cli.Lead(command, "table", "create", "key", "salt", "type", "zk", "dry-run", "job")
	return command
}
