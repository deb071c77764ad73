// Package revert works out the cells that take one job's changes out of a row, and leave all other changes in it.
//
// It sets four views of the row side by side: the job's own cells, a snapshot from before the job, the
// table as it is, and what an earlier look at the table has saved from a compaction. A cell of the snapshot
// that the table does not show comes back only if the job accounts for its absence:
//
//	replaced   the table has the job's value under its key
//	displaced  the table has the job's version of its column, and no room for this one
//	deleted    a marker of the job covers it, and nothing shows that it has been deleted again since
//
// A later delete shows by its marker or, once a compaction has dropped that, by the job's own puts being gone.
package revert

import (
	"bytes"
	"slices"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/table/visibility"
)

// Rules are what holds for all rows.
type Rules struct {
	Families []hbase.Family
	Now      int64
	// Matches reports whether a value is the one that a cell of Row.Job stands for.
	Matches func(job *cell.Cell, value []byte) bool
	// HasBefore says that Row.Before is all that the table held before the job.
	HasBefore bool
	// OwnTimestamp says that no other job can have written the same keys.
	OwnTimestamp bool
	// Rewrite restores a cell just above the job's marker, where it would otherwise be blocked.
	Rewrite bool
	// RewriteFrom is the lowest timestamp for that.
	RewriteFrom int64
	// Settled says that an undo has restored the rows once, so a cell that is gone has been deleted since.
	Settled bool
}

// Row is the views of one row, each in order and with its markers and hidden versions.
type Row struct {
	Job, Before, Live, Saved []cell.Cell
	// Arrival says whether the table has got the job's cells of a family.
	Arrival func(family []byte) Arrival
}

// Arrival is how far a job has come with some of its cells.
type Arrival int

// The degrees.
const (
	Arrived Arrival = iota
	InDoubt
	NotSent
)

// Action is what becomes of a cell.
type Action string

// The actions.
const (
	Remove  Action = "remove"  // the job's put gets a marker for exactly that version
	Restore Action = "restore" // an earlier cell is loaded
	Rewrite Action = "rewrite" // its value is loaded just above the job's marker
	Blocked Action = "blocked" // it can be restored once a compaction has dropped the job's marker
	Uncover Action = "uncover" // the table still has it, and shows it once the job's put is removed
	Stay    Action = "stay"    // an earlier cell stays away, since it has been overwritten or deleted after the job
	Unknown Action = "unknown" // what this cell of the job has replaced or deleted cannot be restored
)

// Step is an action on a cell.
type Step struct {
	Action Action
	Cell   *cell.Cell
	// Unproved says that a compaction has left no way to tell whether a restored cell was deleted again after the job.
	Unproved bool
}

// Verdict is what to do about a row. It is valid until the next row is judged.
type Verdict struct {
	Steps []Step
	// Mends are the cells to load, in order.
	Mends []cell.Cell
	// Save is what a compaction would drop and a later look needs, in order.
	Save []*cell.Cell
	// Present is the job's cells that the table has.
	Present []*cell.Cell
}

// Judge takes rows in order.
type Judge struct {
	rules    Rules
	versions map[string]int
	// These see the snapshot, the table, the job's markers, all other markers, and the table as it should be.
	before, live, jobs, others, wanted *visibility.Tracker

	entries  []entry
	doubtful []*cell.Cell // the markers of the job in this row that may never have arrived
	verdict  Verdict
}

// New returns a judge for rows in ascending order.
func New(rules Rules) *Judge {
	read := visibility.Read{Now: rules.Now}
	j := &Judge{rules: rules, versions: map[string]int{}}
	j.before, j.live, j.wanted = visibility.NewTracker(rules.Families, read), visibility.NewTracker(rules.Families, read), visibility.NewTracker(rules.Families, read)
	j.jobs, j.others = visibility.NewTracker(nil, read), visibility.NewTracker(nil, read)
	for _, family := range rules.Families {
		j.versions[family.Name] = family.Versions()
	}
	return j
}

// entry is one key, and what each view has under it.
type entry struct {
	key                      *cell.Cell
	job, before, live, saved *cell.Cell

	own         bool // the job has this cell, and the table did not have the very same before
	present     bool // and the table has it now
	arrived     bool // the table has or had the job's cell
	shownBefore bool
	now         visibility.Verdict  // what a scan does, or would do, with a put of this key
	underJob    bool                // a marker of the job covers it
	underOthers bool                // another marker does
	underDoubt  bool                // a marker of the job does, if that has arrived
	crowdedOut  bool                // the table has as many newer versions as it keeps
	lost        bool                // the job's put is gone, and only a delete accounts for that
	markers     *visibility.Markers // the table's, if it is to be rewritten above them
}

func (e *entry) isPut() bool { return e.key.Type == cell.Put }

// survives reports whether the job's put shows that its column has not been deleted since.
func (e *entry) survives() bool {
	return e.isPut() && e.job != nil && e.live != nil && !e.underJob && !e.underOthers
}

// Row judges a row that the job has cells in.
func (j *Judge) Row(row *Row) *Verdict {
	v := &j.verdict
	*v = Verdict{Steps: v.Steps[:0], Mends: v.Mends[:0], Save: v.Save[:0], Present: v.Present[:0]}
	j.align(row)
	for column := range runs(j.entries, sameColumn) {
		j.observe(column, row)
	}
	whole := witnessOf(j.entries)
	for family := range runs(j.entries, sameFamily) {
		seen := witnessOf(family)
		if !seen.hasPuts { // a delete of the row takes the other families too
			seen.deleted = whole.deleted
		}
		seen.proved = seen.proved || whole.proved
		for column := range runs(family, sameColumn) {
			j.mend(column, seen)
		}
	}
	return v
}

// align merges the views into entries.
func (j *Judge) align(row *Row) {
	j.entries, j.doubtful = j.entries[:0], j.doubtful[:0]
	for views := [4][]cell.Cell{row.Job, row.Before, row.Live, row.Saved}; ; {
		var key *cell.Cell
		var found [4]*cell.Cell
		for i, view := range views {
			if len(view) == 0 {
				continue
			}
			order := -1
			if key != nil {
				order = cell.Compare(&view[0], key)
			}
			if order < 0 {
				key, found = &view[0], [4]*cell.Cell{}
			}
			if order <= 0 {
				found[i] = &view[0]
			}
		}
		if key == nil {
			return
		}
		for i := range views {
			if found[i] != nil {
				views[i] = views[i][1:]
			}
		}
		j.entries = append(j.entries, entry{key: key, job: found[0], before: found[1], live: found[2], saved: found[3]})
	}
}

// isJobs reports whether a view's cell is the job's.
func (j *Judge) isJobs(e *entry, c *cell.Cell) bool {
	return e.job != nil && c != nil && (!e.isPut() || j.rules.Matches(e.job, c.Value))
}

// observe works out the state of each key of a column.
func (j *Judge) observe(column []entry, row *Row) {
	newer, versions := 0, j.versions[string(column[0].key.Family)]
	for i := range column {
		e := &column[i]
		e.own = e.job != nil && !j.isJobs(e, e.before)
		e.present = e.own && j.isJobs(e, e.live)
		e.arrived = e.job != nil && (e.present || j.isJobs(e, e.saved) || row.Arrival(e.key.Family) == Arrived)
		e.shownBefore = e.before != nil && j.before.Judge(e.before) == visibility.Visible
		if e.present {
			j.verdict.Present = append(j.verdict.Present, e.live)
		}
		if e.live != nil {
			e.now = j.live.Judge(e.live)
		} else if e.isPut() {
			e.now = j.live.Peek(e.key)
		}
		switch {
		case e.isPut():
			e.underJob, e.underOthers = j.jobs.Peek(e.key) == visibility.Deleted, j.others.Peek(e.key) == visibility.Deleted
			e.underDoubt = slices.ContainsFunc(j.doubtful, func(marker *cell.Cell) bool { return marker.Masks(e.key) })
			e.crowdedOut = newer >= versions
			e.lost = e.arrived && e.live == nil && !e.crowdedOut && !e.underJob && !e.underOthers && e.now != visibility.Expired
			if e.now == visibility.Deleted && j.rules.Rewrite {
				e.markers = new(j.live.Markers())
			}
			if e.live != nil {
				newer++
			}
		case e.own && e.arrived:
			j.jobs.Judge(e.key)
		case e.live != nil || e.saved != nil:
			j.others.Judge(e.key)
		case e.own:
			j.doubtful = append(j.doubtful, e.key)
		}
	}
}

// witness is what the job's own cells tell of later deletes in a row or a family.
type witness struct {
	hasPuts bool
	deleted bool // some of its puts have been deleted, and none is left
	proved  bool // a later delete would show
}

func witnessOf(entries []entry) (w witness) {
	var lost, survives bool
	for i := range entries {
		e := &entries[i]
		w.hasPuts, lost, survives = w.hasPuts || (e.job != nil && e.isPut()), lost || e.lost, survives || e.survives()
		// A compaction that drops a later marker drops the job's too.
		w.proved = w.proved || (!e.isPut() && e.own && (e.live != nil || e.saved != nil))
	}
	w.deleted, w.proved = lost && !survives, w.proved || survives
	return w
}

func sameFamily(a, b *entry) bool { return bytes.Equal(a.key.Family, b.key.Family) }

func sameColumn(a, b *entry) bool {
	return bytes.Equal(a.key.Qualifier, b.key.Qualifier) && sameFamily(a, b)
}

// runs yields the longest stretches of entries that belong together.
func runs(entries []entry, together func(a, b *entry) bool) func(func([]entry) bool) {
	return func(yield func([]entry) bool) {
		for start, end := 0, 0; start < len(entries); start = end {
			for end++; end < len(entries) && together(&entries[start], &entries[end]); {
				end++
			}
			if !yield(entries[start:end]) {
				return
			}
		}
	}
}
