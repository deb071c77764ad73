package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
	"github.com/hbulk/hbulk/testbed"
)

func TestATableRecordsItsKeyAndTypes(t *testing.T) {
	hbase, table := alongside(t), testbed.Name()
	csv := writeFile(t, "a.csv", "id,n,price,note\na,5,12.50,hi\n")
	run := bulkload("run", "--table", table, "--timestamp", "7", "--key", "{id}")
	run.with(csv, "--create", "--type", "n=long", "--type", "price=decimal").exits(t, 0)
	described := hbase.Run("describe", table)
	for _, want := range []string{",hbulk.key={id}", `d,hbulk.types={"n":"int64","note":"string","price":"decimal"}`} {
		if !slices.Contains(described, want) {
			t.Errorf("the table lacks %s: %q", want, described)
		}
	}
	stored := []string{put("a", "d:n", `\x00\x00\x00\x00\x00\x00\x00\x05`), put("a", "d:note", "hi"), put("a", "d:price", `\x00\x00\x00\x02\x04\xE2`)}
	shown := []string{put("a", "d:n", "5"), put("a", "d:note", "hi"), put("a", "d:price", "12.50")}
	get := bulkload("get", "--table", table)
	testbed.Equal(t, "get", get.with("a").lines(t), shown)
	testbed.Equal(t, "--raw", get.with("a", "--raw").lines(t), stored)
	testbed.Equal(t, "--type", get.with("a", "--type", "n=hex").lines(t)[:1], []string{put("a", "d:n", "0000000000000005")})
	if lines := get.with("a", "--json").lines(t); !strings.HasSuffix(lines[0], `\\x05","decoded":"5","decoded_as":"int64"}`) || !strings.HasSuffix(lines[1], `"value":"hi"}`) {
		t.Error(lines)
	}

	builtDir := t.TempDir()
	bulkload("build", csv, "--dir", builtDir, "--key", "{id}").exits(t, 0)
	for phrase, c := range map[string]call{
		"column d:n is int64 in the table, and string in this job":      run.with(csv),
		"column d:price is decimal in the table, and int64 in this job": run.with(csv, "--via", "put", "--type", "*=long", "--drop", "note"),
		"the key is '{id}' in the table, and '{id|upper}'":              run.with(csv, "--key", "{id|upper}", "--dry-run"),
		"column d:price is decimal in the table, and string":            bulkload("load", builtDir, "--table", table),
		"column d:n is int64": bulkload("importtsv", "-Dimporttsv.columns=HBASE_ROW_KEY,d:n", table, "file://"+writeFile(t, "a.tsv", "a\t6\n")),
	} {
		if o := c.with("--json").exits(t, 1, phrase, "--allow-mismatch"); decode[failure](o).Code != "refused" {
			t.Error(o.stdout)
		}
	}
	testbed.Equal(t, "after the refusals", hbase.Run("scan", table), stored)

	// The record follows a copy into a family of another name, and an export back into a table.
	snapshot, exported, copied, reloaded := snapshotOf(hbase, table), t.TempDir(), testbed.Name(), testbed.Name()
	copytable("run", "--snapshot", snapshot, "--families", "d:z", "--table", copied, "--create").exits(t, 0)
	testbed.Equal(t, "the copy", bulkload("scan", "--table", copied).lines(t)[:1], []string{put("a", "z:n", "5")})
	run.with(csv, "--table", copied, "--family", "z").exits(t, 1, "column z:n is int64")
	copytable("export", "--snapshot", snapshot, "--dir", exported).exits(t, 0)
	bulkload("run", exported, "--table", reloaded, "--create").exits(t, 0)
	testbed.Equal(t, "the export", bulkload("scan", "--table", reloaded).lines(t), shown)

	typed := must(typedfiles.FromJSON([]arrow.Field{{Name: "ID", Type: arrow.BinaryTypes.String}, {Name: "count", Type: arrow.PrimitiveTypes.Int64},
		{Name: "new", Type: arrow.PrimitiveTypes.Int16}}, `[{"ID":"b","count":6,"new":1}]`, 1))
	run.with(writeFile(t, "b.parquet", string(typed["a.parquet"])), "--column", "count=d:n").exits(t, 0)
	testbed.Equal(t, "Parquet", get.with("b").lines(t), []string{put("b", "d:n", "6"), put("b", "d:new", `\x00\x01`)})
	run.with(writeFile(t, "c.csv", "id,price\nc,12.50\n"), "--allow-mismatch").exits(t, 0, "keeps its record")
	if o := get.with("c", "--json").exits(t, 0, "is shown as it is stored, and not as decimal"); !strings.HasSuffix(o.stdout, `"value":"12.50"}`+"\n") {
		t.Error(o.stdout)
	}
}

func TestABuildHandsOnItsRecord(t *testing.T) {
	hbase, dir, table := alongside(t), t.TempDir(), testbed.Name()
	csv := writeFile(t, "a.csv", "id,core,v\na,0,0.5\n")
	flags := []string{csv, "--key", "{id}", "--column", "v=d:cpu_{core}", "--timestamp", "7"}
	bulkload("build", "--dir", dir, "--type", "v=float").with(flags...).exits(t, 0)
	bulkload("load", dir, "--table", table, "--create").exits(t, 0)
	testbed.Equal(t, "scan", bulkload("scan", "--table", table).lines(t), []string{put("a", "d:cpu_0", "0.5")})
	bulkload("run", "--table", table).with(flags...).exits(t, 1, "column d:cpu_{} is float32")

	plain := hbase.Create(nil, "d") // a table that records nothing takes any job, and shows its bytes
	bulkload("run", "--table", plain, "--type", "v=float").with(flags...).exits(t, 0)
	testbed.Equal(t, "no record", bulkload("scan", "--table", plain).lines(t), []string{put("a", "d:cpu_0", `?\x00\x00\x00`)})
	copytable("run", "--snapshot", snapshotOf(hbase, plain), "--table", table).exits(t, 0)
}
