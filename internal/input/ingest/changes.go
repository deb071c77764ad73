package ingest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/input/mapping"
)

// With --order-by, a sort record's payload is the size of its order, the order, and then its cells.
// The sort pays no heed to that. A group numbers its records by their order whenever it thins them
// out, so it holds only the changes that still have a say.

func appendOrdered(dst []byte, row *mapping.Row) []byte {
	return append(append(binary.AppendUvarint(dst, uint64(len(row.Order))), row.Order...), row.Payload...)
}

// cutOrder parts a payload, which has no order unless the job has one.
func (g *group) cutOrder(payload []byte) (order, cells []byte) {
	if !g.ordered() {
		return nil, payload
	}
	size, at := binary.Uvarint(payload)
	return payload[at:][:size], payload[at:][size:]
}

// change is a record of the row. A member's record is its position in the group's list of these.
type change struct {
	order   string
	arrival int // among those with one order, the highest wins
	was     int // its position before the list was sorted
}

// changeSize is what a change counts for beyond its order, with the room to grow and to sort their list.
const changeSize = 100

func (g *group) ordered() bool { return len(g.orderBy) > 0 }

// kindsError is a row whose changes have values of two kinds in a field of --order-by.
type kindsError struct {
	row   []byte
	field int
}

func (e *kindsError) Error() string {
	return "changes that cannot be compared in row " + cell.Escape(e.row)
}

// addChange returns the number of a new record.
func (g *group) addChange(order []byte) (int, error) {
	for field := range g.orderBy {
		if len(g.changes) > 0 && g.changes[0].order[field] != order[field] {
			return 0, &kindsError{bytes.Clone(g.cell.Row), field}
		}
	}
	c := change{order: string(order), arrival: g.records}
	if g.keep == KeepFirst {
		c.arrival = -c.arrival
	}
	g.changes, g.changesSize = append(g.changes, c), g.changesSize+changeSize+len(order)
	return len(g.changes) - 1, nil
}

// rankChanges numbers the records by their order, and forgets those that have no members left.
func (g *group) rankChanges() {
	g.ranks = append(g.ranks[:0], make([]int, len(g.changes))...)
	for _, m := range g.members {
		g.ranks[m.record] = 1
	}
	kept := g.changes[:0]
	g.changesSize = 0
	for i, c := range g.changes {
		if c.was = i; g.ranks[i] > 0 {
			kept, g.changesSize = append(kept, c), g.changesSize+changeSize+len(c.order)
		}
	}
	slices.SortFunc(kept, func(a, b change) int { return cmp.Or(strings.Compare(a.order, b.order), a.arrival-b.arrival) })
	for rank, c := range kept {
		g.ranks[c.was] = rank
	}
	for i := range g.members {
		g.members[i].record = g.ranks[g.members[i].record]
	}
	g.changes = kept
}

// tied reports whether two records have one order, and the job may not choose between them.
func (g *group) tied(a, b int) bool {
	return g.keep == Refuse && g.ordered() && a != b && g.changes[a].order == g.changes[b].order
}

// dropEarlier keeps the latest of the sorted members with one key. It also keeps one that is tied with
// that and differs from it, since only the row's last record shows whether the tie matters.
func (g *group) dropEarlier() {
	kept := g.members[:0]
	for rest := g.members; len(rest) > 0; {
		count := 1
		for count < len(rest) && g.compareKeys(&rest[0], &rest[count]) == 0 {
			count++
		}
		latest, hasRival := rest[count-1], false
		for _, m := range rest[:count-1] {
			if !hasRival && g.tied(m.record, latest.record) && g.differ(&m, &latest) {
				kept, hasRival = append(kept, m), true
			} else {
				g.drop(&m)
			}
		}
		kept, rest = append(kept, latest), rest[count:]
	}
	g.members = kept
}

func (g *group) differ(a, b *member) bool {
	g.unpack(a)
	first := g.cell
	g.unpack(b)
	return disagree(&first, &g.cell)
}

// disagree reports whether two cells that bear on one column leave it in different states.
func disagree(a, b *cell.Cell) bool {
	return (a.Type == cell.Put || b.Type == cell.Put) && (a.Type != b.Type || !bytes.Equal(a.Value, b.Value) || !bytes.Equal(a.Tags, b.Tags))
}

// tieError is a column on which two changes with one order disagree.
type tieError struct {
	cell  cell.Cell
	order string
}

func (e *tieError) Error() string { return "tied changes of " + e.cell.String() }

// checkTies fails if the value of a column rests on a tie.
func (g *group) checkTies() error {
	deletedBy := g.rowDeletes()
	for i := range g.members {
		m := &g.members[i]
		deleter, deleted := deletedBy[m.timestamp]
		inColumn := i > 0 && g.sameVersion(&g.members[i-1], m) && g.tied(g.members[i-1].record, m.record)
		if m.kind == cell.Put && (inColumn || (deleted && g.tied(deleter, m.record))) {
			g.unpack(m)
			return &tieError{g.cell.Clone(), g.changes[m.record].order}
		}
	}
	return nil
}

// keepTimeInOrder gives a change the timestamp of an earlier one, if that is higher than its own.
// HBase goes by timestamps alone, and would show the earlier change.
func (g *group) keepTimeInOrder() error {
	first := g.members[0].timestamp
	if !slices.ContainsFunc(g.members, func(m member) bool { return m.timestamp != first }) {
		return nil
	}
	slices.SortFunc(g.members, func(a, b member) int { return a.record - b.record })
	var highest int64
	for i := range len(g.members) {
		m := g.members[i]
		if highest = max(highest, m.timestamp); m.timestamp < highest {
			m = g.restamped(m, highest)
			g.members[i] = m
		}
	}
	return g.thin()
}
