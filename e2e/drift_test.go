package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
	"github.com/hbulk/hbulk/testbed"
)

var (
	int32Type, int64Type = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	doubleType, textType = arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String
)

// writeTyped writes one row, whose id is the file's stem, in the format of the name's extension.
func writeTyped(t testing.TB, folder, name, field string, kind arrow.DataType, value string) {
	id, extension, _ := strings.Cut(name, ".")
	fields := []arrow.Field{{Name: "id", Type: textType}, {Name: field, Type: kind, Nullable: true}}
	files := must(typedfiles.FromJSON(fields, `[{"id":"`+id+`","`+field+`":`+value+`}]`, 1))
	writeIn(t, folder, name, string(files["a."+extension]))
}

// adviceOf returns the flags that a refusal tells the user to give.
func adviceOf(stderr string) []string {
	_, advice, _ := strings.Cut(stderr, "to store all alike, give ")
	advice, _, _ = strings.Cut(advice, ":\n")
	return shellWords(advice)
}

func TestATypeThatDiffersBetweenFiles(t *testing.T) {
	type column struct {
		kind  arrow.DataType
		value string
	}
	day, noon := column{arrow.FixedWidthTypes.Date32, `"1970-01-01"`}, column{arrow.FixedWidthTypes.Timestamp_us, `"1970-01-01T00:00:00.001Z"`}
	const zeros, seven = `\x00\x00\x00\x00\x00\x00\x00`, `\x00\x00\x00\x07`
	for name, c := range map[string]struct {
		a, b          column
		flags, remedy string // no remedy is needed if the job is not refused
		want          string // the rows and values
	}{
		"wider":             {column{int32Type, "7"}, column{int64Type, "8"}, "", "int64", "a=" + zeros + `\x07 b=` + zeros + `\x08`},
		"fractions":         {column{int64Type, "2"}, column{doubleType, "0.5"}, "", "float64", "a=@" + zeros + ` b=?\xE0` + zeros[4:]},
		"decimal":           {column{int32Type, "7"}, column{&arrow.Decimal128Type{Precision: 5, Scale: 1}, `"0.1"`}, "", "decimal", `a=\x00` + seven + ` b=\x00\x00\x00\x01\x01`},
		"text":              {day, column{textType, `"soon"`}, "", "string", "a=1970-01-01 b=soon"},
		"date and time":     {day, noon, "", "", "a=" + zeros + `\x00 b=` + zeros + `\x01`},
		"bytes and text":    {column{arrow.BinaryTypes.Binary, `"eA=="`}, column{textType, `"y"`}, "", "", "a=x b=y"},
		"narrow":            {column{arrow.PrimitiveTypes.Uint16, "7"}, column{int32Type, "7"}, "", "", "a=" + seven + " b=" + seven},
		"no type":           {column{arrow.Null, "null"}, column{int32Type, "7"}, "", "", "b=" + seven},
		"no type, in a sum": {column{arrow.Null, "null"}, column{int32Type, "7"}, `--set 'n=($env["net qty"] ?? 0) + 1' --only n`, "", "a=1 b=8"},
		"no values":         {column{doubleType, "null"}, column{int32Type, "7"}, "", "", "b=" + seven},
		"empty text":        {column{textType, `""`}, column{int32Type, "7"}, "", "", "b=" + seven},
		"kept empty text":   {column{textType, `""`}, column{int32Type, "7"}, "--keep-empty", "string", "a= b=7"},
		"all settled":       {column{int32Type, "7"}, column{doubleType, "8"}, "--type *=string", "", "a=7 b=8"},
		"dropped":           {column{int32Type, "7"}, column{doubleType, "8"}, "--drop 'Net Qty' --column id=d", "", "a=a b=b"},
		"numbers in a key":  {column{int32Type, "7"}, column{doubleType, "8"}, "--key '{net qty}'", "", "7=a 8=b"},
		"times in a key":    {day, noon, "--key '{Net Qty}'", "time", zeros + `\x00=a ` + zeros + `\x01=b`},
	} {
		t.Run(name, func(t *testing.T) {
			folder, dir := t.TempDir(), t.TempDir()
			writeTyped(t, folder, "a.parquet", "Net Qty", c.a.kind, c.a.value)
			writeTyped(t, folder, "b.arrow", "net qty", c.b.kind, c.b.value)
			build := bulkload("build", folder, "--dir", dir, "--key", "{id}").with(shellWords(c.flags)...)
			if c.remedy != "" {
				o := build.exits(t, 1, "--type 'Net Qty="+c.remedy+"'", filepath.Join(folder, "a.parquet"), filepath.Join(folder, "b.arrow"))
				build = build.with(adviceOf(o.stderr)...)
			}
			build.exits(t, 0)
			var got []string
			for _, line := range bulkload("cat", dir).lines(t) {
				fields := strings.Split(line, "\t")
				got = append(got, fields[0]+"="+fields[4])
			}
			testbed.Equal(t, "cells", got, strings.Fields(c.want))
		})
	}
}

func TestATypeThatDiffersInTextOrInAPath(t *testing.T) {
	folder := t.TempDir()
	build := func() call { return bulkload("build", folder, "--dir", t.TempDir(), "--key", "{id}") }
	writeTyped(t, folder, "a.parquet", "v", int32Type, "7")
	writeIn(t, folder, "b.csv", "id,v\nb,\n")
	writeIn(t, folder, "c.jsonl", `{"id":"c","v":null}`)
	build().exits(t, 0)
	last := writeIn(t, folder, "d.csv", "id,v\n"+strings.Repeat("d,\n", 100_000)+"d,8\n")
	build().exits(t, 1, "string in 3 files such as "+last, "--type v=string")
	build().with("--type", "v=int32").exits(t, 0)
	build().with("--exclude", "d.csv").exits(t, 0)
	partition := writeIn(t, folder, "v=9/e.csv", "id,w\ne,1\n")
	build().with("--exclude", "d.csv").exits(t, 1, partition)
}

// The table was not created by a job, so it records no types.
func TestATypeThatDiffersFromEarlierBatches(t *testing.T) {
	j := newLandingJob(alongside(t))
	writeTyped(t, j.folder, "a.parquet", "v", arrow.Null, "null")
	loadsFiles(t, j.run, 0, 1, 0)
	writeTyped(t, j.folder, "b.parquet", "v", int32Type, "1")
	loadsFiles(t, j.run, 0, 1, 1)
	writeTyped(t, j.folder, "c.parquet", "v", doubleType, "null")
	loadsFiles(t, j.run, 0, 1, 0)
	writeTyped(t, j.folder, "d.parquet", "v", doubleType, "2")
	j.run.with("--dry-run").exits(t, 1, "--type v=int32")
	o := j.run.exits(t, 1, `field "v" is int32 in the table, float64 in `+filepath.Join(j.folder, "d.parquet"))
	j.holds(`b,\x00\x00\x00\x01`)
	loadsFiles(t, j.run.with(adviceOf(o.stderr)...), 0, 1, 1)
	j.holds(`b,\x00\x00\x00\x01 d,\x00\x00\x00\x02`)

	j.lands("e.csv", "e,x")
	j.run.with("--new-flags").exits(t, 1, "string in ")
	loadsFiles(t, j.run.with("--new-flags", "--allow-mismatch"), 0, 1, 1, "stored in several ways")
	j.lands("f.csv", "f,y")
	loadsFiles(t, j.run, 0, 1, 1)
}
