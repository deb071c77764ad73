package main

import (
	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/jobs"
)

const rootUsage = "HBase's root directory, or where ExportSnapshot copied to, a path or `URL` (default: hbase.rootdir)"

// sourceFlags name a snapshot and choose rows, times and families of it.
func sourceFlags(command *cobra.Command, source *jobs.Source, chosen *jobs.Selection) {
	f := command.Flags()
	f.StringVar(&source.Snapshot, "snapshot", "", "the `name` of the snapshot to read")
	f.StringVar(&source.Root, "root", "", rootUsage)
	f.StringVar(&source.Table, "from-table", "", "snapshot this live `table`, and delete that snapshot when done")
	f.StringVar(&source.ZK, "source-zk", "", "the ZooKeeper of --from-table, `HOST[:PORT],...[/znode]` (default: that of --source-conf, or as --zk)")
	cli.BootstrapFlag(command, "source-bootstrap", "source-zk", &source.ZK)
	cli.SourceAccessFlags(command)
	f.StringVar(&source.Salt, "source-salt", "", "the salt of a source that records none, `[SCHEME:]N`")
	key := func(key *cell.Key, name, usage string) { f.Var((*keyValue)(key), name, usage) }
	key(&chosen.Prefix, "prefix", "only keys that begin with this, without the salt")
	key(&chosen.Start, "start", "the first key, without the salt")
	key(&chosen.Stop, "stop", "the key to stop before, without the salt")
	key(&chosen.StartRow, "startrow", "the first row, as it is stored")
	key(&chosen.StopRow, "stoprow", "the row to stop before, as it is stored")
	f.Var((*timeValue)(&chosen.StartTime), "starttime", "the oldest timestamp, in milliseconds or as a date")
	f.Var((*timeValue)(&chosen.EndTime), "endtime", "the timestamp to stop before")
	f.StringSliceVar(&chosen.Families, "families", nil, "only these `families`; OLD:NEW renames one")
	f.StringSliceVar(&chosen.DropFamilies, "drop-families", nil, "`families` to leave out")
	f.IntVar(&chosen.Versions, "versions", 0, "the most versions of a cell (default: all)")
}

// cellFlags choose among the cells of those rows.
func cellFlags(command *cobra.Command, chosen *jobs.Selection) {
	f := command.Flags()
	f.BoolVar(&chosen.VisibleOnly, "visible-only", false, "apply deletes, versions and TTL as a scan does, and leave the markers out")
	columnsFlag(command, chosen)
	f.StringVar(&chosen.Where, "where", "", "only rows whose newest value fits, `FAMILY:QUALIFIER=VALUE`, with =, !=, <, <=, > or >=")
	f.StringVar(&chosen.IfMissing, "if-missing", "", "`what` --where does with a row that lacks the column: skip or keep")
}

func columnsFlag(command *cobra.Command, chosen *jobs.Selection) {
	command.Flags().StringSliceVar(&chosen.Columns, "columns", nil, "only these columns, `FAMILY:QUALIFIER,...`")
}

func byBlocksFlag(command *cobra.Command, byBlocks *bool) {
	command.Flags().BoolVar(byBlocks, "by-blocks", false, "copy blocks without decoding them: faster, and the report has no digest or full counts")
}

func saltFlag(command *cobra.Command, salt *string) {
	command.Flags().StringVar(salt, "salt", "", "replace the source's salt, `[SCHEME:]N`, or remove it with none (default: keys stay)")
}
