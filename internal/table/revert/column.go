package revert

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/table/visibility"
)

// columnState is what the newer versions of a column tell about the older ones.
type columnState struct {
	witness
	displaced bool  // the table has a put of the job
	ceiling   int64 // the timestamp of the oldest version so far that is shown where it is
	rewrites  []*cell.Cell
	markers   *visibility.Markers // that bear on the oldest of those
}

// mend goes through a column from its newest version down.
func (j *Judge) mend(column []entry, seen witness) {
	v, state := &j.verdict, columnState{witness: seen, ceiling: math.MaxInt64}
	first := len(v.Mends)
	for i := range column {
		e := &column[i]
		if !e.isPut() {
			j.passMarker(e)
			continue
		}
		if e.lost || (e.arrived && e.underOthers) {
			state.deleted = true
		}
		replaced := j.bringBack(e, &state)
		if e.present && !e.underJob && !e.underOthers {
			if state.displaced = true; !replaced {
				j.step(Remove, e.live)
				v.Mends = append(v.Mends, cell.Cell{Row: e.key.Row, Family: e.key.Family, Qualifier: e.key.Qualifier, Timestamp: e.key.Timestamp, Type: cell.Delete})
			}
		}
	}
	if len(state.rewrites) > 0 {
		j.rewrite(column, &state)
		slices.SortFunc(v.Mends[first:], func(a, b cell.Cell) int { return cell.Compare(&a, &b) })
	}
	if !j.rules.HasBefore {
		j.noteUnknown(column)
	}
}

func (j *Judge) step(action Action, c *cell.Cell) {
	j.verdict.Steps = append(j.verdict.Steps, Step{Action: action, Cell: c})
}

func (j *Judge) passMarker(e *entry) {
	if e.live != nil || e.saved != nil {
		j.verdict.Save = append(j.verdict.Save, cmp.Or(e.live, e.saved))
	}
	if e.own && e.arrived && !j.rules.HasBefore {
		j.step(Unknown, e.key) // any compaction may have dropped what it hides
	}
}

// earlier returns the put that a key would hold without the job, if any, and whether it is the snapshot's.
func (j *Judge) earlier(e *entry) (c *cell.Cell, fromSnapshot bool) {
	if !e.present {
		c = e.live
	}
	if c == nil && (!e.own || !j.isJobs(e, e.saved)) {
		c = e.saved
	}
	if e.shownBefore && (c == nil || bytes.Equal(c.Value, e.before.Value)) {
		return e.before, true // only this one has its tags
	}
	return c, false
}

// bringBack sees to the put that a key would hold without the job, and reports whether it loads one under that key.
func (j *Judge) bringBack(e *entry, state *columnState) bool {
	old, fromSnapshot := j.earlier(e)
	if old == nil {
		return false
	}
	inTable := e.live != nil && !e.present
	shown := inTable && e.now == visibility.Visible
	var accounted bool // but for the job, the table would have it
	switch {
	case e.underOthers:
	case e.underJob:
		goneAgain := j.rules.Settled && e.live == nil && e.now != visibility.Deleted
		accounted = !state.deleted && !goneAgain
		accounted = accounted || (inTable && e.now != visibility.Deleted) // an undo has restored it
	default:
		accounted = e.live != nil || (state.displaced && e.crowdedOut)
	}
	wanted := accounted && j.wanted.Judge(old) == visibility.Visible
	if wanted && e.now != visibility.Deleted {
		state.ceiling = old.Timestamp
	}
	v := &j.verdict
	if wanted && !fromSnapshot && !shown {
		v.Save = append(v.Save, old)
	}
	switch {
	case shown:
		return false
	case !accounted && e.underDoubt && !e.underOthers && !e.crowdedOut:
		j.step(Unknown, old) // either the job has deleted it, or someone else
		return false
	case !wanted:
		if e.shownBefore && (e.underJob || e.own || state.displaced || state.deleted) {
			j.step(Stay, old)
		}
		return false
	case e.now == visibility.Deleted && j.rules.Rewrite:
		state.rewrites, state.markers = append(state.rewrites, old), e.markers
		return false
	case e.now == visibility.Deleted:
		j.step(Blocked, old)
		return false
	case inTable && !fromSnapshot: // a scan gives no tags, so it is not written again
		j.step(Uncover, old)
		return false
	}
	// Even a cell that the table still has is loaded, since a compaction may drop it first.
	v.Steps = append(v.Steps, Step{Action: Restore, Cell: old, Unproved: e.underJob && !state.proved})
	v.Mends = append(v.Mends, *old)
	return true
}

// rewrite places a column's blocked versions in their order, between the markers and the next newer version.
func (j *Judge) rewrite(column []entry, state *columnState) {
	timestamp := j.rules.RewriteFrom
	for _, old := range slices.Backward(state.rewrites) {
		timestamp = state.markers.FirstUnmasked(max(timestamp, old.Timestamp))
		done := false
		// The column is newest first, so this passes the keys that are taken from the lowest up.
		for i := len(column) - 1; i >= 0 && !done; i-- {
			if e := &column[i]; e.isPut() && e.key.Timestamp == timestamp && (e.live != nil || e.job != nil) {
				if done = e.live != nil && !e.present && bytes.Equal(e.live.Value, old.Value); !done {
					timestamp = state.markers.FirstUnmasked(timestamp + 1)
				}
			}
		}
		switch {
		case done: // by an earlier attempt
		case j.rules.Settled:
		case timestamp >= state.ceiling:
			j.step(Unknown, old)
			continue
		default:
			j.step(Rewrite, old)
			moved := *old
			moved.Timestamp = timestamp
			j.verdict.Mends = append(j.verdict.Mends, moved)
		}
		timestamp++
	}
}

// noteUnknown finds the put of the job, if any, that may have taken the place of a cell which no view has.
func (j *Judge) noteUnknown(column []entry) {
	versions := j.versions[string(column[0].key.Family)]
	var all, others int
	var shown *cell.Cell
	for i := range column {
		switch e := &column[i]; {
		case !e.isPut() || e.underJob || e.underOthers:
		case e.present:
			if all++; e.now == visibility.Visible {
				shown = e.live
			}
		case e.live != nil || e.saved != nil:
			all, others = all+1, others+1
		}
	}
	if shown != nil && (!j.rules.OwnTimestamp || (all >= versions && others < versions)) {
		j.step(Unknown, shown)
	}
}
