package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

func TestShapingManual(t *testing.T) {
	page, dir := string(must(os.ReadFile("../docs/shaping.md"))), t.TempDir()
	check(t, os.Symlink(must(filepath.Abs("../examples")), filepath.Join(dir, "examples")))
	writeIn(t, dir, "job.yaml", regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1])
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1)
	blocks = append(blocks, []string{"", "bulkload build examples/orders.csv --job job.yaml --dir job\nbulkload cat job"})
	var got []string
	for _, block := range blocks {
		var o outcome
		for line := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(block[1], "\\\n", "")), "\n") {
			command := call(shellWords(line)).command()
			command.Dir = dir
			if o = finish(t, command); o.code != 0 {
				t.Fatalf("%s: %s", line, o.stderr)
			}
		}
		for line := range strings.Lines(o.stdout) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			got = append(got, fields[0]+" "+fields[1]+"="+fields[4])
		}
	}
	testbed.Equal(t, "the examples' cells", got, []string{
		"1002 d:total=49.00", "1003 d:total=43.50", "1005 d:total=15.00",
		"1002 d:id=1002", "1002 d:item=Teapot",
		"17-9223370269254775807 d:city=Lyon", "17-9223370269254775807 d:pages.0=/", "8-9223370269250275807 d:pages.0=/mugs",
		"03-c-42-202601 d:1002=24.50", "03-c-42-202601 d:1005=5.00", "08-c-08-202601 d:1004=4.10",
		"15-c-17-202601 d:1001=39.90", "15-c-17-202601 d:1003=7.25", "15-c-23-202601 d:1006=12.75",
		"1003 d:size=large", "1003 d:total=43.50", "1005 d:size=small",
		"1005 d:total=15.00", "1006 d:size=small", "1006 d:total=12.75",
	})
}

// shapedInput returns rows from 0, of which every third is a test and every hundredth has no quantity, and the cells of shapedFlags.
func shapedInput(rows int) (csv string, cells []string, counts jobs.Rows) {
	csv = "id,status,qty\n"
	for i := range rows {
		switch counts.Read++; {
		case i%3 == 0:
			csv, counts.Filtered = csv+fmt.Sprintf("%d,test,\n", i), counts.Filtered+1
		case i%100 == 0:
			csv, counts.Rejected = csv+fmt.Sprintf("%d,new,\n", i), counts.Rejected+1
		default:
			csv, counts.Written = csv+fmt.Sprintf("%d,%s,%d\n", i, strings.Repeat("new", 20), i%7), counts.Written+1
			cells = append(cells, put(fmt.Sprintf("%05d", i), "d:twice", fmt.Sprint(2*(i%7))))
		}
	}
	return csv, cells, counts
}

var shapedFlags = []string{"--where", `status != "test"`, "--set", "k=pad(id, 5)", "--set", "twice=2 * int(qty)", "--key", "{k}", "--only", "twice", "--timestamp", "7"}

func sameRows(t *testing.T, got, want jobs.Rows) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the report has the rows %+v, want %+v", got, want)
	}
}

func TestFilteredRowsAddUpAfterAResumeOnAnEngine(t *testing.T) {
	csv, want, counts := shapedInput(6000)
	dir, metrics := t.TempDir(), filepath.Join(t.TempDir(), "m.prom")
	build := bulkload("build", writeFile(t, "a.csv", csv), "--dir", dir, "--memory", "256KiB", "--max-errors", "1%").with(shapedFlags...)
	build.with(engineOf(t, "task 0 2")).exits(t, 1, "sort tasks are not done")
	sameRows(t, build.with(engineOf(t, "task"), "--metrics-file", metrics).report(t, 3).Rows, counts)
	testbed.Equal(t, "cells", bulkload("cat", dir).lines(t), want)
	if o := build.exits(t, 3); !strings.Contains(o.stdout, "6000 read = 3960 written + 40 rejected + 0 superseded + 0 empty + 2000 filtered") {
		t.Errorf("the report is %s", o.stdout)
	}
	if text := string(must(os.ReadFile(metrics))); !strings.Contains(text, `state="filtered"} 2000`) {
		t.Errorf("the metrics are %s", text)
	}
	if reasons := string(must(os.ReadFile(filepath.Join(dir, "rejects", "_reasons.jsonl")))); !strings.Contains(reasons, `"line":102,"reason":"--set twice: int(qty): qty is nil`) {
		t.Errorf("the reasons are %.300s", reasons)
	}
	build.with("--where", "qty != nil").exits(t, 1, "where")
}

func TestADryRunShowsTheRowsThatAreKept(t *testing.T) {
	csv, _, _ := shapedInput(3000)
	build := bulkload("build", writeFile(t, "a.csv", csv), "--dir", t.TempDir(), "--dry-run").with(shapedFlags...)
	if o := build.with("--where", "int(id) > 2990").exits(t, 0); strings.Contains(o.stdout, "02991") || !strings.Contains(o.stdout, "02992") {
		t.Errorf("the dry run shows %s", o.stdout)
	}
	build.with("--where", "int(id) > 2990", "--min-rows", "7").exits(t, 1, "too few rows")
}

func TestExpressionsSeeTheFileAndItsFolders(t *testing.T) {
	root := t.TempDir()
	writeIn(t, root, "dt=1/a b.csv", "id,v\n1,x\n")
	writeIn(t, root, "dt=2/c.csv", "id\n2\n")
	writeIn(t, root, "dt=3/d.csv", "id,v\n3,y\n")
	flags := []string{"--key", "{id}", "--where", `dt != "3"`, "--set", `from=dt + fileName() + (v ?? "-")`, "--only", "from"}
	want := []string{put("1", "d:from", "1a b.csvx"), put("2", "d:from", "2c.csv-")}
	testbed.Equal(t, "a folder", built(t, append(flags, root)...), want)
	testbed.Equal(t, "one partition", built(t, append(flags, root+"/dt=1")...), want[:1])
}

func TestWhereAndSetInATable(t *testing.T) {
	hbase, table := alongside(t), testbed.Name()
	csv, want, counts := shapedInput(90)
	run := bulkload("run", writeFile(t, "a.csv", csv), "--table", table, "--create").with(shapedFlags...).in(hbase.Env()...)
	run.with("--where", "stauts != nil").exits(t, 2, "did you mean status?")
	run.with("--min-rows", "61").exits(t, 1, "too few rows")
	testbed.Equal(t, "whether the table exists", hbase.Run("exists", table), []string{"false"})
	sameRows(t, run.report(t, 0).Rows, counts)
	testbed.Equal(t, "loaded", hbase.Run("scan", table), want)

	refresh := run.with("--replace", "--timestamp", "8")
	refresh.with("--where", "false").exits(t, 1, "nothing was loaded")
	refresh.with("--where", "int(id) < 3", "--min-rows", "50%").exits(t, 1, "has 2 rows", "50% of the 60")
	sameRows(t, refresh.with("--where", "int(id) < 3").report(t, 0).Rows, jobs.Rows{Read: 90, Written: 2, Filtered: 88})
	testbed.Equal(t, "refreshed", hbase.Run("scan", table), []string{"00001\td:twice\t8\tPut\t2", "00002\td:twice\t8\tPut\t4"})
}

func TestWhereInALandingFolder(t *testing.T) {
	j := newLandingJob(alongside(t))
	run := j.run.with("--where", `v != "0"`)
	j.lands("1.csv", "a,1", "b,0")
	sameRows(t, run.report(t, 0).Rows, jobs.Rows{Read: 2, Written: 1, Filtered: 1})
	j.lands("2.csv", "a,0")
	sameRows(t, run.report(t, 0).Rows, jobs.Rows{Read: 1, Filtered: 1})
	sameRows(t, run.report(t, 0).Rows, jobs.Rows{})
	j.run.with("--where", `v != "1"`).exits(t, 1, "--new-flags")
	j.holds("a,1")
}
