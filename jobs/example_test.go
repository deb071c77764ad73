package jobs_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/jobs"
)

// This job only builds HFiles, so that it needs no cluster. To load a table, give Target{Table: "shop:orders"}
// and Runtime{Create: true, Cluster: jobs.Cluster{ZK: "zk1,zk2"}}.
func Example() {
	dir, err := os.MkdirTemp("", "orders-")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	spec := jobs.BulkLoadSpec{
		Inputs:  []string{"../examples/orders.csv"},
		Mapping: jobs.Mapping{Key: "{id}", Salt: "4", Types: []string{"price=decimal"}},
		Target:  jobs.Target{BuildOnly: true},
	}
	for range 2 { // the second call finds the job done
		report, err := jobs.BulkLoad(context.Background(), spec, jobs.Runtime{Dir: dir})
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("%d rows, %d cells, %d regions; resumed: %t\n", report.Rows.Written, report.Cells, report.Regions, report.Resumed)
	}
	// Output:
	// 6 rows, 30 cells, 4 regions; resumed: false
	// 6 rows, 30 cells, 4 regions; resumed: true
}

// A dry run shows the cells that the records would give, and needs no cluster.
func ExampleRecordsOf() {
	type order struct {
		ID       string  `hbulk:"id"`
		Quantity int32   `hbulk:"quantity"`
		Note     *string `hbulk:"note"`
	}
	records, err := jobs.RecordsOf(func(yield func(order, error) bool) {
		_ = yield(order{"1001", 1, new("gift")}, nil) && yield(order{"1002", 2, nil}, nil)
	})
	if err != nil {
		log.Fatal(err)
	}
	spec := jobs.BulkLoadSpec{Records: records, Mapping: jobs.Mapping{Key: "{id}"}, Timestamp: new(int64(7)), Target: jobs.Target{BuildOnly: true}}
	report, err := jobs.BulkLoad(context.Background(), spec, jobs.Runtime{DryRun: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range report.Preview.Cells {
		fmt.Println(line)
	}
	// Output:
	// 1001	d:note	7	Put	gift
	// 1001	d:quantity	7	Put	\x00\x00\x00\x01
	// 1002	d:quantity	7	Put	\x00\x00\x00\x02
}

// Unlike package snapshot, this can apply deletes, VERSIONS and TTL as a region server does.
func ExampleReadSnapshot() {
	source := jobs.Source{Root: "../snapshot/testdata/hbase", Snapshot: "nightly"}
	selection := jobs.Selection{Prefix: []byte("1002"), VisibleOnly: true}
	err := jobs.ReadSnapshot(context.Background(), source, selection, jobs.Runtime{}, func(c *cell.Cell) error {
		_, err := fmt.Printf("%s = %s\n", c.Qualifier, c.Value)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// item = Teapot
	// price = 24.50
}
