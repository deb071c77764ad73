package main

import (
	"reflect"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

func exportCommand(app *cli.App) *cobra.Command {
	var spec jobs.CopySpec
	var layout string
	var rows jobs.RowLayout
	rt := app.Runtime()
	command := &cobra.Command{
		Use:   "export --snapshot NAME --root URL --dir URL",
		Short: "Write a snapshot's cells or rows as Parquet, JSON Lines or CSV",
		Long: `Write one record for each cell: row, family, qualifier, timestamp, type, value and tags. With
--layout rows, write one for each visible row: its key without the salt, and a typed field for each
column. 'bulkload run URL --table TABLE --create' loads the folder back, with its schema and split
points.`,
		Example: "  copytable export --snapshot nightly --root hdfs://backup/hbase --dir orders-export --visible-only\n" +
			"  copytable export --from-table shop:orders --dir orders-rows --layout rows --type qty=int32",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if rt.Dir == "" || spec.Export == "" {
				return cli.Usagef("an export needs --dir, the folder to write to, and a --format")
			}
			switch {
			case layout == "rows":
				spec.Rows = &rows
			case layout != "cells":
				return cli.Usagef("--layout %q: use cells or rows", layout)
			case !reflect.ValueOf(rows).IsZero():
				return cli.Usagef("--type, --key-name, --max-columns, --empty-as-null, --widen-decimals, --max-errors and --rejects need --layout rows")
			}
			return app.Finish(jobs.CopyTable(command.Context(), spec, *rt))
		},
	}
	sourceFlags(command, &spec.Source, &spec.Selection)
	cellFlags(command, &spec.Selection)
	saltFlag(command, &spec.Salt)
	command.Flags().StringVar(&rt.Dir, "dir", "", "an empty folder to write to, a path or `URL`; the same command resumes")
	command.Flags().StringVar(&spec.Export, "format", "parquet", "the files' `format`: parquet or jsonl, or csv for rows")
	command.Flags().StringVar(&layout, "layout", "cells", "`what` gets a record each: cells or rows")
	rowFlags(command, &rows)
	cli.WorkFlags(command, rt)
	cli.EngineFlags(command, rt)
	cli.ClusterFlags(command, &rt.Cluster)
	app.JobFlags(command)
	cli.Lead(command, "from-table", "snapshot", "root", "dir", "format", "layout")
	cli.Complete(command, "format", cli.Words("parquet jsonl csv"))
	return command
}

func rowFlags(command *cobra.Command, rows *jobs.RowLayout) {
	f := command.Flags()
	f.StringArrayVar(&rows.Types, "type", nil, "with --layout rows, decode a column or the key as bulkload encodes it, `[FAMILY:]QUALIFIER=TYPE`; * is every other column (default: as the table records)")
	cli.Keyed(f, "type")
	f.StringVar(&rows.KeyName, "key-name", "", "with --layout rows, the `name` of the key's field (default: the only field of the table's key template, or key)")
	f.IntVar(&rows.MaxColumns, "max-columns", 0, "with --layout rows, the most different columns to accept (default 1000)")
	f.BoolVar(&rows.EmptyAsNull, "empty-as-null", false, "with --layout rows, write null for an empty value in a column of numbers, times or booleans")
	f.BoolVar(&rows.WidenDecimals, "widen-decimals", false, "with --layout rows, give a Parquet field's decimals one scale, the largest, so that they need not be text")
	f.StringVar(&rows.MaxErrors, "max-errors", "", "with --layout rows, bad rows to set aside, a `count` or a percentage such as 0.1% (default: none)")
	f.StringVar(&rows.Rejects, "rejects", "", "with --layout rows, a `folder` for rejected rows (default: the job directory)")
}
