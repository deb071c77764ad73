package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTextAsItIsSaved(t *testing.T) {
	const clean = "id,name,city\n1,José,Paris\n2,Ann,\n"
	want := []string{put("1", "d:city", "Paris"), put("1", "d:name", `Jos\xC3\xA9`), put("2", "d:name", "Ann")}
	with := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	must(zipper.Write([]byte(clean)))
	check(t, zipper.Close())
	const bzipped = "QlpoOTFBWSZTWSjL9qkAAAnflAAQAAQwACAQQAAuI5wgACAIACAAMUDTQyMmIUBk0GBDtZACDMpDMeVRcOzZFWuT0j0fF3JFOFCQKMv2qQ=="
	for name, c := range map[string]struct {
		text  string
		flags []string
	}{
		"BOM and CRLF":    {text: "\uFEFF" + with("\n", "\r\n")},
		"UTF-16":          {text: must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t")))},
		"Latin-1":         {must(charmap.ISO8859_1.NewEncoder().String(clean)), []string{"--charset", "latin-1"}},
		"GBK":             {must(simplifiedchinese.GBK.NewEncoder().String(clean)), []string{"--charset", "gbk"}},
		"semicolons":      {text: with(",", ";")},
		"comma and space": {text: with(",", ", ")},
		"pipes":           {text: with(",", "|")},
		"Hive":            {"1\x01José\x01Paris\n2\x01Ann\x01\\N\n", []string{"--fields", "id,name,city"}},
		"long separator":  {with(",", "~|~"), []string{"--separator", "~|~"}},
		"title and blank": {text: "Customers, 2026\n\n" + with("\n", "\n,,\n\n")},
		"loose header":    {text: with("id,name", " ID , name")},
		"gzip":            {text: zipped.String()},
		"zstd":            {text: string(must(zstd.NewWriter(nil)).EncodeAll([]byte(clean), nil))},
		"bzip2":           {text: string(must(base64.StdEncoding.DecodeString(bzipped)))},
	} {
		testbed.Equal(t, name, built(t, append(c.flags, writeFile(t, "in", c.text), "--key", "{id}")...), want)
	}
	for text, phrase := range map[string]string{
		must(charmap.ISO8859_1.NewEncoder().String(clean)): "--charset", "1,2\n3,4\n": "--fields", "id,a,A\n1,2,3\n": "both named", "PK\x03\x04\x00": "Excel",
		"id, a, b\n1, 2,3\n": "a space follows some",
	} {
		bulkload("build", writeFile(t, "in", text), "--dir", t.TempDir(), "--key", "{id}").exits(t, 1, phrase)
	}
}

func TestEveryFormatGivesTheSameCells(t *testing.T) {
	fields := []arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}},
		{Name: "day", Type: arrow.FixedWidthTypes.Date32}, {Name: "note", Type: arrow.BinaryTypes.String, Nullable: true},
	}
	csv, objects := "id,price,day,note\n", []string{}
	for i := range 3000 {
		csv += fmt.Sprintf("%d,%d.50,2026-01-%02d,%s\n", i*7, i, i%28+1, []string{"", `"a,""b"""`}[i%2])
		objects = append(objects, fmt.Sprintf(`{"id":%d,"price":"%d.50","day":"2026-01-%02d","note":%s}`, i*7, i, i%28+1, []string{"null", `"a,\"b\""`}[i%2]))
	}
	array := "[" + strings.Join(objects, ",\n") + "]"
	files := must(typedfiles.FromJSON(fields, array, 500))
	flags := []string{"--key", "{id|pad:6}", "--salt", "4", "--memory", "128KiB"}
	types := []string{"--type", "price=decimal", "--type", "day=date"}
	asText := built(t, append(flags, writeFile(t, "a.csv", csv))...)
	typed := built(t, slices.Concat(flags, types, []string{writeFile(t, "a.csv", csv)})...)
	for name, data := range files {
		input := writeFile(t, name, string(data))
		testbed.Equal(t, name, built(t, append(flags, input)...), typed)
		testbed.Equal(t, name+" as text", built(t, append(flags, input, "--type", "*=string")...), asText)
	}
	for _, text := range []string{array, strings.Join(objects, "\n")} {
		testbed.Equal(t, "JSON", built(t, slices.Concat(flags, types, []string{writeFile(t, "a", text)})...), typed)
	}
}

func TestSparkFolder(t *testing.T) {
	dir := t.TempDir()
	writeIn(t, dir, "dt=2026-01-01/part-0.csv", "id,a,b\n1,x,y\n")
	writeIn(t, dir, "dt=2026-01-02/part-0.csv", "B,ID\nz,1\n")
	writeIn(t, dir, "dt=2026-01-02/.part-0.csv.crc", "\x00")
	writeIn(t, dir, "_SUCCESS", "")
	testbed.Equal(t, "cells", built(t, dir, "--key", "{id}/{dt}"),
		[]string{put("1/2026-01-01", "d:a", "x"), put("1/2026-01-01", "d:b", "y"), put("1/2026-01-02", "d:b", "z")})
}

func TestJavaReadsEveryType(t *testing.T) {
	hbase := alongside(t)
	cases := [][4]string{ // our type, the text, Java's type, what Java prints
		{"string", "é", "string", "é"}, {"hex", "C3a9", "string", "é"}, {"base64", "w6k=", "string", "é"}, {"bool", "Yes", "bool", "true"},
		{"int16", "-32768", "int16", "-32768"}, {"int32", "1e3", "int32", "1000"}, {"int64", "41", "int64", "41"},
		{"float32", "0.1", "float32", "0.1"}, {"float64", "-1.5E300", "float64", "-1.5E300"}, {"decimal", "-1.280", "decimal", "-1.280"},
		{"date", "31 Jan 1970", "int64", "2592000000"}, {"time:dd/MM/yyyy HH:mm@Europe/Paris", "01/07/2026 02:00", "int64", "1782864000000"},
	}
	header, row, table := "id", "k", hbase.Create(nil, "d")
	run := bulkload("run", "--table", table, "--key", "{id}")
	for i, c := range cases {
		header, row, run = header+fmt.Sprintf(",c%02d", i), row+","+c[1], run.with("--type", fmt.Sprintf("c%02d=%s", i, c[0]))
	}
	run.with(writeFile(t, "a.csv", header+"\n"+row+"\n")).exits(t, 0)
	var stored, want []string
	for i, line := range hbase.Run("scan", table) {
		stored, want = append(stored, cases[i][2]+"\t"+strings.Split(line, "\t")[4]), append(want, cases[i][3])
	}
	testbed.Equal(t, "decoded", hbase.Feed(stored, "decode"), want)
	testbed.Equal(t, "counter", hbase.Feed([]string{"k\td:c06"}, "increment", table), []string{"42"})
}

func TestValuesThatWouldChangeAreBadRows(t *testing.T) {
	for _, c := range [][3]string{
		{"int16", "32768", "does not fit"}, {"int64", "1.5", "whole number"}, {"float32", "16777217", "more digits"},
		{"float64", `"1,5"`, "not a number"}, {"date", "01/02/2026", "day or its month"}, {"date", "2026-02-30", "not a real date"},
		{"time", "2026-01-01T00:00:00.0001Z", "finer than"}, {"time@Europe/Paris", "2026-10-25 02:30", "occurs twice"},
		{"string", strings.Repeat("x", 10<<20), "--max-cell-size"},
	} {
		bulkload("build", writeFile(t, "a.csv", "id,v\n1,"+c[1]), "--dir", t.TempDir(), "--key", "{id}", "--type", "v="+c[0]).
			exits(t, 1, `a.csv: line 2: field "v"`, c[2])
	}
	bulkload("build", writeFile(t, "a.csv", "id,v\n"+strings.Repeat("k", 32768)+",1"), "--dir", t.TempDir(), "--key", "{id}").exits(t, 1, "line 2", "32767")
}

func TestKeyTemplates(t *testing.T) {
	input := writeFile(t, "a.csv", "n,user,host,at,v\n42,user1,www.example.org,2023-11-14T22:13:20Z,x\n")
	for template, want := range map[string]string{
		"{n|pad:5}-{user|reverse}": "00042-1resu", "{n|int32}{user|rpad:6}|": `\x00\x00\x00*user1 |`, "{host|domain}": "org.example.www",
		"{at|revtime}": "9223370336854775807", "{at|revtime|int64}": `\x7F\xFF\xFEt0\x1A\x97\xFF`, "{user|md5:4}{user}": "24c9user1",
	} {
		if row, _, _ := strings.Cut(built(t, input, "--key", template)[0], "\t"); row != want {
			t.Errorf("%s gives %s, want %s", template, row, want)
		}
	}
	row, _, _ := strings.Cut(built(t, input, "--key", "{user}:{n}", "--salt", "hashcode-abs:10:width=2", "--salt-on", "{user}")[0], "\t")
	testbed.Equal(t, "partial salt", []string{row}, []string{"06-user1:42"})
}

func TestTallInputVersionsTTLAndDeletes(t *testing.T) {
	hbase := alongside(t)
	table := hbase.Create(nil, "m,VERSIONS=3", "other")
	hbase.Feed([]string{put("gone", "other:x", "old")}, "mutate", table)
	input := writeFile(t, "a.csv", "id,metric,value,at,ttl,op,junk\n"+
		"a,cpu,1,10,,,j\na,cpu,2,20,,,j\na,mem,,10,,,j\na,disk,expired,10,1s,,j\ngone,,,30,,D,j\n")
	bulkload("run", input, "--table", table, "--key", "{id}", "--column", "value=m:{metric}", "--timestamp-field", "at", "--ttl-field", "ttl",
		"--delete-if", "op=d", "--drop", "junk", "--keep-empty", "--verify", "full").exits(t, 0)
	testbed.Equal(t, "scan", hbase.Run("scan", table), []string{"a\tm:cpu\t20\tPut\t2", "a\tm:cpu\t10\tPut\t1", "a\tm:mem\t10\tPut\t"})
}

func TestSaltAndPhoenixChecks(t *testing.T) {
	hbase := alongside(t)
	run := bulkload("run", writeFile(t, "a.csv", "id,v\n1,2\n"), "--key", "{id}")
	ours, foreign := testbed.Name(), hbase.Create(nil, "d")
	run.with("--table", ours, "--create", "--salt", "4").exits(t, 0)
	run.with("--table", ours, "--salt", "8").exits(t, 1, "created with --salt crc32:4")
	run.with("--table", ours).exits(t, 1, "created with --salt crc32:4")
	hbase.Feed([]string{put("plain", "d:v", "x")}, "mutate", foreign)
	run.with("--table", foreign, "--salt", "4").exits(t, 0, `rows such as "plain" that do not fit`)
	phoenix := hbase.Create(nil, "d", ",hbase.table.sanity.checks=false,coprocessor$1=|org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint|1|x=org.apache.phoenix.a")
	run.with("--table", phoenix).exits(t, 1, "--allow-phoenix")
}

func TestRejectsCanBeMendedAndLoaded(t *testing.T) {
	typed := must(typedfiles.FromJSON([]arrow.Field{{Name: "id", Type: arrow.BinaryTypes.String}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}},
		`[{"id":"a","n":1},{"id":"b","n":99999},{"id":"a","n":3}]`, 2))
	for name, c := range map[string]struct {
		text string
		line int
	}{
		"a.csv": {"id,n\na,1\nb,99999\na,3\n", 3}, "a.parquet": {string(typed["a.parquet"]), 2},
		"a.json": {"[{\"id\":\"a\",\"n\":1},\n{\"id\":\"b\",\n\"n\":99999},{\"id\":\"a\",\"n\":3}]", 2},
	} {
		input := writeFile(t, name, c.text)
		build := func(budget string) call {
			return bulkload("build", input, "--dir", t.TempDir(), "--key", "{id}", "--type", "n=int16", "--max-errors", budget)
		}
		build("30%").exits(t, 1, "1 of the 3 rows")
		report := build("1").report(t, 3)
		if rows := report.Rows; rows.Read != 3 || rows.Written != 1 || rows.Rejected != 1 || rows.Superseded != 1 {
			t.Errorf("%s: %+v", name, rows)
		}
		reasons := string(must(os.ReadFile(report.Rejects + "/_reasons.jsonl")))
		if !strings.Contains(reasons, fmt.Sprintf(`%s","line":%d,"reason":"field \"n\"`, name, c.line)) {
			t.Errorf("%s: %s", name, reasons)
		}
		saved := must(filepath.Glob(report.Rejects + "/1-*"))[0]
		check(t, os.WriteFile(saved, bytes.Replace(must(os.ReadFile(saved)), []byte("99999"), []byte("9"), 1), 0o666))
		testbed.Equal(t, name, built(t, report.Rejects, "--key", "{id}", "--type", "n=int16"), []string{put("b", "d:n", `\x00\x09`)})
	}
}

func TestDuplicates(t *testing.T) {
	input := writeFile(t, "a.csv", "id,v\na,1\n\nb,\na,2\n")
	testbed.Equal(t, "last", built(t, input, "--key", "{id}"), []string{put("a", "d:v", "2")})
	testbed.Equal(t, "first", built(t, input, "--key", "{id}", "--on-duplicate", "first"), []string{put("a", "d:v", "1")})
	bulkload("build", input, "--dir", t.TempDir(), "--key", "{id}", "--on-duplicate", "error").exits(t, 1, "line 2 and", "line 5")
	rows := bulkload("build", input, "--dir", t.TempDir(), "--key", "{id}").report(t, 0).Rows
	if fmt.Sprint(rows) != fmt.Sprint(jobs.Rows{Read: 4, Written: 1, Superseded: 1, Empty: 2}) {
		t.Errorf("%+v", rows)
	}
}

func TestDryRunWarnsAndWritesNothing(t *testing.T) {
	hbase := alongside(t)
	table := hbase.Create([]string{"x", "y", "z"}, "d,TTL=60,REPLICATION_SCOPE=1", ",MAX_FILESIZE=2097152")
	csv, _ := orders(60_000, 0, "d")
	o := bulkload("run", writeFile(t, "a.csv", csv), "--table", table, "--key", "{id}", "--timestamp", "7", "--dry-run").
		exits(t, 0, "skew", "beyond the maximum size", "past the TTL", "is replicated")
	if !strings.Contains(o.stdout, "\td:amount\t7\tPut\t0") || !strings.Contains(o.stdout, "####") {
		t.Errorf("%s", o.stdout)
	}
	// Only a staging folder tells where the table's history is, and it has to be given back.
	testbed.Equal(t, "calls", hbase.Run("calls", table), []string{"prepare", "cleanup"})
	testbed.Equal(t, "files", hbase.Run("files", table), nil)
}

func TestJobFile(t *testing.T) {
	text := fmt.Sprintf("inputs: [%s]\nkey: '{id}'\ntype:\n  v: int16\nsalt: 4\n", writeFile(t, "a.csv", "id,v\n1,2\n"))
	testbed.Equal(t, "cells", built(t, "--job", writeFile(t, "job.yaml", text), "--salt", "2"), []string{put(salted("1", 2), "d:v", `\x00\x02`)})
	bulkload("build", "--job", writeFile(t, "job.yaml", text+"slat: 4\n")).exits(t, 2, `line 6: key "slat"`)
}

func TestImportTsvGivesTheTableThatTheRealOneDoes(t *testing.T) {
	hbase := alongside(t)
	input := upload(t, hbase.TempURL()+"/in", "\uFEFFa;5;\"q\"; 2 \nb;6;;\\N\r\nshort;7\nc;8;only\n\nnone\nd;x;1;2\ne;9;1;2;3\n;9;1;2\nf;9;\xff\rg;9;1")
	for _, options := range [][]string{{}, {"-Dimporttsv.skip.empty.columns=true", "-Dmapreduce.job.name=x"}} {
		options = append(options, "-Dimporttsv.columns=HBASE_ROW_KEY,HBASE_TS_KEY,d:A:{b},e", "-Dimporttsv.separator=;")
		theirs, ours := hbase.Create(nil, "d", "e"), hbase.Create([]string{"c"}, "d", "e")
		// In bulk mode, since a line without cells ends the real one's puts with an exception.
		tree := hbase.TempURL()
		hbase.Run(slices.Concat([]string{"tool", importTsv, "-Dimporttsv.bulk.output=" + tree}, options, []string{theirs, input})...)
		hbase.Run("tool", completeBulkLoad, tree, theirs)
		report := bulkload("importtsv").with(options...).with(ours, strings.TrimPrefix(input, hbase.HDFS)).report(t, 3)
		testbed.Equal(t, "scan", hbase.Run("scan", ours), hbase.Run("scan", theirs))
		if report.Rows.Rejected != 5 || report.Cells < 6 {
			t.Errorf("report: %+v", report)
		}
	}
	bulkload("importtsv", "-Dimporttsv.columns=HBASE_ROW_KEY,d:a,HBASE_CELL_VISIBILITY", "t", "in").exits(t, 2, "HBASE_CELL_VISIBILITY")
	bulkload("importtsv", "-Dimporttsv.columns=HBASE_ROW_KEY,d:a", "-Dimporttsv.mapper.class=My", "t", "in").exits(t, 2, "importtsv.mapper.class")
}

const completeBulkLoad = "org.apache.hadoop.hbase.tool.BulkLoadHFilesTool"

func TestImportTsvsBulkOutputSuitsBothLoaders(t *testing.T) {
	hbase := alongside(t)
	input := upload(t, hbase.TempURL()+"/in", "a\t1\n")
	for _, stock := range []bool{false, true} {
		table, tree := testbed.Name(), hbase.TempURL()
		bulkload("importtsv", "-Dimporttsv.columns=HBASE_ROW_KEY,d:x", "-Dimporttsv.timestamp=7", "-Dimporttsv.bulk.output="+tree, table, input).exits(t, 0)
		testbed.Equal(t, "before the load", hbase.Run("scan", table), nil)
		if stock {
			hbase.Run("tool", completeBulkLoad, tree, table)
		} else {
			bulkload("load", tree, "--table", table).exits(t, 0)
		}
		testbed.Equal(t, "scan", hbase.Run("scan", table), []string{put("a", "d:x", "1")})
	}
}
