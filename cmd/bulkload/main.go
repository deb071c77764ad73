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
		Use:  "bulkload",
		Long: "bulkload turns files into sorted HFiles and loads them into HBase, with one call for each region.\nIt is safe to stop at any moment: the same command finishes the job.",
		Example: `  bulkload run orders.csv --table shop:orders --create --key '{id}' --salt 16 --zk localhost:2181
  bulkload build orders.csv --dir out --key '{id}' --salt 16
  bulkload cat out/hfiles`,
	}
	root.AddCommand(runCommand(app), buildCommand(app), loadCommand(app), catCommand(app), inspectCommand(app),
		getCommand(app), scanCommand(app), importTsvCommand(app), undoCommand(app))
	root.AddCommand(app.ManageCommands()...)
	return root
}
