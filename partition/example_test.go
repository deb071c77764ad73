package partition_test

import (
	"fmt"
	"log"

	"github.com/hbulk/hbulk/partition"
)

// An application salts a key to get its row, and scans a range of keys once in each bucket.
func Example() {
	salt, err := partition.ParseSalt("4") // as in --salt 4, or as the table's attribute hbulk.salt has it
	if err != nil {
		log.Fatal(err)
	}
	row := salt.Append(nil, []byte("1005"))
	fmt.Printf("get %s, which a new table has in region %d\n", row, salt.Splits().Locate(row))
	for _, prefix := range salt.Prefixes() {
		fmt.Printf("scan from %s1000 to %[1]s2000\n", prefix)
	}
	// Output:
	// get 0-1005, which a new table has in region 0
	// scan from 0-1000 to 0-2000
	// scan from 1-1000 to 1-2000
	// scan from 2-1000 to 2-2000
	// scan from 3-1000 to 3-2000
}
