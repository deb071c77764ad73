package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func getCommand(app *cli.App) *cobra.Command {
	command := &cobra.Command{
		Use:     "get KEY --table TABLE",
		Short:   "Print one row, given its key without the salt",
		Long:    "The salt and the types of values are those recorded on the table. Write any byte of the key\nas \\xNN.",
		Example: "  bulkload get 1005 --table shop:orders",
		Args:    cobra.ExactArgs(1),
	}
	defineRead(app, command, new(jobs.ScanSpec), func(args []string) cell.Range {
		key := cell.Unescape(args[0])
		return cell.RowsThrough(key, key)
	})
	return command
}
