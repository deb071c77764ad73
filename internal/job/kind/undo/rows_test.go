package undo

import (
	"fmt"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/table/diff"
)

// numbered is a scan of a million rows with two cells each.
type numbered struct {
	next int
	read *int
	cell cell.Cell
}

func (n *numbered) Next() bool {
	n.cell.Row, n.cell.Qualifier = fmt.Appendf(n.cell.Row[:0], "%06d", n.next/2), fmt.Append(n.cell.Qualifier[:0], n.next%2)
	n.next, *n.read = n.next+1, *n.read+1
	return n.next <= 2_000_000
}

func (n *numbered) Cell() *cell.Cell { return &n.cell }
func (n *numbered) Err() error       { return nil }
func (n *numbered) Close()           {}

func TestACursorJumpsOverRowsThatTheJobLacks(t *testing.T) {
	var read int
	c := cursor{seeks: true, open: func(from []byte) diff.Cells {
		row := 0
		for _, digit := range from[:6] {
			row = 10*row + int(digit-'0')
		}
		return &numbered{next: 2 * row, read: &read, cell: cell.Cell{Value: make([]byte, 1000)}}
	}}
	for _, row := range []string{"000003", "000004", "500000", "500002", "999999"} {
		if got := c.take([]byte(row)); len(got) != 2 || string(got[0].Qualifier)+string(got[1].Qualifier) != "01" {
			t.Errorf("row %s has %d cells", row, len(got))
		}
	}
	if read > 10_000 {
		t.Errorf("%d cells were read for five rows", read)
	}
}
