package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func catCommand(app *cli.App) *cobra.Command {
	var spec jobs.CopySpec
	rt := app.Runtime()
	rt.Progress = nil
	command := &cobra.Command{
		Use:   "cat --snapshot NAME --root URL",
		Short: "Print a snapshot's cells",
		Long: `Print one cell a line: row, family:qualifier, timestamp, type and value, separated by tabs. Rows
are shown as they are stored.`,
		Example: "  copytable cat --snapshot nightly --root hdfs://backup/hbase --prefix 1005 --visible-only",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return app.PrintCells(command.Context(), func(show func(*cell.Cell) error) error {
				return jobs.ReadSnapshot(command.Context(), spec.Source, spec.Selection, *rt, show)
			})
		},
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	cellFlags(command, &spec.Selection)
	cli.ClusterFlags(command, &rt.Cluster)
	cli.Lead(command, "from-table", "snapshot", "root", "prefix", "visible-only")
	return command
}
