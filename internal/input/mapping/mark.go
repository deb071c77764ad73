package mapping

import (
	"slices"

	"github.com/hbulk/hbulk/internal/input/values"
)

// inputMark returns the decimal mark of a field's text, as the input has it.
func (m *Mapping) inputMark(field string) values.Mark {
	switch {
	case !m.DecimalComma:
		return values.Point
	case m.inputs.OpenEnded || !containsName(m.inputs.Fields, field): // it may come from JSON
		return values.CommaOrPoint
	}
	return values.Comma
}

// formulaMark is for text in an expression, which may have come from the input or from a number.
func (m *Mapping) formulaMark() values.Mark {
	if m.DecimalComma {
		return values.CommaOrPoint
	}
	return values.Point
}

// mark is inputMark for the field that the mapper gets. A number that --set makes has a point.
func (m *Mapping) mark(field string) values.Mark {
	if containsName(m.madeAsText, field) {
		return m.formulaMark()
	}
	if slices.ContainsFunc(m.sets, func(set formula) bool { return containsName([]string{set.name}, field) }) {
		return values.Point
	}
	return m.inputMark(field)
}

// markedType is givenType for the field that the mapper gets.
func (m *Mapping) markedType(field string) *values.Type {
	if given := m.givenType(field); given != nil {
		return new(given.With(m.mark(field)))
	}
	return nil
}
