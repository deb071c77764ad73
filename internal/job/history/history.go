// Package history remembers what a user's jobs have done to a table. Each night's job has a directory of its
// own, so what one needs to know of the others is kept here, in small records beside those directories.
//
// There is no lock. A record is written once, under a name that only its job uses, and any job may remove old ones.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// Folder is the name of the folder, among a user's job directories, that holds one history for each table.
const Folder = ".history"

const (
	loadPrefix = "load-"
	// keptLoads is how many loads a table remembers, and keptReplaces how many replaces, however old they are.
	keptLoads, keptReplaces = 60, 4
	replaceSuffix           = "-replace"
	readers                 = 8
)

// History is that of one table.
type History struct{ records *jobdir.Dir }

// At returns the history in a folder, which need not exist yet.
func At(folder storage.Path) *History { return &History{jobdir.At(folder)} }

// Path returns the folder.
func (h *History) Path() storage.Path { return h.records.Path }

// Load is a finished job.
type Load struct {
	Dir       string    `json:"dir"`
	Kind      string    `json:"kind"`
	Planned   time.Time `json:"planned"`
	Finished  time.Time `json:"finished"`
	Timestamp int64     `json:"timestamp"`
	Rows      int64     `json:"rows"` // written
	Families  []string  `json:"families"`
	Replace   bool      `json:"replace,omitempty"`
	Files     Files     `json:"files,omitzero"`

	// NewestRegion and Known tell whether the table has been made anew since.
	NewestRegion int64       `json:"newest_region"`
	Known        []KnownCell `json:"known,omitempty"`
}

// KnownCell is one of a load's cells.
type KnownCell struct {
	Family string `json:"family"`
	jobdir.KnownCell
}

// Name is that of the load's record. Names sort by the time of finishing.
func (l *Load) Name() string {
	name := fmt.Sprintf("%s%015d-%016x", loadPrefix, l.Finished.UnixMilli(), hashOf(l.Dir, l.Planned.UTC().Format(time.RFC3339Nano)))
	if l.Replace {
		name += replaceSuffix
	}
	return name
}

// Add records a load, unless that has been done, and forgets the oldest ones.
func (h *History) Add(load *Load) error {
	if err := publish(h, load.Name(), load); err != nil {
		return err
	}
	names, err := h.loadNames()
	loads, replaces := 0, 0
	for _, name := range names {
		isReplace := strings.HasSuffix(name, replaceSuffix)
		if loads++; isReplace {
			replaces++
		}
		if err == nil && loads > keptLoads && (!isReplace || replaces > keptReplaces) {
			err = h.records.Withdraw(name)
		}
	}
	return err
}

// Remove forgets a record.
func (h *History) Remove(name string) error { return h.records.Withdraw(name) }

// loadNames returns the newest first.
func (h *History) loadNames() ([]string, error) {
	h.records.Refresh()
	names, err := h.records.Names(loadPrefix)
	slices.Reverse(names)
	return names, err
}

// Last returns the newest load that is wanted, or nil. It fails at a damaged record, which may have been that one.
func (h *History) Last(wanted func(*Load) bool) (*Load, error) {
	names, err := h.loadNames()
	for _, name := range names {
		load, err := jobdir.Read[Load](h.records, name)
		if errors.Is(err, jobdir.ErrDamaged) {
			err = fmt.Errorf("the record %s in %s %w: delete that file to go on without it", name, h.Path(), jobdir.ErrDamaged)
		}
		if err != nil || (load != nil && wanted(load)) {
			return load, err
		}
	}
	return nil, err
}

// Loads returns those whose records are sound, the newest first.
func (h *History) Loads(ctx context.Context) ([]*Load, error) {
	names, err := h.loadNames()
	loads := make([]*Load, len(names))
	err = cmp.Or(err, pipeline.Each(ctx, readers, len(names), func(_ context.Context, _, i int) (err error) {
		if loads[i], err = jobdir.Read[Load](h.records, names[i]); errors.Is(err, jobdir.ErrDamaged) {
			return nil
		}
		return err
	}))
	return slices.DeleteFunc(loads, func(load *Load) bool { return load == nil }), err
}

// publish writes a record that is missing or damaged.
func publish[T any](h *History, name string, record *T) error {
	there, err := jobdir.Read[T](h.records, name)
	if errors.Is(err, jobdir.ErrDamaged) {
		err = h.records.Withdraw(name)
	}
	if there == nil && err == nil {
		_, err = jobdir.Publish(h.records, name, record)
	}
	return err
}

// Check fails unless a record can be written.
func (h *History) Check() error {
	const probe = "probe"
	if _, err := jobdir.Publish(h.records, probe+"-"+storage.UniqueName(), &struct{}{}); err != nil {
		return err
	}
	h.records.Refresh()
	return h.records.WithdrawAll(probe) // with those that killed processes have left
}
