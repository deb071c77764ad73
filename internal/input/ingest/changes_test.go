package ingest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/digest"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/build/rows"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/internal/storage/storagetest"
	"github.com/hbulk/hbulk/sources"
)

// feedJob is a job over files with the field id, in which op=d deletes.
type feedJob struct {
	spec  mapping.Spec
	keep  Duplicates
	spill bool
	files []string
}

// run returns the job's cells, which it has checked for their order and against the job's digest.
func (f feedJob) run(t *testing.T, timestamp int64) (cells []cell.Cell, err error) {
	const memory = 256 << 10
	folder, log := t.TempDir(), slog.New(slog.DiscardHandler)
	for i, text := range f.files {
		orPanic(0, os.WriteFile(filepath.Join(folder, fmt.Sprint("part-", i)), []byte(text), 0o600))
	}
	f.spec.Key, f.spec.DeleteIf = "{id}", "op=d"
	rules := orPanic(f.spec.Parse())
	s := &Source{OrderBy: f.spec.OrderBy, NullDeletes: f.spec.NullDeletes, Duplicates: cmp.Or(f.keep, KeepLast)}
	s.Inputs = orPanic(Find(t.Context(), Search{Storage: storagetest.Mounts(t), Names: []string{folder}, Log: log}))
	s.Plan = orPanic(Describe(t.Context(), s.Inputs, sources.Options{}, Needs{Required: rules.Required(), Named: rules.Named()}, memory, log))
	s.Plan.Divide(3, memory)
	fitted := orPanic(rules.Fit(s.Plan.Offered(), nil, timestamp))
	s.Schema, s.Bind = fitted.Schema, func(fields []sources.Field) mapping.Binding { return fitted.Bind(fields, false) }
	job := &pipeline.Job{Dir: jobdir.At(storagetest.Resolve(t, t.TempDir())), Workers: 3, Memory: memory, Meter: new(progress.Meter), Schema: s.Schema}
	ready, err := s.Sort(t.Context(), job, f.spill)
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	var out digest.Digest
	tally, err := ready.Feed(t.Context(), cell.Range{}, pipeline.CellSink(s.Schema, func(c *cell.Cell) error {
		if len(cells) > 0 && cell.Compare(&cells[len(cells)-1], c) >= 0 {
			return fmt.Errorf("%s is out of order", c)
		}
		cells = append(cells, c.Clone())
		out.AddCell(c)
		return nil
	}))
	in := *ready.Digest
	in.Merge(tally.Derived)
	if out.Merge(tally.Dropped); err == nil && in != out {
		err = fmt.Errorf("the digests are %v and %v", in, out)
	}
	return cells, err
}

// seen returns the newest value of each "row/qualifier" that no marker hides.
func seen(cells []cell.Cell) map[string]string {
	values := map[string]string{}
	slices.SortStableFunc(cells, func(a, b cell.Cell) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
	for _, c := range cells {
		hides := func(m cell.Cell) bool {
			inColumn := m.Type == cell.DeleteFamily || (m.Type == cell.DeleteColumn && string(m.Qualifier) == string(c.Qualifier))
			return inColumn && string(m.Row) == string(c.Row) && m.Timestamp >= c.Timestamp
		}
		if c.Type == cell.Put && !slices.ContainsFunc(cells, hides) {
			values[fmt.Sprintf("%s/%s", c.Row, c.Qualifier)] = string(c.Value)
		}
	}
	return values
}

// positions write a rising number as the fields x and y, in ways that do not rise as text.
var positions = []func(n int) (x, y any){
	func(n int) (x, y any) { return n*7 - 20, 0 },
	func(n int) (x, y any) { return json.Number(fmt.Sprintf("9223372036854775807%03d", n)), 0 },
	func(n int) (x, y any) { return fmt.Sprintf("%X/%X", 14+n/5, n%5*7), 0 },
	func(n int) (x, y any) { return fmt.Sprintf("mysql-bin.%06d", 999_998+n/4), n % 4 * 6 },
	func(n int) (x, y any) {
		return time.Unix(1e9, int64(n)*5e8).In(time.FixedZone("", n%3*3600)).Format(time.RFC3339Nano), 0
	},
}

// drawnChange is a line of a feed, and what it does to a table.
type drawnChange struct {
	position int
	line     string
	apply    func(table map[string]string)
}

func drawChange(r *rapid.T, position int, fields map[string]any, padding string) drawnChange {
	row, deletes := rapid.SampledFrom([]string{"r", "r", "s", "t"}).Draw(r, "row"), rapid.IntRange(0, 4).Draw(r, "op") == 4
	if fields["id"], fields["op"] = row, "u"; deletes {
		fields["op"] = "d"
	}
	columns := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.Ptr(rapid.StringMatching(`[a-z]{1,2}`), true)).Draw(r, "columns")
	for name, value := range columns {
		if fields[name] = value; value != nil {
			*value += padding
		}
	}
	return drawnChange{position, string(orPanic(json.Marshal(fields))) + "\n", func(table map[string]string) {
		for name, value := range columns {
			if delete(table, row+"/"+name); value != nil {
				table[row+"/"+name] = *value
			}
		}
		maps.DeleteFunc(table, func(column, _ string) bool { return deletes && column[:1] == row })
	}}
}

func TestAFeedEndsAsIfItsChangesWereAppliedOneByOne(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		f := feedJob{spec: mapping.Spec{OrderBy: []string{"x", "y"}, NullDeletes: true, Drop: []string{"at", "x", "y"}}, spill: rapid.IntRange(0, 3).Draw(r, "spill") == 3}
		write, padding, jobs := rapid.SampledFrom(positions).Draw(r, "form"), "", 2
		switch rapid.IntRange(0, 11).Draw(r, "variant") {
		case 1, 8:
			f.keep = KeepFirst
		case 2, 9:
			f.spec.OrderBy = nil
		case 3, 4, 5, 6:
			f.spec.TimestampField = "at"
		case 7: // a row is thinned out before its last change, and a file has several tasks
			padding, jobs = strings.Repeat("-", 50_000), 1
		}
		var table []cell.Cell
		want := map[string]string{"r/a": "old", "r/old": "old", "s/b": "old"}
		for column, value := range want {
			table = append(table, cell.Cell{Row: []byte(column[:1]), Qualifier: []byte(column[2:]), Timestamp: 9, Type: cell.Put, Value: []byte(value)})
		}
		for job := range jobs {
			changes, timestamp := make([]drawnChange, rapid.IntRange(1, 20).Draw(r, "changes")+len(padding)/1000), int64(10+job)
			f.files = make([]string, rapid.IntRange(1, 3).Draw(r, "files"))
			for i := range changes {
				position, at := rapid.IntRange(0, 15).Draw(r, "position"), rapid.IntRange(0, 3).Draw(r, "at")
				x, y := write(position)
				if position *= 4; f.spec.TimestampField != "" { // which settles ties
					position += at
				}
				changes[i] = drawChange(r, position, map[string]any{"x": x, "y": y, "at": 10 + 4*job + at}, padding)
				f.files[i*len(f.files)/len(changes)] += changes[i].line
			}
			if f.keep == KeepFirst {
				slices.Reverse(changes)
			}
			if f.spec.OrderBy != nil {
				slices.SortStableFunc(changes, func(a, b drawnChange) int { return a.position - b.position })
			}
			for _, c := range changes {
				c.apply(want)
			}
			cells, err := f.run(t, timestamp)
			if table = append(table, cells...); err != nil || !maps.Equal(seen(table), want) {
				r.Fatalf("job %d: %v\n%.3000s\n got %.9v\nwant %.9v", job, err, f.files, seen(table), want)
			}
		}
	})
}

func TestChangesThatNeedACloserLook(t *testing.T) {
	const put, other = `{"id":1,"lsn":5,"a":"x"}` + "\n", `{"id":1,"lsn":5,"a":"y"}` + "\n"
	for _, c := range []struct {
		keep Duplicates
		text string // a blank line parts files
		want string // the values that are seen, or a part of the error
	}{
		{Refuse, put + put, "map[1/a:x]"},
		{Refuse, put + `{"id":1,"lsn":5,"b":"y"}`, "map[1/a:x 1/b:y]"},
		{Refuse, put + other + `{"id":1,"lsn":6,"a":"z"}`, "map[1/a:z]"},
		{Refuse, put + put + other, `line 3: both change d:a of row 1, in different ways and with the same "lsn"`},
		{Refuse, put + `{"id":1,"lsn":5,"a":null}`, "line 2: both change d:a"},
		{Refuse, put + "\n" + `{"id":1,"lsn":5,"op":"d"}`, "part-1: line 1: both change d:a"},
		{"", put + `{"id":1,"lsn":"5a","a":"y"}`, `line 2: field "lsn" of row 1 is a number and then text`},
		{"", put + `{"id":1,"a":"y"}`, `line 2: field "lsn" is empty`},
		{"", put + `{"id":1,"lsn":null,"op":"d"}`, `line 2: field "lsn" is empty`},
		{"", `{"id":1,"lsn":"05/01/2026","a":"y"}`, "give the layout"},
		{"", "id,op,lsn,a,b,c\n1,u,10,\\N,,z\n1,u,9,x,y,y\n", "map[1/b:y 1/c:z]"},
		{"", "null\r\nnull\n" + put + `{"schema":null,"payload":null}` + "\n\nnull\n", "map[1/a:x]"},
		{"", put + `{"before":null,"after":null,"op":"t","lsn":6}`, "line 2: it says that the source table was truncated"},
		{"", put + "nil", "line 2: it is not a JSON object"},
		{"", `{"id":1,"lsn":6,"a":"__debezium_unavailable_value","b":["__debezium_unavailable_value"],"c":1}` + "\n" + put, "map[1/a:x 1/c:1]"},
		{"", put + `{"id":1,"lsn":6,"a":[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]}`, "map[1/a:x]"},
	} {
		f := feedJob{spec: mapping.Spec{OrderBy: []string{"lsn"}, NullDeletes: true}, keep: c.keep, files: strings.Split(c.text, "\n\n")}
		cells, err := f.run(t, 7)
		if got := fmt.Sprint(seen(cells), err); !strings.Contains(got, c.want) || (err == nil) != strings.HasPrefix(c.want, "map") {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestARowThatChangesAllTheTimeTakesLittleMemory(t *testing.T) {
	g := group{schema: orPanic(rows.NewSchema([]string{"d"}, map[string][][]byte{"d": {[]byte("a")}}, 7)), keep: KeepLast, orderBy: []string{"x"}, limit: 2 << 20}
	payload := func(n int) []byte {
		return appendOrdered(nil, &mapping.Row{Order: fmt.Appendf(nil, "n%06d", n), Payload: rows.AppendValue(nil, 0, fmt.Append(nil, n))})
	}
	orPanic(0, g.start([]byte("k"), payload(0)))
	for i := range 100_000 {
		orPanic(0, g.add(payload(i*7919%100_000)))
	}
	var got string
	orPanic(0, g.finish(pipeline.CellSink(g.schema, func(c *cell.Cell) error {
		got += string(c.Value)
		return nil
	})))
	if got != "99999" || g.tally.SupersededRows != 100_000 {
		t.Errorf("the value is %s, and %d records have lost", got, g.tally.SupersededRows)
	}
}
