package e2e

import (
	"crypto/md5"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

type proposal struct {
	JobFile       string `json:"job_file"`
	Whole         bool
	Rows          int64 `json:"estimated_rows"`
	Bytes         int64 `json:"estimated_bytes"`
	Key           string
	Salt, Regions int
	Fields        []struct {
		Name, Type, Note string
		Guessed          bool
	}
}

func propose(t *testing.T, args ...string) proposal {
	t.Helper()
	return decode[proposal](bulkload("init", "--json").with(args...).exits(t, 0))
}

// build runs the job file as far as that needs no cluster.
func (p proposal) build(t *testing.T) call {
	lines := slices.DeleteFunc(strings.Split(p.JobFile, "\n"), func(line string) bool { return strings.HasPrefix(line, "table:") || line == "create: true" })
	return bulkload("build", "--job", writeFile(t, "job.yaml", strings.Join(lines, "\n")), "--dir", t.TempDir())
}

func (p proposal) guesses() string {
	var types []string
	for _, field := range p.Fields {
		if field.Guessed {
			types = append(types, field.Name+"="+field.Type)
		}
	}
	return strings.Join(types, " ")
}

func TestInitGuessesWhatLosesNothing(t *testing.T) {
	t.Parallel()
	var sparse string
	for i := range 400 {
		sparse += fmt.Sprintf(`{"f%d":"x"}`+"\n", i)
	}
	for name, c := range map[string]struct {
		text, key, types string
		salt             int
		rows             int64
		says             string
	}{
		"numbers":                    {"id,n,d,f,b\n1,-5,1.50,1e3,true\n2,7,2,2.5,No\n", "{id}", "n=int64 d=decimal f=float64 b=bool", 16, 2, "looks like a counter"},
		"digits that are no numbers": {"id,a,zip,b,c\nx,007,10115,+49,12345678901234567890\nb,8,20095,1,1\nm,9,20095,2,1\n", "{id}", "", 0, 3, "may begin with 0"},
		"times": {"id,a,b,c,d,e\n1,2026-01-05,2026-01-05 10:00,2026-01-05T10:00:00.123456Z,31.01.2026,01/31/2026 10:00\n", "{id}",
			"a=date b=time c=time-us d=date:dd.MM.yyyy e=time:MM/dd/yyyy HH:mm[:ss]", 0, 1, "taken as UTC"},
		"day or month first":  {"id,day\n1,05/01/2026\n", "{id}", "", 0, 1, "date:dd/MM/yyyy or date:MM/dd/yyyy"},
		"a decimal comma":     {"id;price;count\n1;1.250,50;1.250\n2;3;17\n", "{id}", "price=decimal count=decimal", 16, 2, "decimal-comma: true"},
		"a comma that groups": {"id;count\n1;1,250\n", "{id}", "", 0, 1, "may group thousands"},
		"a word for null":     {"id,n\n1,5\n2,NULL\n", "{id}", "", 16, 2, "if NULL meant no value"},
		"one odd value":       {"id,n\n1,5\n2,about 6\n", "{id}", "", 16, 2, `it begins like int64, but it also has "about 6"`},
		"a key of two":        {"note,order_id,line\na b,A-1,1\nc d,A-1,2\ne f,A-2,1\n", "{order_id}_{line}", "", 16, 3, ""},
		"a time comes last":   {"at,sensor,v\n2026-01-01,m,1.5\n2026-01-02,b,1.5\n2026-01-03,m,1.5\n", "{sensor}-{at}", "v=decimal", 0, 3, "need no salt"},
		"a key with a gap":    {"id,name,v\n1,m,x\n,b,x\n3,c,x\n", "{name}", "id=int64", 0, 3, ""},
		"only a key":          {"id\nm\nb\nc\n", "{id}", "", 0, 3, "id=d"},
		"no key":              {"a,b\n1,\n1,x\n,x\n", "{row_hash}", "a=int64", 0, 3, "hash of the whole row"},
		"a row of nulls":      {`{"a":1}` + "\n" + `{"a":null}`, "{row_hash}", "a=int64", 0, 1, ""},
		"many sparse fields":  {sparse, "{row_hash}", "", 0, 400, ""},
		"a repeated row":      {"id,v\n1,a\n1,a\n2,b\n", "{id}", "", 16, 2, "# on-duplicate: error"},
		"no header":           {"1,5,x\n2,6,y\n", "{column1}", "column2=int64", 16, 2, "looks like a row"},
		"an unnamed index":    {"Title\n,\"a,b\",c\n0,x,y\n1,x,y\n", "{column1}", "", 16, 2, "without a name"},
		"a title and gaps":    {"\uFEFFOrders\r\n\r\nID;Qty\r\n1;5\r\n;\r\n\r\n2;6\r\n", "{ID}", "Qty=int64", 16, 2, ""},
		"nested JSON":         {`{"_id":"x","n":1,"user":{"a":1}}` + "\n" + `{"_id":"y","ok":true}`, "{_id}", "n=int64 ok=bool", 16, 2, "nested value"},
		"names that are hostile": {"id,\"a: 'b' #c\",${day},\"x\nreplace: true\",\x1b[2J,a=b,*,{k}\n1,1,2,3,4,5,6,7\n", "{id}",
			"a: 'b' #c=int64 ${day}=int64 x\nreplace: true=int64 \x1b[2J=int64 {k}=int64", 0, 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := propose(t, writeFile(t, "it's ${a}.txt", c.text))
			if p.Key != c.key || p.guesses() != c.types || p.Salt != c.salt || p.Regions != max(c.salt, 1) || strings.Contains(p.JobFile, "\x1b") {
				t.Errorf("key %s, salt %d and types %q, want %s, %d and %q\n%s", p.Key, p.Salt, p.guesses(), c.key, c.salt, c.types, p.JobFile)
			}
			holds(t, strings.ReplaceAll(p.JobFile, "\n# ", " ")+p.JobFile, c.says)
			if report := p.build(t).report(t, 0); report.Rows.Written != c.rows {
				t.Errorf("its job writes %+v, want %d rows\n%s", report.Rows, c.rows, p.JobFile)
			}
		})
	}
}

func TestInitWithAwkwardInput(t *testing.T) {
	t.Parallel()
	bad := propose(t, writeFile(t, "a.csv", "id,v\n1,a\n2,b,c\n3,d\n"))
	if holds(t, bad.JobFile, "max-errors: 1", "line 3"); bad.build(t).report(t, 3).Rows.Rejected != 1 {
		t.Error("the bad row is not set aside")
	}
	bulkload("init", writeFile(t, "a.csv", "id,v\n")).exits(t, 1, "no rows")
	bulkload("init", writeFile(t, "a.csv", "id,v\n1,\"a\n")).exits(t, 1, "line 2")
	bulkload("init", writeFile(t, "a.zip", "PK\x03\x04\x00\x00")).exits(t, 1, "zip")
	bulkload("init", t.TempDir()+"/none.csv").exits(t, 1, "no such file")
	bulkload("init", "../examples/orders.csv", "--table", "a b").exits(t, 2)

	flags := propose(t, writeFile(t, "a.txt", "1~|~NA\n2~|~5\n"), "--separator", "~|~", "--fields", "id,n", "--null", "NA")
	if report := flags.build(t).report(t, 0); flags.guesses() != "n=int64" || report.Cells != 1 {
		t.Errorf("the flags for reading are not kept:\n%s", flags.JobFile)
	}

	folder := filepath.Join(t.TempDir(), "daily-visits")
	writeIn(t, folder, "dt=2026-01-01/a.csv", "user_id,n\n7,1\n")
	writeIn(t, folder, "dt=2026-01-02/a.jsonl", `{"hbulk:types":{"n":"int32"}}`+"\n"+`{"USER_ID":7,"n":1}`)
	parts := propose(t, folder)
	if holds(t, parts.JobFile, "table: daily_visits", "different types"); parts.Key != "{user_id}-{dt}" || parts.build(t).report(t, 0).Rows.Written != 2 {
		t.Error(parts.JobFile)
	}

	// The second has nanoseconds, and also years that no int64 of nanoseconds reaches.
	for file, want := range map[string]string{"avro/spark-snappy.avro": "at=time-us", "orc/zone-Sydney.orc": "at=string"} {
		fine := propose(t, "../sources/testdata/"+file)
		if holds(t, fine.guesses(), want); fine.build(t).report(t, 0).Rows.Written == 0 {
			t.Error(fine.JobFile)
		}
	}
	large := propose(t, writeFile(t, "a.csv", "id,v\n1,a\n2,"+strings.Repeat("x", 10<<20)))
	if holds(t, large.JobFile, "max-cell-size: 20MiB"); large.build(t).report(t, 0).Cells != 2 {
		t.Error(large.JobFile)
	}

	exported := t.TempDir() + "/export"
	copytable("export", "--snapshot", "nightly", "--root", "../snapshot/testdata/hbase", "--dir", exported, "--layout", "rows").exits(t, 0)
	if whole := propose(t, exported); whole.Key != "" || whole.build(t).report(t, 0).Cells != 12 {
		t.Error(whole.JobFile)
	}
	if typed := propose(t, exported+"/part-*"); typed.guesses() != "" || typed.build(t).report(t, 0).Cells != 12 {
		t.Errorf("the text of a typed file is not taken at its word:\n%s", typed.JobFile)
	}
}

// A sparse file stands for 300 GB, of which only the places that init samples have rows.
func TestInitSizesALargeInputFromASample(t *testing.T) {
	t.Parallel()
	const size, stripes = 300 << 30, 64
	file := must(os.Create(filepath.Join(t.TempDir(), "a.tsv")))
	defer file.Close()
	var rowSize int
	for stripe := range int64(stripes) {
		var text strings.Builder
		for i := 0; text.Len() < 5<<20 && (stripe == 0 || text.Len() < 1200<<10); i++ {
			rowSize = must(fmt.Fprintf(&text, "%x\t%01000d\n", md5.Sum(fmt.Append(nil, stripe, i)), i))
		}
		must(file.WriteAt([]byte("id\tv\n"+text.String()), max(size*stripe/stripes-2, 0)))
	}
	check(t, file.Truncate(size))
	p, rows := propose(t, file.Name()), int64(size/rowSize)
	if p.Whole || p.Key != "{id}" || p.Salt != 0 || p.Rows < rows*99/100 || p.Rows > rows*101/100 || p.Regions < 60 || p.Regions > 63 {
		t.Errorf("%d rows and %d regions, want about %d and 62:\n%s", p.Rows, p.Regions, rows, p.JobFile)
	}
}

func TestTheJobFileOfInitRunsAsItStands(t *testing.T) {
	hbase, table := alongside(t), testbed.Name()
	input := writeFile(t, table+".csv", "id,qty,price,zip\n1,5,1.50,01067\n2,-1,2,10115\n")
	bulkload("run", "--job", writeFile(t, "job.yaml", bulkload("init", input).exits(t, 0).stdout), "--timestamp", "7").exits(t, 0)
	one, two := salted("1", 16), salted("2", 16)
	sameCells(t, "the Java client's scan", hbase.Run("scan", table), []string{
		put(one, "d:qty", `\x00\x00\x00\x00\x00\x00\x00\x05`), put(one, "d:price", `\x00\x00\x00\x02\x00\x96`), put(one, "d:zip", "01067"),
		put(two, "d:qty", strings.Repeat(`\xFF`, 8)), put(two, "d:price", `\x00\x00\x00\x00\x02`), put(two, "d:zip", "10115"),
	})
	if regions := hbase.Run("regions", table); len(regions) != 16 {
		t.Errorf("the table has %d regions", len(regions))
	}
}
