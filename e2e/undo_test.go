package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

// undoTable has rows r0 to r9 with columns a and b, at timestamp 5.
func undoTable(hbase testbed.Session, family string) (table string, cells []string) {
	table = hbase.Create([]string{"r5"}, family)
	for row := range 10 {
		for _, column := range []string{"d:a", "d:b"} {
			cells = append(cells, cellAt(fmt.Sprint("r", row), column, 5, "old"))
		}
	}
	hbase.Feed(cells, "mutate", table)
	return table, cells
}

// loadRows returns the command that loads some lines of "id,a", and its directory.
func loadRows(t *testing.T, table, rows string, flags ...string) (run call, dir string) {
	dir = t.TempDir() + "/job"
	return bulkload("run", writeFile(t, "in.csv", "id,a\n"+rows), "--table", table, "--key", "{id}", "--dir", dir).with(flags...), dir
}

func withoutRows(cells []string, rows ...string) []string {
	return only(cells, func(line string) bool { return !slices.Contains(rows, line[:strings.IndexByte(line, '\t')]) })
}

func sortedCells(cells ...[]string) []string {
	return slices.Sorted(slices.Values(slices.Concat(cells...)))
}

func deleteRowAt(row string, timestamp int64) string {
	return fmt.Sprintf("%s\td:\t%d\tDeleteFamily\t", row, timestamp)
}

func TestUndoKeepsLaterWritesAndDeletes(t *testing.T) {
	hbase := alongside(t)
	for _, c := range []struct {
		name    string
		flags   []string
		compact bool
	}{
		{"puts with the same keys", []string{"--via", "put", "--timestamp", "5"}, false},
		{"a compacted refresh", []string{"--replace"}, true},
	} {
		table, before := undoTable(hbase, "d")
		run, dir := loadRows(t, table, "r1,bad\nr2,bad\nr3,bad\nr7,bad\nr77,bad\n", append(c.flags, "--snapshot-before", testbed.Name())...)
		run.exits(t, 0)
		later := time.Now().UnixMilli() + 10
		written := cellAt("r2", "d:a", later, "later")
		if hbase.Feed([]string{written, deleteRowAt("r3", later)}, "mutate", table); c.compact {
			hbase.Run("flush", table)
			hbase.Run("compact", table)
		}
		loaded, input := hbase.Run("scan", table), run[2]
		check(t, os.Rename(input, input+".gone"))
		commands := runbook(t, "A bad load", strings.NewReplacer("jobs/monday", dir))
		if preview := commands[0].report(t, 0).Undo; preview.Applied || preview.Found.Remove == 0 || preview.Found.Restore == 0 {
			t.Errorf("%s: the preview is %+v", c.name, preview)
		}
		testbed.Equal(t, c.name+", without --apply", hbase.Run("scan", table), loaded)

		undo := commands[1]
		report := undo.report(t, 0).Undo
		want := sortedCells(withoutRows(before, "r2", "r3"), []string{written, cellAt("r2", "d:b", 5, "old")})
		testbed.Equal(t, c.name, hbase.Run("scan", table), want)
		if unproved := c.name == "a compacted refresh"; !report.Applied || *report.Left != (jobs.UndoCounts{}) || (report.Found.Unproved > 0) != unproved {
			t.Errorf("%s: the report is %+v", c.name, report)
		}

		hbase.Feed([]string{deleteRowAt("r0", later), deleteRowAt("r1", later)}, "mutate", table)
		hbase.Run("flush", table)
		hbase.Run("compact", table)
		if !undo.report(t, 0).AlreadyDone {
			t.Errorf("%s: a second undo has done something", c.name)
		}
		check(t, os.Rename(input+".gone", input))
		run.exits(t, 4, "has been undone", "--again")
		testbed.Equal(t, c.name+", run again", hbase.Run("scan", table), withoutRows(want, "r0", "r1"))
		if state := bulkload("status", dir).lines(t)[0]; state != "The job is undone." {
			t.Errorf("%s: %s", c.name, state)
		}
		bulkload("clean", dir).exits(t, 0)
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s: clean has left %v", c.name, filesUnder(t, dir))
		}
	}
}

func TestUndoOfTwoJobsInEitherOrder(t *testing.T) {
	hbase := alongside(t)
	for _, order := range [][]int{{1, 0}, {0}} {
		table, before := undoTable(hbase, "d,VERSIONS=2")
		var dirs []string
		for _, rows := range []string{"r1,first\nr6,same\n", "r6,same\nr8,second\n"} {
			run, dir := loadRows(t, table, rows, "--replace", "--snapshot-before", testbed.Name())
			run.exits(t, 0)
			dirs = append(dirs, dir)
		}
		second := hbase.Run("scan", table)
		for _, job := range order {
			bulkload("undo", dirs[job], "--apply").exits(t, 0)
		}
		if len(order) == 1 { // the rows that only the first job deleted come back
			before = sortedCells(withoutRows(before, "r1", "r6", "r8"), second, []string{cellAt("r8", "d:a", 5, "old"), cellAt("r8", "d:b", 5, "old")})
		}
		testbed.Equal(t, fmt.Sprint("undoing ", order), sortedCells(hbase.Run("scan", table)), before)
	}
}

func TestUndoWithoutASnapshot(t *testing.T) {
	hbase := alongside(t)
	table, before := undoTable(hbase, "d")
	run, dir := loadRows(t, table, "r1,bad\nr77,bad\n")
	run.exits(t, 0)
	hbase.Run("compact", table)
	if text := bulkload("undo", dir).exits(t, 3, "cannot be restored").stdout; !strings.Contains(text, "unrestorable 2 ") || !strings.Contains(text, "r1 d:a") {
		t.Errorf("the preview is:\n%s", text)
	}
	if found := bulkload("undo", dir, "--apply").report(t, 3).Undo.Found; found != (jobs.UndoCounts{Remove: 2, Unrestorable: 2}) {
		t.Errorf("found %+v", found)
	}
	before = slices.Delete(before, 2, 3)
	testbed.Equal(t, "the compacted cell", hbase.Run("scan", table), before)
	run.with("--again").exits(t, 0)
	if got := len(hbase.Run("scan", table)); got != len(before)+2 {
		t.Errorf("after --again the table has %d cells", got)
	}

	// What the job's markers hide outlasts the compaction that drops them.
	table, before = undoTable(hbase, "d")
	run, dir = loadRows(t, table, "r1,bad\n", "--replace")
	run.exits(t, 0)
	hbase.Feed([]string{deleteRowAt("r4", time.Now().UnixMilli()+10)}, "mutate", table)
	bulkload("undo", dir, "--apply").exits(t, 3)
	testbed.Equal(t, "a refresh", hbase.Run("scan", table), withoutRows(before, "r4"))

	// Another writer has the job's very millisecond.
	table, before = undoTable(hbase, "d,VERSIONS=3")
	run, dir = loadRows(t, table, "r1,bad\nr3,bad\n")
	hbase.Feed([]string{cellAt("r2", "d:c", run.report(t, 0).Timestamp, "other")}, "mutate", table)
	bulkload("undo", dir, "--apply").exits(t, 1, "--by-timestamp")
	bulkload("undo", dir, "--apply", "--by-timestamp").exits(t, 0)
	testbed.Equal(t, "by timestamp", hbase.Run("scan", table), before)
}

func TestUndoRefusesWhatItCannotKnow(t *testing.T) {
	hbase := alongside(t)
	table, before := undoTable(hbase, "d,KEEP_DELETED_CELLS=TRUE")
	name := testbed.Name()
	run, dir := loadRows(t, table, "r1,bad\n", "--replace", "--snapshot-before", name)
	run.exits(t, 0)
	bulkload("undo", dir, "--apply").exits(t, 1, "KEEP_DELETED_CELLS", "--masked rewrite")
	run.exits(t, 0) // a refusal leaves the job as it was
	bulkload("undo", dir, "--apply", "--masked", "rewrite").exits(t, 0)
	testbed.Equal(t, "rewritten", withoutTimestamps(hbase.Run("scan", table)), withoutTimestamps(before))

	table, _ = undoTable(hbase, "d")
	name = testbed.Name()
	run, dir = loadRows(t, table, "r1,bad\n", "--timestamp", "9", "--snapshot-before", name)
	run.exits(t, 0)
	undo := bulkload("undo", dir, "--apply")
	hbase.Run("delete-snapshot", name)
	undo.exits(t, 1, "is gone", "--without-snapshot")
	hbase.Run("snapshot", table, name)
	undo.exits(t, 1, "another of that name")
	undo.with("--without-snapshot").exits(t, 3, "--compact-after")
	run.with("--again", "--snapshot-before", testbed.Name()).exits(t, 1, "--compact-after")
	undo.with("--compact-after").exits(t, 3)
	run.with("--again", "--snapshot-before", testbed.Name()).exits(t, 0)
	if got := hbase.Run("scan", table); !slices.Contains(got, cellAt("r1", "d:a", 9, "bad")) {
		t.Errorf("after --again the table has %q", got)
	}

	run, dir = loadRows(t, table, "r1,bad\n", "--replace", "--snapshot-before", testbed.Name())
	run.exits(t, 0)
	hbase.Run("drop", table)
	hbase.Run("create", table, "d")
	bulkload("undo", dir, "--apply").exits(t, 1, "truncation")
	testbed.Equal(t, "truncated", hbase.Run("scan", table), nil)
}

func TestUndoOfTheLastBatch(t *testing.T) {
	hbase := alongside(t)
	table, before := undoTable(hbase, "d")
	folder, dir := t.TempDir(), t.TempDir()+"/job"
	run := bulkload("run", folder, "--new-files-only", "--table", table, "--key", "{id}", "--dir", dir, "--snapshot-before", table+"-{time}")
	writeIn(t, folder, "1.csv", "id,a\nr1,first\n")
	run.exits(t, 0)
	first := hbase.Run("scan", table)
	writeIn(t, folder, "2.csv", "id,a\nr1,second\nr77,second\n")
	run.exits(t, 0)
	bulkload("undo", dir, "--apply").exits(t, 0)
	bulkload("undo", dir, "--apply").exits(t, 0, "batches/000001")
	run.exits(t, 0)
	testbed.Equal(t, "the last batch alone", hbase.Run("scan", table), first)
	bulkload("undo", dir+"/batches/000001", "--apply").exits(t, 0)
	testbed.Equal(t, "both", hbase.Run("scan", table), before)
}

// The job spills, runs on an engine, and has timestamps and deletes from its input. One of its timestamps is that of the old cells.
func TestUndoOfAChangeFile(t *testing.T) {
	hbase := alongside(t)
	table, before := hbase.Create([]string{"r1", "r2"}, "d", "e,VERSIONS=2"), []string{}
	var input strings.Builder
	input.WriteString("id,op,at,a,b\n")
	for i := range 3000 {
		row := fmt.Sprintf("r%04d", i)
		if i%10 == 0 {
			before = append(before, cellAt(row, "d:a", 100, "old"), cellAt(row, "e:b", 100, "old"), cellAt(row, "e:b", 90, "older"))
		}
		for _, at := range [][]int{{100}, {200}, {50}, {200, 300}, {}, {95, 400}, {300}}[i%7] {
			fmt.Fprintf(&input, "%s,%c,%d,new,%s\n", row, "UUD"[i%3], at, strings.Repeat("x", 100))
		}
	}
	hbase.Feed(before, "mutate", table)
	dir, path := hbase.TempURL(), writeFile(t, "changes.csv", input.String())
	bulkload("run", path, "--table", table, "--key", "{id}", "--column", "b=e", "--delete-if", "op=D", "--timestamp-field", "at", "--dir", dir,
		"--snapshot-before", testbed.Name(), "--memory", "128KiB", "--workers", "2", engineOf(t, "task $(cat)")).exits(t, 0)
	check(t, os.Remove(path))
	later := cellAt("r0010", "d:a", time.Now().UnixMilli(), "later")
	hbase.Feed([]string{later}, "mutate", table)
	hbase.Run("compact", table)
	bulkload("undo", dir, "--apply").exits(t, 0)
	before[slices.Index(before, cellAt("r0010", "d:a", 100, "old"))] = later
	testbed.Equal(t, "the table", hbase.Run("scan", table), before)
}

// The batch is killed while a server keeps back the answer to its first load, and the next run must not finish what was undone.
func TestUndoOfAStoppedBatch(t *testing.T) {
	hbase := alongside(t)
	table, before := undoTable(hbase, "d")
	folder, dir := t.TempDir(), t.TempDir()+"/job"
	writeIn(t, folder, "1.csv", "id,a\nr1,bad\nr7,bad\nr77,bad\n")
	run := bulkload("run", folder, "--new-files-only", "--table", table, "--key", "{id}", "--dir", dir, "--snapshot-before", table+"-{time}")
	hbase.Run("fault", table, "silent")
	attempt := run.with("--calls", "1").start(t)
	if !attempt.await(func() bool { return !slices.Equal(hbase.Run("scan", table), before) }) {
		t.Fatalf("the run has ended: %s", &attempt.stderr)
	}
	attempt.stop(os.Kill)
	bulkload("undo", dir, "--apply").exits(t, 0)
	testbed.Equal(t, "undone", hbase.Run("scan", table), before)
	writeIn(t, folder, "2.csv", "id,a\nr88,good\n")
	report := run.report(t, 0, "its 1 files are not loaded")
	testbed.Equal(t, "the next run", hbase.Run("scan", table), sortedCells(before, []string{cellAt("r88", "d:a", report.Timestamp, "good")}))
}
