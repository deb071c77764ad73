package sources

import (
	"encoding/json"

	"github.com/hbulk/hbulk/internal/input/records"
)

// describeRecords reads the fields that a Go program has given its records.
func describeRecords(file File, _ *Options, _ []string, layout *Layout) error {
	memory := &claim{budget: file.budget, what: "the list of fields"}
	header, err := records.NewReader(file.Data, file.Size).Header(memory.raise)
	if err != nil {
		return err
	}
	return json.Unmarshal(header, &layout.Fields)
}

func readRecords(r *request) (Extent, error) {
	extent, record := Extent{Start: r.split.Start, End: r.split.End}, Record{Values: make([][]byte, len(r.layout.Fields))}
	if len(record.Values) == 0 {
		return extent, nil
	}
	memory := &claim{budget: r.file.budget, what: "a record"}
	reserve := func(size int64) error { return memory.raise(copies * size) }
	err := records.NewReader(r.file.Data, r.file.Size).Read(r.split.Start, r.split.End, record.Values, reserve, func() error {
		extent.Lines++
		record.Line = extent.Lines
		return r.emit(&record)
	})
	return extent, err
}
