package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/loader"
	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/work"
)

// Verifier returns what looks for cells in the table.
func (t *Table) Verifier() verify.Table {
	return verify.Table{Client: t.Client, Schema: *t.live, Now: t.attempt.Now}
}

// CheckOf names a result.
func CheckOf(name string, r verify.Result) *job.Check {
	return &job.Check{
		Check: name, Checked: r.Checked, Missing: r.Missing, Different: r.Different,
		HiddenByVersion: r.Outdated, HiddenByDelete: r.Deleted, HiddenByTTL: r.Expired, Examples: r.Examples,
	}
}

// Conclude judges the check of the edges, or makes the full one in its place if that is asked for.
func (t *Table) Conclude(ctx context.Context, w *work.Work, edges *job.Check) (*job.Check, error) {
	if t.attempt.Verify == "full" && edges.Passed() {
		return t.VerifyAll(ctx, w)
	}
	return edges, t.Judge(w, edges)
}

// VerifyAll produces the job's cells once more, and fails unless the table has every one.
func (t *Table) VerifyAll(ctx context.Context, w *work.Work) (*job.Check, error) {
	found, err := t.findAll(ctx, w)
	if err != nil {
		return nil, err
	}
	check := CheckOf("full", found)
	check.HiddenByOthers = &found.Overruled
	return check, t.Judge(w, check)
}

func (t *Table) findAll(ctx context.Context, w *work.Work) (verify.Result, error) {
	if w.Plan.UsersFiles {
		files := w.Facts.Built.Placed
		var size int64
		for _, f := range files {
			size += f.Size
		}
		return t.findEach(ctx, len(files), size, func(ctx context.Context, i int) (verify.Result, error) {
			defer t.attempt.Meter.Add(files[i].Size)
			return loader.Compare(ctx, t.Verifier(), &files[i])
		})
	}
	in, err := w.Input(ctx)
	if err != nil {
		return verify.Result{}, err
	}
	return t.findEach(ctx, len(in.Cut.Tasks), in.Cut.Bytes(), func(ctx context.Context, task int) (verify.Result, error) {
		keys := in.Cut.Tasks[task].Rows
		comparer := t.Verifier().Compare(ctx, cluster.Query{Rows: keys, Families: w.Plan.Families()})
		_, err := in.Feed(ctx, keys, pipeline.CellSink(in.Schema, comparer.Expect))
		result, scanErr := comparer.Finish()
		return result, cmp.Or(err, scanErr)
	})
}

func (t *Table) findEach(ctx context.Context, parts int, size int64, find func(context.Context, int) (verify.Result, error)) (total verify.Result, err error) {
	t.attempt.Meter.Start("verify", size)
	var lock sync.Mutex
	err = pipeline.Each(ctx, t.attempt.Workers, parts, func(ctx context.Context, _, part int) error {
		result, err := find(ctx, part)
		lock.Lock()
		defer lock.Unlock()
		total.Merge(result)
		return err
	})
	return total, err
}

// Judge turns a check into an error or a warning.
func (t *Table) Judge(w *work.Work, c *job.Check) error {
	if !c.Passed() {
		if t.SettingsHidden() {
			t.attempt.Warn("this user may not read the table's settings, so cells that its TTL or VERSIONS have removed count as missing")
		}
		return message.List(fmt.Errorf("%w: of %d cells checked in table %s, %d are missing and %d have another value",
			verify.ErrDiffers, c.Checked, t.Name, c.Missing, c.Different), c.Examples)
	}
	// A copy brings its own markers and old versions, so hidden cells are no news there.
	if hidden := c.HiddenByVersion + c.HiddenByDelete + c.HiddenByTTL; hidden > 0 && w.Facts.Stamped {
		t.attempt.Warn("readers do not see %d of the %d cells checked: %d are behind newer versions, %d behind delete markers and %d past their TTL",
			hidden, c.Checked, c.HiddenByVersion, c.HiddenByDelete, c.HiddenByTTL)
	}
	return nil
}

func (t *Table) Receipt(ctx context.Context, check *job.Check) (*job.Receipt, error) {
	regions, err := t.Client.Regions(ctx, t.Name)
	_, newest := cluster.Ages(regions)
	return &job.Receipt{Table: t.Name, At: t.attempt.Now().UTC(), Check: check, NewestRegion: newest}, err
}

// Unproved returns the error for parts that were still lost after they were sent again. It leaves a check
// with faults to Judge. One without any is no proof: the parts' cells were all hidden, in a table that
// may have been truncated.
func Unproved(c *job.Check) error {
	if !c.Passed() {
		return nil
	}
	return errors.New("the table's regions were all replaced while it was being loaded, and some of the job's cells cannot be found: run the same command again")
}
