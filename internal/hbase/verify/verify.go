// Package verify checks that a live table holds the cells that it should.
package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/table/visibility"
)

const maxExamples = 10

// ErrDiffers means that a table does not hold what it should.
var ErrDiffers = errors.New("the data differs")

// Result counts the cells that were looked for, and those of them that readers do not see.
type Result struct {
	Checked   int64
	Missing   int64
	Different int64
	Outdated  int64
	Deleted   int64
	Expired   int64
	Examples  []string
	// Overruled are those of the outdated and the deleted that the expected cells alone would not hide.
	Overruled int64

	SameKey int64 // the table has the key, whatever its value and whether or not readers see it
	Stored  int64 // and with its value
	Alive   int64 // and no marker hides it
	Unknown int64 // absent where that proves nothing; these are not among the checked
}

// Faults returns how many cells are missing or different.
func (r *Result) Faults() int64 { return r.Missing + r.Different }

// Merge adds another result.
func (r *Result) Merge(other Result) {
	r.Checked += other.Checked
	r.Missing += other.Missing
	r.Different += other.Different
	r.Outdated += other.Outdated
	r.Deleted += other.Deleted
	r.Expired += other.Expired
	r.Overruled += other.Overruled
	r.SameKey += other.SameKey
	r.Stored += other.Stored
	r.Alive += other.Alive
	r.Unknown += other.Unknown
	r.Examples = append(r.Examples, other.Examples[:min(len(other.Examples), maxExamples-len(r.Examples))]...)
}

// Table is a table to check.
type Table struct {
	Client *cluster.Client
	Schema hbase.Schema
	Now    func() time.Time // when TTLs are judged
}

// Comparer takes the cells that a range should hold, in order, and looks for each in a raw scan.
// Cells that only the table has are no fault: other writers may share it.
type Comparer struct {
	table   Table
	ctx     context.Context
	scanner *cluster.Scanner
	more    bool // the scanner is at a cell that has not been judged
	// Both sides go through one tracker, so a cell that a compaction has removed for a reason is
	// not taken for a lost one. The second sees the table alone, and the third the expected cells alone.
	both, live, own *visibility.Tracker
	absent          []cell.Cell // expected markers of the current row that the table lacks
	result          Result
}

// Compare starts on a range.
func (t Table) Compare(ctx context.Context, query cluster.Query) *Comparer {
	query.Raw = true
	read := visibility.Read{Now: t.Now().UnixMilli()}
	c := &Comparer{table: t, ctx: ctx, scanner: t.Client.Scan(ctx, t.Schema.Name, query)}
	c.both, c.live = visibility.NewTracker(t.Schema.Families, read), visibility.NewTracker(t.Schema.Families, read)
	c.own, c.more = visibility.NewTracker(t.Schema.Families, read), c.scanner.Next()
	return c
}

// Expect takes the next cell that the table should hold.
func (c *Comparer) Expect(want *cell.Cell) error {
	stored := c.result.Stored
	err := c.expect(want, func(value []byte) bool { return bytes.Equal(value, want.Value) })
	if err == nil && len(want.Tags) > 0 && c.result.Stored == stored && visibility.HasLabels(want) {
		return visibility.LabelsError(want, "the scan does not show the cell, which may only mean that this user lacks its labels: "+
			"check it as a user who has them all, or with --verify edges")
	}
	return err
}

func (c *Comparer) expect(want *cell.Cell, hasValue func([]byte) bool) error {
	order := 1
	for ; c.more; c.more, order = c.scanner.Next(), 1 {
		if order = cell.Compare(c.scanner.Cell(), want); order >= 0 {
			break
		}
		c.both.Judge(c.scanner.Cell())
		c.judgeLive(c.scanner.Cell())
	}
	if err := c.scanner.Err(); err != nil {
		return err
	}
	c.result.Checked++
	verdict := c.both.Judge(want)
	if verdict == visibility.Visible && order != 0 && visibility.OwnTTLPassed(want, c.table.Now().UnixMilli()) {
		verdict = visibility.Expired // while the scan was running
	}
	if c.own.Judge(want) == visibility.Visible && (verdict == visibility.Deleted || verdict == visibility.Outdated) {
		c.result.Overruled++
	}
	stored := order == 0 && (want.Type != cell.Put || hasValue(c.scanner.Cell().Value))
	if stored {
		if c.result.Stored++; verdict != visibility.Deleted {
			c.result.Alive++
		}
	}
	switch {
	case verdict == visibility.Marker && order != 0:
		c.absent = append(slices.DeleteFunc(c.absent, func(old cell.Cell) bool { return !bytes.Equal(old.Row, want.Row) }), want.Clone())
	case verdict == visibility.Deleted:
		c.result.Deleted++
	case verdict == visibility.Expired:
		c.result.Expired++
	case verdict == visibility.Outdated:
		c.result.Outdated++
	case order != 0:
		c.fault(&c.result.Missing, "missing", want, "")
	case !stored:
		c.fault(&c.result.Different, "different", want, "")
	}
	if order == 0 {
		c.result.SameKey++
		c.judgeLive(c.scanner.Cell())
		c.more = c.scanner.Next()
	}
	return nil
}

// judgeLive counts an absent marker as missing once a put that it should hide turns out to be
// visible. Until then it may just have been compacted away with its work done.
func (c *Comparer) judgeLive(have *cell.Cell) {
	if c.live.Judge(have) != visibility.Visible || len(c.absent) == 0 {
		return
	}
	if i := slices.IndexFunc(c.absent, func(marker cell.Cell) bool { return marker.Masks(have) }); i >= 0 {
		c.fault(&c.result.Missing, "missing", &c.absent[i], fmt.Sprintf(", so readers still get %s:%.200s", cell.Escape(have.Family), cell.Escape(have.Qualifier)))
		c.absent = slices.Delete(c.absent, i, i+1)
	}
}

func (c *Comparer) fault(count *int64, what string, want *cell.Cell, effect string) {
	if *count++; len(c.result.Examples) == maxExamples {
		return
	}
	region := "unknown"
	if regions, err := c.table.Client.Regions(c.ctx, c.table.Schema.Name); err == nil {
		region = regions[cluster.Locate(regions, want.Row)].Name
	}
	c.result.Examples = append(c.result.Examples, fmt.Sprintf("%s: region %s, row %.200s, column %s:%.200s, %s at %d%s",
		what, region, cell.Escape(want.Row), cell.Escape(want.Family), cell.Escape(want.Qualifier), want.Type, want.Timestamp, effect))
}

// Finish ends the comparison.
func (c *Comparer) Finish() (Result, error) {
	defer c.scanner.Close()
	for ; c.more && len(c.absent) > 0 && bytes.Equal(c.scanner.Cell().Row, c.absent[0].Row); c.more = c.scanner.Next() {
		c.judgeLive(c.scanner.Cell())
	}
	return c.result, c.scanner.Err()
}
