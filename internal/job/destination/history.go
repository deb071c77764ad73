package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/history"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/work"
)

// historyPrefix begins the record that leads from a job to its place in a table's history.
const historyPrefix = "history-"

// knownCells is how many of a load's cells its history keeps.
const knownCells = 8

type historyRecord struct {
	Folder string `json:"folder"`
	Name   string `json:"name"`
	// Needed says that a later job counts on the load's rows, so that it is remembered after a clean.
	Needed bool `json:"needed,omitempty"`
}

// history returns that of the table, which lies beside the user's default job directories.
func (t *Table) history(ctx context.Context) (*history.History, error) {
	dir, err := t.Home(ctx, job.Identity{})
	if err != nil {
		return nil, err
	}
	return history.At(dir.Dir().Join(history.Folder, strings.ReplaceAll(string(t.Name), ":", ".")+"-"+t.Key())), nil
}

// NeedHistory fails unless the table's history can be written, which a flag depends on. From then on, a failure
// to add this job to it fails the attempt.
func (t *Table) NeedHistory(ctx context.Context, flag string) error {
	t.historyFor = flag
	if t.attempt.DryRun || t.Key() == "" {
		return nil
	}
	h, err := t.history(ctx)
	if err == nil {
		err = h.Check()
	}
	if err != nil {
		return fmt.Errorf("%s needs the history of table %s in this user's hbulk folder: make that writable, or leave the flag out: %w", flag, t.Name, err)
	}
	return nil
}

// LastLoad returns the newest of this user's finished jobs on the table that is wanted, or nil. It is for a flag that
// goes by the last load's rows, so this job's are remembered too, even once it has been cleaned. It includes NeedHistory.
func (t *Table) LastLoad(ctx context.Context, flag string, wanted func(*history.Load) bool) (*history.Load, error) {
	if t.rowsNeeded = true; t.live == nil || t.Key() == "" {
		return nil, nil
	}
	if err := t.NeedHistory(ctx, flag); err != nil {
		return nil, err
	}
	h, err := t.history(ctx)
	if err != nil {
		return nil, err
	}
	return h.Last(wanted)
}

// remember adds a job that has its receipt to the history. A failure counts only if a flag depends on that.
func (t *Table) remember(ctx context.Context, w *work.Work, output *job.Output) error {
	switch err := t.addToHistory(ctx, w, output); {
	case err == nil:
	case t.historyFor != "":
		return fmt.Errorf("the table holds all of the job's cells, but the history that %s needs was not written, "+
			"and the same command does only that again: %w", t.historyFor, err)
	default:
		t.attempt.Log.Info(fmt.Sprintf("later jobs will not know of this one, since the table's history was not written: %v", err))
	}
	return nil
}

func (t *Table) addToHistory(ctx context.Context, w *work.Work, output *job.Output) error {
	receipt, err := jobdir.Read[job.Receipt](w.Dir, job.ReceiptPrefix+t.Key())
	if receipt == nil {
		return err
	}
	h, err := t.history(ctx)
	if err != nil {
		return err
	}
	counts, tally := output.Input.Counts, output.Tally
	load := &history.Load{
		Dir: w.Dir.Path.String(), Kind: w.Plan.Kind, Planned: w.Plan.Created, Finished: receipt.At, Timestamp: w.Plan.Timestamp,
		Rows:     counts.Kept() + tally.StreamedRows - tally.SupersededRows,
		Families: w.Plan.Families(), Replace: w.Facts.Replaces, Files: history.FilesOf(hashesOf(w.Facts.Inputs)),
		NewestRegion: receipt.NewestRegion, Known: someCells(slices.Concat(output.Files, output.Edges)),
	}
	// Files that are loaded again get a new receipt in the same directory.
	name := fmt.Sprintf("%s%s-%d", historyPrefix, t.Key(), receipt.At.UnixMilli())
	earlier, err := w.Dir.Names(historyPrefix + t.Key())
	earlier = slices.DeleteFunc(earlier, func(other string) bool { return other == name })
	if err := cmp.Or(err, leaveHistory(t.attempt, w.Dir, earlier, true)); err != nil {
		return err
	}
	if err := w.Dir.Withdraw(earlier...); err != nil {
		return err
	}
	// This comes first, so that a clean finds whatever has been added.
	_, err = jobdir.Publish(w.Dir, name, &historyRecord{h.Path().String(), load.Name(), load.Replace || t.rowsNeeded})
	if err != nil && !errors.Is(err, jobdir.ErrDamaged) {
		return err
	}
	return h.Add(load)
}

func hashesOf(inputs []job.Input) []history.Hash {
	hashes := make([]history.Hash, len(inputs))
	for i, input := range inputs {
		hashes[i] = history.HashOf(input.URL, input.Version)
	}
	return hashes
}

// someCells returns a few known cells, from all over the job.
func someCells(files []jobdir.HFile) (some []history.KnownCell) {
	var all []history.KnownCell
	for _, f := range files {
		for _, known := range f.KnownCells() {
			all = append(all, history.KnownCell{Family: f.Family, KnownCell: known})
		}
	}
	for i, n := 0, min(len(all), knownCells); i < n; i++ {
		some = append(some, all[i*len(all)/n])
	}
	return some
}

// LeaveHistory takes a job out of the histories of its tables. Unless it is for good, a load stays whose rows a later job counts on.
func LeaveHistory(a *job.Attempt, dir *jobdir.Dir, forGood bool) error {
	names, err := dir.Names(historyPrefix)
	return cmp.Or(err, leaveHistory(a, dir, names, forGood))
}

func leaveHistory(a *job.Attempt, dir *jobdir.Dir, names []string, forGood bool) error {
	for _, name := range names {
		record, err := jobdir.Read[historyRecord](dir, name)
		if err != nil && !errors.Is(err, jobdir.ErrDamaged) {
			return err
		}
		if record == nil || (record.Needed && !forGood) {
			continue // newer loads push it out
		}
		folder, err := a.Storage.Resolve(record.Folder)
		if err == nil {
			err = history.At(folder).Remove(record.Name)
		}
		if errors.Is(err, fs.ErrPermission) { // the job is another user's
			a.Warn("the job stays in the history of its table: %v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// StayInHistory makes a job's loads outlast its directory, so that a later job still warns of loading their files again.
func StayInHistory(dir *jobdir.Dir) error { return dir.WithdrawAll(historyPrefix) }
