package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func buildCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:   "build INPUT... --dir URL --key TEMPLATE",
		Short: "Write HFiles to URL/hfiles/<family>/, without a cluster",
		Long:  "'bulkload load' loads them later. With --table, they follow that table's regions and settings.",
		Example: `  bulkload build orders.csv --dir out --key '{id}' --salt 16 --compression snappy
  zcat part-*.gz | bulkload build - --dir out --fields id,name --key '{id}' --regions 8`,
	}
	defineJob(app, command, jobs.Target{BuildOnly: true}, app.Runtime())
	cli.KeyedByField(command.Flags(), "type")
	cli.Lead(command, "dir", "key", "salt", "type", "table", "dry-run", "job")
	return command
}
