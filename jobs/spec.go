// Package jobs runs whole jobs: it is what the bulkload and copytable commands call.
//
// A job may be stopped at any moment. Calling the same function with the same spec finishes it, and
// does nothing if it is finished. A spec is what a job does, and cannot change once it has begun.
// A Runtime is how it goes about that, and may differ from one attempt to the next.
//
// [BulkLoad] loads files or a program's own [Records], and [Load] loads HFiles. [CopyTable], [Sync], [Diff],
// [Repair] and [Stats] work from snapshots. Each returns a [Report], and [Scan] reads a salted table.
package jobs

import (
	"io"
	"log/slog"
	"time"

	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/host"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// Errors that callers can tell apart with errors.Is.
var (
	// ErrSpec marks a spec or runtime that makes no sense, whatever the data.
	ErrSpec = job.ErrSpec
	// ErrHeld means that another process is working on the job.
	ErrHeld = jobdir.ErrHeld
	// ErrDiffers means that a table does not hold what it should. It comes with a report.
	ErrDiffers = verify.ErrDiffers
)

// Cluster says where HBase is and how patient to be with it. Zero values come from hbase-site.xml
// in HBASE_CONF_DIR, and then from HBase's own defaults.
type Cluster struct {
	ZK               string        // ZooKeeper as HOST[:PORT],...[/znode], or masters and region servers as hbase+rpc://HOST[:PORT],...
	RPCTimeout       time.Duration // of one call
	OperationTimeout time.Duration // of a call with all its retries
	Pause            time.Duration // the unit of the backoff between retries
	Retries          *int
}

// Environment is the site files, the login and the connections to file systems that jobs use. Any number
// of jobs can share one, and a process can have one for each cluster. Its only public method is Close.
type Environment = host.Host

// NewEnvironment returns what variables such as HBASE_CONF_DIR and KRB5_CLIENT_KTNAME lead to, as getenv gives them.
// HBULK_SOURCE_CONF, HBULK_SOURCE_KEYTAB and HBULK_SOURCE_PRINCIPAL give the source of a copy its own site files and login.
func NewEnvironment(getenv func(name string) string) *Environment { return host.New(getenv) }

// Runtime is how a job is carried out.
type Runtime struct {
	Cluster Cluster
	// Environment is the site files, the login and the file systems. The default is the process's own.
	Environment *Environment
	// Dir is the job directory. The default is a folder on the cluster's file system that depends on
	// the spec and the inputs.
	Dir     string
	Workers int   // default: all cores
	Memory  int64 // for sorting, in bytes; default 1 GiB
	DryRun  bool  // plan and report, and write nothing

	// Engine is who runs the sort and write tasks: "local" (the default), "exec:PROGRAM", or "yarn" or "spark", which
	// ship the running program and so are for the two commands. Workers is then the number of tasks at
	// once, by default 64, and Memory is each one's.
	Engine        string
	HadoopOptions []string // KEY=VALUE, for "yarn"
	SparkOptions  []string // KEY=VALUE, for "spark"
	// RunReplicas is how many replicas an engine's sorted runs get on HDFS. The default is 1, since a lost run is made again.
	RunReplicas int

	// AllFiles takes the files of a folder that are still being written, or that a table format keeps.
	AllFiles bool
	// Again loads a finished job's cells once more, though that brings back what was deleted since.
	Again bool
	// ForgetFiles lets Clean remove the ledger of a job with NewFilesOnly, whose next run then loads every file again.
	ForgetFiles bool

	Create       bool // the table, if it is missing
	AllowPhoenix bool
	// AllowMismatch loads a table that records another key template or other column types, or files whose types differ.
	AllowMismatch bool
	// TableOptions ("KEY=VALUE") and FamilyOptions ("[FAMILY:]KEY=VALUE") are settings of a table that Create makes.
	TableOptions, FamilyOptions []string
	// CompactAfter major-compacts the regions that have been loaded.
	CompactAfter bool
	// Via is "bulk" (the default) or "put".
	Via string
	// Verify is "edges" (the default), which reads each file's first and last cell back, or "full".
	Verify string
	// FailIfHidden ends a job with ErrDiffers if newer cells or markers of others hide some of its cells. It implies the full check.
	FailIfHidden bool
	// KeepSnapshots is how many snapshots with one SnapshotBefore to keep, this run's included. 0 keeps all.
	KeepSnapshots int
	// SnapshotBefore names a snapshot of the table to take before anything is loaded. "{time}" in it stands for the time of planning.
	SnapshotBefore string
	Bandwidth      int64 // bytes a second to the cluster; 0 is no limit
	WriteBuffer    int   // bytes of puts that each sender gathers; default 2 MiB
	CallsPerRegion int   // with puts, in flight; default 1
	CallsPerServer int   // in flight; default 2
	Calls          int   // in flight in all; default 100

	Stdin    io.Reader      // the input named "-"
	Log      *slog.Logger   // for notices and warnings
	Progress func(Progress) // called a few times a second, from one goroutine
}

// Progress is how far a stage has come, in bytes.
type Progress struct {
	Stage       string
	Done, Total int64
	Elapsed     time.Duration
}

// Target is the table that a job fills, and how its files are written.
type Target struct {
	Table string `json:"table,omitempty"`

	// A table that exists keeps its regions. For a new one, or for files without a table:
	Regions    int    `json:"regions,omitempty"`
	Splits     string `json:"splits,omitempty"`      // even (the default), hex, decimal or uniform
	SplitsFile string `json:"splits_file,omitempty"` // one escaped key a line
	// SplitPrefix keeps rows with one prefix in one region: a length in bytes, or an escaped delimiter.
	SplitPrefix string `json:"split_prefix,omitempty"`
	// MaxVersions is the VERSIONS of a new table's families.
	MaxVersions int `json:"max_versions,omitempty"`

	// These are as in hfilewriter.Options. The default is each family's own setting.
	Compression string `json:"compression,omitempty"`
	Encoding    string `json:"encoding,omitempty"`
	Bloom       string `json:"bloom,omitempty"`
	BlockSize   int    `json:"block_size,omitempty"`

	// BuildOnly stops once the HFiles are in the job directory. It needs no table.
	BuildOnly bool `json:"build_only,omitempty"`
}
