package put

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/job/message"
)

const (
	maxFailedRows = 1000
	failedName    = "_failed.jsonl"
)

// failedRows are those that the servers refused.
type failedRows struct {
	lock sync.Mutex
	rows []failedRow
}

type failedRow struct {
	Row    cell.Key `json:"row"`
	Reason string   `json:"reason"`
}

func (f *failedRows) add(row []byte, cause error) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.rows = append(f.rows, failedRow{row, cause.Error()}); len(f.rows) >= maxFailedRows {
		return fault.Refused.Errorf("that is too many, so the other rows were not all sent")
	}
	return nil
}

// report replaces the list of the last attempt, and returns an error if this one has any.
func (f *failedRows) report(dir *jobdir.Dir) error {
	const shown = 10
	list := dir.Path.Join(jobdir.Rejects, failedName)
	if err := dir.Remove(list); err != nil || len(f.rows) == 0 {
		return err
	}
	lines := []string{fmt.Sprintf("the servers refused %d rows, which %s lists; the same command tries them again", len(f.rows), list)}
	for _, failed := range f.rows[:min(len(f.rows), shown)] {
		lines = append(lines, fmt.Sprintf("row %.200s: %.300s", failed.Row, failed.Reason))
	}
	return errors.Join(message.List(errors.New(lines[0]), lines[1:]), list.Write(func(w io.Writer) (err error) {
		for i := 0; i < len(f.rows) && err == nil; i++ {
			err = json.NewEncoder(w).Encode(f.rows[i])
		}
		return err
	}))
}
