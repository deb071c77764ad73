package cell_test

import (
	"fmt"
	"slices"

	"github.com/hbulk/hbulk/cell"
)

// HBase orders cells by row, family and qualifier, and then puts the newest first.
func Example() {
	price := func(row string, timestamp int64, value string) cell.Cell {
		return cell.Cell{Row: cell.Unescape(row), Family: []byte("d"), Qualifier: []byte("price"), Timestamp: timestamp, Type: cell.Put, Value: []byte(value)}
	}
	cells := []cell.Cell{price("mug", 1, "7.25"), price(`\xFFcaddy`, 1, "12.75"), price("mug", 2, "6.90")}
	slices.SortFunc(cells, func(a, b cell.Cell) int { return cell.Compare(&a, &b) })
	for _, c := range cells {
		fmt.Println(c.String())
	}
	// Output:
	// mug	d:price	2	Put	6.90
	// mug	d:price	1	Put	7.25
	// \xFFcaddy	d:price	1	Put	12.75
}
