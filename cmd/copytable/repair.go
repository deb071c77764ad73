package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func repairCommand(app *cli.App) *cobra.Command {
	rt := app.Runtime()
	var mending jobs.Mending
	var apply bool
	var remove []string
	command := &cobra.Command{
		Use:   "repair --snapshot NAME --root URL --table TABLE [--apply]",
		Short: "Mend a table from a snapshot, loading only what differs",
		Long: `Restore missing cells and wrong values, and leave newer writes alone. Without --apply, only show
what would be done. The table is snapshotted first, and compared again at the end.`,
		Example: `  copytable repair --snapshot nightly --root hdfs://backup/hbase --table shop:orders
  copytable repair --snapshot nightly --table shop:orders --masked compact --apply
  copytable repair --snapshot nightly --table shop:orders --via put --apply
  copytable repair --from-table orders --source-zk prod-zk --table orders --remove extra --apply`,
	}
	defineComparison(app, command, rt, func(spec jobs.DiffSpec) (*jobs.Report, error) {
		if slices.ContainsFunc(remove, func(kind string) bool { return kind != "extra" && kind != "newer" }) {
			return nil, cli.Usagef("--remove takes extra, newer or both")
		}
		mending.RemoveExtra, mending.RemoveNewer, rt.DryRun = slices.Contains(remove, "extra"), slices.Contains(remove, "newer"), !apply
		return jobs.Repair(command.Context(), spec, mending, *rt)
	})
	f := command.Flags()
	f.BoolVar(&apply, "apply", false, "change the table")
	f.StringSliceVar(&remove, "remove", nil, "`kinds` of cell to remove if the snapshot lacks them: extra (timestamps up to its time), newer (after it)")
	f.StringVar(&mending.Masked, "masked", "", "the `cure` for cells behind delete markers: compact their regions, or rewrite them above the marker")
	cli.DirFlag(command, rt)
	cli.PutFlags(command, rt)
	cli.ChangeFlags(command, rt)
	cli.Lead(command, "from-table", "snapshot", "root", "table", "apply", "remove", "masked", "zk")
	return command
}
