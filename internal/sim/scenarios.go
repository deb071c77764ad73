package sim

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/hfilewriter"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/sources"
)

// scenario is a command, and what should come of it.
type scenario struct {
	name     string
	table    hbase.TableName // empty if the output is files
	families []string
	runtime  jobs.Runtime
	run      func(context.Context, jobs.Runtime) (*jobs.Report, error)

	brings     func() content // what the job is to bring
	bystanders content        // what the table had before, and keeps
	output     func() content
	filtered   int64 // records that --where is to leave out

	mends      bool // each run makes the table like its source again, so deletes are not meant to stand
	repeats    bool // each run is a new job
	oneProcess bool // no engine can share its input
	// moves is the user's files that the job hands over, each with its cells.
	moves map[string]content
	// play, if set, takes the place of the usual storm, mending and rerun.
	play func()
	// These, if set, take the place of the oracle's judgement and of its application.
	judge       func(*process)
	application func()
	// watch, if set, hears of each call that is about to be made.
	watch func(*call)
}

// scenarios has one entry for each kind of job. Each chooses its delivery and its flags by the seed.
var scenarios = []func(*world, *scenario){
	loadScenario, loadScenario, loadScenario, pointsScenario, copyScenario, copyScenario, exportScenario, repairScenario, treeScenario, builtScenario,
	undoScenario,
	replaceScenario,
	landingScenario,
	keptSnapshotsScenario,
	feedScenario,
	resultsScenario,
	rowsScenario,
	tablesScenario,
	syncScenario,
	livedInScenario,
	recordsScenario,
}

const (
	targetTable hbase.TableName = "target"
	sourceTable hbase.TableName = "source"
	// oldTime is that of the cells which tables have beforehand.
	oldTime = 1000
)

func (w *world) newScenario(choices []func(*world, *scenario)) *scenario {
	s := &scenario{table: targetTable, families: pick(w, []string{"d"}, []string{"d", "e"})}
	s.runtime = jobs.Runtime{
		Cluster: jobs.Cluster{ZK: zk, Pause: time.Microsecond, Retries: new(6)}, Workers: 1 + w.random.IntN(3), Memory: pick[int64](w, 64<<10, 8<<20),
		Dir: pick(w, "", "/job", hdfsURL+"/job"), Via: pick(w, "bulk", "bulk", "put"), Verify: pick(w, "edges", "edges", "edges", "full"),
		Calls: pick(w, 1, 100), WriteBuffer: pick(w, 500, 1<<20),
	}
	s.output = func() content { return contentOf(w.cluster.Visible(s.table)) }
	pick(w, choices...)(w, s)
	s.runtime.CompactAfter = s.runtime.Via == "bulk" && s.table != "" && !s.mends && w.oneIn(6)
	return s
}

// someContent returns rows with a value in each family. A few runs have enough for several tasks.
func (w *world) someContent(families []string) content {
	c, size := content{}, 8
	if w.oneIn(25) {
		size = 12_000
	}
	for range 20 + w.random.IntN(30) {
		row := fmt.Sprintf("r%03d", w.random.IntN(1000))
		for _, family := range families {
			c[column{row, family, "a"}] = fmt.Sprintf("%0*d", size, w.random.IntN(1e8))
		}
	}
	return c
}

// salted applies the default salt with fewer than ten buckets, as the manual describes it.
func salted(c content, buckets int) content {
	if buckets == 0 {
		return c
	}
	with := content{}
	for at, value := range c {
		at.row = fmt.Sprintf("%d-%s", crc32.ChecksumIEEE([]byte(at.row))%uint32(buckets), at.row)
		with[at] = value
	}
	return with
}

func saltFlag(buckets int) string { return strings.TrimPrefix(fmt.Sprint(buckets), "0") }

func (w *world) createTable(name hbase.TableName, families []string, c content) {
	schema := hbase.Schema{Name: name, Attributes: map[string]string{"hbase.store.file-tracker.impl": pick(w, "DEFAULT", "DEFAULT", "FILE")}}
	for _, family := range families {
		schema.Families = append(schema.Families, hbase.Family{Name: family})
	}
	w.must(w.cluster.Create(schema, pick(w, nil, [][]byte{[]byte("1"), []byte("r3"), []byte("r6")})))
	w.must(w.cluster.Write(name, c.cells(oldTime)...))
}

// chooseTarget has the job create its table, or gives it one. That may hold older values of the job's
// own cells, which then have the timestamp oldTime.
func (w *world) chooseTarget(s *scenario, brings content) {
	s.brings = func() content { return brings }
	if s.runtime.Create = w.oneIn(3); s.runtime.Create {
		return
	}
	s.bystanders = content{{"other", "d", "a"}: "not the job's"}
	before := maps.Clone(s.bystanders)
	if w.oneIn(2) {
		for _, c := range brings.cells(0) {
			before[column{string(c.Row), string(c.Family), string(c.Qualifier)}] = pick(w, string(c.Value), string(c.Value), "stale")
		}
	}
	w.createTable(targetTable, s.families, before)
}

// onlyFiles makes a scenario end with HFiles in its directory.
func (w *world) onlyFiles(s *scenario, brings content, target *jobs.Target) {
	s.table, s.runtime.Dir, s.runtime.Via, s.runtime.Verify, s.brings = "", hdfsURL+"/job", "", "", func() content { return brings }
	*target = jobs.Target{BuildOnly: true, Regions: 3}
	s.output = func() content {
		all := content{}
		for name, data := range w.hdfs.Files("/job/hfiles") {
			reader, err := hfile.Open(bytes.NewReader(data), int64(len(data)))
			if err != nil {
				w.fail("%s: %v", name, err)
				return nil
			}
			for scanner := reader.Scan(); scanner.Next(); {
				maps.Copy(all, contentOf([]cell.Cell{scanner.Cell}))
			}
		}
		return all
	}
}

func (w *world) writeInput(text string) string {
	on, url := w.disk, "/input/a"
	if w.oneIn(2) {
		on, url = w.hdfs, hdfsURL+url
	}
	w.must(on.PutOnce("/input/a", []byte(text)))
	return url
}

// loadSpec writes a file of records, and returns the job that makes the content of them.
func (w *world) loadSpec(s *scenario) (jobs.BulkLoadSpec, content) {
	c, buckets := w.someContent(s.families), pick(w, 0, 0, 3)
	text := "id," + strings.Join(s.families, ",") + ",ttl\n"
	dialect, end := pick(w, "", "", "", "postgres", "mysql"), ""
	if dialect != "" { // the values then end in what must not be taken for the end of a field or a record
		end = "\\,\\\\\\\n0"
	}
	rows := c.rows()
	w.random.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	shaped := w.oneIn(3)
	for _, row := range rows {
		id := row
		if shaped {
			id = strings.ToUpper(row)
		}
		text += id
		for _, family := range s.families {
			text += "," + c[column{row, family, "a"}] + end
			if dialect != "" {
				c[column{row, family, "a"}] += ",\\\n0"
			}
		}
		if text += ",36500d\n"; shaped && w.oneIn(3) { // which would win, if it were not left out
			text, s.filtered = text+pick(w, id, "new")+strings.Repeat(",unwanted", len(s.families))+",1d\n", s.filtered+1
		}
	}
	spec := jobs.BulkLoadSpec{
		Inputs: []string{w.writeInput(text)}, Timestamp: pick(w, nil, new(int64(oldTime))), Target: jobs.Target{Table: string(targetTable)},
		Mapping: pick(w, jobs.Mapping{Drop: []string{"ttl"}}, jobs.Mapping{TTLField: "ttl"}),
	}
	spec.Mapping.Key, spec.Mapping.Salt, spec.Source.Dialect = "{id}", saltFlag(buckets), dialect
	if shaped {
		spec.Mapping.Where, spec.Mapping.Set = []string{`int(trimSuffix(ttl, "d")) > 1`}, []string{"id=lower(id)"}
	}
	for _, family := range s.families {
		spec.Mapping.Columns = append(spec.Mapping.Columns, family+"="+family+":a")
	}
	return spec, salted(c, buckets)
}

func loadScenario(w *world, s *scenario) {
	spec, brings := w.loadSpec(s)
	if s.name = "load"; w.oneIn(6) {
		w.onlyFiles(s, brings, &spec.Target)
	} else {
		w.chooseTarget(s, brings)
	}
	written := int64(len(brings.rows()))
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) {
		report, err := jobs.BulkLoad(ctx, spec, rt)
		if err == nil && (report.Rows.Written != written || report.Rows.Filtered != s.filtered || report.Rows.Read != written+s.filtered) {
			w.fail("the report has the rows %+v, and the input %d to write and %d to leave out", report.Rows, written, s.filtered)
		}
		return report, err
	}
}

func builtScenario(w *world, s *scenario) {
	spec, brings := w.loadSpec(s)
	spec.Target = jobs.Target{BuildOnly: true, Regions: 2}
	s.name, s.runtime.Via, s.runtime.Dir = "build and load", "", pick(w, "/job", hdfsURL+"/job")
	w.chooseTarget(s, brings)
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) {
		building := rt
		building.Verify = ""
		if report, err := jobs.BulkLoad(ctx, spec, building); err != nil {
			return report, err
		}
		return jobs.Load(ctx, jobs.LoadSpec{URL: rt.Dir, Table: string(targetTable)}, rt)
	}
}

func pointsScenario(w *world, s *scenario) {
	const hour, uidTable = 900_000_000, "tsdb-uid" // a whole hour, in seconds
	var text string
	points := 20 + w.random.IntN(20)
	for i := range points {
		text += fmt.Sprintf("load %d %d host=h%d\n", hour+400*i, i, i%3)
	}
	spec := jobs.BulkLoadSpec{
		Inputs: []string{w.writeInput(text)}, Source: sources.Options{Format: sources.OpenTSDB},
		OpenTSDB: jobs.OpenTSDB{AutoMetric: true, PlainColumns: true}, Target: jobs.Target{Table: string(targetTable)},
	}
	s.name, s.families, s.runtime.Create = "points", []string{"t"}, true
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.BulkLoad(ctx, spec, rt) }
	s.brings = func() content {
		uids, c := contentOf(w.cluster.Visible(uidTable)), content{}
		for i := range points {
			metric, name, value := uids[column{"load", "id", "metrics"}], uids[column{"host", "id", "tagk"}], uids[column{fmt.Sprint("h", i%3), "id", "tagv"}]
			if metric == "" || name == "" || value == "" {
				return nil // no job has come so far, and none can have ended well
			}
			base, offset := binary.BigEndian.AppendUint32(nil, uint32(hour+400*i/3600*3600)), binary.BigEndian.AppendUint16(nil, uint16(400*i%3600<<4))
			c[column{metric + string(base) + name + value, "t", string(offset)}] = string([]byte{byte(i)})
		}
		return c
	}
}

// copySource makes a table with a history, and returns where a job finds it and what readers see of it.
func (w *world) copySource(s *scenario) (jobs.Source, content) {
	c := w.someContent(s.families)
	w.createTable(sourceTable, s.families, c)
	w.cluster.Flush(sourceTable)
	for _, row := range c.rows()[:2] {
		for _, family := range s.families {
			delete(c, column{row, family, "a"})
			w.must(w.cluster.Write(sourceTable, cell.Cell{Row: []byte(row), Family: []byte(family), Timestamp: oldTime, Type: cell.DeleteFamily}))
		}
	}
	if w.oneIn(2) {
		return jobs.Source{Table: string(sourceTable), Root: pick(w, "", rootURL)}, c
	}
	w.must(w.cluster.TakeSnapshot(sourceTable, "nightly"))
	return jobs.Source{Snapshot: "nightly", Root: rootURL}, c
}

func copyScenario(w *world, s *scenario) {
	source, c := w.copySource(s)
	buckets := pick(w, 0, 0, 4)
	spec := jobs.CopySpec{Source: source, Salt: saltFlag(buckets), Target: jobs.Target{Table: string(targetTable)}}
	if s.name = "copy"; w.oneIn(6) {
		spec.Selection.VisibleOnly = true
		w.onlyFiles(s, salted(c, buckets), &spec.Target)
	} else {
		w.chooseTarget(s, salted(c, buckets))
	}
	s.repeats = source.Table != "" && s.runtime.Dir == ""
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.CopyTable(ctx, spec, rt) }
}

func exportScenario(w *world, s *scenario) {
	source, c := w.copySource(s)
	spec := jobs.CopySpec{Source: source, Selection: jobs.Selection{VisibleOnly: true}, Export: "jsonl"}
	s.name, s.table, s.runtime.Dir, s.runtime.Via, s.runtime.Verify = "export", "", hdfsURL+"/export", "", ""
	s.brings = func() content { return c }
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.CopyTable(ctx, spec, rt) }
	s.output = func() content { return w.contentOfLines(slices.Concat(w.exportedParts()...)) }
}

func treeScenario(w *world, s *scenario) {
	c, files := w.someContent(s.families), map[string]content{}
	for at, value := range c {
		name := fmt.Sprintf("/tree/%s/%t", at.family, at.row < "r5")
		if files[name] == nil {
			files[name] = content{}
		}
		files[name][at] = value
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var data bytes.Buffer
		writer, err := hfilewriter.New(&data, hfilewriter.Options{})
		w.must(err)
		for _, one := range files[name].cells(oldTime) {
			w.must(writer.Add(&one))
		}
		_, err = writer.Close()
		w.must(err)
		w.must(w.hdfs.PutOnce(name, data.Bytes()))
	}
	spec := jobs.LoadSpec{URL: hdfsURL + "/tree", Table: string(targetTable), Files: pick(w, "copy", "move")}
	if s.name, s.runtime.Via = "tree", ""; spec.Files == "move" {
		s.moves = files
	}
	w.chooseTarget(s, c)
	s.run = func(ctx context.Context, rt jobs.Runtime) (*jobs.Report, error) { return jobs.Load(ctx, spec, rt) }
}
