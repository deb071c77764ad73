package sources

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const (
	// parquetBuffers is shared between a worker's columns, so memory does not grow with the row group.
	parquetBuffers   = 4 << 20
	minParquetBuffer = 4 << 10
	// A remote file's columns get up to so much more each, and in all, since each refill is a new request.
	remoteColumnBuffer, remoteBuffers = 2 << 20, 64 << 20
	// parquetTable is how many values are turned from columns into rows at once.
	parquetTable = 512
	// A parsed footer takes so many times its size, and each column so many bytes.
	footerGrowth, parquetLeafSize = 4, 2 << 10
)

// openParquet returns the file and its top-level columns.
func openParquet(file File) (*pqfile.Reader, []*parquetNode, error) {
	reader, err := readParquetFooter(file)
	if err != nil {
		return nil, nil, err
	}
	all := reader.MetaData().Schema
	if err := cmp.Or(checkRowCount(reader), file.budget.take(parquetLeafSize*int64(all.NumColumns()), "its columns")); err != nil {
		return nil, nil, err
	}
	var columns []*parquetNode
	leaves, calendar := 0, calendarOf(reader.MetaData())
	for i := range all.Root().NumFields() {
		field := all.Root().Field(i)
		column, err := newParquetNode(field, &parquetNode{memory: nestedClaim(file.budget, field.Name())}, calendar, &leaves)
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", field.Name(), err)
		}
		columns = append(columns, column)
	}
	return reader, columns, nil
}

// checkRowCount compares the footer's count with those of the row groups, which are compared with
// the rows as they are read. Some old writers leave the footer's at 0.
func checkRowCount(reader *pqfile.Reader) error {
	var rows int64
	for _, group := range reader.MetaData().RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || rows < 0 {
			return fmt.Errorf("its Parquet footer is damaged: a row group has %d rows", group.NumRows)
		}
	}
	if stated := reader.NumRows(); stated != rows && stated != 0 {
		return fmt.Errorf("its Parquet footer is damaged: it counts %d rows, and its row groups hold %d", stated, rows)
	}
	return nil
}

func describeParquet(file File, _ *Options, _ []string, layout *Layout) error {
	return guarded("Parquet", func() error {
		_, columns, err := openParquet(file)
		for _, column := range columns {
			field := Field{}
			if column.flat() {
				field = column.leaves[0].field
			}
			field.Name = column.schema.Name()
			layout.Fields = append(layout.Fields, field)
		}
		return err
	})
}

// readParquet reads the row groups whose middle lies in the split.
func readParquet(r *request) (Extent, error) {
	extent := Extent{Start: r.split.Start, End: r.split.End}
	err := guarded("Parquet", func() error {
		reader, columns, err := openParquet(r.file)
		for number := 0; err == nil && number < reader.NumRowGroups(); number++ {
			group := reader.MetaData().RowGroup(number)
			if middle := min(middleOf(group), r.file.Size-1); middle >= r.split.Start && middle < r.split.End {
				err = readRowGroup(r, reader, group, columns, &extent)
			}
		}
		if err != nil || r.split.End < r.file.Size {
			return err
		}
		return refuseJoined(r.file, "Parquet", "PAR1", listedEnd(reader.MetaData()), r.file.Size-8-footerSize(r.file, "PAR1"))
	})
	return extent, err
}

func middleOf(group *metadata.RowGroupMetaData) int64 {
	if group.NumColumns() == 0 {
		return 0
	}
	chunk, err := group.ColumnChunk(group.NumColumns() / 2)
	if err != nil {
		return 0 // reading it fails with the cause
	}
	return max(chunk.DataPageOffset(), 0)
}

func readRowGroup(r *request, reader *pqfile.Reader, group *metadata.RowGroupMetaData, columns []*parquetNode, extent *Extent) error {
	var open, flat []*parquetLeaf
	var flatFields, nestedFields []int
	for i, column := range columns {
		if !r.wants(i) {
			continue
		}
		if open = append(open, column.leaves...); column.flat() {
			flat, flatFields = append(flat, column.leaves[0]), append(flatFields, i)
		} else {
			nestedFields = append(nestedFields, i)
		}
	}
	var failure error
	stored := &pageBuffer{claim: claim{budget: r.file.budget, what: "its compressed pages"}}
	defer stored.release()
	share := max(len(open), 1)
	more := claim{budget: r.file.budget, what: "its columns' buffers"}
	defer more.release()
	if r.file.Remote {
		if err := more.raise(min(int64(share)*remoteColumnBuffer, remoteBuffers, r.file.budget.room()/4)); err != nil {
			return err
		}
	}
	readSize := max((parquetBuffers+more.size)/int64(share), minParquetBuffer)
	for _, leaf := range open {
		var pages *parquetPages
		column := reader.MetaData().Schema.Column(leaf.index)
		chunk, err := group.ColumnChunk(leaf.index)
		if err == nil {
			pages, err = newParquetPages(r.file, chunk, column, readSize, stored, reader)
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", leaf.name, err)
		}
		defer pages.Close()
		//nolint:staticcheck // nothing else lets the decoders take their pages from our own reader
		decoder := pqfile.NewColumnReader(column, pages, memory.DefaultAllocator, reader.BufferPool())
		leaf.start(decoder, share, &failure)
		defer leaf.reset()
	}
	var record Record
	width := len(columns)
	table := make([][]byte, max(width, parquetTable)) // some rows, filled a column at a time
	for left := int(group.NumRows()); left > 0; {
		count := min(left, len(table)/max(width, 1))
		for _, leaf := range flat {
			count = min(count, leaf.ready())
		}
		if failure != nil {
			return failure
		}
		for i, leaf := range flat {
			leaf.takeInto(table[flatFields[i]:], width, count)
		}
		for row := range count {
			record.Values = table[row*width:][:width]
			for _, i := range nestedFields {
				record.Values[i] = columns[i].takeJSON()
			}
			if failure != nil {
				return failure
			}
			extent.Lines++
			record.Line = extent.Lines
			if err := r.emit(&record); err != nil {
				return err
			}
		}
		left -= count
	}
	for _, leaf := range open {
		if leaf.more() {
			return fmt.Errorf("its Parquet data is damaged: column %q has more values than its row group has rows", leaf.name)
		}
	}
	return failure
}

// parquetNode is a part of the schema. Parquet stores only the leaves, each value with two levels
// that say how much of its path is there and at which depth it repeats.
type parquetNode struct {
	schema   schema.Node
	children []*parquetNode
	leaves   []*parquetLeaf // all at or below it

	depth            int
	defined, repeats int16 // the levels of a value inside it
	text             []byte
	memory           *claim // for the text of its top-level column
}

func newParquetNode(node schema.Node, parent *parquetNode, calendar parquetCalendar, leaves *int) (*parquetNode, error) {
	n := &parquetNode{schema: node, depth: parent.depth + 1, defined: parent.defined, repeats: parent.repeats, memory: parent.memory}
	if node.RepetitionType() != parquet.Repetitions.Required {
		n.defined++
	}
	if n.repeated() {
		n.repeats++
	}
	if primitive, ok := node.(*schema.PrimitiveNode); ok {
		n.leaves = []*parquetLeaf{newParquetLeaf(primitive, *leaves, n.defined, calendar)}
		*leaves++
		return n, nil
	}
	group := node.(*schema.GroupNode)
	if n.depth > maxDepth {
		return nil, errTooDeep
	}
	if group.NumFields() == 0 {
		return nil, errors.New("it has a group without fields")
	}
	for i := range group.NumFields() {
		child, err := newParquetNode(group.Field(i), n, calendar, leaves)
		if err != nil {
			return nil, err
		}
		n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
	}
	return n, nil
}

func (n *parquetNode) repeated() bool {
	return n.schema.RepetitionType() == parquet.Repetitions.Repeated
}

func (n *parquetNode) flat() bool { return n.children == nil && !n.repeated() }

// takeJSON returns the next row's value of a nested column.
func (n *parquetNode) takeJSON() []byte {
	if n.text = n.appendField(n.text[:0]); string(n.text) == "null" {
		return nil
	}
	return n.text
}

// skipAbsent passes over the node, and reports true, if it is null or an empty list.
func (n *parquetNode) skipAbsent() bool {
	if first := n.leaves[0]; first.more() && first.defined[first.at] >= n.defined {
		return false
	}
	for _, leaf := range n.leaves {
		leaf.take()
	}
	return true
}

func (n *parquetNode) appendField(dst []byte) []byte {
	switch {
	case n.repeated():
		return endList(n.appendEach(append(dst, '['), n.appendContent), ']')
	case n.skipAbsent():
		return append(dst, "null"...)
	}
	return n.appendContent(dst)
}

func (n *parquetNode) appendEach(dst []byte, element func([]byte) []byte) []byte {
	first := n.leaves[0]
	for more := !n.skipAbsent(); more; more = first.more() && first.repeats[first.at] >= n.repeats {
		dst = append(element(dst), ',')
		if err := n.memory.raise(copies * int64(len(dst))); err != nil {
			*first.failure = err
			break
		}
	}
	return dst
}

func (n *parquetNode) appendContent(dst []byte) []byte {
	if n.children == nil {
		return appendJSON(dst, n.leaves[0].field, false, n.leaves[0].take())
	}
	inner := n.children[0]
	wraps := len(n.children) == 1 && inner.repeated()
	_, isMap := n.schema.LogicalType().(schema.MapLogicalType)
	_, isList := n.schema.LogicalType().(schema.ListLogicalType)
	switch {
	case wraps && isMap && len(inner.children) == 2:
		return endList(inner.appendEach(append(dst, '{'), func(dst []byte) []byte {
			return inner.children[1].appendField(asName(inner.children[0].appendField(dst), len(dst)))
		}), '}')
	// Older writers leave out the middle level of a list, and these names show that they did.
	case wraps && isList && len(inner.children) == 1 && inner.schema.Name() != "array" && inner.schema.Name() != n.schema.Name()+"_tuple":
		return endList(inner.appendEach(append(dst, '['), inner.children[0].appendField), ']')
	case wraps && (isList || isMap):
		return inner.appendField(dst)
	}
	dst = append(dst, '{')
	for _, child := range n.children {
		dst = append(child.appendField(append(appendQuoted(dst, []byte(child.schema.Name())), ':')), ',')
	}
	return endList(dst, '}')
}
