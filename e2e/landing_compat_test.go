//go:build compat

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

func TestCompatOldBatchesGoAndTheirRejectsStay(t *testing.T) {
	j := newLandingJob(alongside(t))
	run := j.run.with("--max-errors", "1", "--via", "put")
	j.lands("00.csv", "a,0", "one,too,many")
	rejects := loadsFiles(t, run, 3, 1, 1).Rejects
	want := "a,0"
	for i := 1; i < 20; i++ {
		j.lands(fmt.Sprintf("%02d.csv", i), fmt.Sprint("a,", i))
		loadsFiles(t, run, 0, 1, 1)
		want = fmt.Sprint("a,", i, " ", want)
	}
	j.holds(want)
	batches, records := must(os.ReadDir(filepath.Join(j.dir, "batches"))), filesUnder(t, filepath.Join(j.dir, "records"))
	if status := must(jobs.ReadStatus(j.dir)); len(batches) != 10 || len(records) > 6 || len(filesUnder(t, rejects)) != 2 ||
		status.Ledger.Files != 20 || !strings.HasPrefix(rejects, status.Ledger.Rejects+"/") {
		t.Errorf("%d batches, records %q, %+v", len(batches), records, status.Ledger)
	}
}

// The clock has stepped back if the last batch's timestamp lies ahead of it.
func TestCompatBatchesRiseThoughTheClockStepsBack(t *testing.T) {
	j := newLandingJob(alongside(t))
	environment := jobs.NewEnvironment(os.Getenv)
	defer environment.Close()
	environment.Now = func() time.Time { return time.Now().Add(time.Hour) }
	j.lands("1.csv", "a,1")
	spec := jobs.BulkLoadSpec{Inputs: []string{j.folder}, NewFilesOnly: true, Mapping: jobs.Mapping{Key: "{id}"}, Target: jobs.Target{Table: j.table}}
	first := must(jobs.BulkLoad(t.Context(), spec, jobs.Runtime{Dir: j.dir, Environment: environment}))
	j.lands("2.csv", "a,2")
	if second := loadsFiles(t, j.run, 0, 1, 1); second.Timestamp != first.Timestamp+1 {
		t.Errorf("timestamps %d and %d", first.Timestamp, second.Timestamp)
	}
	j.holds("a,2 a,1")
}

func TestCompatABatchThatNeedsAGoneFileIsGivenUpByClean(t *testing.T) {
	j := newLandingJob(alongside(t))
	run := j.run.with("--via", "put")
	j.lands("1.csv", "a,1")
	gone := j.lands("2.csv", "b,2")
	run.exits(t, 0)
	for _, pattern := range []string{"records/ledger-*", "batches/000001/records/done-*", "batches/000001/records/put-*"} {
		check(t, os.Remove(must(filepath.Glob(filepath.Join(j.dir, pattern)))[0]))
	}
	check(t, os.Remove(gone))
	batch := filepath.Join(j.dir, "batches", "000001")
	run.exits(t, 1, "2.csv", "the clean command on "+batch)
	bulkload("clean", batch).exits(t, 0)
	loadsFiles(t, run, 0, 1, 1, "2.csv")
	j.holds("a,1 b,2")
}

func TestCompatALandingFolderOnS3WithAnEngine(t *testing.T) {
	hbase := testbed.Use(t)
	url, environment := testbed.StartS3(t)
	testbed.Setenv(t, environment)
	j := newLandingJob(hbase)
	run := bulkload("run", url+"/in", "--new-files-only", "--require", "_SUCCESS", "--table", j.table, "--key", "{id}", "--dir", url+"/job").with(engineOf(t, "task"))
	loadsFiles(t, run, 0, 0, 0, "taken for an empty folder")
	upload(t, url+"/in/day1/a.csv", "id,v\na,1\n")
	if report := loadsFiles(t, run, 0, 0, 0); report.Landing.Waiting != 1 {
		t.Errorf("%+v", report.Landing)
	}
	upload(t, url+"/in/day1/_SUCCESS", "")
	loadsFiles(t, run, 0, 1, 1)
	loadsFiles(t, run, 0, 0, 0)
	j.holds("a,1")
	bulkload("clean", url+"/job", "--forget-files").exits(t, 0)
}

func TestCompatAnUndoneBatchIsNeitherLoadedNorChecked(t *testing.T) {
	j := newLandingJob(alongside(t))
	j.lands("1.csv", "a,1")
	j.run.exits(t, 0)
	j.lands("2.csv", "b,2")
	j.run.exits(t, 0)
	bulkload("undo", j.dir, "--apply").exits(t, 3)
	loadsFiles(t, j.run, 0, 0, 0)
	if v := bulkload("verify", j.dir).report(t, 0).Verification; v.Checked != 1 {
		t.Errorf("%+v", v)
	}
}
