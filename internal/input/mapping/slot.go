package mapping

import (
	"fmt"

	"github.com/hbulk/hbulk/internal/input/expression"
	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/sources"
)

// slot is a name's value in the current record. It is worked out when it is first asked for.
type slot struct {
	shaper  *shaper
	field   sources.Field
	name    nested.Name
	index   int          // among the record's values; -1 if the file does not list it
	parents []parent     // where to look if the record has no field of this name
	formula *computation // of a field that --set makes
	used    bool

	row    int // that value and absent are for
	value  []byte
	absent bool
	result expression.Value // of the formula
	sound  bool             // the value is known to be well-formed JSON

	membersRow int
	members    []nested.Member
}

// parent is a value that a path may lead into.
type parent struct {
	*slot
	member nested.Name
}

// slotKey tells slots apart. A path leads elsewhere once --set has replaced a field that it starts with.
type slotKey struct {
	name string
	made int // the latest such field
}

// slot returns the one slot of a name, among the file's fields and those that have been made so far.
func (s *shaper) slot(name string) *slot {
	if i := s.lastMade(name); i >= 0 {
		s.made[i].used = true
		return s.made[i]
	}
	key := slotKey{sources.NameKey(name), -1}
	for _, split := range nested.Splits(name) {
		key.made = max(key.made, s.lastMade(split.Parent))
	}
	if known := s.slots[key]; known != nil {
		return known
	}
	l := &slot{shaper: s, field: sources.Field{Name: name}, name: nested.NewName(name), index: -1}
	if i, listed := s.positions[key.name]; listed {
		l.field, l.index, s.wanted[i] = s.fields[i], i, true
	}
	if l.index < 0 || (s.mapping.inputs.OpenEnded && l.field.Type == sources.Text) {
		for _, split := range nested.Splits(name) {
			l.parents = append(l.parents, parent{s.slot(split.Parent), nested.NewName(split.Member)})
		}
	}
	s.slots[key] = l
	return l
}

func (l *slot) load() (err error) {
	if l.row == l.shaper.row {
		return nil
	}
	l.sound = false
	if l.formula != nil {
		err = l.compute()
	} else if l.value, l.absent = l.own(); l.absent {
		err = l.follow()
	}
	if err == nil {
		l.row = l.shaper.row
	}
	return err
}

// own returns the record's field of this very name.
func (l *slot) own() (value []byte, absent bool) {
	record := l.shaper.record
	if l.index >= 0 {
		return record.Values[l.index], !record.Has(l.index)
	}
	for _, extra := range record.Extra {
		if l.name.Matches(extra.Name) {
			return extra.Value, false
		}
	}
	return nil, true
}

// follow looks for the value inside its parents. Whatever lies inside a null is null.
func (l *slot) follow() error {
	for _, p := range l.parents {
		members, err := p.list()
		if err != nil {
			return err
		}
		found, err := p.member.Find(members)
		if err == nil && found != nil {
			l.absent, l.sound = false, nested.Opens(found)
			l.value, err = nested.Text(found)
		}
		if err != nil {
			return fmt.Errorf("field %q: %w", p.field.Name, err)
		}
		if found != nil {
			return nil
		}
		l.absent = l.absent && (p.absent || p.value != nil)
	}
	return nil
}

// list returns the members of the value, if it is an object or an array.
func (l *slot) list() (_ []nested.Member, err error) {
	if l.membersRow == l.shaper.row {
		return l.members, nil
	}
	if err := l.load(); err != nil {
		return nil, err
	}
	if l.members = l.members[:0]; l.isNested() {
		if !l.sound {
			err = nested.Check(l.value)
		}
		if err == nil {
			l.members, err = nested.AppendMembers(l.members, l.value)
		}
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", l.field.Name, err)
		}
	}
	l.membersRow = l.shaper.row
	return l.members, nil
}

func (l *slot) isNested() bool {
	return (l.field.Type == sources.Text || l.field.Type == sources.Bytes) && nested.Opens(l.value)
}
