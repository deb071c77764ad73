package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hbulk/hbulk/internal/input/expression"
	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// computation is a formula that is bound to the fields of one file.
type computation struct {
	*expression.Program
	label  string
	inputs []*slot
	buffer []byte
}

// rowError is why a formula has failed on a row. The formulas that read its field pass it on as it is.
type rowError struct{ error }

func (c *computation) run() (expression.Value, error) {
	result, err := c.Run()
	if err == nil {
		return result, nil
	}
	if _, labelled := errors.AsType[rowError](err); labelled {
		return nil, err
	}
	return nil, rowError{fmt.Errorf("%s: %w", c.label, err)}
}

// bindFormulas must come before any slot is asked for, since a field that is made hides the file's own.
func (s *shaper) bindFormulas() error {
	for _, set := range s.mapping.sets {
		c, err := s.compile(set, set.Formula)
		if err != nil {
			return err
		}
		s.made = append(s.made, &slot{shaper: s, field: s.madeField(set.name, c.Kind), name: nested.NewName(set.name), index: -1, formula: c})
	}
	for _, where := range s.mapping.wheres {
		c, err := s.compile(where, where.Condition)
		if err != nil {
			return err
		}
		s.wheres = append(s.wheres, c)
	}
	return nil
}

func (s *shaper) compile(f formula, compile func(expression.Scope) (*expression.Program, error)) (_ *computation, err error) {
	c := &computation{label: f.label, buffer: []byte{}}
	find := func(name string) (expression.Field, error) {
		if err := s.mapping.findField(name, len(s.made)); err != nil {
			return expression.Field{}, err
		}
		l := s.slot(name)
		for _, p := range l.parents {
			if p.field.Type != sources.Text && p.field.Type != sources.Bytes && l.index < 0 {
				return expression.Field{}, fmt.Errorf("field %q is of type %s, and has no member %q", p.field.Name, p.field.Type, p.member)
			}
		}
		c.inputs = append(c.inputs, l)
		return l.forExpressions(), nil
	}
	if c.Program, err = compile(expression.Scope{Field: find, File: &s.file, Mark: s.mapping.formulaMark()}); err != nil {
		return nil, fmt.Errorf("%s: %w", f.label, err)
	}
	return c, nil
}

// madeField returns how a result is carried and stored. That is as text, unless it replaces a typed field of its own kind.
func (s *shaper) madeField(name string, kind expression.Kind) sources.Field {
	made := sources.Field{Name: name, Type: sources.Type(kind.Form())}
	if made.Type == sources.Time {
		made.StoreAs = "string"
	}
	old := s.typeOf(name)
	own, _ := values.ParseType(string(cmp.Or(old.StoreAs, old.Type)))
	if !own.IsText() && expression.NewDecoder(values.Form(old.Type), own).Kind == kind {
		if made.StoreAs = cmp.Or(old.StoreAs, old.Type); old.Type == sources.Date {
			made.Type = old.Type // so that its text in a key stays as it was
		}
	}
	return made
}

// typeOf returns a field as this file has it, or else as another file of the job does.
func (s *shaper) typeOf(name string) sources.Field {
	key := sources.NameKey(name)
	if i, listed := s.positions[key]; listed && !s.fields[i].AlwaysNull {
		return s.fields[i]
	}
	if forms := filledForms(s.mapping.inputs, key); len(forms) > 0 {
		return forms[0]
	}
	return sources.Field{Name: name}
}

// forExpressions returns the slot as a field of its --type. Without one, a field that is made has the kind of its formula.
func (l *slot) forExpressions() expression.Field {
	m := l.shaper.mapping
	if l.formula != nil && m.givenType(l.field.Name) == nil {
		return expression.Field{Kind: l.formula.Kind, Read: func() (expression.Value, error) {
			if err := l.load(); err != nil || len(l.value) == 0 {
				return nil, err
			}
			return l.result, nil
		}}
	}
	field, mark := l.field, values.Point
	if l.formula == nil {
		field, mark = l.shaper.typeOf(field.Name), m.inputMark(field.Name)
	} else if l.formula.Kind == expression.Text {
		mark = m.formulaMark()
	}
	in, decoder := input{name: l.field.Name, source: values.Form(l.field.Type)}, expression.NewDecoder(values.Form(l.field.Type), m.storedType(field).With(mark))
	var decoded expression.Value
	row := 0
	return expression.Field{Kind: decoder.Kind, Read: func() (_ expression.Value, err error) {
		if row == l.shaper.row { // in a loop
			return decoded, nil
		}
		if err := l.load(); err != nil {
			return nil, err
		}
		if decoded, err = decoder.Decode(l.value); err != nil {
			return nil, in.problem(l.value, err)
		}
		row = l.shaper.row
		return decoded, nil
	}}
}

// compute gives a slot its formula's result. A nil that comes of an absent field is absent too, so --null-deletes leaves its column alone.
func (l *slot) compute() (err error) {
	c := l.formula
	if l.result, err = c.run(); err != nil {
		return err
	}
	if l.result == nil {
		l.value, l.absent = nil, slices.ContainsFunc(c.inputs, func(in *slot) bool { return in.row == l.shaper.row && in.absent })
		return nil
	}
	c.buffer = expression.Append(c.buffer[:0], l.result)
	if l.value, l.absent = c.buffer, false; l.field.Type == sources.Date && len(l.value) > 8 {
		return rowError{fmt.Errorf("%s: the result is finer than the milliseconds that a date holds", c.label)}
	}
	return nil
}

// keeps reports whether the current record meets every --where.
func (s *shaper) keeps() (bool, error) {
	for _, where := range s.wheres {
		if met, err := where.run(); err != nil || !met.(bool) {
			return false, err
		}
	}
	return true, nil
}

// checkUsed fails if a field is made for nothing, which is never what was meant.
func (s *shaper) checkUsed() error {
	for _, made := range s.made {
		switch name := made.field.Name; {
		case made.used || containsName(s.mapping.Drop, name):
		case s.made[s.lastMade(name)] != made:
			return fmt.Errorf("--set makes field %q twice, and nothing reads the first", name)
		default:
			return fmt.Errorf("--set makes field %q, and nothing uses it: add it to --only", name)
		}
	}
	return nil
}

// lastMade returns the number of the latest field with a name that has been made so far, or -1.
func (s *shaper) lastMade(name string) int {
	for i, made := range slices.Backward(s.made) {
		if made.name.Matches([]byte(name)) {
			return i
		}
	}
	return -1
}
