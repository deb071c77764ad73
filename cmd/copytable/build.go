package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func buildCommand(app *cli.App) *cobra.Command {
	spec := jobs.CopySpec{Target: jobs.Target{BuildOnly: true}}
	rt := app.Runtime()
	command := &cobra.Command{
		Use:     "build --snapshot NAME --root URL --dir URL",
		Short:   "Write HFiles to URL/hfiles/<family>/, without a cluster",
		Long:    `'bulkload load' loads them later, and its --create then gives the table the source's schema.`,
		Example: "  copytable build --snapshot nightly --root /backup/hbase --dir out --regions 64 --compression zstd",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return app.Finish(jobs.CopyTable(command.Context(), spec, *rt))
		},
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	cellFlags(command, &spec.Selection)
	saltFlag(command, &spec.Salt)
	byBlocksFlag(command, &spec.ByBlocks)
	app.BuildFlags(command, &spec.Target, rt)
	cli.EngineFlags(command, rt)
	cli.Lead(command, "from-table", "snapshot", "root", "dir", "regions", "salt")
	return command
}
