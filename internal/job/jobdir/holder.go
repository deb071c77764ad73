package jobdir

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/hbulk/hbulk/internal/storage"
)

// Holder is the content of a lock record.
type Holder struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Since   time.Time `json:"since"`
	ID      string    `json:"id"`
	Machine string    `json:"machine,omitempty"` // within which the pid means something
	Started string    `json:"started,omitempty"` // tells the process from a later one with its pid
	Free    bool      `json:"free,omitempty"`    // the holder has let go
}

func (h *Holder) String() string {
	if h.PID == 0 {
		return "a process whose lock record cannot be read"
	}
	return fmt.Sprintf("pid %d on %s", h.PID, h.Host)
}

// ownLocks are the IDs of the locks that this process holds.
var ownLocks sync.Map

func (p Process) holder() Holder {
	return Holder{Host: p.Host, PID: p.PID, Since: time.Now(), ID: storage.UniqueName(), Machine: p.Machine, Started: p.StartOf(p.PID)}
}

// Holder returns who is working on the job, or nil. It writes nothing.
func (d *Dir) Holder(asking Process) (*Holder, error) {
	holder, _, err := d.holder(asking, false)
	return holder, err
}

// LastHeld returns when the lock was last taken, renewed or let go. It is zero if there is no lock.
func (d *Dir) LastHeld() (time.Time, error) {
	entries, err := d.Path.Join(lockFolder).List()
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	}
	last, _ := lastLock(entries)
	return last.Modified, err
}

func lastLock(entries []storage.Info) (last storage.Info, highest int) {
	for _, entry := range entries {
		if number := lockNumber(entry.Name); number > highest {
			last, highest = entry, number
		}
	}
	return last, highest
}

// holder returns the live holder, if any, and the highest number. With probe, a record's age is
// measured by the file system's own clock, so that machines need not agree on the time.
func (d *Dir) holder(asking Process, probe bool) (*Holder, int, error) {
	folder := d.Path.Join(lockFolder)
	entries, err := folder.List()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	last, number := lastLock(entries)
	if number == 0 {
		return nil, 0, nil
	}
	data, err := folder.Join(last.Name).ReadAll()
	if errors.Is(err, fs.ErrNotExist) {
		return d.holder(asking, probe) // it has just been renewed
	}
	if err != nil {
		return nil, 0, fmt.Errorf("reading the lock: %w", err)
	}
	holder, _, err := unseal[Holder](data)
	if err != nil { // then only its age counts
		holder = &Holder{Since: last.Modified}
	}
	alive, known := asking.seesAlive(holder)
	if !known {
		now := time.Now()
		if probe {
			if now, err = clockOf(folder); err != nil {
				return nil, 0, err
			}
		}
		alive = now.Sub(last.Modified) < lockExpiry
	}
	if !alive {
		return nil, number, nil
	}
	return holder, number, nil
}

// seesAlive reports whether a holder still runs, where this machine can tell.
func (p Process) seesAlive(h *Holder) (alive, known bool) {
	switch _, own := ownLocks.Load(h.ID); {
	case h.Free:
		return false, true
	case own && h.PID == p.PID:
		return true, true
	case h.Machine == "" || h.Machine != p.Machine:
		return false, false
	case h.PID == p.PID:
		return false, true
	}
	started := p.StartOf(h.PID)
	return started == h.Started, started != unknownStart
}

func clockOf(folder storage.Path) (time.Time, error) {
	probe := folder.Join(storage.DraftPrefix + "clock-" + storage.UniqueName())
	if err := probe.PutOnce(nil); err != nil {
		return time.Time{}, err
	}
	info, err := probe.Stat()
	return info.Modified, errors.Join(err, probe.RemoveAll())
}
