package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func runCommand(app *cli.App) *cobra.Command {
	var spec jobs.CopySpec
	var stock stockFlags
	var tables tablesFlags
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "run --snapshot NAME --root URL --table TABLE",
		Short: "Copy a snapshot into a table, on any cluster",
		Long: `Copy every version, timestamp, tag and delete marker. With --create, the table gets the source's
schema and split points, unless flags choose others. CopyTable's own command lines work too.`,
		Example: `  copytable run --from-table shop:orders --table shop:orders_v2 --create --salt 64
  copytable run --snapshot nightly --root hdfs://backup/hbase --table orders --create --zk prod-zk
  copytable run --from-table events --table events_eu --create --where d:region=eu --if-missing skip
  copytable run --namespace shop --source-zk old-zk --zk new-zk --create --dir jobs/shop
  copytable run --new.name=orders_copy --starttime=1767225600000 --families=d:data shop:orders`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(tables.apply(&spec.Source), stock.apply(args, &spec, rt)); err != nil {
				return err
			}
			if tables.many(spec.Source) {
				return app.FinishTables(jobs.CopyTables(command.Context(), spec, tables.Tables, *rt))
			}
			return app.Finish(jobs.CopyTable(command.Context(), spec, *rt))
		},
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	cellFlags(command, &spec.Selection)
	saltFlag(command, &spec.Salt)
	byBlocksFlag(command, &spec.ByBlocks)
	app.BuildFlags(command, &spec.Target, rt)
	cli.EngineFlags(command, rt)
	cli.LoadFlags(command, rt)
	cli.PutFlags(command, rt)
	tables.define(app, command)
	stock.define(command)
	cli.Lead(command, "from-table", "snapshot", "root", "table", "create", "regions", "salt", "zk", "dry-run")
	return command
}
