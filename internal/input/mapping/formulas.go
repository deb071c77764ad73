package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/expression"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/sources"
)

// maxFormulas bounds the work on a row, together with each expression's own limit.
const maxFormulas = 1000

// formula is the expression of a --where, or of a --set with the name of its field.
type formula struct {
	*expression.Expression
	name  string
	label string // for messages
}

// setName is a name that a template or a list of fields can hold too.
var setName = regexp.MustCompile(`^[^{}|,"'()!<>*]+$`)

func (r *Rules) parseFormulas() error {
	if len(r.Where)+len(r.Set) > maxFormulas {
		return fmt.Errorf("a job may have %d of --where and --set together", maxFormulas)
	}
	var errs []error
	parse := func(name, label, text string) formula {
		parsed, err := expression.Parse(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", label, err))
		}
		return formula{parsed, name, label}
	}
	for _, text := range r.Where {
		r.wheres = append(r.wheres, parse("", fmt.Sprintf("--where %.80q", text), text))
	}
	for _, set := range r.Set {
		name, text, found := strings.Cut(set, "=")
		if name = strings.TrimSpace(name); !found || !setName.MatchString(name) || strings.HasPrefix(text, "=") {
			return fmt.Errorf("--set %.80q: write FIELD=EXPRESSION, as in --set 'mail=lower(email)'", set)
		}
		r.sets = append(r.sets, parse(name, fmt.Sprintf("--set %.80s", name), text))
		r.name("--set", name)
	}
	return errors.Join(errs...)
}

// made returns the names of the fields that --set makes.
func (r *Rules) made() (names []string) {
	for _, set := range r.sets {
		names = append(names, set.name)
	}
	return names
}

// FromInput leaves out the fields that --set makes, and the paths into them.
func (r *Rules) FromInput(fields []string) []string {
	made := r.made()
	return slices.DeleteFunc(slices.Clone(fields), func(name string) bool { return Reaches(made, name) })
}

// Mentioned returns the words of the expressions, among which are the fields that they read.
func (r *Rules) Mentioned() (words []string) {
	for _, f := range slices.Concat(r.sets, r.wheres) {
		words = append(words, f.Words()...)
	}
	return words
}

// checkFormulas compiles the expressions for each kind of file, and notes the types of the fields that they make.
func (m *Mapping) checkFormulas() error {
	m.madeForms = map[string][]sources.Field{}
	if len(m.sets)+len(m.wheres) == 0 {
		return nil
	}
	for _, layout := range m.inputs.Layouts {
		s, _, err := m.newShaper(layout.Fields)
		if err != nil && len(m.inputs.Layouts) > 1 {
			err = fmt.Errorf("%w (with the fields of %s)", err, layout.File)
		}
		if err != nil {
			return fault.Usage.Mark(err)
		}
		for _, made := range s.made {
			key, field := sources.NameKey(made.field.Name), s.slot(made.field.Name).field
			if s.slot(key).formula.Kind == expression.Text && !slices.Contains(m.madeAsText, key) {
				m.madeAsText = append(m.madeAsText, key)
			}
			if field.Name = key; !slices.Contains(m.madeForms[key], field) {
				m.madeForms[key] = append(m.madeForms[key], field)
			}
		}
	}
	return nil
}

// findField fails unless an expression can read a name, once so many fields have been made.
func (m *Mapping) findField(name string, sets int) error {
	known := slices.Concat(m.inputs.Fields, m.made()[:sets])
	switch {
	case Reaches(known, name) || len(m.inputs.Fields) == 0:
		return nil
	case Reaches(m.made(), name):
		return fmt.Errorf("field %q is not made yet: put its --set first", name)
	}
	problem := fmt.Sprintf("the input has no field %.80q, only %s", name, ListFields(known))
	root, _, _ := strings.Cut(name, ".")
	if near := cmp.Or(message.Nearest(name, known), message.Nearest(root, known)); plainName.MatchString(near) {
		problem = fmt.Sprintf("the input has no field %.80q; did you mean %s?", name, near)
	} else if near != "" {
		problem = fmt.Sprintf("the input has no field %.80q; did you mean $env[%q]?", name, near)
	} else if strings.EqualFold(name, "null") {
		problem = "no value is written nil, not " + name
	}
	if m.inputs.OpenEnded {
		problem += fmt.Sprintf(" (if later records may have it, say so with --type %.80s=string)", root)
	}
	return errors.New(problem)
}

var plainName = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*$`)
