package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func loadCommand(app *cli.App) *cobra.Command {
	var spec jobs.LoadSpec
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "load URL --table TABLE",
		Short: "Load a job directory, or any <family>/<file> tree of HFiles",
		Long:  "The files may come from 'bulkload build', ImportTsv or Spark. One that spans several regions is cut.",
		Example: `  bulkload load out --table shop:orders --create
  bulkload load hdfs:///tmp/spark-hfiles --table shop:orders --files move`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			spec.URL = args[0]
			return app.Finish(jobs.Load(command.Context(), spec, *rt))
		},
	}
	f := command.Flags()
	f.StringVar(&spec.Table, "table", "", "the target table, `[NAMESPACE:]NAME`")
	f.StringVar(&spec.Files, "files", "", "`how` to hand over files on the cluster's file system: move (default for a job's own) or copy")
	f.StringVar(&rt.Dir, "dir", "", "where to keep the records of loading another program's files, a path or `URL`")
	cli.LoadFlags(command, rt)
	cli.WorkFlags(command, rt)
	cli.EngineFlags(command, rt)
	cli.ClusterFlags(command, &rt.Cluster)
	app.JobFlags(command)
	cli.Lead(command, "table", "create", "files", "zk")
	return command
}
