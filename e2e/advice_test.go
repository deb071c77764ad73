package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

// Each case fails, and then runs again in the same job directory with the flags that its message gives.
func TestAnErrorsAdviceWorksWhenItIsFollowed(t *testing.T) {
	millis := func(hex string) string { return "1 d:v " + hex }
	for _, c := range []struct {
		text, flags string
		advice      string // in the message
		follow      string // the flags that it comes to, if it is not just those
		want        string // row, column and value of the cells
	}{
		{"id\tv\tn\n1\ta\\nb c\t\\N\n", "", "--dialect postgres", "", `1 d:v a\x0Ab c`},
		{"id\tv\tn\n1\ta\\nb c\t\\N\n", "", "--dialect mysql", "", `1 d:v a\x0Ab c`},
		{"id\tv\tn\n1\ta\\nb c\t\\N\n", "", "--dialect plain", "", `1 d:v a\x5Cnb c`},
		{"1,\"a\\\nb\",\\N\n", "--fields id,v,n", "--dialect mysql", "", `1 d:v a\x0Ab`},
		{"1\x01a\\\x01b\n", "--fields id,v", "--dialect hive", "", `1 d:v a\x01b`},
		{"id|v\n" + strings.Repeat("1|\n", 30_000) + "1|a\\|b\n", "", "--dialect postgres", "", "1 d:v a|b"},
		{"id,v\n1,\"a,b\"\n", "--dialect postgres", `--quote '"'`, "", "1 d:v a,b"},
		{"id,v\n1,\"a\"\n", "--dialect postgres", "--quote none", "", `1 d:v "a"`},
		{"id\tv\n1\t\\377\n", "--dialect postgres", "--charset bytes", "", `1 d:v \xFF`},
		{`{"id":{"$numberInt":"1"},"v":{"w":{"$numberLong":"2"}}}`, "--only v.w", "--dialect mongo", "", "1 d:v.w 2"},
		{`{"id":1,"v":{"$date":0}}`, "", "--dialect plain", "", `1 d:v {"$date":0}`},
		{"id;v\n1;1.250,5\n", "--type v=decimal", "--decimal-comma", "", `1 d:v \x00\x00\x00\x010\xD9`},
		{`{"id":1,"v":"1,5","w":1.5}`, "--type *=decimal", "--decimal-comma", "", `1 d:v \x00\x00\x00\x01\x0F, 1 d:w \x00\x00\x00\x01\x0F`},
		{"id;v\n1;0,625\n", "--type v=decimal --set v=v*2 --where v>1", "--decimal-comma", "", `1 d:v \x00\x00\x00\x03\x04\xE2`},
		{"id;v\n1.000,0;x\n", "--key {id|int16}", "--decimal-comma", "", `\x03\xE8 d:v x`},
		{"id,v\n1,16777217\n", "--type v=float32", "or decimal", "--type v=decimal", `1 d:v \x00\x00\x00\x00\x01\x00\x00\x01`},
		{"id,v\n1,02.01.1970 00:00\n", "--type v=time", "'time:dd.MM.yyyy HH:mm'", "--type 'v=time:dd.MM.yyyy HH:mm'", millis(`\x00\x00\x00\x00\x05&\x5C\x00`)},
		{"id,v\n1,1/2/70 12:00:00 AM\n", "--type v=date", "'date:MM/dd/yy hh:mm:ss a'", "--type 'v=date:MM/dd/yy hh:mm:ss a'", millis(`\x00\x00\x00\x00\x05&\x5C\x00`)},
		{"id,v\n1,19700101000000001\n", "--type v=time", "time:yyyyMMddHHmmssSSS", "--type v=time:yyyyMMddHHmmssSSS", millis(`\x00\x00\x00\x00\x00\x00\x00\x01`)},
		{"id,v\n1,Thu Jan 01 05:30:00 IST 1970\n", "--type v=time", "time@Asia/Kolkata", "--type v=time@Asia/Kolkata", millis(strings.Repeat(`\x00`, 8))},
		{"id,v\n1,1970-01-01T00:00:00.000001Z\n", "--type v=time", "the type time-us", "--type v=time-us", millis(`\x00\x00\x00\x00\x00\x00\x00\x01`)},
		{"id,v,t\n1,x,1970-01-01T00:00:00.007001Z\n", "--timestamp-field t", "the type time-us", "--type t=time-us", "1 d:v x"},
		{"id,v,t,n\n1,x,\"0000-00-00 00:00:00\",\\N\n", "--type t=time", `--null '\N' --null '0000-00-00 00:00:00'`, "", "1 d:v x"},
		{"Orders\n\nid,v,v\n1,x,y\n", "", "--fields and --skip-lines 3", "--fields id,v,w --skip-lines 3", "1 d:v x, 1 d:w y"},
		{"id,,v\n1,x,y\n", "", "--skip-lines", "--fields id,u,v --skip-lines 1", "1 d:u x, 1 d:v y"},
		{"1,x\n", "", "see --fields", "--fields id,v", "1 d:v x"},
		{"id\n1\n", "", "--column id=d", "", "1 d:id 1"},
		{"id,v,w\n1,x,y\n", "--column w=d:v", "--drop", "--drop v", "1 d:v y"},
		{"1,a;b\n", "--fields id,v", "--separator", "--separator ,", "1 d:v a;b"},
		{"id, v\n1, x\n2,y\n", "", `--separator ","`, "", "1 d:v  x, 2 d:v y"},
		{"id,v\n1,\"a\\\"b\"\n", "", "--escape", `--escape \`, `1 d:v a"b`},
		{"id,v\n1,\"a\n", "", "see --quote", "--quote none", `1 d:v "a`},
		{"id,v\n1,caf\xe9\n", "", "latin1", "--charset latin1", `1 d:v caf\xC3\xA9`},
		{"id,v\n1,caf\xe9\n", "", "--charset bytes", "", `1 d:v caf\xE9`},
		{"i\x00d\x00,\x00v\x00\n\x001\x00,\x00x\x00", "", "--charset utf-16le", "", "1 d:v x"},
		{"id,v\n1,xxxxxxxx\n", "--max-record-size 8", "raise --max-record-size", "--max-record-size 16", "1 d:v xxxxxxxx"},
		{"id,v\n1,xxxxxxxx\n", "--max-cell-size 8", "--max-cell-size", "--max-cell-size 16", "1 d:v xxxxxxxx"},
		{"id,v\n1,x\n2\n", "", "--max-errors", "--max-errors 1", "1 d:v x"},
	} {
		dir := t.TempDir()
		first := bulkload("build", writeFile(t, "input", c.text), "--dir", dir, "--key", "{id}").with(shellWords(c.flags)...)
		if o := finish(t, first.command()); o.code == 0 || !strings.Contains(o.stderr, c.advice) {
			t.Errorf("%.60q: exit code %d, want a refusal with %q:\n%s", c.text, o.code, c.advice, o.stderr)
			continue
		}
		if c.follow == "" {
			c.follow = c.advice
		}
		if o := finish(t, first.with(shellWords(c.follow)...).command()); o.code != 0 && o.code != 3 {
			t.Errorf("%.60q with %s: exit code %d\n%s", c.text, c.follow, o.code, o.stderr)
			continue
		}
		var cells []string
		for _, line := range bulkload("cat", dir).lines(t) {
			parts := strings.Split(line, "\t")
			cells = append(cells, parts[0]+" "+parts[1]+" "+parts[4])
		}
		if got := strings.Join(cells, ", "); got != c.want {
			t.Errorf("%.60q with %s gives %s, want %s", c.text, c.follow, got, c.want)
		}
	}
}

func TestMendedRejectsOfCompressedTextLoadWithTheSameFlags(t *testing.T) {
	for _, name := range []string{"hadoop-deflate-text", "hadoop-snappy-text"} {
		folder, dir := filepath.Join("testdata/inputs", name), t.TempDir()
		args := shellWords(linesOf(t, folder, "args")[0])
		flags := args[1:]
		bulkload("build", filepath.Join(folder, args[0]), "--dir", dir, "--max-errors", "100%", "--max-cell-size", "1").with(flags...).exits(t, 3)
		again := t.TempDir()
		bulkload("build", filepath.Join(dir, "rejects"), "--dir", again).with(flags...).exits(t, 0)
		testbed.Equal(t, "cells", bulkload("cat", again).lines(t), linesOf(t, folder, "expected"))
	}
}

func TestADryRunNeedsNoCluster(t *testing.T) {
	empty := t.TempDir()
	nowhere := func(c call) call { return c.in("HBASE_CONF_DIR="+empty, "HADOOP_CONF_DIR="+empty) }
	csv, points := writeFile(t, "a.csv", "id,v\n1,x\n"), writeFile(t, "points", "cpu 1700000000 5 host=a\n")
	dir := filepath.Join(empty, "job")
	importTsv := bulkload("importtsv", "-Dimporttsv.columns=HBASE_ROW_KEY,d:v", "-Dimporttsv.separator=,", "t", csv)
	run := bulkload("run", csv, "--table", "t", "--key", "{id}", "--dry-run")
	for _, c := range []call{
		run, run.with("--create", "--regions", "2"), run.with("--via", "put"), run.with("--replace", "--min-rows", "90%"),
		run.with("--new-files-only", "--dir", dir), run.with("--delete-if", "v=D", "--column", "v=d", "--snapshot-before", "s"),
		importTsv.with("--dry-run"), importTsv.with("-Dimporttsv.dry.run=true", "-Dimporttsv.bulk.output="+dir),
	} {
		cells := nowhere(c).report(t, 0, "no cluster is named").Preview.Cells
		if !slices.ContainsFunc(cells, func(line string) bool { return strings.HasPrefix(line, "1\td:v\t") && strings.HasSuffix(line, "\tx") }) {
			t.Errorf("%q shows %q", c, cells)
		}
	}
	for _, c := range []call{bulkload("run", "--table", "tsdb"), bulkload("build")} {
		cells := nowhere(c.with(points, "--format", "opentsdb", "--dry-run")).report(t, 0, "UIDs are made up").Preview.Cells
		if len(cells) != 1 || !strings.HasSuffix(cells[0], `\x05`) {
			t.Errorf("%q shows %q", c, cells)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a dry run has made its job directory")
	}
	nowhere(bulkload("run", csv, "--table", "t", "--key", "{id}")).exits(t, 2, "no cluster is named")

	bad := bulkload("importtsv", "-Dimporttsv.columns=HBASE_ROW_KEY,d:v", "t", csv, "--dry-run", "-Dimporttsv.skip.bad.lines=false")
	nowhere(bad).exits(t, 1, "-Dimporttsv.skip.bad.lines=true")
	nowhere(bad.with("-Dimporttsv.skip.bad.lines=true")).exits(t, 0)
}
