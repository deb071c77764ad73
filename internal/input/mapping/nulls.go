package mapping

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/digest"
	"github.com/hbulk/hbulk/internal/build/rows"
	"github.com/hbulk/hbulk/sources"
)

// deleteNulls adds a marker for each column that the record says is null.
func (m *mapper) deleteNulls(record *sources.Record) (err error) {
	isEmpty := func(p boundPart) bool { return p.name != "" && (p.index < 0 || len(record.Values[p.index]) == 0) }
	for i := range m.columns {
		c := &m.columns[i]
		// Where the qualifier's field is null too, the record names no column.
		if record.Values[c.index] != nil || !record.Has(c.index) || slices.ContainsFunc(c.qualifier, isEmpty) {
			continue
		}
		if m.name, err = appendTemplate(m.name[:0], c.qualifier, record.Values, "qualifier"); err != nil {
			return err
		}
		if err := m.deleteColumn(c.family, m.name); err != nil {
			return err
		}
	}
	for _, extra := range record.Extra {
		if extra.Value == nil && err == nil {
			err = m.deleteColumn(m.extraFamily, extra.Name)
		}
	}
	return err
}

func (m *mapper) deleteColumn(family int, qualifier []byte) error {
	marker := cell.Cell{Family: m.mapping.Schema.Families[family].Name, Qualifier: qualifier, Timestamp: m.cell.Timestamp, Type: cell.DeleteColumn}
	if size := len(m.Key) + len(marker.Family) + len(qualifier); size > m.mapping.MaxCell {
		return fmt.Errorf("column %.80q: its delete marker has %d bytes, over the limit of %d (see --max-cell-size)", qualifier, size, m.mapping.MaxCell)
	}
	m.Payload = rows.AppendCell(m.Payload, family, &marker)
	m.Digest.Add(m.row, digest.Column(&marker), nil)
	return nil
}

// placeholder is what Debezium sends for a large value that an update has not changed.
const placeholder = "__debezium_unavailable_value"

// placeholders are its forms as text and bytes, and in arrays of those, of integers and of UUIDs.
var placeholders = func() []string {
	encoded := base64.StdEncoding.EncodeToString([]byte(placeholder))
	return []string{
		placeholder, encoded, `["` + placeholder + `"]`, `["` + encoded + `"]`,
		strings.ReplaceAll(fmt.Sprint([]rune(placeholder)), " ", ","), `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
	}
}()

func isPlaceholder(value []byte) bool {
	return len(value) >= len(placeholder) && slices.ContainsFunc(placeholders, func(form string) bool { return form == string(value) })
}

// withoutPlaceholders returns a record in which those are absent, so that they do not overwrite the values that they stand for.
func withoutPlaceholders(record *sources.Record) *sources.Record {
	inExtra := func(extra sources.Extra) bool { return isPlaceholder(extra.Value) }
	if !slices.ContainsFunc(record.Values, isPlaceholder) && !slices.ContainsFunc(record.Extra, inExtra) {
		return record
	}
	known := &sources.Record{Values: slices.Clone(record.Values), Extra: slices.DeleteFunc(slices.Clone(record.Extra), inExtra)}
	for i, value := range known.Values {
		if isPlaceholder(value) {
			known.Values[i] = nil
		}
	}
	known.Absent = func(i int) bool { return !record.Has(i) || isPlaceholder(record.Values[i]) }
	return known
}
