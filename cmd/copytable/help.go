package main

import "github.com/hbulk/hbulk/internal/cli"

var subjects = []cli.Subject{
	{Title: "The source", Names: "snapshot root from-table namespace exclude source-salt quick"},
	{Title: "Choosing rows and cells",
		Names: "prefix start stop startrow stoprow where if-missing families drop-families columns starttime endtime versions visible-only"},
	{Title: "Copying", Names: "salt by-blocks full"},
	{Title: "Comparing and repairing", Names: "target-snapshot target-root list read-all apply remove masked"},
	{Title: "Exporting", Names: "format layout type key-name max-columns empty-as-null widen-decimals max-errors rejects"},
	{Title: "Statistics", Names: "write-splits largest-rows"},
	{Title: "The spellings of HBase's CopyTable", Names: "new.name peer.adr all.cells", Last: true},
}
