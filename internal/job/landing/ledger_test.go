package landing

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/sim/memory"
	"github.com/hbulk/hbulk/internal/storage"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLedger(t *testing.T) (*ledger, *memory.FS, *storage.Mounts) {
	disk := &memory.FS{}
	files := storage.NewMounts(disk, nil)
	path, err := files.Resolve("/job")
	check(t, err)
	l, err := readLedger(jobdir.At(path))
	check(t, err)
	return l, disk, files
}

func TestTheLedgerForgetsOnlyWhatIsLongGone(t *testing.T) {
	l, disk, files := newLedger(t)
	back := ingest.File{URL: "/in/comes back", Size: 3, Modified: time.Unix(5, 7)}
	check(t, l.add(state{Batch: 1}, []ingest.File{back, {URL: "/in/gone"}, {URL: "/in/unlisted"}}))
	check(t, disk.PutOnce("/in/unlisted", nil))
	start := time.Unix(1e9, 0)
	for _, step := range []struct {
		after  time.Duration
		listed []ingest.File
		want   string
	}{
		{0, nil, "/in/comes back,/in/gone,/in/unlisted"},
		{forgetAfter, []ingest.File{back}, "/in/comes back,/in/gone,/in/unlisted"},
		{forgetAfter + time.Hour, nil, "/in/comes back,/in/unlisted"},
	} {
		check(t, l.merge(t.Context(), files, &ingest.Inputs{Files: step.listed}, start.Add(step.after)))
		read, err := readLedger(jobdir.At(l.dir.Path))
		check(t, err)
		if got := strings.Join(slices.Sorted(maps.Keys(read.files)), ","); got != step.want || !read.files[back.URL].is(&back) {
			t.Errorf("after %s: %+v", step.after, read.files)
		}
	}
}

func TestTheLedgerKeepsFewRecordsAndMissesNone(t *testing.T) {
	l, disk, files := newLedger(t)
	for batch := 1; batch <= 60; batch++ {
		check(t, l.add(state{Batch: batch}, []ingest.File{{URL: fmt.Sprint("/in/", batch)}}))
		check(t, l.tidy(t.Context(), files, &ingest.Inputs{}, time.Now()))
		read, err := readLedger(jobdir.At(l.dir.Path))
		check(t, err)
		if records := len(disk.Files("/job")); len(read.files) != batch || read.Batch != batch || records > mostSegments {
			t.Fatalf("after batch %d: %d files in %d records", batch, len(read.files), records)
		}
	}
	check(t, l.dir.Withdraw(segmentName(l.first)))
	if _, err := readLedger(jobdir.At(l.dir.Path)); !errors.Is(err, jobdir.ErrDamaged) {
		t.Errorf("without its first record: %v", err)
	}
}
