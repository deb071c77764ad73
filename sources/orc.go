package sources

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/orc"
)

// beginsAsORC tells ORC from text that starts with its magic, such as a header with ORCID, which may
// have a stray control character. The magic alone is a file that is still being written.
func beginsAsORC(front []byte) bool {
	rest, found := bytes.CutPrefix(front, []byte(orc.Magic))
	return found && (len(rest) == 0 || oddControls(rest[:min(len(rest), 256)], "") > 1)
}

// isTextlikeORC is for a file with no index and no compression, whose first strings follow the magic at once.
func isTextlikeORC(file File, front []byte) bool {
	return bytes.HasPrefix(front, []byte(orc.Magic)) && (strings.EqualFold(path.Ext(file.Name), ".orc") || orc.HasEnd(file.Data, file.Size))
}

// orcMemory lets the ORC reader claim from a budget.
type orcMemory struct{ budget *budget }

func (m orcMemory) Take(size int64, what string) error { return m.budget.take(size, what) }
func (m orcMemory) GiveBack(size int64)                { m.budget.giveBack(size) }
func (m orcMemory) Room() int64                        { return m.budget.room() }

func openORC(file File) (*orc.File, error) {
	return orc.Open(orc.Input{Data: file.Data, Size: file.Size, Memory: orcMemory{file.budget}, Remote: file.Remote})
}

// orcFields returns the names and types of the top-level columns. A file of bare values has one.
func orcFields(root *orc.Type) ([]string, []*orc.Type) {
	if root.Kind != orc.Struct {
		return []string{"_col0"}, []*orc.Type{root}
	}
	return root.Names, root.Children
}

func describeORC(file File, _ *Options, _ []string, layout *Layout) error {
	if file.Size == 0 { // which is how Hive leaves a bucket that has no rows
		return nil
	}
	reader, err := openORC(file)
	if err != nil {
		return err
	}
	names, types := orcFields(reader.Root)
	if slices.EqualFunc(names, strings.Fields("operation originalTransaction bucket rowId currentTransaction row"), strings.EqualFold) {
		return errors.New("it is a Hive ACID file, whose rows other files may have changed or deleted: " +
			"have Hive copy the table with CREATE EXTERNAL TABLE ... STORED AS ORC AS SELECT, and load the copy")
	}
	for i, t := range types {
		layout.Fields = append(layout.Fields, Field{Name: names[i], Type: orcType(t)})
	}
	return nil
}

func readORC(r *request) (Extent, error) {
	extent := Extent{Start: r.split.Start, End: r.split.End}
	reader, err := openORC(r.file)
	if err != nil {
		return extent, err
	}
	_, types := orcFields(reader.Root)
	if len(types) != len(r.layout.Fields) {
		return extent, errors.New("its columns have changed since the job was planned")
	}
	for i, t := range types {
		if r.wants(i) && t.Encrypted() {
			return extent, fault.BadInput.Errorf("column %q is encrypted, and only its masked values could be read: write the file without orc.encrypt, "+
				"or leave the column out with --drop and without --max-errors, which reads every column", r.layout.Fields[i].Name)
		}
	}
	for _, part := range reader.Parts(r.split.Start, r.split.End) {
		if err := readORCPart(r, reader, part, &extent); err != nil {
			return extent, err
		}
	}
	return extent, nil
}

func readORCPart(r *request, reader *orc.File, part orc.Part, extent *Extent) error {
	rows, err := reader.Read(part, r.wanted)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, hasRow := rows.Root.Children, rows.Root.Present
	if reader.Root.Kind != orc.Struct {
		columns, hasRow = []*orc.Column{rows.Root}, func() bool { return true }
	}
	var fields []int
	var next []func() []byte
	for i, column := range columns {
		if column != nil {
			forms := orcForms{reader, rows, nestedClaim(r.file.budget, r.layout.Fields[i].Name)}
			defer forms.text.release()
			fields, next = append(fields, i), append(next, forms.topLevel(column))
		}
	}
	record := Record{Values: make([][]byte, len(columns))}
	for row := -rows.Before; row < part.Rows; row++ {
		if hasRow() {
			for i, field := range fields {
				record.Values[field] = next[i]()
			}
		} else {
			clear(record.Values)
		}
		if err := rows.Err(); err != nil {
			return err
		}
		if row >= 0 {
			extent.Lines++
			record.Line = extent.Lines
			if err := r.emit(&record); err != nil {
				return err
			}
		}
	}
	return rows.Finish()
}
