package mapping

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/rows"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/sources"
)

// Inputs is what the files of a job have to offer, taken together.
type Inputs struct {
	Fields    []string // in order of first appearance
	OpenEnded bool     // records may bring further fields
	// Forms has each field once for each type that it comes with, by name key.
	Forms map[string][]sources.Field
	// Layouts has each different list of fields once.
	Layouts []Layout
}

// Layout is the fields of a file.
type Layout struct {
	File   string
	Fields []sources.Field
}

// Mapping is Rules fitted to the inputs of one job. It is safe for concurrent use.
type Mapping struct {
	*Rules
	Schema *rows.Schema

	inputs     Inputs                     // as the files offer them
	madeAsText []string                   // the fields whose last --set gives text
	madeForms  map[string][]sources.Field // as Inputs.Forms, for the fields that --set makes
	columns    []column
}

// column is a placement with its family and, if it has a fixed qualifier, its place in the schema.
type column struct {
	placement
	familyIndex int
	known       int // -1 if the qualifier depends on the record
}

// Fit checks the rules against the fields that exist. A delete marks the given families of the
// table as well as those that the rules write to.
func (r *Rules) Fit(inputs Inputs, tableFamilies []string, timestamp int64) (*Mapping, error) {
	if err := r.checkNames(inputs); err != nil {
		return nil, err
	}
	m := &Mapping{Rules: r, inputs: inputs}
	if err := m.checkFormulas(); err != nil {
		return nil, err
	}
	inputs = m.shaped(inputs)
	spelling := map[string]string{}
	for _, field := range slices.Backward(inputs.Fields) {
		spelling[sources.NameKey(field)] = field
	}
	placements := slices.Clone(r.placements)
	for _, key := range slices.Sorted(maps.Keys(spelling)) {
		if key != "" && r.ownCell(key) {
			placements = append(placements, placement{field: spelling[key], family: r.Family, ownName: true})
		}
	}
	qualifiers := map[string][][]byte{}
	if inputs.OpenEnded || len(placements) == 0 {
		qualifiers[r.Family] = nil
	}
	if len(r.deletes) > 0 {
		for _, family := range tableFamilies {
			qualifiers[family] = nil
		}
	} else if len(placements) == 0 && len(inputs.Fields) > 0 && !inputs.OpenEnded {
		return nil, fault.BadInput.Errorf("no field is left to store, and HBase has no rows without cells: add one, as in --column %s=%s",
			r.Required()[0], r.Family)
	}
	if len(r.deletes) > 0 && len(placements) == 0 && len(tableFamilies) > 0 && !slices.Contains(tableFamilies, r.Family) {
		delete(qualifiers, r.Family) // a file of keys to delete writes nothing to the default family
	}
	if err := m.order(placements, spelling, qualifiers); err != nil {
		return nil, err
	}
	var err error
	if m.Schema, err = rows.NewSchema(slices.Sorted(maps.Keys(qualifiers)), qualifiers, timestamp); err != nil {
		return nil, err
	}
	for i := range m.columns {
		m.columns[i].familyIndex = m.Schema.FamilyOf([]byte(m.columns[i].family))
	}
	return m, nil
}

// order sorts the columns as HBase does, once, so that no row has to be sorted within itself.
func (m *Mapping) order(placements []placement, spelling map[string]string, qualifiers map[string][][]byte) error {
	var varying []column
	for _, p := range placements {
		if p.ownName {
			p.qualifier = template{{literal: []byte(spelling[sources.NameKey(p.field)])}}
			if len(spelling) == 0 {
				p.qualifier[0].literal = []byte(p.field)
			}
			if member := m.memberName(p.field); member != "" {
				p.qualifier[0].literal = []byte(member)
			}
		}
		if len(p.qualifier.fields()) > 0 {
			varying, qualifiers[p.family] = append(varying, column{placement: p, known: -1}), nil
		} else {
			m.columns = append(m.columns, column{placement: p})
		}
	}
	compare := func(a, b column) int {
		if order := strings.Compare(a.family, b.family); order != 0 {
			return order
		}
		return bytes.Compare(a.fixedQualifier(), b.fixedQualifier())
	}
	slices.SortStableFunc(m.columns, compare)
	for i := range m.columns {
		c := &m.columns[i]
		if i > 0 && compare(m.columns[i-1], *c) == 0 {
			return fault.BadInput.Errorf("fields %q and %q both go to column %s:%s: move one with --column, or --drop it",
				m.columns[i-1].field, c.field, c.family, cell.Escape(c.fixedQualifier()))
		}
		c.known, qualifiers[c.family] = i, append(qualifiers[c.family], c.fixedQualifier())
	}
	m.columns = append(m.columns, varying...)
	return nil
}

func (p placement) fixedQualifier() []byte {
	if len(p.qualifier) == 0 {
		return nil
	}
	return p.qualifier[0].literal
}

// Families returns the names of the families that the mapping writes to, in order.
func (m *Mapping) Families() (names []string) {
	for _, family := range m.Schema.Families {
		names = append(names, string(family.Name))
	}
	return names
}

// ListFields shows names in a message, at a bounded length.
func ListFields(names []string) string {
	const shown = 30
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(quoted, ", ")
}
