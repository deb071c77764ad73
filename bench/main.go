// Bench runs one comparison of hbulk with its peers, side by side on this machine, and says which
// targets are met. It expects the binaries in bin/, and keeps its generated inputs for the next run.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

type comparison struct {
	about string
	run   func(*bench) error
}

var comparisons = map[string]comparison{
	"sort":      {"orders to Snappy HFiles, against GNU sort on the same file", compareWithSort},
	"importtsv": {"orders to Snappy HFiles, against ImportTsv and GNU sort", compareWithImportTsv},
	"workloads": {"narrow, wide and skewed to Snappy HFiles, against ImportTsv", compareWorkloads},
	"codecs":    {"orders with gzip, and with FAST_DIFF and Snappy, against ImportTsv", compareCodecs},
	"sizes":     {"the size of files in the other codecs, against ImportTsv's", compareSizes},
	"load":      {"orders from a file to a readable table on HDFS, against ImportTsv and completebulkload", compareLoads},
	"replace":   {"orders with --replace, against a plain load, into a table that has them", compareReplace},
	"resplit":   {"a snapshot of orders from 16 regions into 64, against CopyTable", compareResplits},
	"diff":      {"two snapshots of orders, against HashTable and SyncTable", compareDiffs},
	"puts":      {"a fifth of orders by puts, against ImportTsv's", comparePuts},
	"opentsdb":  {"a backfill of data points, against tsdb import", compareBackfills},
	"checks":    {"the share of the always-on checks in a load", measureChecks},
	"formats":   {"orders as Parquet, ORC, Avro and JSON Lines, against TSV", compareFormats},
	"shaping":   {"orders with one --where and one --set, against a plain load", compareShaping},
	"landing":   {"100,000 files of which none is new, against listing them", compareLanding},
	"workers":   {"two workers against one", compareWorkers},
	"regions":   {"5,000 regions against 16, with ulimit -n 256", compareRegions},
	"release":   {"orders to HFiles and into a table, against the last release", compareWithRelease},
	"scale":     {"ten times the rows with --memory 256MiB", compareScale},
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "hbulk-bench"), "where inputs and outputs go")
	flag.IntVar(&b.runs, "runs", 5, "runs of each fast program; the median counts")
	flag.IntVar(&b.peerRuns, "peer-runs", 1, "runs of each stock tool, which take minutes")
	flag.Float64Var(&b.scale, "scale", 1, "a factor for the number of rows")
	flag.StringVar(&b.release, "release", "6551dc6", "the commit that the comparison \"release\" builds")
	flag.Parse()
	name := flag.Arg(0)
	if name == "" {
		name = "sort"
	}
	chosen, ok := comparisons[name]
	if !ok {
		for _, name := range slices.Sorted(maps.Keys(comparisons)) {
			fmt.Printf("%-20s %s\n", name, comparisons[name].about)
		}
		if name != "list" {
			log.Fatalf("no comparison is named %q", name)
		}
		return
	}
	fmt.Println(chosen.about)
	if err := b.run(chosen); err != nil {
		log.Fatal(err)
	}
}
