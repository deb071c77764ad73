package destination

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// checkCompacts fails if the servers would decline the compactions that the attempt is to ask for.
func (t *Table) checkCompacts(table hbase.Schema) error {
	if t.attempt.CompactAfter && strings.EqualFold(table.Setting("COMPACTION_ENABLED"), "false") {
		return fault.Refused.Errorf("table %s has COMPACTION_ENABLED=false, so its servers would decline --compact-after: change that, or leave the flag out", t.Name)
	}
	return nil
}

// compactAfter compacts the loaded regions, if that is wanted and has not been done. It follows the receipt, since
// a compaction drops the hidden cells that an unfinished job would look for.
func (t *Table) compactAfter(ctx context.Context, dir *jobdir.Dir, output *job.Output) error {
	if !t.attempt.CompactAfter {
		return nil
	}
	type compaction struct {
		Regions int `json:"regions"`
	}
	if done, err := jobdir.Read[compaction](dir, t.compactedRecord()); done != nil || err != nil {
		return err
	}
	regions, err := t.Client.Regions(ctx, t.Name)
	if err == nil {
		regions = loadedRegions(regions, slices.Concat(output.Files, output.Edges))
		err = t.compact(ctx, regions)
	}
	if err != nil {
		return fmt.Errorf("the table holds all of the job's cells, but --compact-after failed, and the same command does only that again: %w", err)
	}
	_, err = jobdir.Publish(dir, t.compactedRecord(), &compaction{len(regions)})
	return err
}

func (t *Table) compactedRecord() string { return "compacted-" + t.Key() }

// loadedRegions returns those that hold rows of some files.
func loadedRegions(regions []cluster.Region, files []jobdir.HFile) (loaded []cluster.Region) {
	hit := make([]bool, len(regions))
	for _, f := range files {
		if f.Cells == 0 {
			continue
		}
		rows := f.Rows()
		first, _ := slices.BinarySearchFunc(regions, rows.Start, func(r cluster.Region, row cell.Key) int {
			if r.Rows.EndsBefore(row) {
				return -1
			}
			return 1
		})
		for i := first; i < len(regions) && !rows.EndsBefore(regions[i].Rows.Start); i++ {
			hit[i] = true
		}
	}
	for i, region := range regions {
		if hit[i] {
			loaded = append(loaded, region)
		}
	}
	return loaded
}

// compact has each server work on one region at a time, which leaves it room for its other tables.
func (t *Table) compact(ctx context.Context, regions []cluster.Region) error {
	var queues [][]cluster.Region
	servers := map[string]int{}
	for _, region := range regions {
		if _, known := servers[region.Server]; !known {
			servers[region.Server], queues = len(queues), append(queues, nil)
		}
		queues[servers[region.Server]] = append(queues[servers[region.Server]], region)
	}
	t.attempt.Meter.Start("compact", 0)
	return pipeline.Each(ctx, t.attempt.Calls, len(queues), func(ctx context.Context, _, server int) error {
		for _, region := range queues[server] {
			if err := t.Client.Rewrite(ctx, t.Name, region.Rows); errors.Is(err, cluster.ErrDeclined) {
				return fmt.Errorf("%w: see its log, and check compaction_switch and the table's space quota", err)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}
