package mapping

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/sources"
)

// Reaches reports whether a name is among some fields, or is a dotted path into one of them.
func Reaches(fields []string, name string) bool {
	return containsName(fields, name) || hasParent(fields, name)
}

func hasParent(fields []string, path string) bool {
	return slices.ContainsFunc(nested.Splits(path), func(split nested.Split) bool { return containsName(fields, split.Parent) })
}

// NearestField returns the end of a message that offers the field which a name, or the start of a path, may stand for.
func NearestField(name string, fields []string) string {
	root, _, _ := strings.Cut(name, ".")
	return cmp.Or(message.DidYouMean(name, fields), message.DidYouMean(root, fields))
}

// checkNames fails if a flag names a field that no input can have.
func (r *Rules) checkNames(inputs Inputs) error {
	uses, known := slices.Clone(r.named), slices.Concat(inputs.Fields, r.made())
	for _, name := range r.spreads {
		uses = append(uses, [2]string{name, "--only"})
	}
	for _, use := range uses {
		if len(inputs.Fields) > 0 && !inputs.OpenEnded && !Reaches(known, use[0]) {
			return fault.BadInput.Errorf("%s names field %q, and the input has only %s%s", use[1], use[0], ListFields(inputs.Fields), NearestField(use[0], known))
		}
	}
	return nil
}

// derived returns the names of the fields that the shaper works out for the mapper.
func (r *Rules) derived(inputs Inputs) (names []string) {
	made := r.made()
	for _, name := range r.Named() {
		isPath := hasParent(inputs.Fields, name) || hasParent(made, name) || (inputs.OpenEnded && len(nested.Splits(name)) > 0)
		if !containsName(names, name) && (containsName(made, name) || (isPath && (len(r.uses(name)) > 0 || r.memberName(name) != ""))) {
			names = append(names, name)
		}
	}
	return names
}

// shaped returns the inputs as the mapper sees them.
func (m *Mapping) shaped(inputs Inputs) Inputs {
	wider := Inputs{Fields: slices.Clone(inputs.Fields), Forms: map[string][]sources.Field{}}
	wider.OpenEnded = len(m.spreads) > 0 || (inputs.OpenEnded && len(m.Only) == 0)
	maps.Copy(wider.Forms, inputs.Forms)
	for _, name := range m.derived(inputs) {
		if key := sources.NameKey(name); len(inputs.Fields) > 0 && !containsName(wider.Fields, name) {
			wider.Fields, wider.Forms[key] = append(wider.Fields, name), []sources.Field{{Name: key}}
		}
	}
	maps.Copy(wider.Forms, m.madeForms)
	return wider
}
