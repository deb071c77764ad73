package mapping

import (
	"fmt"
	"slices"

	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/sources"
)

// shaper stands before the mapper, and hands it records that also have the fields that paths name
// and that --set makes. It keeps back those that fail a --where. A job that needs none has none.
type shaper struct {
	mapping   *Mapping
	fields    []sources.Field // the file's
	positions map[string]int  // by name key
	wanted    []bool
	slots     map[slotKey]*slot
	file      string // its URL
	mapper    Binding

	made    []*slot // by --set, in order
	wheres  []*computation
	outputs []output
	spreads []spread
	drops   []drop
	taken   map[string]bool // the qualifiers that fields have in the default family
	seen    map[string]bool // those that the current record's members have

	row     int // counts records from 1
	record  *sources.Record
	shaped  sources.Record
	absent  []bool // by output position; only outputs are kept up
	derived []bool
	members []nested.Member
}

// output is a slot with its place among the values that the mapper sees.
type output struct {
	*slot
	position int
}

// spread is an object whose members are stored as columns.
type spread struct {
	*slot
	except []nested.Name // members that flags name, and that the mapper gets as fields
}

// drop is a path that --drop takes out of the stored values that hold it.
type drop struct {
	*slot
	splits []dropSplit
}

type dropSplit struct {
	parent    nested.Name
	member    string
	positions []int // of the parent among the values that the mapper sees
}

// Bind returns a Binding for records with these fields. With verbatim, the timestamp and TTL are
// read as ImportTsv reads them.
func (m *Mapping) Bind(fields []sources.Field, verbatim bool) Binding {
	if len(m.derived(m.inputs))+len(m.Only)+len(m.wheres) == 0 {
		return m.bindMapper(fields, verbatim)
	}
	s, shaped, err := m.newShaper(fields)
	if err != nil { // Fit has tried the fields of every file that has rows
		return Binding{Map: func(*sources.Record) error { return err }, Row: new(Row), Wanted: s.wanted}
	}
	s.mapper = m.bindMapper(shaped, verbatim)
	s.shaped.Values, s.absent, s.derived = make([][]byte, len(shaped)), make([]bool, len(shaped)), make([]bool, len(shaped))
	s.shaped.Absent = func(i int) bool {
		if s.derived[i] {
			return s.absent[i]
		}
		return !s.record.Has(i)
	}
	for _, out := range s.outputs {
		s.derived[out.position] = true
	}
	for i := range fields {
		s.wanted[i] = s.wanted[i] || (s.mapper.Wanted[i] && !s.derived[i])
	}
	s.noteTaken()
	s.bindDrops(shaped)
	binding := s.mapper
	binding.Map, binding.Wanted, binding.File = s.mapRecord, s.wanted, &s.file
	return binding
}

// newShaper also returns the fields as the mapper is to see them. It fails if an expression does not fit.
func (m *Mapping) newShaper(fields []sources.Field) (_ *shaper, shaped []sources.Field, _ error) {
	s := &shaper{mapping: m, fields: fields, positions: map[string]int{}, wanted: make([]bool, len(fields)), slots: map[slotKey]*slot{}}
	for i, field := range fields {
		s.positions[sources.NameKey(field.Name)] = i
	}
	if err := s.bindFormulas(); err != nil {
		return s, nil, err
	}
	shaped = slices.Clone(fields)
	for _, name := range m.derived(m.inputs) {
		if !slices.ContainsFunc(m.uses(name), func(flag string) bool { return flag != "--drop" }) && !m.ownCell(name) {
			continue
		}
		position, listed := s.positions[sources.NameKey(name)]
		if !listed {
			position, shaped = len(shaped), append(shaped, sources.Field{})
		}
		s.outputs = append(s.outputs, output{s.slot(name), position})
		shaped[position] = s.slot(name).field
	}
	for i := range fields {
		if fields[i].Name == "" && len(m.Only) > 0 {
			shaped[i].Name = "\x00" // a column without a name is no fault if it is not to be stored
		}
	}
	s.bindSpreads()
	return s, shaped, s.checkUsed()
}

func (s *shaper) bindSpreads() {
	m := s.mapping
	for _, name := range m.spreads {
		object := spread{slot: s.slot(name)}
		for _, named := range m.Named() {
			if member := m.memberName(named); member != "" && sources.NameKey(name+"."+member) == sources.NameKey(named) {
				object.except = append(object.except, nested.NewName(member))
			}
		}
		s.spreads = append(s.spreads, object)
	}
}

func (s *shaper) noteTaken() {
	m := s.mapping
	s.taken, s.seen = map[string]bool{}, map[string]bool{}
	for _, c := range m.columns {
		if c.known >= 0 && c.family == m.Family {
			s.taken[string(c.fixedQualifier())] = true
		}
	}
}

func (s *shaper) bindDrops(shaped []sources.Field) {
	for _, path := range s.mapping.Drop {
		// A drop reads no column for its own sake.
		d := drop{slot: &slot{shaper: s, name: nested.NewName(path), index: -1}}
		if i, listed := s.positions[sources.NameKey(path)]; listed {
			d.index = i
		}
		for _, split := range nested.Splits(path) {
			part := dropSplit{parent: nested.NewName(split.Parent), member: split.Member}
			for i, field := range shaped {
				if s.mapper.Wanted[i] && (field.Type == sources.Text || field.Type == sources.Bytes) && part.parent.Matches([]byte(field.Name)) {
					part.positions = append(part.positions, i)
				}
			}
			d.splits = append(d.splits, part)
		}
		if len(d.splits) > 0 {
			s.drops = append(s.drops, d)
		}
	}
}

func (s *shaper) mapRecord(record *sources.Record) error {
	s.row, s.record = s.row+1, record
	row := s.mapper.Row
	kept, err := s.keeps()
	if row.Filtered = !kept && err == nil; !kept {
		row.Payload = row.Payload[:0]
		return err
	}
	copy(s.shaped.Values, record.Values)
	for _, out := range s.outputs {
		if err := out.load(); err != nil {
			return err
		}
		s.shaped.Values[out.position], s.absent[out.position] = out.value, out.absent
	}
	if s.shaped.Extra = s.shaped.Extra[:0]; len(s.mapping.Only) == 0 {
		for _, extra := range record.Extra {
			if !slices.ContainsFunc(s.made, func(made *slot) bool { return made.name.Matches(extra.Name) }) {
				s.shaped.Extra = append(s.shaped.Extra, extra)
			}
		}
	}
	clear(s.seen)
	for i := range s.spreads {
		if err := s.addMembers(&s.spreads[i]); err != nil {
			return err
		}
	}
	if err := s.dropPaths(); err != nil {
		return err
	}
	return s.mapper.Map(&s.shaped)
}

// addMembers passes on an object's members as the further fields of the record.
func (s *shaper) addMembers(object *spread) error {
	members, err := object.list()
	if err != nil {
		return err
	}
	if len(object.value) > 0 && !object.isNested() {
		return fmt.Errorf("field %q is not an object, and --only %s.* stores its members", object.field.Name, object.field.Name)
	}
	if members, err = s.withoutDropped(object, members); err != nil {
		return fmt.Errorf("field %q: %w", object.field.Name, err)
	}
	for _, member := range members {
		if slices.ContainsFunc(object.except, func(name nested.Name) bool { return name.Matches(member.Name) }) {
			continue
		}
		if s.taken[string(member.Name)] || s.seen[string(member.Name)] {
			return fmt.Errorf("member %.80q of field %q goes to column %s:%.80s, as another value does: move it with --column, or --drop it",
				member.Name, object.field.Name, s.mapping.Family, member.Name)
		}
		value, err := nested.Text(member.JSON)
		if err != nil {
			return fmt.Errorf("member %.80q of field %q: %w", member.Name, object.field.Name, err)
		}
		s.seen[string(member.Name)], s.shaped.Extra = true, append(s.shaped.Extra, sources.Extra{Name: member.Name, Value: value})
	}
	return nil
}

// withoutDropped returns an object's members once the paths that lead deeper into it have been dropped.
func (s *shaper) withoutDropped(object *spread, members []nested.Member) (_ []nested.Member, err error) {
	text := object.value
	for _, d := range s.drops {
		for _, split := range d.splits {
			if len(members) > 0 && len(nested.Splits(split.member)) > 0 && split.parent.Matches([]byte(object.field.Name)) {
				if text, err = nested.Without(text, split.member); err != nil {
					return nil, err
				}
			}
		}
	}
	if len(text) == len(object.value) {
		return members, nil
	}
	s.members, err = nested.AppendMembers(s.members[:0], text)
	return s.members, err
}

func (s *shaper) dropPaths() error {
	for _, d := range s.drops {
		if _, absent := d.own(); !absent {
			continue
		}
		for _, split := range d.splits {
			for _, i := range split.positions {
				if err := split.takeFrom(&s.shaped.Values[i]); err != nil {
					return err
				}
			}
			for i := range s.shaped.Extra {
				if extra := &s.shaped.Extra[i]; len(s.spreads) == 0 && split.parent.Matches(extra.Name) {
					if err := split.takeFrom(&extra.Value); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func (d dropSplit) takeFrom(value *[]byte) (err error) {
	if !nested.Opens(*value) {
		return nil
	}
	if err = nested.Check(*value); err == nil {
		*value, err = nested.Without(*value, d.member)
	}
	if err != nil {
		return fmt.Errorf("field %q: %w", d.parent, err)
	}
	return nil
}
