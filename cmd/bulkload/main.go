// Bulkload turns files into HFiles and loads them into HBase.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
)

func main() { os.Exit(cli.Main(rootCommand)) }

func rootCommand(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use: "bulkload COMMAND",
		Long: `bulkload turns files into sorted HFiles and loads them into HBase, with one call for each region.
It is safe to stop at any moment: the same command finishes the job.`,
		Example: `  bulkload doctor --zk localhost:2181
  bulkload init orders.csv > orders.yaml
  bulkload run --job orders.yaml --zk localhost:2181
  bulkload run orders.csv --table shop:orders --create --key '{id}' --salt 16 --zk localhost:2181`,
	}
	root.AddCommand(runCommand(app), buildCommand(app), loadCommand(app), catCommand(app), inspectCommand(app),
		getCommand(app), scanCommand(app), importTsvCommand(app), undoCommand(app), initCommand(app))
	root.AddCommand(app.ManageCommands()...)
	app.OwnSubjects, app.OwnTopics = subjects, topics()
	return root
}
