package mapping

import (
	"strconv"
	"strings"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// KeyTemplate returns the key's template in one spelling for each meaning, with the types of its fields as steps.
func (r *Rules) KeyTemplate() string {
	var text strings.Builder
	for _, p := range r.key {
		if p.field == "" {
			text.WriteString(values.Literal(p.literal))
			continue
		}
		steps := p.steps
		if given := r.givenType(p.field); given != nil && len(steps) == 0 {
			steps = []string{given.String()}
		}
		text.WriteString("{" + sources.NameKey(p.field))
		for _, step := range steps {
			if step = plainStep(strings.TrimSpace(step)); step != "" {
				text.WriteString("|" + step)
			}
		}
		text.WriteString("}")
	}
	return text.String()
}

// plainStep returns a valid step without what only says how to read the input, or "" if it changes nothing.
func plainStep(step string) string {
	if t, err := values.ParseType(step); err == nil && t.IsText() {
		return ""
	} else if err == nil {
		return t.String()
	}
	name, argument, _ := strings.Cut(strings.ToLower(step), ":")
	if size, err := strconv.Atoi(argument); err == nil && (name != "md5" || size != 32) {
		return name + ":" + strconv.Itoa(size)
	}
	return name
}

// ColumnTypes returns how each family's columns are stored, for the inputs that the mapping was fitted to.
func (m *Mapping) ColumnTypes(inputs Inputs) map[string]values.Columns {
	inputs = m.shaped(inputs)
	families := map[string]values.Columns{}
	add := func(family, name string, field sources.Field) {
		if families[family] == nil {
			families[family] = values.Columns{}
		}
		families[family].Add(name, m.storedType(field))
	}
	for _, c := range m.columns {
		for _, field := range inputs.Forms[sources.NameKey(c.field)] {
			if !field.AlwaysNull || m.givenType(c.field) != nil {
				add(c.family, c.recordedName(), field)
			}
		}
	}
	if inputs.OpenEnded {
		add(m.Family, values.Varying, sources.Field{Name: "*"})
	}
	return families
}

// recordedName returns the column's name in a values.Columns.
func (p placement) recordedName() (name string) {
	for _, part := range p.qualifier {
		if name += values.Literal(part.literal); part.field != "" {
			name += values.Varying
		}
	}
	return name
}
