package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

func withoutTimestamps(cells []string) (changed []string) {
	for _, line := range cells {
		parts := strings.Split(line, "\t")
		changed = append(changed, strings.Join(slices.Delete(parts, 2, 3), "\t"))
	}
	return changed
}

// damaged returns a snapshot with its cells, and a table that differs from it in every way that one can.
func damaged(hbase testbed.Session, stream uint64) (name, table string, want []string) {
	random := rand.New(rand.NewPCG(seed(), stream))
	source, table := hbase.Create([]string{"r30"}, "a,VERSIONS=3", "b"), hbase.Create([]string{"r10", "r55"}, "a,VERSIONS=3,COMPRESSION=GZ", "b")
	var good, bad []string
	future := time.Now().UnixMilli() + 3_600_000
	for row := range 80 {
		for _, column := range []string{"a:", "a:x", "a:y", "b:x"} {
			line := func(timestamp int64, kind, value string) string {
				return fmt.Sprintf("r%02d\t%s\t%d\t%s\t%s", row, column, timestamp, kind, value)
			}
			for version := range random.Int64N(5) {
				timestamp := 100 * (version + 1)
				good = append(good, line(timestamp, "Put", fmt.Sprint("good", version)))
				switch random.IntN(12) {
				case 0: // missing
				case 1:
					bad = append(bad, line(timestamp, "Put", "wrong"))
				default:
					bad = append(bad, good[len(good)-1])
				}
			}
			for range random.IntN(4) * random.IntN(2) {
				bad = append(bad, line([]int64{50, 150, 250, 450, future}[random.IntN(5)], "Put", "extra"))
			}
			if kind := random.IntN(30); kind < 4 {
				bad = append(bad, line(100*(1+random.Int64N(5)), []string{"Delete", "DeleteColumn", "DeleteFamily", "DeleteFamilyVersion"}[kind], ""))
			}
		}
	}
	hbase.Feed(good, "mutate", source)
	hbase.Feed(bad[:len(bad)/2], "mutate", table)
	hbase.Run("flush", table)
	hbase.Feed(bad[len(bad)/2:], "mutate", table)
	return snapshotOf(hbase, source), table, hbase.Run("scan", source)
}

func TestRepairMendsEveryKindOfDamage(t *testing.T) {
	hbase := alongside(t)
	for stream, cure := range []string{"compact", "rewrite"} {
		name, table, want := damaged(hbase, uint64(stream))
		before, list := hbase.Run("scan", table), t.TempDir()+"/list"
		found := copytable("diff", "--snapshot", name, "--table", table, "--list", list).report(t, 4).Found
		shared := int64(len(only(before, func(line string) bool { return slices.Contains(want, line) })))
		if found.Equal != shared || found.Equal+found.Changed+found.Extra != int64(len(before)) ||
			found.Equal+found.Changed+found.Missing+found.Masked != int64(len(want)) ||
			min(found.Missing, found.Changed, found.Masked, found.Newer, found.Extra-found.Newer) == 0 || len(found.Regions) != 3 {
			t.Fatalf("the scans have %d and %d cells, and share %d; found %+v", len(want), len(before), shared, found)
		}
		lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(list)))), "\n")
		var first jobs.Difference
		if check(t, json.Unmarshal([]byte(lines[0]), &first)); int64(len(lines)) != found.Total() || first.Kind == "" {
			t.Errorf("the list has %d lines, of which the first is %s", len(lines), lines[0])
		}

		repair := copytable("repair", "--snapshot", name, "--table", table, "--remove", "extra,newer")
		repair.with("--masked", cure).exits(t, 4, "--apply")
		testbed.Equal(t, "without --apply", hbase.Run("scan", table), before)
		same := slices.Clone[[]string]
		if repair = repair.with("--apply", "--masked", cure); cure == "rewrite" {
			same = withoutTimestamps
		}
		report := repair.report(t, 0)
		testbed.Equal(t, cure, same(hbase.Run("scan", table)), same(want))
		testbed.Equal(t, "the way back", copytable("cat", "--snapshot", report.Snapshot, "--visible-only").lines(t), before)
		if again := repair.report(t, 0); again.Files+again.LoadCalls > 0 || again.Snapshot != "" || again.Found.Total() > 0 {
			t.Errorf("%s: a second repair did something: %+v", cure, again)
		}
		hbase.Run("compact", table)
		testbed.Equal(t, cure+", compacted", same(hbase.Run("scan", table)), same(want))
	}
}

func TestDefaultRepairIsSmallAndKeepsOtherWrites(t *testing.T) {
	hbase := alongside(t)
	source, want := ordersTable(hbase, 100_000, ",COMPACTION_ENABLED=false") // or the marker below may go at any moment
	name, table := snapshotOf(hbase, source), testbed.Name()
	whole := copytable("run", "--snapshot", name, "--table", table, "--create", "--salt", "4").report(t, 0)
	want = withSalt(want, 4)
	var edits []string
	for i := 0; i < len(want)/2; i += 900 { // 0.1% of the rows, in the first two regions
		row, _, _ := strings.Cut(want[i], "\t")
		edits = append(edits, put(row, "d:amount", "wrong"))
	}
	masked, _, _ := strings.Cut(want[10], "\t")
	hbase.Feed(append(edits, masked+"\td:\t8\tDeleteFamily\t"), "mutate", table)

	repair := copytable("repair", "--snapshot", name, "--table", table, "--apply", "--json", "--memory", "4MiB")
	var written []string
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		for i := 0; ; i++ {
			row, _, _ := strings.Cut(edits[i%len(edits)], "\t")
			line := fmt.Sprintf("%s\td:new%d\t%d\tPut\tx", row, i, time.Now().UnixMilli())
			if i < 5 { // on top of a cell that is being restored
				line = fmt.Sprintf("%s\td:amount\t%d\tPut\tx", row, time.Now().UnixMilli())
			}
			_, err := hbase.Do([]string{line}, "mutate", table)
			written = append(written, line)
			select {
			case <-stop:
				stopped <- err
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	}()
	report := decode[jobs.Report](repair.exits(t, 4, "1 cells are behind delete markers", "--masked"))
	close(stop)
	check(t, <-stopped)
	if report.Bytes*100 > whole.Bytes || report.LoadCalls > 3 || report.Cells != int64(len(edits)) {
		t.Errorf("%d rows were damaged, and the table has %d bytes; report %+v", len(edits), whole.Bytes, report)
	}
	want = append(only(want, func(line string) bool { return !strings.HasPrefix(line, masked+"\td:") }), written...)
	testbed.Equal(t, "scan", slices.Sorted(slices.Values(hbase.Run("scan", table))), slices.Sorted(slices.Values(want)))
}

func TestDiffOfSnapshotsSeesThroughRegionsAndSalts(t *testing.T) {
	hbase := alongside(t)
	source, want := ordersTable(hbase, 2000)
	name, table := snapshotOf(hbase, source), testbed.Name()
	copytable("run", "--snapshot", name, "--table", table, "--create", "--salt", "3", "--compression", "lz4").exits(t, 0)
	hbase.Feed([]string{put(salted("k1zz", 3), "n:note", "x")}, "mutate", table)
	other := snapshotOf(hbase, table)
	diff := copytable("diff", "--snapshot", name, "--target-snapshot", other, "--memory", "64KiB")
	if found := diff.report(t, 4).Found; found.Equal != int64(len(want)) || found.Extra != 1 || found.Total() != 1 {
		t.Errorf("found %+v", found)
	}
	if shown := copytable("diff", "--snapshot", other, "--table", source, "--salt", "none").exits(t, 4).stdout; !strings.Contains(shown, "missing      k1zz n:note at 7") {
		t.Error(shown)
	}
	diff.with("--prefix", "k1").exits(t, 4)
	for _, flags := range [][]string{{"--prefix", "k2"}, {"--families", "d"}, {"--starttime", "8"}} {
		diff.with(flags...).exits(t, 0)
	}
}

// runbook returns the commands under a heading of the runbook, with other names put in.
func runbook(t *testing.T, heading string, names *strings.Replacer) (calls []call) {
	_, section, _ := strings.Cut(string(must(os.ReadFile("../docs/runbook.md"))), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "copytable ") || strings.HasPrefix(line, "bulkload ") {
			calls = append(calls, strings.Fields(names.Replace(line)))
		}
	}
	if len(calls) == 0 {
		t.Fatalf("the runbook has no command under %q", heading)
	}
	return calls
}

func TestRunbook(t *testing.T) {
	hbase := alongside(t)
	source, want := ordersTable(hbase, 1000)
	name, table := snapshotOf(hbase, source), testbed.Name()
	copytable("run", "--snapshot", name, "--table", table, "--create").exits(t, 0)
	names := []string{"nightly", name, "hdfs://backup/hbase", exported(hbase, name), "differences.jsonl", t.TempDir() + "/list",
		"shop:orders --source-zk primary-zk", source + " --source-zk " + hbase.ZK, "shop:orders_standby", table, "standby-zk", hbase.ZK, "shop:orders", table}
	commands := func(heading string, more ...string) []call {
		return runbook(t, heading, strings.NewReplacer(append(more, names...)...))
	}
	row, _, _ := strings.Cut(only(want, func(line string) bool { return strings.HasPrefix(line, "k1") })[0], "\t")
	now := time.Now().UnixMilli()
	deleted := fmt.Sprintf("%s\td:\t%d\tDeleteFamily\t", row, now)
	var report jobs.Report
	var before []string
	for _, incident := range []struct {
		heading string
		edits   []string
	}{
		{"An accidental delete", []string{deleted}},
		{"A bad backfill", []string{put(row, "d:amount", "wrong"), put("zz", "d:x", "1"), fmt.Sprintf("%s\td:amount\t%d\tPut\tnewer", row, now)}},
		{"A diverged standby", []string{deleted, put("zy", "n:x", "1")}},
		{"A lost region", nil},
	} {
		if hbase.Feed(incident.edits, "mutate", table); incident.edits == nil {
			hbase.Run("lose-region", table, "1")
		}
		before = hbase.Run("scan", table)
		for _, look := range commands("Look first") {
			look.exits(t, 4)
		}
		report = commands(incident.heading)[0].report(t, 0)
		testbed.Equal(t, incident.heading, hbase.Run("scan", table), want)
	}

	resplit := commands("Wrong split keys")
	resplit[0].exits(t, 0)
	hbase.Feed([]string{deleted, put("zx", "d:x", "1")}, "mutate", table)
	resplit[1].exits(t, 0)
	resplit[2].exits(t, 0)
	testbed.Equal(t, "the resplit table", hbase.Run("scan", table+"_v2"), hbase.Run("scan", table))

	commands("The way back from a repair", "--snapshot before", "--snapshot "+report.Snapshot)[0].exits(t, 0)
	testbed.Equal(t, "the way back, as a copy", hbase.Run("scan", table+"_before"), before)
	hbase.Run("restore", table, report.Snapshot)
	testbed.Equal(t, "the way back, in place", hbase.Run("scan", table), before)
}

func TestRepairResumes(t *testing.T) {
	hbase := alongside(t)
	name, table, want := damaged(hbase, 2)
	repair := copytable("repair", "--snapshot", name, "--table", table, "--remove", "extra,newer", "--masked", "compact", "--apply")
	hbase.Run("fault", table, "deny")
	repair.exits(t, 1, "AccessDenied")
	hbase.Run("fault", table, "none")
	if report := repair.report(t, 0); !report.Resumed || report.Found.Masked == 0 || report.Left.Total() > 0 || report.Stages["write"] > 0 {
		t.Errorf("report: %+v", report)
	}
	testbed.Equal(t, "scan", hbase.Run("scan", table), want)
}
