package history

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hbulk/hbulk/internal/job/jobdir"
)

const (
	snapshotPrefix = "snapshot-"
	takenSuffix    = "-taken"
)

// Series stands for the runs of one schedule, which may remove each other's snapshots.
type Series string

// SeriesOf returns the series of the jobs that have all these traits in common.
func SeriesOf(traits ...string) Series { return Series(fmt.Sprintf("%016x", hashOf(traits...))) }

// Snapshot says that a snapshot is a job's. It is recorded before the snapshot is taken, so that none is
// lost to a kill, and once more afterwards. It outlasts the job.
type Snapshot struct {
	Name   string    `json:"name"`
	Series Series    `json:"series,omitempty"`
	Dir    string    `json:"dir,omitempty"`
	Asked  time.Time `json:"asked,omitzero"`
	// Taken is the master's time for it, in milliseconds, which tells it from a later one of the same name.
	Taken int64 `json:"taken,omitempty"`
}

func (s *Snapshot) recordName() string {
	return fmt.Sprintf("%s%s-%015d-%016x", snapshotPrefix, s.Series, s.Asked.UnixMilli(), hashOf(s.Name))
}

// AddSnapshot records a snapshot, unless that has been done.
func (h *History) AddSnapshot(s *Snapshot) error {
	if s.Taken == 0 {
		return publish(h, s.recordName(), s)
	}
	if err := publish(h, s.recordName()+takenSuffix, s); err != nil {
		return err
	}
	return h.records.Withdraw(s.recordName())
}

// RemoveSnapshot forgets a snapshot.
func (h *History) RemoveSnapshot(s *Snapshot) error {
	return h.records.Withdraw(s.recordName(), s.recordName()+takenSuffix)
}

// Snapshots returns those of a series, the newest first. It removes damaged records, and says how many.
func (h *History) Snapshots(series Series) (all []*Snapshot, damaged int, err error) {
	h.records.Refresh()
	names, err := h.records.Names(snapshotPrefix + string(series))
	for _, name := range slices.Backward(names) {
		if _, taken := slices.BinarySearch(names, name+takenSuffix); taken {
			continue
		}
		s, err := jobdir.Read[Snapshot](h.records, name)
		if errors.Is(err, jobdir.ErrDamaged) {
			damaged, err = damaged+1, h.records.Withdraw(name)
		}
		if err != nil {
			return nil, damaged, err
		}
		if s != nil {
			all = append(all, s)
		}
	}
	return all, damaged, err
}
