package visibility

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/fault"
)

// ErrLabels is wrapped by the errors for cells whose fate depends on visibility labels. A server that
// enforces labels lets a marker hide only puts with the same ones, and any other server ignores them.
// Files do not say which kind reads them, so a job stops where the two would differ.
var ErrLabels = fault.Refused.Errorf("visibility labels")

const labelsCure = "major-compact the table, which applies its markers, and take a new snapshot, or select other rows"

// labelsOf returns a text that is equal for cells with equal labels, and empty without any.
func labelsOf(tags []byte) string {
	var alternatives []string
	EachTag(tags, func(kind byte, data []byte) {
		if kind == tagLabels {
			alternatives = append(alternatives, fmt.Sprintf("%x,", data))
		}
	})
	slices.Sort(alternatives)
	return strings.Join(alternatives, "")
}

// HasLabels reports whether a cell has visibility labels.
func HasLabels(c *cell.Cell) (found bool) {
	EachTag(c.Tags, func(kind byte, _ []byte) { found = found || kind == tagLabels })
	return found
}

// LabelsError returns an ErrLabels about a cell.
func LabelsError(c *cell.Cell, problem string) error {
	return fmt.Errorf("%w at row %.200s, column %s:%.200s, timestamp %d: %s",
		ErrLabels, cell.Escape(c.Row), cell.Escape(c.Family), cell.Escape(c.Qualifier), c.Timestamp, problem)
}

// CheckRepeat fails unless a cell can be dropped in favour of an earlier one with the same key, which
// has keptTags. Markers with different labels hide different cells, so both would be needed.
func CheckRepeat(keptTags []byte, dropped *cell.Cell) error {
	if dropped.Type != cell.Put && labelsOf(keptTags) != labelsOf(dropped.Tags) {
		return LabelsError(dropped, "two delete markers differ only in their labels, and without either one deleted cells would come back: "+labelsCure)
	}
	return nil
}

// CheckRepeat is the function CheckRepeat for a tracker that has seen the row's markers. It also fails
// for a put that shows because a marker hides only the one that is kept.
func (t *Tracker) CheckRepeat(keptTags []byte, dropped *cell.Cell) error {
	if dropped.Type == cell.Put && labelsOf(keptTags) != labelsOf(dropped.Tags) && t.Peek(dropped) == Deleted {
		return t.CheckDeleted(dropped)
	}
	return CheckRepeat(keptTags, dropped)
}

// CheckDeleted takes the put that was just judged Deleted, and fails if labels could keep it visible.
func (t *Tracker) CheckDeleted(put *cell.Cell) error {
	m, labels := &t.markers, labelsOf(put.Tags)
	if (t.labels.family.differ(labels) && (put.Timestamp <= m.familyUpTo || holds(m.familyAt, put.Timestamp))) ||
		(t.labels.column.differ(labels) && put.Timestamp <= m.columnUpTo) ||
		(t.labels.version.differ(labels) && holds(m.columnAt, put.Timestamp)) {
		return LabelsError(put, "a delete marker with other labels covers the cell, and only its servers know if that hides it: "+labelsCure)
	}
	return nil
}

// markerLabels are the labels of the markers for the current family, column and version.
type markerLabels struct{ family, column, version labelSet }

// note must come before the marker is added to those so far.
func (l *markerLabels) note(marker *cell.Cell, soFar *Markers) {
	switch marker.Type {
	case cell.DeleteColumn:
		l.column.add(marker, soFar.columnUpTo == noMarker)
	case cell.Delete:
		l.version.add(marker, !holds(soFar.columnAt, marker.Timestamp))
	default:
		l.family.add(marker, soFar.familyUpTo == noMarker && len(soFar.familyAt) == 0)
	}
}

// labelSet is the labels of one or more markers.
type labelSet struct {
	first string
	mixed bool
}

func (s *labelSet) add(marker *cell.Cell, anew bool) {
	if labels := labelsOf(marker.Tags); anew {
		*s = labelSet{first: labels}
	} else if labels != s.first {
		s.mixed = true
	}
}

func (s *labelSet) differ(labels string) bool { return s.mixed || s.first != labels }
