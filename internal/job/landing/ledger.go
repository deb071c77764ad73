package landing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

const (
	segmentPrefix = "ledger-"
	// mostSegments is how many records the ledger has before they are merged.
	mostSegments = 16
	// forgetAfter is how long a file is remembered once it has been found gone.
	forgetAfter = 90 * 24 * time.Hour
	lookers     = 8
)

// entry is the version of a file that was loaded.
type entry struct {
	size     int64
	modified int64 // in nanoseconds since 1970
	gone     int64 // when it was first found to be, in seconds since 1970; or 0
}

func entryOf(f *ingest.File) entry { return entry{size: f.Size, modified: f.Modified.UnixNano()} }

func (e entry) is(f *ingest.File) bool {
	return e.size == f.Size && e.modified == f.Modified.UnixNano()
}

func (e entry) describe() string {
	return (&ingest.File{Size: e.size, Modified: time.Unix(0, e.modified).UTC()}).Identity()
}

// state is all that the ledger knows besides its files.
type state struct {
	Batch     int          `json:"batch"`     // the last that has ended
	Timestamp int64        `json:"timestamp"` // of that batch
	Flags     job.Identity `json:"flags,omitempty"`
	// NewestRegion is that of the last receipt. It tells whether the table has been made anew.
	NewestRegion int64 `json:"newest_region,omitempty"`
	// Types are those that the batches have stored, by family. A table records only those of the job that created it.
	Types map[string]values.Columns `json:"types,omitempty"`
}

// segment is one record of the ledger: its new state, and the files that it gains.
type segment struct {
	state
	// Whole says that the earlier segments no longer count.
	Whole bool `json:"whole,omitempty"`
	// Files has a line for each: its size, its time, when it was found gone, and its URL. Lines are several times
	// quicker to read than objects.
	Files []string `json:"files,omitempty"`
}

func (e entry) line(url string) string {
	return fmt.Sprintf("%d %d %d %s", e.size, e.modified, e.gone, url)
}

func parseLine(line string) (url string, e entry, err error) {
	for _, number := range []*int64{&e.size, &e.modified, &e.gone} {
		var text string
		text, line, _ = strings.Cut(line, " ")
		if *number, err = strconv.ParseInt(text, 10, 64); err != nil {
			break
		}
	}
	return line, e, err
}

// ledger is the files that a job has loaded. Every change to it is the publishing of one segment.
type ledger struct {
	state
	dir         *jobdir.Dir
	files       map[string]entry // by URL
	first, last int              // of the segments that count; 0 if there are none
}

func segmentName(number int) string { return segmentPrefix + numbered(number) }

func segmentNumbers(dir *jobdir.Dir) (numbers []int, err error) {
	names, err := dir.Names(segmentPrefix)
	for _, name := range names {
		if number := numberOf(strings.TrimPrefix(name, segmentPrefix)); number > 0 {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// damaged returns the error for a ledger that cannot be trusted. To go on would load files twice.
func damaged(dir *jobdir.Dir, how string) error {
	return fmt.Errorf("the ledger in %s %w (%s): restore that folder, or move the files that are loaded out of the input "+
		"and remove the job with the clean command and --forget-files", dir.Path, jobdir.ErrDamaged, how)
}

func readLedger(dir *jobdir.Dir) (*ledger, error) {
	numbers, err := segmentNumbers(dir)
	l := &ledger{dir: dir, files: map[string]entry{}}
	if len(numbers) == 0 || err != nil {
		return l, err
	}
	l.last = slices.Max(numbers)
	var segments []*segment
	lines := 0
	for l.first = l.last; ; l.first-- {
		s, err := jobdir.Read[segment](dir, segmentName(l.first))
		if errors.Is(err, jobdir.ErrDamaged) || (s == nil && err == nil) {
			return nil, damaged(dir, "record "+segmentName(l.first)+" is missing or altered")
		} else if err != nil {
			return nil, err
		}
		if segments, lines = append(segments, s), lines+len(s.Files); s.Whole {
			break
		}
	}
	l.files = make(map[string]entry, lines)
	for _, s := range slices.Backward(segments) {
		if err := l.apply(s); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *ledger) apply(s *segment) error {
	if l.state = s.state; s.Whole {
		clear(l.files)
	}
	for _, line := range s.Files {
		url, e, err := parseLine(line)
		if err != nil {
			return damaged(l.dir, err.Error())
		}
		l.files[url] = e
	}
	return nil
}

func (l *ledger) publish(s *segment) error {
	s.Whole = s.Whole || l.last == 0
	first, err := jobdir.Publish(l.dir, segmentName(l.last+1), s)
	if err != nil {
		return err
	}
	if l.last++; first.Whole {
		l.first = l.last
	}
	// A write whose answer was lost finds itself there. So does that of a process which was given up for dead.
	if first.Batch != s.Batch || !slices.Equal(first.Files, s.Files) {
		return fmt.Errorf("%s: %w: it has added to the ledger", l.dir.Path, jobdir.ErrHeld)
	}
	return l.apply(first)
}

// add notes files as loaded.
func (l *ledger) add(now state, files []ingest.File) error {
	s := &segment{state: now}
	for i := range files {
		s.Files = append(s.Files, entryOf(&files[i]).line(files[i].URL))
	}
	return l.publish(s)
}

// forgetFiles keeps only what makes the next batch later than the last.
func (l *ledger) forgetFiles() error {
	return l.publish(&segment{state: state{Batch: l.Batch, Timestamp: l.Timestamp}, Whole: true})
}

// tidy merges the segments if they are many, and removes those that no longer count.
func (l *ledger) tidy(ctx context.Context, files *storage.Mounts, listed *ingest.Inputs, now time.Time) error {
	if l.last-l.first >= mostSegments {
		if err := l.merge(ctx, files, listed, now); err != nil {
			return err
		}
	}
	numbers, err := segmentNumbers(l.dir)
	for _, number := range numbers {
		if err == nil && number < l.first {
			err = l.dir.Withdraw(segmentName(number))
		}
	}
	return err
}

// merge forgets a file only if two merges, forgetAfter apart, and all between, have missed it in their listing, and the last
// has been told that it does not exist. A listing that is short for a while therefore costs nothing.
func (l *ledger) merge(ctx context.Context, files *storage.Mounts, listed *ingest.Inputs, now time.Time) error {
	there := make(map[string]bool, len(listed.Files))
	for _, f := range slices.Concat(listed.Files, listed.Waiting) {
		there[f.URL] = true
	}
	merged := &segment{state: l.state, Whole: true}
	var due []string
	for _, url := range slices.Sorted(maps.Keys(l.files)) {
		e := l.files[url]
		switch {
		case there[url]:
			e.gone = 0
		case e.gone == 0:
			e.gone = now.Unix()
		case now.Sub(time.Unix(e.gone, 0)) > forgetAfter:
			due = append(due, url)
			continue
		}
		merged.Files = append(merged.Files, e.line(url))
	}
	gone := make([]bool, len(due))
	if err := pipeline.Each(ctx, lookers, len(due), func(_ context.Context, _, i int) error {
		gone[i], _ = isGone(files, due[i]) // in doubt it is kept
		return nil
	}); err != nil {
		return err
	}
	for i, url := range due {
		if e := l.files[url]; !gone[i] {
			e.gone = 0
			merged.Files = append(merged.Files, e.line(url))
		}
	}
	return l.publish(merged)
}

func isGone(files *storage.Mounts, url string) (bool, error) {
	path, err := files.Resolve(url)
	if err != nil {
		return false, err
	}
	there, err := path.Exists()
	return !there && err == nil, err
}
