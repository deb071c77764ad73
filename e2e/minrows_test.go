package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

// fileOfRows writes so many records, over so many keys.
func fileOfRows(t *testing.T, records, keys int) string {
	text := "id,a\n"
	for i := range records {
		text += fmt.Sprintf("k%d,%d\n", i%keys, records)
	}
	return writeFile(t, "a.csv", text)
}

func TestMinRowsStopsAShortFile(t *testing.T) {
	h := alongside(t)
	table, dir := testbed.Name(), filepath.Join(t.TempDir(), "job")
	run := bulkload("run", "--table", table, "--create", "--key", "{id}").in(h.Env()...)
	run.with(fileOfRows(t, 9, 9), "--min-rows", "10").exits(t, 1, "--min-rows asks for 10")
	testbed.Equal(t, "whether the table exists", h.Run("exists", table), []string{"false"})

	refresh := run.with("--replace", "--min-rows", "90%")
	refresh.with(fileOfRows(t, 10, 10)).exits(t, 0, "nothing to go by")
	run.with(fileOfRows(t, 1, 1)).exits(t, 0) // a small load in between does not count
	before := h.Run("scan", table)
	refresh.with(fileOfRows(t, 8, 8), "--dir", dir).exits(t, 1, "has 8 rows", "asks for 9", "90% of the 10")
	refresh.with(fileOfRows(t, 20, 8), "--dir", dir).exits(t, 1, "has 8 rows")
	refresh.with(fileOfRows(t, 8, 8), "--dry-run").exits(t, 1, "asks for 9")
	run.with(fileOfRows(t, 20, 8), "--dir", dir, "--via", "put", "--min-rows", "9").exits(t, 1, "has 8 rows")
	testbed.Equal(t, "the table", h.Run("scan", table), before)
	if _, err := os.Stat(filepath.Join(dir, "plan.json")); err == nil {
		t.Error("a job was left")
	}
	if report := refresh.with(fileOfRows(t, 9, 9), "--dir", dir).report(t, 0); report.Replaced.RemovedRows != 1 {
		t.Errorf("%+v", report.Replaced)
	}
}

func TestMinRowsOfABuild(t *testing.T) {
	build := bulkload("build", fileOfRows(t, 3, 3), "--key", "{id}", "--dir", t.TempDir())
	build.with("--min-rows", "ten").exits(t, 2, "write a count")
	build.with("--min-rows", "90%").exits(t, 2, "give a count")
	build.with("--job", writeFile(t, "job.yaml", "min-rows: 4\n")).exits(t, 1, "has 3 rows")
	build.with("--min-rows", "3").exits(t, 0)
	build.with("--min-rows", "4").exits(t, 0)
}
