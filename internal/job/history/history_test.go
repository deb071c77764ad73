package history

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/sim/memory"
	"github.com/hbulk/hbulk/internal/storage"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHistory() (*History, *memory.FS) {
	disk := new(memory.FS)
	return At(must(storage.NewMounts(disk, nil).Resolve("/history"))), disk
}

func night(n int) *Load {
	at := time.Date(2026, 1, 1+n, 2, 0, 0, 0, time.UTC)
	return &Load{Dir: fmt.Sprint("/jobs/", n), Planned: at, Finished: at, Rows: int64(n)}
}

func manyFiles(from, to int) (hashes []Hash) {
	for i := from; i < to; i++ {
		hashes = append(hashes, HashOf(fmt.Sprint("/in/", i), "1 bytes"))
	}
	return hashes
}

func TestAYearOfNightsLeavesLittle(t *testing.T) {
	h, disk := newHistory()
	files := FilesOf(manyFiles(0, 5000))
	for n := range 365 {
		load := night(n)
		load.Files, load.Replace = files, n < 10
		if err := errors.Join(h.Add(load), h.Add(load)); err != nil {
			t.Fatal(err)
		}
	}
	left, size := disk.Files("/"), 0
	for _, data := range left {
		size += len(data)
	}
	if len(left) != keptLoads+keptReplaces || size > 1<<20 {
		t.Errorf("%d files of %d bytes", len(left), size)
	}
	if last := must(h.Last(func(*Load) bool { return true })); last.Rows != 364 {
		t.Errorf("the last load is %+v", last)
	}
	if last := must(h.Last(func(l *Load) bool { return l.Replace })); last.Rows != 9 {
		t.Errorf("the last replace is %+v", last)
	}
}

func TestADamagedLoadPassesForNoOther(t *testing.T) {
	h, disk := newHistory()
	if err := errors.Join(h.Add(night(1)), disk.PutOnce("/history/records/"+night(2).Name()+".json", []byte("{"))); err != nil {
		t.Fatal(err)
	}
	if last, err := h.Last(func(*Load) bool { return true }); !errors.Is(err, jobdir.ErrDamaged) {
		t.Errorf("%+v, %v", last, err)
	}
	if loads := must(h.Loads(t.Context())); len(loads) != 1 {
		t.Errorf("%+v", loads)
	}
	if err := h.Add(night(2)); err != nil || len(must(h.Loads(t.Context()))) != 2 {
		t.Error("its job does not mend it:", err)
	}
}

func TestASampleFindsASmallOverlap(t *testing.T) {
	if few := FilesOf(manyFiles(0, sampleSize)); !few.Whole() || len(few.Hashes()) != sampleSize {
		t.Errorf("%d of %d", len(few.Hashes()), few.Count)
	}
	many, again := FilesOf(manyFiles(0, 20_000)), manyFiles(19_800, 20_000)
	if many.Whole() || !slices.ContainsFunc(many.Hashes(), func(hash Hash) bool { return slices.Contains(again, hash) }) {
		t.Error("a hundredth of the files is not found")
	}
}
