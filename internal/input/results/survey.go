package results

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/sources"
)

// mostFamilies is far more than a table has, and bounds what a damaged file can ask for.
const mostFamilies = 1000

// Survey finds the families of the records that its bindings are given. It is safe for concurrent use.
type Survey struct {
	mutex    sync.Mutex
	Families map[string]Family
}

// Bind returns what notes the families of one file, and makes no rows.
func (s *Survey) Bind(fields []sources.Field) mapping.Binding {
	var c cell.Cell
	var row, family, qualifier []byte // a column, which can go on in the next record
	known, versions := map[string]Family{}, 0
	note := func() (err error) {
		if !bytes.Equal(c.Qualifier, qualifier) || !bytes.Equal(c.Family, family) || !bytes.Equal(c.Row, row) {
			row, family, qualifier, versions = append(row[:0], c.Row...), append(family[:0], c.Family...), append(qualifier[:0], c.Qualifier...), 0
		}
		if c.Type == cell.Put {
			versions++
		}
		if f, seen := known[string(c.Family)]; !seen || versions > f.Versions || (len(c.Tags) > 0 && !f.Tags) {
			known[string(c.Family)], err = s.add(string(c.Family), Family{Tags: len(c.Tags) > 0, Versions: versions})
		}
		return err
	}
	each := func(record *sources.Record) error { return eachSoundCell(record, &c, note) }
	return mapping.Binding{Map: each, Row: new(mapping.Row), Wanted: make([]bool, len(fields))}
}

// add returns all that is now known of the family.
func (s *Survey) add(name string, seen Family) (Family, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := hbase.CheckFamilyName(name[:min(len(name), cell.MaxFamilyLen+1)]); err != nil {
		return seen, err
	}
	f, known := s.Families[name]
	if !known && len(s.Families) == mostFamilies {
		return seen, fmt.Errorf("the files have more than %d families", mostFamilies)
	}
	s.Families[name] = Family{Tags: f.Tags || seen.Tags, Versions: max(f.Versions, seen.Versions, 1)}
	return s.Families[name], nil
}
