// Package results maps the records that HBase's Export writes back to cells. Each holds a row, or a part of one.
package results

import (
	"bytes"
	"fmt"
	"math"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/digest"
	"github.com/hbulk/hbulk/internal/build/rows"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/partition"
	"github.com/hbulk/hbulk/sources"
)

// Family is what a job knows of a family before it sorts, since the files have no schema.
type Family struct {
	Tags     bool `json:"tags,omitempty"`     // its cells can have some
	Versions int  `json:"versions,omitempty"` // the most that a column has, if that is known
	// NoMarkers says that a delete marker which is loaded may hide nothing.
	NoMarkers bool `json:"no_markers,omitempty"`
}

// Rules say how records become rows.
type Rules struct {
	Families map[string]Family
	Schema   *rows.Schema // of those
	Salt     *partition.Salt
	// CheckKey, if set, may refuse a row by the key that it has in the file.
	CheckKey func(row []byte) error
}

type mapper struct {
	mapping.Row
	*Rules
	families []Family // as the schema numbers them
	cell     cell.Cell
}

// Bind returns what maps the records of one file.
func (r *Rules) Bind(fields []sources.Field) mapping.Binding {
	m := &mapper{Rules: r}
	for _, family := range r.Schema.Families {
		m.families = append(m.families, r.Families[string(family.Name)])
	}
	return mapping.Binding{Map: m.mapRecord, Row: &m.Row, Wanted: make([]bool, len(fields))}
}

func (m *mapper) mapRecord(record *sources.Record) error {
	row := record.Values[0]
	// Old cells are what an export is for, so none counts as expired.
	m.Row = mapping.Row{Key: m.Salt.Append(m.Key[:0], row), Payload: m.Payload[:0], Oldest: math.MaxInt64}
	if len(m.Key) > cell.MaxRowLen {
		return fmt.Errorf("its key has %d bytes with its salt, and HBase allows %d", len(m.Key), cell.MaxRowLen)
	}
	if m.CheckKey != nil {
		if err := m.CheckKey(row); err != nil {
			return err
		}
	}
	c, key := &m.cell, digest.Row(m.Key)
	return eachSoundCell(record, c, func() error {
		family := m.Schema.FamilyOf(c.Family)
		switch {
		case family < 0:
			return fmt.Errorf("it has cells of family %.130q, which the table lacks: add the family, and run the command again", c.Family)
		case c.Type != cell.Put && m.families[family].NoMarkers:
			return fmt.Errorf("it has a delete marker for family %s, which has NEW_VERSION_BEHAVIOR, where a marker hides only the cells "+
				"that have arrived before it: export the table without hbase.mapreduce.include.deleted.rows", c.Family)
		}
		m.Payload = rows.AppendCell(m.Payload, family, c)
		m.Digest.Add(key, digest.Column(c), c.Value)
		return nil
	})
}

// eachSoundCell is eachCell for a record. It fails at a cell that no table could have held in that row.
func eachSoundCell(record *sources.Record, c *cell.Cell, visit func() error) error {
	return eachCell(record.Values[1], c, func() error {
		switch {
		case len(c.Row) == 0 || !bytes.Equal(c.Row, record.Values[0]):
			return fmt.Errorf("its key is %.200s, and it has a cell of row %.200s", cell.Escape(record.Values[0]), cell.Escape(c.Row))
		case !c.Type.Valid() || c.Timestamp < 0 || len(c.Tags) > cell.MaxTagsLen:
			return errDamaged
		}
		return visit()
	})
}
