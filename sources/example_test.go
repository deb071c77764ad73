package sources_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/hbulk/hbulk/sources"
)

// Describe finds the format, the separator and the header. Any io.ReaderAt will do, such as an *os.File.
func Example() {
	data := strings.NewReader("id;item\r\n1001;\"Kettle; steel\"\r\n1002;Teapot\r\n")
	file := sources.File{Name: "orders.csv", Data: data, Size: data.Size()}
	layout, err := sources.Describe(file, sources.Options{}, []string{"id"})
	if err != nil {
		log.Fatal(err)
	}
	_, err = layout.Read(file, sources.Options{}, sources.Split{End: file.Size}, nil, func(record *sources.Record) error {
		switch {
		case record.Problem != "":
			return fmt.Errorf("line %d: %s", layout.LinesBefore+record.Line, record.Problem)
		case !record.Blank:
			fmt.Printf("%s is %s, and %s is %s\n", layout.Fields[0].Name, record.Values[0], layout.Fields[1].Name, record.Values[1])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// id is 1001, and item is Kettle; steel
	// id is 1002, and item is Teapot
}
