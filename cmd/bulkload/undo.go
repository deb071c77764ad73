package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func undoCommand(app *cli.App) *cobra.Command {
	rt := app.Runtime()
	var spec jobs.UndoSpec
	var apply bool
	command := app.OnJobDir("undo", "Take back what a job wrote or deleted, and keep later writes", rt, func(command *cobra.Command) error {
		rt.DryRun = !apply
		return app.Finish(jobs.Undo(command.Context(), spec, *rt))
	})
	command.Long = "Remove a job's cells and restore what its --snapshot-before held in their place, while the table\n" +
		"stays online. Without --apply, only show what would be done. Exit code 3 says that some cells cannot\nbe restored."
	command.Example = `  bulkload undo jobs/monday
  bulkload undo jobs/monday --apply`
	f := command.Flags()
	f.BoolVar(&apply, "apply", false, "change the table")
	f.StringVar(&spec.Table, "table", "", "the `table` that a built job was loaded into (default: the job's)")
	f.StringVar(&spec.Root, "root", "", "where the job's snapshot is, a `URL` (default: HBase's root directory)")
	f.StringVar(&spec.Masked, "masked", "compact", "the `cure` for cells behind the job's delete markers: compact their regions, or rewrite them above the marker")
	f.BoolVar(&spec.WithoutSnapshot, "without-snapshot", false, "go on though the job's snapshot is gone or unfit")
	f.BoolVar(&spec.ByTimestamp, "by-timestamp", false, "if the job has kept no list of its cells, take back all that have its timestamp, whoever wrote them")
	f.BoolVar(&rt.CompactAfter, "compact-after", false, "major-compact the changed regions, so that the same keys can be loaded again")
	f.IntVar(&rt.Workers, "workers", 0, "parallel workers (default: all cores)")
	cli.EngineFlags(command, rt)
	cli.CallFlags(command, rt)
	cli.ClusterFlags(command, &rt.Cluster)
	app.JobFlags(command)
	cli.Lead(command, "apply", "zk")
	return command
}
