package e2e

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

// Go refuses another module any import of an internal package, so this builds only if the public ones are enough.
func TestTheLibraryServesAnotherModule(t *testing.T) {
	hbase, table, dir := alongside(t), testbed.Name(), t.TempDir()
	ours := string(must(os.ReadFile("../go.mod")))
	writeIn(t, dir, "go.mod", strings.Replace(ours, "module github.com/hbulk/hbulk", "module example.com/shop", 1)+
		fmt.Sprintf("\nrequire github.com/hbulk/hbulk v0.0.0\n\nreplace github.com/hbulk/hbulk => %q\n", must(filepath.Abs(".."))))
	writeIn(t, dir, "go.sum", string(must(os.ReadFile("../go.sum"))))
	writeIn(t, dir, "main.go", string(must(os.ReadFile("../examples/library/main.go"))))
	build := exec.Command("go", "build", "-o", "shop")
	build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off")
	if o := finish(t, build); o.code != 0 {
		t.Fatal(o.stderr)
	}

	source, cells := ordersTable(hbase, 100)
	name := snapshotOf(hbase, source)
	for _, before := range []bool{false, true} {
		o := finish(t, exec.Command(filepath.Join(dir, "shop"), table, hbase.HDFS+"/hbase", name))
		if want := fmt.Sprintf("records: 1000 rows; done before: %t\nHFile: 1 loaded\nsnapshot: %d cells\n", before, len(cells)); o.stdout != want || o.code != 0 {
			t.Fatalf("got %q, want %q\n%s", o.stdout, want, o.stderr)
		}
	}
	want, got := []string{put(salted("sku-0007", 4), "d:note", "fragile")}, []string{}
	for i := range 1000 {
		want = append(want, put(salted(fmt.Sprintf("sku-%04d", i), 4), "d:count", cell.Escape(binary.BigEndian.AppendUint64(nil, uint64(i)))))
	}
	for _, line := range hbase.Run("scan", table) {
		words := strings.Split(line, "\t")
		got = append(got, put(words[0], words[1], words[4]))
	}
	sameCells(t, "the Java client's scan", got, want)
}

func TestAJobOfRecordsResumesWithTheSameRecords(t *testing.T) {
	hbase := alongside(t)
	table := hbase.Create([]string{"k5"}, "d")
	type order struct{ ID, Note string }
	var want []string
	specOf := func(note string) jobs.BulkLoadSpec {
		records := must(jobs.RecordsOf(func(yield func(order, error) bool) {
			want = nil
			for i := 9999; i >= 0 && yield(order{fmt.Sprintf("k%04d", i), note}, nil); i-- {
				want = append(want, put(fmt.Sprintf("k%04d", 9999-i), "d:Note", note))
			}
		}))
		return jobs.BulkLoadSpec{Records: records, Mapping: jobs.Mapping{Key: "{id}"}, Timestamp: new(int64(7)), Target: jobs.Target{Table: table}}
	}
	ctx, rt := context.Background(), jobs.Runtime{Dir: hbase.TempURL(), Memory: 256 << 10} // so that most of the records overflow

	hbase.Run("fault", table, "deny")
	if _, err := jobs.BulkLoad(ctx, specOf("first"), rt); err == nil {
		t.Fatal("a load that was denied has succeeded")
	}
	hbase.Run("fault", table, "")
	if _, err := jobs.BulkLoad(ctx, specOf("other"), rt); err == nil || !strings.Contains(err.Error(), "holds another job") {
		t.Fatalf("other records: %v", err)
	}
	testbed.Equal(t, "before the resume", hbase.Run("scan", table), nil)
	if report, err := jobs.BulkLoad(ctx, specOf("first"), rt); err != nil || !report.Resumed {
		t.Fatalf("the same records: %+v, %v", report, err)
	}
	testbed.Equal(t, "the Java client's scan", hbase.Run("scan", table), want)

	// Only the program can verify the job, in the way that the message advises.
	bulkload("verify", rt.Dir).exits(t, 1, "only that program has", `Runtime.Verify set to "full"`)
	hbase.Feed([]string{put("k1234", "d:Note", "wrong")}, "mutate", table)
	rt.Verify = "full"
	if report, err := jobs.BulkLoad(ctx, specOf("first"), rt); !errors.Is(err, jobs.ErrDiffers) || report.Verification.Different != 1 {
		t.Fatalf("a changed cell: %+v, %v", report, err)
	}
	bulkload("status", rt.Dir).exits(t, 0)
	hbase.Feed([]string{put("k1234", "d:Note", "first")}, "mutate", table)
	bulkload("undo", rt.Dir, "--apply").exits(t, 3) // with no snapshot, what had the same timestamp is not known
	testbed.Equal(t, "after an undo", hbase.Run("scan", table), nil)
	bulkload("clean", rt.Dir).exits(t, 0)
}
