package hfilewriter_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/hfilewriter"
)

// A file holds one family, in the order of cell.Compare. Written to FOLDER/d/NAME, it can be loaded
// by jobs.Load, by "bulkload load FOLDER" or by HBase's completebulkload.
func Example() {
	var file bytes.Buffer
	writer, err := hfilewriter.New(&file, hfilewriter.Options{Compression: "snappy"})
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range []string{"1001", "1002", "1003"} {
		c := cell.Cell{Row: []byte(row), Family: []byte("d"), Qualifier: []byte("status"), Timestamp: 1767225600000, Type: cell.Put, Value: []byte("paid")}
		if err := writer.Add(&c); err != nil {
			log.Fatal(err)
		}
	}
	summary, err := writer.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d cells, from row %s to row %s\n", summary.Cells, summary.First.Row, summary.Last.Row)
	// Output: 3 cells, from row 1001 to row 1003
}
