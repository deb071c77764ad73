package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/jobs"
)

// Runtime returns a runtime that reports to the console, for flags to fill in.
func (a *App) Runtime() *jobs.Runtime {
	return &jobs.Runtime{Environment: a.Host, Stdin: os.Stdin, Log: slog.New(a.console), Progress: a.console.progress}
}

// ClusterFlags say where the cluster is.
func ClusterFlags(command *cobra.Command, c *jobs.Cluster) {
	f := command.Flags()
	f.StringVar(&c.ZK, "zk", "", "the cluster's ZooKeeper, `HOST[:PORT],...[/znode]` (default: hbase-site.xml in HBASE_CONF_DIR)")
	BootstrapFlag(command, "bootstrap", "zk", &c.ZK)
	f.DurationVar(&c.RPCTimeout, "rpc-timeout", 0, "limit for one call (default: hbase.rpc.timeout, or 1m)")
	f.DurationVar(&c.OperationTimeout, "operation-timeout", 0, "limit for a call with its retries (default: hbase.client.operation.timeout, or 20m)")
	f.DurationVar(&c.Pause, "pause", 0, "unit of the backoff between retries (default: hbase.client.pause, or 100ms)")
	f.Var(Optional(&c.Retries), "retries", "how often to try a call again (default: hbase.client.retries.number, or 15)")
}

// BootstrapFlag defines the flag that names a cluster in place of a flag for its ZooKeeper.
func BootstrapFlag(command *cobra.Command, name, zkName string, address *string) {
	usage := "in place of --" + zkName + ": some masters or region servers of the cluster, `HOST[:PORT],...`"
	command.Flags().Func(name, usage, func(hosts string) error {
		*address = cluster.BootstrapPrefix + hosts
		return nil
	})
	own, zk := command.Flags().Lookup(name), command.Flags().Lookup(zkName)
	own.Value, zk.Value = exclusiveValue{own.Value, zk}, exclusiveValue{zk.Value, own}
}

// exclusiveValue is that of a flag which cannot be given together with another.
type exclusiveValue struct {
	pflag.Value
	other *pflag.Flag
}

func (v exclusiveValue) Set(text string) error {
	if v.other.Changed {
		return fmt.Errorf("--%s names the cluster already", v.other.Name)
	}
	return v.Value.Set(text)
}

// WorkFlags tune the work on this machine.
func WorkFlags(command *cobra.Command, rt *jobs.Runtime) {
	WorkersFlag(command, rt)
	command.Flags().Var(memoryValue{Size(&rt.Memory), &rt.Memory}, "memory", "memory to sort in (default 1GiB)")
}

// WorkersFlag is WorkFlags for a verb that does not sort.
func WorkersFlag(command *cobra.Command, rt *jobs.Runtime) {
	command.Flags().IntVar(&rt.Workers, "workers", 0, "parallel workers (default: all cores)")
}

// DirFlag names the job directory.
func DirFlag(command *cobra.Command, rt *jobs.Runtime) {
	command.Flags().StringVar(&rt.Dir, "dir", "", "the job directory, a path or `URL`; the same command with the same directory resumes")
}

// BuildFlags are those of every job that writes HFiles.
func (a *App) BuildFlags(command *cobra.Command, t *jobs.Target, rt *jobs.Runtime) {
	f := command.Flags()
	f.StringVar(&t.Table, "table", "", "the target table, `[NAMESPACE:]NAME`")
	DirFlag(command, rt)
	f.BoolVar(&rt.DryRun, "dry-run", false, "show the first cells, the regions and any warnings, and write nothing")
	f.IntVar(&t.Regions, "regions", 0, "regions of a new table, or of files without a table")
	f.StringVar(&t.Splits, "splits", "", "`how` to place --regions: even (by the data; the default), hex, decimal or uniform")
	f.StringVar(&t.SplitsFile, "splits-file", "", "a `file` of split points, one a line, with \\xNN escapes")
	f.StringVar(&t.SplitPrefix, "split-prefix", "", "keep rows in one region that share a key prefix, given by its `LENGTH` or a delimiter")
	f.IntVar(&t.MaxVersions, "max-versions", 0, "VERSIONS of a new table's families")
	f.StringVar(&t.Compression, "compression", "", "the `codec` of the files: none, gz, snappy, lz4, zstd, zstd-hbase or zstd-hadoop (default: the family's)")
	f.StringVar(&t.Encoding, "encoding", "", "block `encoding`: none, prefix, diff, fast_diff or row_index_v1 (default: the family's)")
	f.StringVar(&t.Bloom, "bloom", "", "bloom `filter`: row, rowcol, rowprefix:LENGTH or none (default: the family's)")
	f.Var(Size(&t.BlockSize), "block-size", "size of data blocks (default: the family's, or 64KiB)")
	WorkFlags(command, rt)
	ClusterFlags(command, &rt.Cluster)
	a.JobFlags(command)
}

// LoadFlags are those of every job that fills a table.
func LoadFlags(command *cobra.Command, rt *jobs.Runtime) {
	FillFlags(command, rt)
	command.Flags().BoolVar(&rt.Again, "again", false, "load a finished job once more, though that brings back what was deleted since")
	failIfHiddenFlag(command, rt)
	ChangeFlags(command, rt)
}

// FillFlags are those of LoadFlags that a sync has too.
func FillFlags(command *cobra.Command, rt *jobs.Runtime) {
	f := command.Flags()
	f.BoolVar(&rt.Create, "create", false, "create the table, and its namespace, if it is missing")
	f.StringArrayVar(&rt.TableOptions, "table-option", nil, "a setting of the new table, `KEY=VALUE`, such as MAX_FILESIZE=21474836480")
	f.StringArrayVar(&rt.FamilyOptions, "family-option", nil, "a setting of its families, or of one, `[FAMILY:]KEY=VALUE`, such as TTL=86400")
	f.BoolVar(&rt.CompactAfter, "compact-after", false, "major-compact the loaded regions, which gives their servers local files")
	f.StringVar(&rt.Verify, "verify", "edges", "`check` after the load: edges (each file's first and last cell) or full (every cell)")
}

// PutFlags let a job use the write path.
func PutFlags(command *cobra.Command, rt *jobs.Runtime) {
	f := command.Flags()
	f.StringVar(&rt.Via, "via", "bulk", "the `way` into the table: bulk (HFiles) or put (the write path, which needs no file system)")
	f.Var(Size(&rt.WriteBuffer), "write-buffer", "puts that each sender gathers (default 2MiB)")
	f.IntVar(&rt.CallsPerRegion, "calls-per-region", 1, "most calls with puts in flight to one region")
}

// ChangeFlags are those of every job that changes a table.
func ChangeFlags(command *cobra.Command, rt *jobs.Runtime) {
	f := command.Flags()
	f.StringVar(&rt.SnapshotBefore, "snapshot-before", "", "snapshot the table under this `name` before loading; {time} in it gives each run its own")
	f.Var(countValue{&rt.KeepSnapshots}, "keep-snapshots", "after the load, delete this job's snapshots but for the newest `N` (default: keep all)")
	f.BoolVar(&rt.AllowMismatch, "allow-mismatch", false, "load a table that was created with another key template or other column types, or files whose types differ")
	CallFlags(command, rt)
}

// CallFlags are those of ChangeFlags that have nothing to do with snapshots.
func CallFlags(command *cobra.Command, rt *jobs.Runtime) {
	f := command.Flags()
	f.BoolVar(&rt.AllowPhoenix, "allow-phoenix", false, "load a table that Phoenix manages; this writes neither Phoenix's value encodings nor its column names, and its indexes go stale")
	f.Var(Size(&rt.Bandwidth), "bandwidth", "most bytes a second to send to the cluster (default: no limit)")
	f.IntVar(&rt.CallsPerServer, "calls-per-server", 2, "most calls in flight to one region server")
	f.IntVar(&rt.Calls, "calls", 100, "most calls in flight in all")
}

type sizeValue[N int | int64] struct{ bytes *N }

// Size makes a flag of a number of bytes, such as 512MiB. As in Hadoop and Java, every unit is a
// power of 1024.
func Size[N int | int64](bytes *N) pflag.Value { return sizeValue[N]{bytes} }

var sizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?(?:/S)?$`)

func (v sizeValue[N]) Set(text string) error {
	parts := sizeForm.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return errors.New("write a size such as 64KiB, 512MiB or 2GiB")
	}
	number, _ := strconv.ParseFloat(parts[1], 64)
	if parts[2] != "" {
		number *= math.Pow(1024, float64(1+strings.Index("KMGT", parts[2])))
	}
	if number < 1 || number > 1<<60 {
		return errors.New("the size is out of range")
	}
	*v.bytes = N(number)
	return nil
}

func (v sizeValue[N]) String() string { return "" }
func (v sizeValue[N]) Type() string   { return "size" }

type optionalValue[N int | int64] struct{ number **N }

// Optional makes a flag of a number for which 0 is not the same as leaving it out.
func Optional[N int | int64](number **N) pflag.Value { return optionalValue[N]{number} }

func (v optionalValue[N]) Set(text string) error {
	number, err := strconv.ParseInt(text, 10, 64)
	if *v.number = new(N(number)); err != nil {
		return errors.New("write a whole number")
	}
	return nil
}

func (v optionalValue[N]) String() string { return "" }
func (v optionalValue[N]) Type() string   { return "int" }
