package undo

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/cellfile"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/table/diff"
	"github.com/hbulk/hbulk/internal/table/revert"
	"github.com/hbulk/hbulk/internal/table/visibility"
	"github.com/hbulk/hbulk/snapshot"
)

// farAhead is how many bytes a cursor passes over before it starts a new scan at the row that is wanted.
const farAhead = 2 << 20

// cursor gives cells a row at a time.
type cursor struct {
	open  func(from []byte) diff.Cells // nil if there are none
	seeks bool                         // open begins at that row, and not at the first

	cells diff.Cells
	more  bool
	row   []cell.Cell
	bytes []byte // that the row's cells point into
}

// seek moves to the first row from the one given, and returns it, or nil at the end.
func (c *cursor) seek(row []byte) []byte {
	if c.open == nil {
		return nil
	}
	if c.cells == nil {
		c.cells = c.open(row)
		c.more = c.cells.Next()
	}
	for passed := 0; c.more && bytes.Compare(c.cells.Cell().Row, row) < 0; c.more = c.cells.Next() {
		at := c.cells.Cell()
		if passed += len(at.Row) + len(at.Qualifier) + len(at.Value) + 20; passed > farAhead && c.seeks {
			c.cells.Close()
			c.cells, passed = c.open(row), 0
		}
	}
	if !c.more {
		return nil
	}
	return c.cells.Cell().Row
}

// take returns the cells of a row, which are valid until the next call.
func (c *cursor) take(row []byte) []cell.Cell {
	c.row, c.bytes = c.row[:0], c.bytes[:0]
	for c.seek(row); c.more && bytes.Equal(c.cells.Cell().Row, row); c.more = c.cells.Next() {
		at := c.cells.Cell()
		c.row = append(c.row, cell.Cell{
			Row: row, Family: c.hold(at.Family), Qualifier: c.hold(at.Qualifier), Timestamp: at.Timestamp, Type: at.Type, Value: c.hold(at.Value), Tags: c.hold(at.Tags),
		})
	}
	return c.row
}

func (c *cursor) hold(data []byte) []byte {
	c.bytes = append(c.bytes, data...)
	return slices.Clip(c.bytes[len(c.bytes)-len(data):])
}

func (c *cursor) err() error {
	if c.cells == nil {
		return nil
	}
	return c.cells.Err()
}

func (c *cursor) close() {
	if c.cells != nil {
		c.cells.Close()
	}
}

// views are the cursors over one task's rows.
type views struct{ job, before, live, saved cursor }

func (u *Undo) openViews(ctx context.Context, number int, rows cell.Range) *views {
	v, families := &views{}, u.original.plan.Families()
	from := func(row []byte) cell.Range { return rows.Intersect(cell.Range{Start: bytes.Clone(row)}) }
	v.live = cursor{seeks: true, open: func(row []byte) diff.Cells {
		return u.table.Client.Scan(ctx, u.table.Name, cluster.Query{Rows: from(row), Families: families, Raw: true})
	}}
	if u.snapshot != nil {
		v.before = cursor{seeks: true, open: func(row []byte) diff.Cells {
			return u.snapshot.Scan(ctx, snapshot.Query{Rows: from(row), Families: families, Now: u.attempt.Now().UnixMilli()})
		}}
	}
	if keys := u.original.tasks[number].Keys; keys != nil {
		v.job.open = func([]byte) diff.Cells { return cellfile.NewReader(u.original.dir.CellsPath(), *keys) }
	}
	if number < len(u.saved) {
		v.saved.open = func([]byte) diff.Cells { return cellfile.NewReader(u.dir.CellsPath(), u.saved[number]) }
	}
	return v
}

func (v *views) err() error {
	return cmp.Or(fault.DamagedJob.Mark(cmp.Or(v.job.err(), v.saved.err())), v.before.err(), v.live.err())
}

func (v *views) close() {
	for _, c := range []*cursor{&v.job, &v.before, &v.live, &v.saved} {
		c.close()
	}
}

// next returns the first row, from the one given, that the job may have cells in.
func (v *views) next(from []byte) []byte {
	if v.job.open != nil {
		return v.job.seek(from)
	}
	live, saved := v.live.seek(from), v.saved.seek(from)
	if live == nil || (saved != nil && bytes.Compare(saved, live) < 0) {
		return saved
	}
	return live
}

// visitor takes a row and its verdict. The stamped cells are the job's, if it has kept no keys.
type visitor func(verdict *revert.Verdict, stamped []cell.Cell) error

// walk judges the rows of one of the job's tasks that lie in a range.
func (u *Undo) walk(ctx context.Context, number int, within cell.Range, settled bool, visit visitor) error {
	o, t := u.original, &u.original.tasks[number]
	rows := t.span().Intersect(within)
	if rows.Empty() {
		return nil
	}
	v := u.openViews(ctx, number, rows)
	defer v.close()
	var key, sum []byte
	var stamped []cell.Cell
	var rewriteFrom int64
	if o.oneTimestamp { // or the cell would pass for one of the job's
		rewriteFrom = o.plan.Timestamp + 1
	}
	judge := revert.New(revert.Rules{
		Families: u.table.Live().Families, Now: u.attempt.Now().UnixMilli(), Settled: settled,
		HasBefore: u.knowsBefore(), OwnTimestamp: o.ownTimestamp, Rewrite: u.options.Masked == "rewrite", RewriteFrom: rewriteFrom,
		Matches: func(job *cell.Cell, value []byte) bool {
			if t.Keys != nil {
				sum = pipeline.AppendValueSum(sum[:0], value)
				value = sum
			}
			return bytes.Equal(job.Value, value)
		},
	})
	row := revert.Row{Arrival: func(family []byte) revert.Arrival { return t.arrival(key, family) }}
	for next := v.next(rows.Start); next != nil && !rows.EndsBefore(next) && ctx.Err() == nil; next = v.next(key) {
		key = append(key[:0], next...)
		row.Job, row.Live, row.Saved = v.job.take(key), v.live.take(key), v.saved.take(key)
		if t.Keys == nil {
			stamped = o.stampedOf(stamped[:0], row.Live, row.Saved)
			row.Job = stamped
		}
		// Where nothing was sent, even the very same cell is another writer's.
		row.Job = slices.DeleteFunc(row.Job, func(c cell.Cell) bool { return row.Arrival(c.Family) == revert.NotSent })
		if len(row.Job) == 0 {
			continue
		}
		row.Before = v.before.take(key)
		if err := cmp.Or(v.err(), u.checkBefore(row.Before)); err != nil {
			return err
		}
		if err := visit(judge.Row(&row), stamped[:min(len(stamped), len(row.Job))]); err != nil {
			return err
		}
	}
	return cmp.Or(context.Cause(ctx), v.err())
}

// stampedOf appends the cells of a row that are the job's by their timestamp.
func (o *original) stampedOf(stamped, live, saved []cell.Cell) []cell.Cell {
	for _, view := range [][]cell.Cell{saved, live} {
		for i := range view {
			if o.stamped(&view[i]) {
				stamped = append(stamped, view[i])
			}
		}
	}
	if len(saved) == 0 {
		return stamped
	}
	slices.SortStableFunc(stamped, func(a, b cell.Cell) int { return cell.Compare(&a, &b) })
	return slices.CompactFunc(stamped, func(a, b cell.Cell) bool { return cell.Compare(&a, &b) == 0 })
}

func (u *Undo) checkBefore(cells []cell.Cell) error {
	for i := range cells {
		if c := &cells[i]; len(c.Tags) > 0 && visibility.HasLabels(c) {
			return visibility.LabelsError(c, "a server shows no labels, so nothing tells what has become of the cell: restore the snapshot, or copy its rows with copytable run")
		}
	}
	return nil
}
