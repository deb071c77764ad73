package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

const (
	nights = 30
	// nightlyKeys is small, so that files and the application keep meeting on the same rows.
	nightlyKeys = 120
	// keptSnapshots is what the example job files ask for.
	keptSnapshots = 7
)

// A month of the example landing job. Files come late, young and in threes, runs are killed, one file
// is undone, and the application changes and deletes loaded rows throughout.
func TestMonthOfLandings(t *testing.T) {
	m := newMonth(t, "nightly.yaml", 1)
	incoming := filepath.Join(m.home, "incoming")
	check(t, os.Mkdir(incoming, 0o777))
	run := m.job.with(incoming, "--rejects", filepath.Join(m.home, "rejected"))
	m.runToEnd(run) // before the first file
	var young *drop
	for night := range nights {
		keys, tonight := m.random.Perm(nightlyKeys), []*drop{}
		if young != nil {
			keys = slices.DeleteFunc(keys, func(key int) bool { return young.rows[rowKey(key)] != nil })
			tonight, young = append(tonight, young.aged(t)), nil
		}
		land := func(name string) *drop {
			defer func() { keys = keys[12:] }()
			return m.write(filepath.Join(incoming, name), keys[:12])
		}
		for part := range (night + 1) % 3 { // every third night has nothing of its own
			tonight = append(tonight, land(fmt.Sprintf("day-%02d-%d.csv", night, part)).aged(t))
		}
		if night%7 == 5 {
			young = land(fmt.Sprintf("day-%02d-young.csv", night))
		}
		if night%2 == 1 && len(tonight) > 0 {
			m.kill(run)
			// This one has an old name and time, and lands while a batch may be half done.
			tonight = append(tonight, land(fmt.Sprintf("day-%02d-late.csv", night/2)).aged(t))
			m.apply(m.application(keys))
		}
		report := m.runToEnd(run)
		before := m.shown.clone()
		for _, file := range tonight {
			m.shown.load(file.rows)
		}
		m.expect("night %d", night)
		day := m.application(m.random.Perm(nightlyKeys))
		if m.apply(day); night == 12 || night == 22 {
			m.undo(report.Dir, before, day)
			m.runToEnd(run) // cron comes round again, and must leave the bad files alone
		}
		m.endDay(night)
	}
	m.end()
}

// A month of the example refresh. Rows and columns come and go, exports are short or unfinished, runs are
// killed, two refreshes are undone, and the application writes and deletes throughout.
func TestMonthOfRefreshes(t *testing.T) {
	m := newMonth(t, "refresh.yaml", 2)
	for night := range nights {
		day := fmt.Sprintf("2026-01-%02d", night+1)
		folder, run := filepath.Join(m.home, "exports", day), m.job.with("--var", "day="+day)
		if night%10 == 4 {
			m.write(filepath.Join(folder, "part-0.csv"), m.random.Perm(nightlyKeys)[:40])
			m.fails(run, "_SUCCESS")
			writeIn(t, folder, "_SUCCESS", "")
			m.fails(run, "--min-rows")
			m.expect("after the short export of night %d", night)
		}
		export := m.write(filepath.Join(folder, "part-0.csv"), m.random.Perm(nightlyKeys)[:95+m.random.IntN(6)])
		writeIn(t, folder, "_SUCCESS", "")
		var meanwhile []change
		if night%2 == 1 {
			m.kill(run)
			meanwhile = m.application(m.random.Perm(nightlyKeys))
			m.apply(meanwhile)
		}
		report := m.runToEnd(run)
		before := m.shown
		m.shown = export.rows.clone()
		for _, c := range meanwhile {
			if c.at > report.Timestamp { // the killed run had fixed the timestamp
				m.shown.change(c)
			}
		}
		m.expect("night %d", night)
		later := m.application(m.random.Perm(nightlyKeys))
		if m.apply(later); night == 12 || night == 22 {
			m.undo(report.Dir, before, later)
		} else if night%3 == 0 && !m.runToEnd(run).AlreadyDone {
			t.Fatalf("night %d was loaded again", night)
		}
		m.endDay(night)
	}
	m.end()
}

// month is a scheduled job, an application beside it, and what the table should show.
type month struct {
	t      *testing.T
	hbase  testbed.Session
	random *rand.Rand

	home, table string
	job         call
	shown       rowSet
	values      int           // made so far, so that each is new
	longest     time.Duration // of the last run that loaded something
	kills       int
}

func newMonth(t *testing.T, example string, seed uint64) *month {
	m := &month{t: t, hbase: alongside(t), random: rand.New(rand.NewPCG(seed, 0)), home: t.TempDir(), table: testbed.Name(), shown: rowSet{}}
	// Commands run in the test's folder, so the example's relative paths are made whole.
	text := strings.NewReplacer("exports/", m.home+"/exports/", "salt: 16", "salt: 4").Replace(string(must(os.ReadFile("../examples/" + example))))
	m.job = bulkload("run", "--job", writeIn(t, m.home, example, text), "--table", m.table, "--snapshot-before", m.table+"-{time}",
		"--metrics-file", filepath.Join(m.home, "job.prom"))
	return m
}

// rowSet is values by row key and qualifier.
type rowSet map[string]map[string]string

func rowKey(number int) string { return fmt.Sprintf("k%03d", number) }

func (s rowSet) clone() rowSet {
	clone := rowSet{}
	clone.load(s)
	return clone
}

func (s rowSet) load(rows rowSet) {
	for key, columns := range rows {
		if s[key] == nil {
			s[key] = map[string]string{}
		}
		maps.Copy(s[key], columns)
	}
}

// change is a put, or with no value a delete of a column, or with no qualifier either a delete of the row.
type change struct {
	key, qualifier, value string
	at                    int64
}

func (s rowSet) change(c change) {
	switch {
	case c.value != "":
		s.load(rowSet{c.key: {c.qualifier: c.value}})
	case c.qualifier != "":
		delete(s[c.key], c.qualifier)
	default:
		delete(s, c.key)
	}
}

func (m *month) newValue() string {
	m.values++
	return fmt.Sprint("v", m.values)
}

// drop is an input file.
type drop struct {
	path string
	rows rowSet
}

// write makes a file in which some rows lack a note. The typed fields of the example stay empty.
func (m *month) write(path string, keys []int) *drop {
	file, text := &drop{path, rowSet{}}, "id,item,note,quantity,price\n"
	for _, key := range keys {
		row := map[string]string{"item": m.newValue()}
		if m.random.IntN(2) == 0 {
			row["note"] = m.newValue()
		}
		file.rows[rowKey(key)], text = row, text+fmt.Sprintf("%s,%s,%s,,\n", rowKey(key), row["item"], row["note"])
	}
	writeIn(m.t, filepath.Dir(path), filepath.Base(path), text)
	return file
}

func (d *drop) aged(t *testing.T) *drop {
	check(t, os.Chtimes(d.path, time.Time{}, time.Now().Add(-time.Hour)))
	return d
}

// application returns changes to the first of the keys. They are later than all that came before.
func (m *month) application(keys []int) (changes []change) {
	time.Sleep(5 * time.Millisecond)
	for i, key := range keys[:15] {
		c := change{key: rowKey(key), at: time.Now().UnixMilli()}
		if c.qualifier = []string{"item", "status", "", "note", ""}[i%5]; i%5 < 2 {
			c.value = m.newValue()
		}
		if row := m.shown[c.key]; c.value != "" || row[c.qualifier] != "" || (c.qualifier == "" && len(row) > 0) { // it deletes only what it sees
			changes = append(changes, c)
		}
	}
	time.Sleep(5 * time.Millisecond)
	return changes
}

func (m *month) apply(changes []change) {
	var lines []string
	for _, c := range changes {
		kind := "Put"
		if c.qualifier == "" {
			kind = "DeleteFamily"
		} else if c.value == "" {
			kind = "DeleteColumn"
		}
		lines = append(lines, fmt.Sprintf("%s\td:%s\t%d\t%s\t%s", salted(c.key, 4), c.qualifier, c.at, kind, c.value))
		m.shown.change(c)
	}
	m.hbase.Feed(lines, "mutate", m.table)
}

func (m *month) runToEnd(run call) jobs.Report {
	m.t.Helper()
	began := time.Now()
	report := run.report(m.t, 0)
	if report.LoadCalls > 0 && !report.Resumed && !report.Created {
		m.longest = time.Since(began)
	}
	return report
}

func (m *month) fails(run call, phrase string) {
	m.t.Helper()
	run.exits(m.t, 1, phrase)
}

// kill stops a run at any moment of its usual time. Most of that goes on the snapshot, so every other
// kill waits until that is there, and hits the load or what follows it.
func (m *month) kill(run call) {
	snapshots, attempt := m.snapshots(), run.start(m.t)
	wait := time.Duration(m.random.Float64() * float64(m.longest) / 2)
	if m.kills%2 == 1 {
		attempt.await(func() bool { return !slices.Equal(m.snapshots(), snapshots) })
		wait = time.Duration(m.random.IntN(150)) * time.Millisecond
	}
	if time.Sleep(wait); !attempt.hasEnded() {
		m.kills++
	}
	attempt.stop(os.Kill)
}

// undo takes back the night's load, after a compaction has dropped what it replaced.
func (m *month) undo(dir string, before rowSet, later []change) {
	m.t.Helper()
	m.hbase.Run("compact", m.table)
	undo := bulkload("undo", dir, "--apply")
	attempt := undo.start(m.t)
	time.Sleep(time.Duration(m.random.IntN(400)) * time.Millisecond)
	attempt.stop(os.Kill)
	undo.exits(m.t, 0)
	m.shown = before
	for _, c := range later {
		m.shown.change(c)
	}
	m.expect("after the undo of %s", dir)
}

func (m *month) endDay(night int) {
	m.t.Helper()
	if night%5 == 4 { // the markers go, so only the ledger keeps deleted rows away
		m.hbase.Run("compact", m.table)
	}
	m.expect("the day after night %d", night)
}

func (m *month) expect(format string, args ...any) {
	m.t.Helper()
	var got, want []string
	for _, line := range m.hbase.Run("scan", m.table) {
		fields := strings.Split(line, "\t")
		got = append(got, fields[0]+"\t"+fields[1]+"\t"+fields[4])
	}
	for key, columns := range m.shown {
		for qualifier, value := range columns {
			want = append(want, salted(key, 4)+"\td:"+qualifier+"\t"+value)
		}
	}
	slices.Sort(want)
	testbed.Equal(m.t, fmt.Sprintf(format, args...), got, want)
}

func (m *month) snapshots() []string {
	return slices.DeleteFunc(m.hbase.Run("snapshots"), func(name string) bool { return !strings.Contains(name, m.table) })
}

func (m *month) end() {
	if snapshots := m.snapshots(); len(snapshots) != keptSnapshots {
		m.t.Errorf("the month has left the snapshots %q, want %d", snapshots, keptSnapshots)
	}
	if m.t.Logf("%d runs were killed", m.kills); m.kills == 0 {
		m.t.Error("no kill came in time")
	}
}
