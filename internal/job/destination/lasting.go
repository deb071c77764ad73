package destination

import (
	"context"
	"errors"
	"fmt"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/loader"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/history"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// LastingHome is Home for a job that must find its directory again even if --via has changed.
func (t *Table) LastingHome(ctx context.Context, id job.Identity) (storage.Path, error) {
	defer t.CloseStaging(ctx, nil) // no record would lead to it after a kill
	home, err := t.Home(ctx, id)
	if err != nil {
		return home, err
	}
	if there, err := home.Exists(); there || err != nil {
		return home, err
	}
	there := false
	other, err := t.homeFor(ctx, id, !t.byFiles())
	if err == nil {
		there, err = other.Exists()
	}
	if err != nil { // many who put have no access to the cluster's files
		t.attempt.Log.Info(fmt.Sprintf("a new job begins in %s; the place that another --via would choose could not be looked at: %v", home, err))
	}
	if there {
		return other, nil
	}
	return home, nil
}

// EmptiedSince reports whether the table is missing, or has no row and only regions that are younger than a receipt's newest.
func (t *Table) EmptiedSince(ctx context.Context, newestRegion int64) (bool, error) {
	if t.live == nil { // another run may have created it before this one took the lock
		if err := t.describe(ctx); errors.Is(err, cluster.ErrNoTable) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return t.truncatedSince(ctx, &job.Receipt{NewestRegion: newestRegion})
}

// PlanBegun is Table.Begun for the table of a job's plan. It needs no connection.
func PlanBegun(dir *jobdir.Dir, p *job.Plan) bool {
	return begun(dir, loader.TargetKey(p.ClusterID, p.Table.Name))
}

// Vanished reports whether the table has lost the load of the job in dir through being made anew, as far as its
// history can tell. That is read only if every region is younger than the job's receipt's newest.
func (t *Table) Vanished(ctx context.Context, dir *jobdir.Dir, newestRegion int64) (bool, error) {
	regions, err := t.Client.Regions(ctx, t.Name)
	if oldest, _ := cluster.Ages(regions); err != nil || oldest <= newestRegion {
		return false, err
	}
	h, err := t.history(ctx)
	if err != nil {
		return false, err
	}
	defer t.CloseStaging(ctx, nil)
	load, err := h.Last(func(load *history.Load) bool { return load.Dir == dir.Path.String() })
	if load == nil || len(load.Known) == 0 {
		return false, err
	}
	return t.madeAnewSince(ctx, load)
}
