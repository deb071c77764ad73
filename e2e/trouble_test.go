package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

// ordersJob returns a load of two families into a new table of two regions, and the cells that it gives.
func ordersJob(hbase testbed.Session, rows int) (run call, table, dir string, want []string) {
	csv, want := orders(rows, 0, "n")
	table, dir = hbase.Create([]string{"k5"}, "d,VERSIONS=2", "n"), hbase.TempURL()
	return bulkload("run", writeFile(hbase.T, "a.csv", csv), "--table", table, "--dir", dir, "--key", "{id}", "--column", "note=n", "--timestamp", "7"),
		table, dir, want
}

func TestWhatLandedIsNotSentAgain(t *testing.T) {
	hbase := testbed.Use(t)
	for fault, filesSent := range map[string]string{"silent": "22", "partial": "122", "late": "222"} {
		run, table, _, want := ordersJob(hbase, 500)
		hbase.Run("fault", table, fault)
		run.with("--rpc-timeout", "1s", "--calls", "1").exits(t, 0)
		var sent []string
		for _, line := range only(hbase.Run("calls", table), func(line string) bool { return strings.HasPrefix(line, "load") }) {
			sent = append(sent, line[len(line)-1:])
		}
		if slices.Sort(sent); strings.Join(sent, "") != filesSent || len(hbase.Run("files", table)) != 4 {
			t.Errorf("%s: the calls had %q files, and the table has %q", fault, sent, hbase.Run("files", table))
		}
		testbed.Equal(t, fault, hbase.Run("scan", table), want)
	}
}

func TestARefusalFailsAtOnceAndKeepsTheFiles(t *testing.T) {
	hbase := alongside(t)
	run, table, dir, want := ordersJob(hbase, 500)
	hbase.Run("fault", table, "deny")
	run.with("--calls", "1").exits(t, 1, "AccessDeniedException")
	status := decode[jobs.Status](bulkload("status", dir, "--json").exits(t, 0))
	if calls := hbase.Run("calls", table); len(calls) != 3 || status.State != "stopped" || status.Regions[1].State != "written" {
		t.Errorf("calls %q, status %+v", calls, status)
	}
	run.with("--family", "n").exits(t, 1, `--family was absent and is now "n"`)
	hbase.Run("fault", table, "none")
	if report := run.report(t, 0); !report.Resumed || report.Stages["sort"]+report.Stages["write"] > 0 {
		t.Errorf("finished work was done again: %+v", report)
	}
	testbed.Equal(t, "scan", hbase.Run("scan", table), want)
	if report := run.report(t, 0); !report.AlreadyDone || report.LoadCalls > 0 {
		t.Errorf("a finished job loaded again: %+v", report)
	}
	for _, file := range must(resolve(t, dir).Walk()) {
		if name := file.Path.String(); !strings.HasSuffix(name, ".json") && !strings.Contains(name, "/lock/") && !strings.Contains(name, "/records/cells/") {
			t.Errorf("%s is left", name)
		}
	}
	check(t, os.WriteFile(run[2], []byte("id,note\n1,2\n"), 0o666))
	run.exits(t, 1, "input 1 was")
}

// stalled starts a job that will take minutes to send its files, and returns once it has its plan.
func stalled(t *testing.T, run call, dir string) *running {
	r := run.with("--bandwidth", "1KiB").start(t)
	if !r.await(func() bool { return stageOf(dir) != "plan" }) {
		t.Fatal(r.stderr.String())
	}
	return r
}

func TestSignalsAndTheLock(t *testing.T) {
	hbase := alongside(t)
	run, table, dir, want := ordersJob(hbase, 20_000)
	for _, signal := range []os.Signal{os.Kill, os.Interrupt, syscall.SIGTERM} {
		holder := stalled(t, run, dir)
		holder.await(func() bool { return must(jobs.ReadStatus(dir)).Holder != "" })
		run.exits(t, 5, fmt.Sprint("pid ", holder.process.Pid))
		bulkload("clean", dir).exits(t, 5)
		if code := holder.stop(signal); signal != os.Kill && (code != 130 || !strings.Contains(holder.stderr.String(), "same command again")) {
			t.Fatalf("%s: exit code %d: %s", signal, code, &holder.stderr)
		}
	}
	bulkload("load", dir, "--table", table).exits(t, 1, "unfinished")
	run.exits(t, 0)
	testbed.Equal(t, "scan", hbase.Run("scan", table), want)
}

func TestALockFromAnotherMachineExpires(t *testing.T) {
	dir := t.TempDir()
	lock := writeIn(t, dir, "lock/000000000007", `{"host":"elsewhere","pid":1,"id":"x","machine":"another"}`)
	build := bulkload("build", writeFile(t, "a.csv", "id,v\n1,2\n"), "--dir", dir, "--key", "{id}")
	build.exits(t, 5, "elsewhere")
	check(t, os.Chtimes(lock, time.Time{}, time.Now().Add(-61*time.Second)))
	build.exits(t, 0)
}

func TestATableThatGoesAwayFailsTheJob(t *testing.T) {
	hbase := testbed.Use(t)
	for command, phrase := range map[string]string{"disable": "is disabled", "drop": "does not exist"} {
		run, table, dir, _ := ordersJob(hbase, 20_000)
		r := run.with("--bandwidth", "2MiB").start(t)
		r.await(func() bool { return stageOf(dir) != "plan" })
		check(t, r.process.Signal(syscall.SIGSTOP))
		hbase.Run(command, table)
		if code := r.stop(syscall.SIGCONT); code != 1 || !strings.Contains(r.stderr.String(), phrase) {
			t.Errorf("%s: exit code %d: %s", command, code, &r.stderr)
		}
	}
}

func TestFlippedBitsNeverReachTheTable(t *testing.T) {
	hbase := alongside(t)
	csv, want := orders(5000, 0, "d")
	dir, table := t.TempDir(), hbase.Create(nil, "d")
	run := bulkload("run", writeFile(t, "a.csv", csv), "--table", table, "--dir", dir, "--key", "{id}", "--timestamp", "7", "--memory", "64KiB", "--verify", "full")
	hbase.Run("fault", table, "deny")
	run.exits(t, 1)
	hbase.Run("fault", table, "none")
	flipBit(t, dir+"/hfiles/"+filesUnder(t, dir+"/hfiles")[0])
	flipBit(t, dir+"/runs/"+filesUnder(t, dir+"/runs")[0])
	bulkload("load", dir, "--table", table).exits(t, 1, "checksum")
	testbed.Equal(t, "after the refusal", hbase.Run("scan", table), nil)
	run.exits(t, 0, "it is written again", "sorted again")
	testbed.Equal(t, "scan", hbase.Run("scan", table), want)
}

func TestVerifyTellsLostCellsFromHiddenOnes(t *testing.T) {
	hbase := alongside(t)
	table, dir := hbase.Create(nil, "d", "t,TTL=60"), t.TempDir()
	input := writeFile(t, "a.csv", "id,v,old\na,1,\nchanged,1,\ndeleted,1,\nexpired,,1\nlost,1,\nnewer,1,\nz,1,\n")
	bulkload("run", input, "--table", table, "--dir", dir, "--key", "{id}", "--column", "old=t", "--timestamp", "7").exits(t, 0)
	hbase.Feed([]string{"lost\td:v\t7\tDelete\t"}, "mutate", table)
	hbase.Run("compact", table)
	hbase.Feed([]string{put("changed", "d:v", "2"), "deleted\td:\t9\tDeleteFamily\t", "newer\td:v\t8\tPut\t2"}, "mutate", table)
	got := *bulkload("verify", dir).report(t, 4, "missing: region ", "row lost", "row changed").Verification
	if got.HiddenByOthers == nil || *got.HiddenByOthers != 2 {
		t.Errorf("the newer cell and the marker are not counted as the work of others: %+v", got)
	}
	if got.Examples, got.HiddenByOthers = nil, nil; fmt.Sprint(got) != fmt.Sprint(jobs.Verification{
		Check: "full", Checked: 7, Missing: 1, Different: 1, HiddenByVersion: 1, HiddenByDelete: 1, HiddenByTTL: 1,
	}) {
		t.Errorf("got %+v", got)
	}
}

func TestChecksBeforeTheWorkAndTheWayBack(t *testing.T) {
	hbase := alongside(t)
	table := hbase.Create(nil, ",COMPACTION_ENABLED=false", "d,hbase.hstore.blockingStoreFiles=3")
	for _, row := range []string{"a", "b"} {
		hbase.Feed([]string{put(row, "d:v", "1")}, "mutate", table)
		hbase.Run("flush", table)
	}
	before, name, striped := hbase.Run("scan", table), testbed.Name(), hbase.TempURL()
	run := bulkload("run", writeFile(t, "a.csv", "id,v\nc,1\n"), "--table", table, "--key", "{id}")
	hbase.Run("erasure-code", striped)
	run.with("--dir", striped+"/job").exits(t, 1, "erasure-coded")
	run.with("--snapshot-before", name).exits(t, 0, "has 2 files in each store")
	testbed.Equal(t, "the way back", copytable("cat", "--snapshot", name).lines(t), before)
	run.with("--snapshot-before", name, "--timestamp", "1").exits(t, 1, "exists already")
}

func TestCleanRemovesOnlyWhatTheJobWrote(t *testing.T) {
	dir := t.TempDir()
	bulkload("build", writeIn(t, dir, "a.csv", "id,v\n1,2\n"), "--dir", dir, "--key", "{id}").exits(t, 0)
	writeIn(t, dir, "hfiles/d/mine", "")
	bulkload("clean", dir).exits(t, 0)
	testbed.Equal(t, "left", filesUnder(t, dir), []string{"a.csv", "hfiles/d/mine"})
	bulkload("clean", dir).exits(t, 1, "not a job directory")
}
