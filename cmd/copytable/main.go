// Copytable copies, resplits, compares and repairs HBase tables from snapshots.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
)

func main() { os.Exit(cli.Main(rootCommand)) }

func rootCommand(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use: "copytable COMMAND",
		Long: `copytable reads a snapshot's files, writes HFiles for the target's regions, and loads them on any
cluster. It is safe to stop at any moment: the same command finishes the job.`,
		Example: `  copytable run --from-table shop:orders --table shop:orders_v2 --create --regions 64
  copytable run --snapshot nightly --root hdfs://backup/hbase --table orders --create --zk prod-zk
  copytable repair --snapshot nightly --root hdfs://backup/hbase --table shop:orders
  copytable inspect --root hdfs://backup/hbase`,
	}
	root.AddCommand(runCommand(app), syncCommand(app), diffCommand(app), repairCommand(app), buildCommand(app), exportCommand(app), catCommand(app), inspectCommand(app))
	root.AddCommand(statsCommand(app))
	root.AddCommand(app.ManageCommands()...)
	app.Args, app.OwnSubjects = fromStockCommandLine(app.Args), subjects
	return root
}
