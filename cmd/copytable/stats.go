package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func statsCommand(app *cli.App) *cobra.Command {
	var spec jobs.StatsSpec
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "stats (--snapshot NAME --root URL | --from-table TABLE)",
		Short: "Count a snapshot's rows and cells, and suggest split points",
		Long: `Count rows as RowCounter does, and cells, versions, markers and bytes by region and family, from
the files alone. Show the largest rows, the columns in use and the skew, and suggest split points
that even it out.`,
		Example: `  copytable stats --snapshot nightly --root hdfs://backup/hbase
  copytable stats --from-table shop:orders --regions 64 --write-splits splits.txt`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return app.Finish(jobs.Stats(command.Context(), spec, *rt))
		},
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	columnsFlag(command, &spec.Selection)
	f := command.Flags()
	f.IntVar(&spec.Regions, "regions", 0, "suggest split points for this many regions (default: enough to be half full)")
	f.StringVar(&spec.WriteSplits, "write-splits", "", "write the split points to this local `file`, for --splits-file")
	f.IntVar(&spec.LargestRows, "largest-rows", 0, "how many of the largest rows to list (default 10)")
	cli.WorkersFlag(command, rt)
	cli.EngineFlags(command, rt)
	command.Flags().StringVar(&rt.Dir, "dir", "", "where an engine's tasks meet, a path or `URL` (default: the temporary folder)")
	cli.ClusterFlags(command, &rt.Cluster)
	app.JobFlags(command)
	cli.Lead(command, "from-table", "snapshot", "root", "regions", "write-splits")
	return command
}
