package destination

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/history"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// WarnOfRepeats never fails, since the load itself does not depend on the history.
func (t *Table) WarnOfRepeats(ctx context.Context, dir *jobdir.Dir, facts job.Facts) {
	if len(facts.Inputs) == 0 || facts.Replaces || t.attempt.Again || t.Key() == "" || t.Missing() {
		return
	}
	if err := t.warnOfRepeats(ctx, dir, facts.Inputs); err != nil && ctx.Err() == nil {
		t.attempt.Log.Info(fmt.Sprintf("it is not known whether an earlier job has loaded these files: %v", err))
	}
}

func (t *Table) warnOfRepeats(ctx context.Context, dir *jobdir.Dir, inputs []job.Input) error {
	if owner, err := ownerOf(dir); owner != "" || err != nil {
		return err // its ledger decides
	}
	h, err := t.history(ctx)
	if err != nil {
		return err
	}
	loads, err := h.Loads(ctx)
	if len(loads) == 0 || err != nil {
		return err
	}
	unseen := map[history.Hash]string{}
	for i, hash := range hashesOf(inputs) {
		unseen[hash] = inputs[i].URL
	}
	var latest *history.Load
	var example, atLeast string
	files := len(unseen)
	for _, load := range loads {
		var shared []history.Hash
		for _, hash := range load.Files.Hashes() {
			if unseen[hash] != "" {
				shared = append(shared, hash)
			}
		}
		if len(shared) == 0 {
			continue
		}
		if gone, err := t.madeAnewSince(ctx, load); err != nil {
			return err
		} else if gone {
			continue
		}
		if latest == nil {
			latest, example = load, unseen[shared[0]]
		}
		if !load.Files.Whole() {
			atLeast = "at least "
		}
		for _, hash := range shared {
			delete(unseen, hash)
		}
	}
	if latest != nil {
		t.attempt.Warn("earlier jobs have loaded %s%d of these %d files into table %s, such as %s at %s (job %s). Loading them again can overwrite "+
			"later updates and bring back deleted rows: --new-files-only loads each file once",
			atLeast, files-len(unseen), files, t.Name, example, latest.Finished.Format(time.RFC3339), latest.Dir)
	}
	return nil
}

// madeAnewSince reports whether the table has only regions that are younger than a load, and none of its
// known cells. Splits and merges alone can bring about the first.
func (t *Table) madeAnewSince(ctx context.Context, load *history.Load) (bool, error) {
	regions, err := t.Client.Regions(ctx, t.Name)
	if oldest, _ := cluster.Ages(regions); err != nil || oldest <= cmp.Or(load.NewestRegion, load.Finished.UnixMilli()) {
		return false, err
	}
	for _, known := range load.Known {
		if _, has := t.live.Family(known.Family); !has && !t.SettingsHidden() {
			continue
		}
		if found, err := t.Verifier().Find(ctx, known.Family, known.KnownCell); err != nil || found.Stored > 0 {
			return false, err
		}
	}
	return true, nil
}
