package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

// feedManual returns the blocks of a language in the manual.
func feedManual(language string) (blocks []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/feeds.md"))), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// feedCommand returns one of the manual's commands.
func feedCommand(number int, folder, table string) call {
	return shellWords(strings.NewReplacer("\\\n", "", "\n", "", "changes/", folder, "shop:customers", table).Replace(feedManual("sh")[number]))
}

// debezium makes random changes to a few rows. It applies each to a table of its own through the Java client.
type debezium struct {
	hbase   testbed.Session
	random  *rand.Rand
	replay  string
	wrapped bool
	lsn     int64
}

// newDebezium also returns a table to load. Both have rows already, with columns that no change names.
func newDebezium(hbase testbed.Session, seed uint64) (d *debezium, table string) {
	d = &debezium{hbase: hbase, random: rand.New(rand.NewPCG(seed, 0)), replay: hbase.Create(nil, "d", "e"), lsn: 9900}
	table = hbase.Create([]string{"2", "5"}, "d,VERSIONS=3", "e")
	var old []string
	for id := range 40 {
		for _, column := range []string{"d:city", "d:old", "e:old"} {
			old = append(old, cellAt(fmt.Sprint(2*id), column, 5, "old"))
		}
	}
	hbase.Feed(old, "mutate", table)
	hbase.Feed(old, "mutate", d.replay)
	return d, table
}

// change returns the lines of the next change, and the client's calls for it.
func (d *debezium) change(op string, id int) (lines string, calls []string) {
	d.lsn += 1 + d.random.Int64N(3)
	row := fmt.Sprint(id)
	// The clock is coarse, and steps back.
	source := map[string]any{"table": "customers", "lsn": d.lsn, "ts_ms": d.lsn/1000*1000 + d.random.Int64N(3)}
	event := map[string]any{"op": op, "before": nil, "after": nil, "source": source}
	if op == "d" {
		event["before"] = map[string]any{"id": id, "name": "", "city": nil}
		calls = []string{deleteRowAt(row, d.lsn), fmt.Sprintf("%s\te:\t%d\tDeleteFamily\t", row, d.lsn)}
	} else {
		after := map[string]any{"id": id}
		event["after"], calls = after, []string{cellAt(row, "d:id", d.lsn, row)}
		for _, name := range []string{"name", "city", "notes"} {
			switch choice := d.random.IntN(8); choice {
			case 0:
			case 1:
				after[name] = "__debezium_unavailable_value"
			case 2, 3:
				after[name], calls = nil, append(calls, fmt.Sprintf("%s\td:%s\t%d\tDeleteColumn\t", row, name, d.lsn))
			default:
				value := strings.Repeat(fmt.Sprint(name, d.lsn), choice-4)
				after[name], calls = value, append(calls, cellAt(row, "d:"+name, d.lsn, value))
			}
		}
	}
	tombstone := "null\n"
	if d.wrapped {
		event = map[string]any{"schema": map[string]any{"type": "struct", "name": strings.Repeat("Envelope", 100)}, "payload": event}
		tombstone = `{"schema":null,"payload":null}` + "\n"
	}
	if lines = string(must(json.Marshal(event))) + "\n"; op == "d" {
		lines += tombstone
	}
	return lines, calls
}

// dump writes more changes into a folder, shuffled over three files, and some of them twice.
func (d *debezium) dump(folder string, snapshot bool) {
	var lines, calls []string
	for i := range 300 {
		op, id := []string{"c", "u", "u", "d"}[d.random.IntN(4)], d.random.IntN(80)
		if snapshot && i < 30 {
			op, id = "r", i
		}
		line, more := d.change(op, id)
		if lines, calls = append(lines, line), append(calls, more...); i%20 == 0 {
			lines = append(lines, line)
		}
	}
	d.hbase.Feed(calls, "mutate", d.replay)
	d.random.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
	for part := range 3 {
		writeIn(d.hbase.T, folder, fmt.Sprintf("customers-%d-%d", d.lsn, part), strings.Join(lines[part*len(lines)/3:(part+1)*len(lines)/3], ""))
	}
	d.lsn += 1000
}

// newestValues returns the row, column and value of what a plain scan gives.
func newestValues(hbase testbed.Session, table string) (values []string) {
	for _, line := range hbase.Run("scan", table, "versions=1") {
		fields := strings.Split(line, "\t")
		values = append(values, fields[0]+" "+fields[1]+" "+fields[4])
	}
	return values
}

func (d *debezium) judge(what, table string) {
	d.hbase.T.Helper()
	testbed.Equal(d.hbase.T, what, newestValues(d.hbase, table), newestValues(d.hbase, d.replay))
}

func TestAFeedEqualsItsReplayThroughTheJavaClient(t *testing.T) {
	hbase := alongside(t)
	d, table := newDebezium(hbase, 1)
	for i, flags := range [][]string{
		{"--timestamp-field", "source.ts_ms"},
		{"--timestamp-field", "source.ts_ms", "--via", "put"},
		{"--on-duplicate", "error"},
		{"--via", "put"},
		{"--memory", "64KiB", engineOf(t, "task")},
	} {
		folder, command := t.TempDir(), 0
		if d.wrapped = i == 4; d.wrapped {
			command = 1
		}
		d.dump(folder, i == 0)
		rows := feedCommand(command, folder, table).with("--verify", "full", "--dir", t.TempDir()).with(flags...).report(t, 0).Rows
		if d.judge(fmt.Sprint(flags), table); rows.Read != rows.Written+rows.Superseded+rows.Empty || rows.Empty == 0 || rows.Superseded == 0 {
			t.Errorf("%s: the rows are %+v", flags, rows)
		}
	}
	d.wrapped = false
	folder, dir := t.TempDir(), t.TempDir()
	var before []string
	for range 2 {
		d.dump(folder, false)
		before = newestValues(hbase, table)
		feedCommand(0, folder, table).with("--new-files-only", "--dir", dir, "--snapshot-before", testbed.Name()+"-{time}").exits(t, 0)
		d.judge("a batch", table)
	}
	hbase.Run("flush", table)
	hbase.Run("compact", table)
	d.judge("once compacted", table)
	bulkload("undo", dir, "--apply").exits(t, 0)
	testbed.Equal(t, "once undone", newestValues(hbase, table), before)
}

func TestTheFeedInTheManual(t *testing.T) {
	hbase, folder := alongside(t), t.TempDir()
	table, dir := hbase.Create(nil, "d"), t.TempDir()
	old := []string{cellAt("1", "d:city", 5, "old"), cellAt("2", "d:old", 5, "old")}
	hbase.Feed(old, "mutate", table)
	writeIn(t, folder, "a", feedManual("json")[0])
	run := feedCommand(0, folder, table)
	run.with("--dir", dir).exits(t, 0)
	testbed.Equal(t, "values", newestValues(hbase, table), []string{"1 d:id 1", "1 d:name Ada", "2 d:id 2", "2 d:name Cy"})
	// The job has kept no list of its cells, and nothing proves what its markers hide.
	bulkload("undo", dir, "--apply").exits(t, 3)
	testbed.Equal(t, "once undone", hbase.Run("scan", table), old)

	for _, nothing := range []string{"null\n", ""} {
		if rows := feedCommand(0, writeFile(t, "a.json", nothing), table).with("--dir", t.TempDir()).report(t, 0).Rows; rows.Empty != rows.Read {
			t.Errorf("the rows of %q are %+v", nothing, rows)
		}
	}
	writeIn(t, folder, "b", `{"source":{"lsn":1040},"op":"t"}`+"\n")
	writeIn(t, folder, "c", `{"before":null,"after":{"id":3},"source":{"lsn":1050},"op":"c"}`+"\n")
	run.with("--dir", t.TempDir()).exits(t, 1, "b: line 1", "truncated", "nothing was loaded")
	if rows := run.with("--dir", t.TempDir(), "--where", `op != "r" && source.lsn > 1040`).report(t, 0).Rows; rows.Written != 1 {
		t.Errorf("after the truncation, the rows are %+v", rows)
	}
	mysql := writeFile(t, "a", `{"id":7,"v":"new","source":{"file":"bin.000002","pos":10,"row":0}}
{"id":7,"v":"old","source":{"file":"bin.000002","pos":9,"row":1}}
{"id":7,"v":"older","source":{"file":"bin.000001","pos":99,"row":0}}`)
	bulkload("run", mysql, "--table", table, "--key", "{id}", "--only", "v", "--order-by", "source.file,source.pos,source.row", "--replace", "--dir", t.TempDir()).exits(t, 0)
	testbed.Equal(t, "once replaced", newestValues(hbase, table), []string{"7 d:v new"})
	run.with("--replace").exits(t, 2, "--replace cannot be combined")
	bulkload("run", folder, "--table", table, "--format", "opentsdb", "--order-by", "lsn").exits(t, 2, "only --salt")
}

func TestAFeedUnderNewVersionBehavior(t *testing.T) {
	hbase, folder := alongside(t), t.TempDir()
	table := hbase.Create(nil, "d,NEW_VERSION_BEHAVIOR=true")
	hbase.Feed([]string{cellAt("1", "d:city", 5, "old"), cellAt("2", "d:old", 5, "old")}, "mutate", table)
	writeIn(t, folder, "a", feedManual("json")[0])
	run := feedCommand(0, folder, table).with("--dir", t.TempDir())
	run.exits(t, 2, "NEW_VERSION_BEHAVIOR", "--via put")
	run.with("--via", "put").exits(t, 0)
	testbed.Equal(t, "values", newestValues(hbase, table), []string{"1 d:id 1", "1 d:name Ada", "2 d:id 2", "2 d:name Cy"})
}

func TestNullsOfTextAndOfExpressions(t *testing.T) {
	t.Parallel()
	input := writeFile(t, "a.csv", "id,city,name,note\n1,,\\N,\n")
	testbed.Equal(t, "cells", built(t, input, "--key", "{id}", "--null-deletes", "--set", "city=city"),
		[]string{"1\td:city\t7\tDeleteColumn\t", "1\td:name\t7\tDeleteColumn\t"})
}
