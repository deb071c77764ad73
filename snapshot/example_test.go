package snapshot_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/snapshot"
)

// The root is HBase's own, such as hdfs://namenode/hbase, or a folder that ExportSnapshot has copied to.
func Example() {
	nightly, err := snapshot.Open("testdata/hbase", "nightly")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s has %d regions\n", nightly.Table, len(nightly.Regions))

	scanner := nightly.Scan(context.Background(), snapshot.Query{Rows: cell.Range{Start: []byte("1005")}, Now: time.Now().UnixMilli()})
	defer scanner.Close()
	for scanner.Next() {
		c := scanner.Cell()
		fmt.Printf("%s %s:%s %s\n", c.Row, c.Family, c.Qualifier, c.Value)
	}
	if err := scanner.Err(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// shop:orders has 2 regions
	// 1005 d:item Tea towel
	// 1005 d:price 5.00
	// 1006 d:item Caddy
	// 1006 d:price 12.75
}
