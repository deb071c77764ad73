package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/testbed"
)

// loadedByDir are the fixtures that are also finished by "bulkload load DIR". Each costs another table.
var loadedByDir = []string{"load-built", "load-taken", "copy-staged", "build-done"}

func TestReleasedJobs(t *testing.T) {
	shared := newBed(alongside(t))
	eachRelease(t, func(t *testing.T, r release) {
		paths := must(filepath.Glob(r.path("jobs", "*.zip")))
		if len(paths) == 0 {
			t.Fatalf("%s has no jobs", r)
		}
		run := func(name, path string, test func(bed, *fixture)) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				b, f := shared.in(t), readFixture(t, path)
				f.moveTo(t, b.newSite(r, f))
				b.place(f)
				test(b, f)
			})
		}
		for _, path := range paths {
			run(strings.TrimSuffix(filepath.Base(path), ".zip"), path, func(b bed, f *fixture) {
				showsStatus(b.T, f)
				cleans(b, f)
				b.place(f)
				resumes(b, f)
			})
		}
		for _, name := range loadedByDir {
			run(name+"-by-load", r.path("jobs", name+".zip"), loads)
		}
		run("load-writing-by-load", r.path("jobs", "load-writing.zip"), func(b bed, f *fixture) {
			bulkload("load", f.dir(), "--table", f.Site.Table).exits(b.T, 1, "unfinished")
			testbed.Equal(b.T, "the table", b.Run("scan", f.Site.Table), nil)
		})
		run("load-done-then-dropped", r.path("jobs", "load-done.zip"), startsAgainAfterADrop)
		run("load-done-then-undone", r.path("jobs", "load-done.zip"), isUndone)
	})
}

// releasedStatus and releasedReport have only fields that every release has.
type releasedStatus struct {
	Dir, Table, Planned, State string
	Stages                     []struct {
		Name        string
		Done, Total int
	}
	Regions []struct {
		Start, State string
		Files, Bytes int
	}
}

type releasedReport struct {
	Dir         string
	Timestamp   int64
	Resumed     bool
	AlreadyDone bool               `json:"already_done"`
	LoadCalls   int                `json:"load_calls"`
	Stages      map[string]float64 `json:"stage_seconds"`
}

func showsStatus(t testing.TB, f *fixture) {
	var want releasedStatus
	check(t, json.Unmarshal(f.Status, &want))
	if got := decode[releasedStatus](bulkload("status", f.dir(), "--json").exits(t, 0)); !reflect.DeepEqual(got, want) {
		t.Errorf("the status is\n%+v\nand the release's was\n%+v", got, want)
	}
}

func cleans(b bed, f *fixture) {
	t := b.T
	inputs := readFolder(t, f.Site.Work+"/inputs")
	bulkload("clean", f.dir()).exits(t, 0)
	for name := range b.look(f.Site) {
		switch staged := strings.HasPrefix(name, "hdfs"+stagingFolder); {
		case staged && f.count("load-.*-token") == 0: // the release died before it recorded this folder
			check(t, b.owner.RemoveAll(strings.TrimPrefix(name, "hdfs")))
		case staged || strings.HasPrefix(name, f.folder()+"/"):
			t.Fatalf("clean has left %s", name)
		}
	}
	if !maps.EqualFunc(inputs, readFolder(t, f.Site.Work+"/inputs"), slices.Equal) {
		t.Fatal("clean has changed the inputs")
	}
	if f.Splits != nil {
		testbed.Equal(t, "the table after clean", b.Run("scan", f.Site.Table), f.Cells)
	}
	leavesNoSnapshot(b, f)
}

func leavesNoSnapshot(b bed, f *fixture) {
	if p := f.plan(b.T).Copy; p.OwnOn != "" && slices.Contains(b.Run("snapshots"), p.Snapshot) {
		b.T.Fatalf("the job's snapshot %s is left", p.Snapshot)
	}
}

// resumes runs the release's command line, which names no --dir for most kinds.
func resumes(b bed, f *fixture) {
	t := b.T
	report := decode[releasedReport](f.command().with("--json").exits(t, f.Exit))
	finished := f.count("done-") > 0
	repeats := strings.Contains(f.Command, " repair ") || strings.Contains(f.Command, "--from-table")
	isTree := strings.HasPrefix(f.Command, "bulkload load ") // it counts as resumed once it has sent a file
	_, wrote := report.Stages["write"]
	switch {
	case report.Dir != f.dir():
		t.Errorf("the job ran in %s, and the release's is in %s", report.Dir, f.dir())
	case finished && repeats:
	case !report.Resumed && !isTree:
		t.Errorf("the job was not resumed: %+v", report)
	case finished && (!report.AlreadyDone || report.LoadCalls > 0):
		t.Errorf("a finished job has run again: %+v", report)
	case wrote && f.count("built") > 0 && f.count("load-.*-intent") == 0:
		t.Errorf("finished files were written again: %+v", report)
	}
	switch {
	case f.Splits != nil:
		f.judge(t, b.Run("scan", f.Site.Table), f.plan(t).Timestamp)
	case strings.Contains(f.Command, " export "):
		table := testbed.Name()
		bulkload("run", f.Site.Work+"/job", "--table", table, "--create").in("HOME="+t.TempDir()).exits(t, 0)
		f.judge(t, b.Run("scan", table), 7)
	default:
		f.judge(t, slices.Sorted(slices.Values(bulkload("cat", f.dir()).lines(t))), f.plan(t).Timestamp)
	}
	leavesNoSnapshot(b, f)
}

func loads(b bed, f *fixture) {
	table := f.Site.Table
	if table == "" {
		table = b.tableOf([]string{"r30"}, nil)
	}
	bulkload("load", f.dir(), "--table", table).exits(b.T, f.Exit)
	f.judge(b.T, b.Run("scan", table), f.plan(b.T).Timestamp)
}

func startsAgainAfterADrop(b bed, f *fixture) {
	b.Run("drop", f.Site.Table)
	b.Feed(f.Splits, append([]string{"create", f.Site.Table}, releaseFamilies...)...)
	report := decode[releasedReport](f.command().with("--json").exits(b.T, 0))
	f.judge(b.T, b.Run("scan", f.Site.Table), report.Timestamp)
}

// isUndone takes back a job that kept no list of its cells.
func isUndone(b bed, f *fixture) {
	later := cellAt("r00", "d:text", time.Now().UnixMilli(), "later")
	b.Feed([]string{later}, "mutate", f.Site.Table)
	bulkload("undo", f.dir(), "--apply", "--zk", b.ZK).exits(b.T, 0)
	testbed.Equal(b.T, "the table", b.Run("scan", f.Site.Table), []string{later})
}

// judge compares cells with the inputs' rows. Those of a CSV file must have the plan's timestamp.
func (f *fixture) judge(t testing.TB, got []string, planned int64) {
	t.Helper()
	_, want := releaseRows()
	for i := 0; i < len(want) && strings.Contains(f.Command, ".csv"); i++ {
		want[i] = strings.Replace(want[i], "\t7\t", fmt.Sprintf("\t%d\t", planned), 1)
	}
	testbed.Equal(t, "the cells", got, withSalt(want, f.Salt))
}
