package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

const loadedBefore = "--new-files-only loads each file once"

func snapshotsLike(h testbed.Session, prefix string) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(h.Run("snapshots"), func(name string) bool { return !strings.HasPrefix(name, prefix) })))
}

func TestKeepSnapshotsRemovesOnlyTheJobsOwn(t *testing.T) {
	h := alongside(t)
	table, in := h.Create(nil, "d", "e"), t.TempDir()
	night := func(n int) call {
		return bulkload("run", writeIn(t, in, fmt.Sprint(n, ".csv"), fmt.Sprintf("id,v\n%d,x\n", n)), "--table", table, "--key", "{id}",
			"--snapshot-before", table+"-{time}", "--keep-snapshots", "2").in(h.Env()...)
	}
	persons := table + "-20200101T000000.000Z"
	h.Run("snapshot", table, persons)
	others := night(0).with("--family", "e").report(t, 0).Snapshot

	first := night(1).report(t, 0)
	if want := table + "-" + time.UnixMilli(first.Timestamp).UTC().Format("20060102T150405.000Z"); first.Snapshot != want {
		t.Errorf("the snapshot is %s, want %s", first.Snapshot, want)
	}
	bulkload("clean", first.Dir).in(h.Env()...).exits(t, 0)
	// A person deletes the second night's, and takes another under its name.
	second := night(2).report(t, 0).Snapshot
	h.Run("delete-snapshot", second)
	h.Run("snapshot", table, second)

	// A run that fails after its snapshot removes none, and keeps its own when it is resumed.
	h.Run("fault", table, "deny")
	third := night(3).with("--retries", "0")
	failed := third.report(t, 1).Snapshot
	h.Run("fault", table, "none")
	testbed.Equal(t, "snapshots after a failure", snapshotsLike(h, table), []string{persons, others, first.Snapshot, second, failed})
	if resumed := third.report(t, 0); resumed.Snapshot != failed || !resumed.Resumed {
		t.Errorf("%+v, want snapshot %s", resumed, failed)
	}
	fourth := night(4).report(t, 0, "deleted snapshot "+first.Snapshot).Snapshot
	testbed.Equal(t, "snapshots", snapshotsLike(h, table), []string{persons, others, second, failed, fourth})
}

func TestACopyKeepsItsSnapshots(t *testing.T) {
	h := alongside(t)
	source, table := h.Create(nil, "d"), h.Create(nil, "d")
	h.Feed([]string{put("a", "d:v", "1")}, "mutate", source)
	run := copytable("run", "--from-table", source, "--table", table, "--snapshot-before", table+"-{time}", "--keep-snapshots", "1").in(h.Env()...)
	run.exits(t, 0)
	last := run.report(t, 0).Snapshot
	testbed.Equal(t, "snapshots", snapshotsLike(h, table), []string{last})
}

func TestHousekeepingFlagsAreCheckedFirst(t *testing.T) {
	run := bulkload("run", writeFile(t, "a.csv", "id,v\n1,2\n"), "--table", "t", "--key", "{id}")
	run.with("--keep-snapshots", "2").exits(t, 2, "{time}")
	run.with("--keep-snapshots", "2", "--snapshot-before", "fixed").exits(t, 2, "{time}")
	run.with("--keep-snapshots", "0", "--snapshot-before", "a{time}").exits(t, 2, "from 1")
	for _, name := range []string{"a-{date}", "-{time}", "a:{time}"} {
		run.with("--snapshot-before="+name).exits(t, 2, "a name has letters")
	}
	dir := t.TempDir()
	bulkload("clean", dir, "--older-than", "30").exits(t, 2, "30d")
	bulkload("clean", "", "--older-than", "30d").exits(t, 2, "empty")
	bulkload("clean", dir, "--dry-run").exits(t, 2, "--older-than")
	bulkload("clean", dir, "--older-than", "30d", "--forget-files").exits(t, 2, "never removes a ledger")
	bulkload("jobs", filepath.Join(dir, "missing")).exits(t, 1, "missing")
}

func TestARunWarnsOfFilesLoadedBefore(t *testing.T) {
	h := alongside(t)
	table, in := h.Create(nil, "d"), t.TempDir()
	run := bulkload("run", in, "--table", table, "--key", "{id}").in(h.Env()...)
	quiet := func(what string, c call) {
		t.Helper()
		if o := c.exits(t, 0); strings.Contains(o.stderr, loadedBefore) {
			t.Errorf("%s warns: %s", what, o.stderr)
		}
	}
	add := func(name string) { writeIn(t, in, name+".csv", "id,v\n"+name+",x\n") }
	add("a")
	add("n")
	quiet("the first run", run)
	add("x")
	run.with("--dry-run").exits(t, 0, "loaded 2 of these 3 files", loadedBefore)
	quiet("a replace", run.with("--replace", "--dry-run"))
	h.Feed([]string{"m"}, "split", table) // so that all regions are newer, as those of a new table are
	if report := run.with("--dir", h.TempURL()).report(t, 0, "loaded 2 of these 3 files"); len(report.Warnings) != 1 {
		t.Errorf("%q", report.Warnings)
	}
	run.exits(t, 0, "loaded 3 of these 3 files")
	quiet("a finished job", run)
	quiet("a dry run of a finished job", run.with("--dry-run"))

	h.Run("drop", table)
	h.Run("create", table, "d")
	h.Feed([]string{put("a", "d:v", "the application's")}, "mutate", table)
	add("y")
	quiet("a run into a new table", run)
}

func TestOnlySomeFlagsNeedAHome(t *testing.T) {
	h := alongside(t)
	table := h.Create(nil, "d")
	run := bulkload("run", writeFile(t, "a.csv", "id,v\n1,2\n"), "--table", table, "--key", "{id}", "--via", "put", "--timestamp", "7", "--dir", t.TempDir(),
		"--snapshot-before", table+"-{time}").in("HOME=" + writeFile(t, "no-folder", "")).in(h.Env()...)
	run.with("--keep-snapshots", "1").exits(t, 1, "--keep-snapshots needs the history")
	testbed.Equal(t, "the table", h.Run("scan", table), nil)
	if report := run.report(t, 0); len(report.Warnings) > 0 {
		t.Errorf("%q", report.Warnings)
	}
	testbed.Equal(t, "the table", h.Run("scan", table), []string{put("1", "d:v", "2")})
}

func TestFailIfHidden(t *testing.T) {
	h := alongside(t)
	table, in := h.Create(nil, "d"), t.TempDir()
	// The job hides cells of its own, by a newer version and by a marker.
	csv := "id,v,at,op\nb,old,5,\nb,new,6,\nc,gone,5,\nc,,6,D\n"
	for i := range 40 {
		csv += fmt.Sprintf("r%02d,x,7,\n", i)
	}
	writeIn(t, in, "a.csv", csv)
	flags := []string{"--table", table, "--key", "{id}", "--timestamp-field", "at", "--delete-if", "op=D"}
	run := bulkload("run", in).with(flags...).in(h.Env()...)
	first := run.with("--fail-if-hidden").report(t, 0)
	if v := first.Verification; v.Check != "full" || v.HiddenByVersion+v.HiddenByDelete == 0 || *v.HiddenByOthers != 0 {
		t.Errorf("%+v", v)
	}
	h.Feed([]string{cellAt("r11", "d:v", 9, "newer"), "r23\td:\t9\tDeleteFamily\t"}, "mutate", table)
	run.exits(t, 0)
	if again := run.with("--fail-if-hidden").report(t, 4, "do not see 2 of"); !again.AlreadyDone || *again.Verification.HiddenByOthers != 2 {
		t.Errorf("%+v", again)
	}
	bulkload("verify", first.Dir, "--fail-if-hidden").in(h.Env()...).exits(t, 4, "do not see 2 of")

	// A batch with hidden cells is finished all the same, and does not hold up the next.
	landing := run.with("--new-files-only", "--fail-if-hidden", "--via", "put", "--dir", t.TempDir())
	landing.exits(t, 4, "do not see 2 of")
	writeIn(t, in, "b.csv", "id,v,at,op\nz,x,7,\n")
	if report := landing.report(t, 0); report.Rows.Written != 1 {
		t.Errorf("%+v", report)
	}
}

func statesOf(all []jobs.Summary, root string) (states []string) {
	for _, s := range all {
		states = append(states, strings.TrimPrefix(s.Dir, root+"/")+" "+s.State)
	}
	return slices.Sorted(slices.Values(states))
}

func TestListingAndCleaningOldJobs(t *testing.T) {
	h := alongside(t)
	table, root, in := h.Create(nil, "d"), t.TempDir(), t.TempDir()
	env := append(h.Env(), "HOME="+t.TempDir())
	load := func(name string) call {
		return bulkload("run", writeIn(t, in, name+"/a.csv", "id,v\n"+name+",x\n"), "--table", table, "--key", "{id}", "--via", "put",
			"--dir", filepath.Join(root, name)).in(env...)
	}
	for _, name := range []string{"broken", "done", "deep/er", "damaged", "held"} {
		load(name).exits(t, 0)
	}
	rerun := load("rerun")
	rerun.exits(t, 0)
	landing := load("landing").with("--new-files-only")
	landing.exits(t, 0)
	bulkload("build", filepath.Join(in, "done"), "--key", "{id}", "--dir", filepath.Join(root, "built")).exits(t, 0)
	flipBit(t, filepath.Join(root, "damaged/plan.json"))
	check(t, os.RemoveAll(filepath.Join(in, "deep")))
	writeIn(t, root, "held/lock/999999999999", "") // which counts as held for a minute after its time
	check(t, os.Chtimes(filepath.Join(root, "held/lock/999999999999"), time.Time{}, time.Now().Add(time.Hour)))
	check(t, os.MkdirAll(filepath.Join(root, "broken/borrowed.json"), 0o777)) // which no clean can read
	writeIn(t, root, "notes/mine.txt", "no job")
	list := func() []jobs.Summary { return decode[jobs.Listing](copytable("jobs", root, "--json").exits(t, 0)).Jobs }
	all := []string{"broken done", "built built", "damaged damaged", "deep/er done", "done done", "held running", "landing done", "rerun done"}
	testbed.Equal(t, "jobs", statesOf(list(), root), all)
	if text := bulkload("jobs", root).exits(t, 0).stdout; !regexp.MustCompile(table + ` +done +\d+[sm] +[\d.]+ KiB +` + root + "/done\n").MatchString(text) {
		t.Error(text)
	}

	clean := bulkload("clean", root, "--json").in(env...)
	if sweep := decode[jobs.Sweep](clean.with("--older-than", "30d").exits(t, 0)); len(sweep.Removed)+len(sweep.Kept) > 0 {
		t.Errorf("%+v", sweep)
	}
	// This stands for a run of its command since the others have finished.
	for _, name := range filesUnder(t, filepath.Join(root, "rerun/lock")) {
		check(t, os.Chtimes(filepath.Join(root, "rerun/lock", filepath.Base(name)), time.Time{}, time.Now().Add(time.Hour)))
	}
	removed := []string{"deep/er done", "done done", "landing/batches/000001 done"}
	sweep := decode[jobs.Sweep](clean.with("--older-than", "0s", "--dry-run").exits(t, 0))
	testbed.Equal(t, "would be removed", statesOf(sweep.Removed, root), append([]string{"broken done"}, removed...))
	testbed.Equal(t, "jobs after a dry run", statesOf(list(), root), all)
	o := clean.with("--older-than", "0s").exits(t, 1, root+"/broken", "the job in "+root+"/done is still there")
	testbed.Equal(t, "removed", statesOf(decode[jobs.Sweep](o).Removed, root), removed)
	if strings.Contains(o.stderr, "deep/er") {
		t.Error("a warning of input that is gone:", o.stderr)
	}
	testbed.Equal(t, "jobs that are left", statesOf(list(), root), slices.DeleteFunc(all, func(s string) bool { return slices.Contains(removed, s) }))
	if !landing.report(t, 0).AlreadyDone || !rerun.report(t, 0).AlreadyDone {
		t.Error("files were loaded again")
	}
	bulkload("run", filepath.Join(in, "done"), "--table", table, "--key", "{id}", "--via", "put", "--dry-run").in(env...).exits(t, 0, loadedBefore)
}

func TestTheUsersOwnJobsAreListed(t *testing.T) {
	h := alongside(t)
	table, user := h.Create(nil, "d"), []string{"HOME=" + t.TempDir(), "HADOOP_USER_NAME=" + testbed.User}
	run := bulkload("run", writeFile(t, "a.csv", "id,v\n1,2\n"), "--table", table, "--key", "{id}").in(user...).in(h.Env()...)
	want := []string{run.with("--via", "put").report(t, 0).Dir + " done", run.report(t, 0).Dir + " done"}
	for _, list := range []call{bulkload("jobs").in(user...).in(h.Env()...), bulkload("jobs", "--zk", h.ZK).in(user...)} {
		all := decode[jobs.Listing](list.with("--json").exits(t, 0)).Jobs
		testbed.Equal(t, "jobs", statesOf(slices.DeleteFunc(all, func(s jobs.Summary) bool { return s.Table != table }), "none"), want)
	}
}

func TestAPlanNamesEachOfManyFilesOnce(t *testing.T) {
	in, dir := t.TempDir(), t.TempDir()
	for i := range 1001 {
		writeIn(t, in, fmt.Sprintf("f%04d.csv", i), fmt.Sprintf("id,v\n%d,x\n", i))
	}
	build := bulkload("build", in, "--key", "{id}", "--dir", dir)
	build.exits(t, 0)
	if n := strings.Count(string(must(os.ReadFile(filepath.Join(dir, "plan.json")))), "f0500.csv"); n != 1 {
		t.Errorf("a file is named %d times", n)
	}
	if !build.report(t, 0).AlreadyDone {
		t.Error("the job is not found again")
	}
	writeIn(t, in, "f0500.csv", "id,v\n500,changed\n")
	build.exits(t, 1, "input 501 was", "f0500.csv")
}
