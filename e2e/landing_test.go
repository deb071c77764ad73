package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

// landingJob is a folder that is loaded with --new-files-only.
type landingJob struct {
	hbase              testbed.Session
	run                call
	folder, table, dir string
}

// newLandingJob has a table that keeps every version, so that a second load of a file shows.
func newLandingJob(hbase testbed.Session) landingJob {
	j := landingJob{hbase: hbase, folder: hbase.T.TempDir(), table: hbase.Create([]string{"m"}, "d,VERSIONS=100"), dir: filepath.Join(hbase.T.TempDir(), "job")}
	j.run = bulkload("run", j.folder, "--new-files-only", "--table", j.table, "--key", "{id}", "--dir", j.dir)
	return j
}

// lands writes a file of rows such as "a,1".
func (j landingJob) lands(name string, rows ...string) string {
	return writeIn(j.hbase.T, j.folder, name, "id,v\n"+strings.Join(rows, "\n")+"\n")
}

// holds checks all versions in the table, the newest of each row first.
func (j landingJob) holds(want string) {
	j.hbase.T.Helper()
	var got []string
	for _, line := range j.hbase.Run("scan", j.table, "raw") {
		fields := strings.Split(line, "\t")
		got = append(got, fields[0]+","+fields[4])
	}
	testbed.Equal(j.hbase.T, "versions", got, strings.Fields(want))
}

func loadsFiles(t *testing.T, run call, code, files int, rows int64, phrases ...string) jobs.Report {
	t.Helper()
	report := run.report(t, code, phrases...)
	if l := report.Landing; l.New+l.Reloaded != files || report.Rows.Written != rows {
		t.Fatalf("%+v and %+v, want %d files and %d rows", l, report.Rows, files, rows)
	}
	return report
}

func TestEachFileIsLoadedOnce(t *testing.T) {
	j := newLandingJob(alongside(t))
	loadsFiles(t, j.run, 0, 0, 0)
	first := j.lands("1.csv", "a,1", "z,1")
	loadsFiles(t, j.run.with("--dry-run"), 0, 1, 0)
	loadsFiles(t, j.run, 0, 1, 2)
	if text := j.run.exits(t, 0).stdout; !strings.Contains(text, "No file is new") {
		t.Error(text)
	}

	// A bad file stops the job until it is left out or mended, and rejected rows are told once.
	j.lands("2.csv", "a,2")
	j.lands("3.csv", "b,3", "too,many,fields")
	j.run.exits(t, 1, "3.csv")
	loadsFiles(t, j.run.with("--exclude", "3.*"), 0, 1, 1)
	lenient := j.run.with("--max-errors", "1", "--rejects", j.folder)
	rejects := loadsFiles(t, lenient, 3, 1, 1).Rejects
	loadsFiles(t, lenient, 0, 0, 0)
	check(t, os.RemoveAll(rejects))
	j.holds("a,2 a,1 b,3 z,1")

	// Files with no rows do not hold the job up.
	writeIn(t, j.folder, "empty.csv", "")
	loadsFiles(t, j.run, 0, 1, 0)
	writeIn(t, j.folder, "header.csv", "id,v\n")
	loadsFiles(t, j.run, 0, 1, 0)

	// A file that comes back is known, and one that has changed is not passed over in silence.
	away := filepath.Join(t.TempDir(), "1.csv")
	check(t, os.Rename(first, away))
	loadsFiles(t, j.run, 0, 0, 0)
	check(t, os.Rename(away, first))
	loadsFiles(t, j.run, 0, 0, 0)
	j.lands("1.csv", "z,100")
	j.lands("4.csv", "c,4")
	j.run.exits(t, 1, "1.csv was", "--on-changed reload", "--on-changed ignore")
	if report := loadsFiles(t, j.run.with("--on-changed", "ignore", "--via", "put"), 0, 1, 1); report.Landing.Ignored != 1 {
		t.Errorf("%+v", report.Landing)
	}
	loadsFiles(t, j.run.with("--on-changed", "reload"), 0, 1, 1)
	j.run.with("--keep-empty").exits(t, 1, "--keep-empty was absent", "--new-flags")
	loadsFiles(t, j.run.with("--keep-empty", "--new-flags"), 0, 0, 0)
	loadsFiles(t, j.run.with("--keep-empty"), 0, 0, 0)
	j.holds("a,2 a,1 b,3 c,4 z,100 z,1")

	if status := decode[jobs.Status](bulkload("status", j.dir, "--json").exits(t, 0)); status.State != "done" || status.Ledger.Files != 6 || status.Ledger.Batches != 7 {
		t.Errorf("%+v, %+v", status, status.Ledger)
	}
	if v := bulkload("verify", j.dir).report(t, 0, "000001 is not checked").Verification; v.Checked != 4 {
		t.Errorf("%+v", v)
	}
	bulkload("run", j.folder, "--table", j.table, "--key", "{id}", "--dir", j.dir).exits(t, 1, "give --new-files-only")
	bulkload("clean", j.dir).exits(t, 1, "--forget-files")
	bulkload("clean", j.dir, "--forget-files").exits(t, 0)
	if _, err := os.Stat(j.dir); err == nil {
		t.Errorf("clean has left %q", filesUnder(t, j.dir))
	}
}

func TestAStoppedBatchComesFirst(t *testing.T) {
	j := newLandingJob(alongside(t))
	stop := func() {
		j.hbase.Run("fault", j.table, "deny")
		j.run.exits(t, 1, "AccessDenied")
		j.hbase.Run("fault", j.table, "none")
	}
	// Its HFiles are all that is left of the first file.
	first := j.lands("1.csv", "a,1")
	stop()
	if status := must(jobs.ReadStatus(j.dir)); status.State != "stopped" {
		t.Errorf("%+v", status)
	}
	check(t, os.Remove(first))
	j.lands("0.csv", "a,2")
	if report := loadsFiles(t, j.run, 0, 2, 2); len(report.Landing.Batches) != 2 || !report.Resumed {
		t.Errorf("%+v", report)
	}
	// Nothing of this one is in the table, so the file is loaded as it is now.
	j.lands("2.csv", "b,wrong")
	stop()
	j.lands("2.csv", "b,3")
	loadsFiles(t, j.run, 0, 1, 1)
	// A kill has come between the receipt and the ledger.
	check(t, os.Remove(filepath.Join(j.dir, "records", "ledger-000003.json")))
	if report := loadsFiles(t, j.run, 0, 1, 1); report.LoadCalls > 0 {
		t.Errorf("%+v", report)
	}
	j.holds("a,2 a,1 b,3")

	// Puts were sent, and then one of the files is mended. The other is loaded as the same cells.
	j.lands("3.csv", "c,4")
	j.lands("4.csv", "d,5")
	j.run.with("--via", "put").exits(t, 0)
	for _, pattern := range []string{"records/ledger-000004.json", "batches/000004/records/done-*", "batches/000004/records/put-*"} {
		check(t, os.Remove(must(filepath.Glob(filepath.Join(j.dir, pattern)))[0]))
	}
	j.lands("4.csv", "d,55")
	loadsFiles(t, j.run.with("--via", "put"), 0, 2, 2, "4.csv")
	j.holds("a,2 a,1 b,3 c,4 d,55 d,5")

	flipBit(t, filepath.Join(j.dir, "records", "ledger-000002.json"))
	j.run.exits(t, 1, "the ledger in", "is damaged")
}

func TestTheLedgerIsFoundWithoutDir(t *testing.T) {
	hbase := alongside(t)
	j := landingJob{hbase: hbase, folder: t.TempDir(), table: testbed.Name()}
	flags := call{"--new-files-only", "--table", j.table, "--key", "{id}", "--create", "--max-versions", "9"}
	run := func(inputs ...string) call {
		return bulkload("run").with(inputs...).with(flags...).in("HOME=" + t.TempDir())
	}
	loadsFiles(t, run(j.folder), 0, 0, 0)
	first := j.lands("1.csv", "a,1")
	report := loadsFiles(t, run(j.folder), 0, 1, 1)
	// A shell has expanded a pattern, and the way in has changed.
	if next := loadsFiles(t, run(first, j.lands("2.csv", "b,2")).with("--via", "put"), 0, 1, 1); next.Dir != report.Dir || !report.Created {
		t.Errorf("%+v, then %+v", report, next)
	}
	loadsFiles(t, run(j.folder).with("--again"), 0, 2, 2)
	j.holds("a,1 a,1 b,2 b,2")
	hbase.Run("drop", j.table)
	loadsFiles(t, run(j.folder), 0, 2, 2, "made anew")
	j.holds("a,1 b,2")
	// To load them again could overwrite what a new table has been given since.
	hbase.Run("drop", j.table)
	bulkload("run", writeFile(t, "other.csv", "id,v\na,new\n"), "--table", j.table, "--key", "{id}", "--create").exits(t, 0)
	loadsFiles(t, run(j.folder), 0, 0, 0, "--again loads all")
	j.holds("a,new")
}

func TestAStoppedJobResumesWhenMoreFilesHaveComeOfAge(t *testing.T) {
	j := newLandingJob(alongside(t))
	run := bulkload("run", j.folder, "--table", j.table, "--key", "{id}", "--min-age", "1h")
	age := func(path string) { check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour))) }
	young := j.lands("0.csv", "a,1")
	run.exits(t, 1, "1 files, such as "+young+", wait for --min-age")
	age(j.lands("1.csv", "b,1"))
	j.hbase.Run("fault", j.table, "deny")
	run.exits(t, 1, "AccessDenied")
	j.hbase.Run("fault", j.table, "none")
	age(young)
	if report := run.report(t, 0, "the 1 that have become ready"); !report.Resumed {
		t.Errorf("%+v", report)
	}
	j.holds("b,1")
}

func TestWhatCannotGoWithNewFilesOnly(t *testing.T) {
	run := bulkload("run", t.TempDir(), "--table", "t", "--key", "{id}")
	for flags, phrase := range map[string]string{
		"--replace": "leave one of them out", "--timestamp 7": "--timestamp-field", "-": "is a stream", "--on-changed skip": "stop, reload or ignore",
		"--snapshot-before x": "x-{time}", "--exclude [": "--exclude", "--min-age -1s": "negative", "--require a/b": "plain name", "--min-rows 50%": "give a count",
	} {
		t.Run(flags, func(t *testing.T) { run.with("--new-files-only").with(strings.Fields(flags)...).exits(t, 2, phrase) })
	}
	run.with("--on-changed", "reload").exits(t, 2, "need --new-files-only")
}
