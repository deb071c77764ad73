package mapping

import (
	"slices"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// Drift is a field whose values would not all be stored alike.
type Drift struct {
	Field string
	Forms []sources.Field // as in Inputs
	Types []string        // of each form
	// Mixed says that the forms disagree with each other. Otherwise they only disagree with Known.
	Mixed  bool
	Known  string // the type that its column has already, if any
	Remedy string // the type for --type that makes all alike
}

// Drifts returns the fields whose type differs between files, or from the known type of their column, where that
// changes a key or a cell.
func (m *Mapping) Drifts(inputs Inputs, known map[string]values.Columns) (drifts []Drift) {
	inputs = m.shaped(inputs)
	listed := map[string]bool{}
	add := func(d Drift) {
		if key := sources.NameKey(d.Field); !listed[key] {
			listed[key], drifts = true, append(drifts, d)
		}
	}
	for _, t := range m.templates() {
		for _, p := range t {
			if p.field != "" && len(p.steps) == 0 && m.givenType(p.field) == nil {
				if d := textDrift(p.field, filledForms(inputs, p.field)); d.Mixed {
					add(d)
				}
			}
		}
	}
	for _, c := range m.columns {
		if d, drifts := m.cellDrift(c.field, filledForms(inputs, c.field), known[c.family][c.recordedName()]); drifts {
			add(d)
		}
	}
	return drifts
}

func (m *Mapping) templates() []template {
	all := []template{m.key}
	for _, c := range m.columns {
		all = append(all, c.qualifier)
	}
	return all
}

func filledForms(inputs Inputs, field string) []sources.Field {
	return slices.DeleteFunc(slices.Clone(inputs.Forms[sources.NameKey(field)]), func(form sources.Field) bool { return form.AlwaysNull })
}

func (m *Mapping) cellDrift(field string, forms []sources.Field, known string) (d Drift, drifts bool) {
	d = Drift{Field: field, Forms: forms, Known: known}
	for _, form := range forms {
		name := m.storedType(form).String()
		if name == "base64" && form.StoreAs == "base64" { // as rejects carry bytes
			name = "bytes"
		}
		d.Mixed = d.Mixed || slices.ContainsFunc(d.Types, func(other string) bool { return !values.Agree(other, name) })
		d.Types, drifts = append(d.Types, name), drifts || (known != "" && !values.Agree(known, name))
	}
	if _, several := values.ParseType(known); known != "" && several == nil {
		d.Remedy = known
	} else {
		d.Remedy = commonType(d.Types)
	}
	return d, drifts || d.Mixed
}

// commonType returns the narrowest type that holds the values of all the given ones.
func commonType(types []string) string {
	for _, widening := range [][]string{
		{"int16", "int32"}, {"int16", "int32", "int64"}, {"int16", "int32", "int64", "float32", "float64"},
		{"int16", "int32", "int64", "float32", "float64", "decimal"},
	} {
		if !slices.ContainsFunc(types, func(name string) bool { return !slices.Contains(widening, name) }) {
			return widening[len(widening)-1]
		}
	}
	return "string"
}

// textDrift is for a field that a template takes as text. All numbers are written alike, and text may be anything.
func textDrift(field string, forms []sources.Field) Drift {
	d, written := Drift{Field: field}, map[sources.Type]bool{}
	for _, form := range forms {
		switch form.Type {
		case sources.Text, sources.Bytes:
			continue
		case sources.Bool, sources.Date, sources.Time:
			written[form.Type] = true
		default:
			written[sources.Int64] = true
		}
		d.Forms, d.Types = append(d.Forms, form), append(d.Types, string(form.Type))
	}
	switch d.Mixed = len(written) > 1; {
	case written[sources.Bool]:
		d.Remedy = "bool"
	case written[sources.Int64]:
		d.Remedy = "int64"
	default:
		d.Remedy = "time"
	}
	return d
}
