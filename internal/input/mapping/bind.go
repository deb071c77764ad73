package mapping

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// input is a field of one file, with the conversion that some use of it needs.
type input struct {
	name    string
	index   int // among the record's values; -1 if the file lacks the field
	source  values.Form
	convert values.Convert
}

// boundPart is a part of a template.
type boundPart struct {
	input
	literal []byte
}

type boundCondition struct {
	input
	value []byte
}

type boundColumn struct {
	input
	known     int
	family    int
	qualifier []boundPart
	keepEmpty bool
}

// bindMapper is Bind for records that need no more shaping.
func (m *Mapping) bindMapper(fields []sources.Field, verbatim bool) Binding {
	positions := map[string]int{}
	wanted := make([]bool, len(fields))
	b := &mapper{mapping: m, extraFamily: m.Schema.FamilyOf([]byte(m.Family))}
	for i, field := range fields {
		if positions[sources.NameKey(field.Name)] = i; field.Name == "" {
			b.nameless, wanted[i] = append(b.nameless, i), true
		}
	}
	find := func(name string) input {
		i, ok := positions[sources.NameKey(name)]
		if !ok || name == "" {
			return input{name: name, index: -1}
		}
		wanted[i] = true
		return input{name: fields[i].Name, index: i, source: values.Form(fields[i].Type)}
	}
	bind := func(t template) (bound []boundPart) {
		for _, p := range t {
			in := find(p.field)
			in.convert, _ = p.convert(in.source, m.givenType(p.field), m.mark(p.field)) // Parse has checked the steps
			bound = append(bound, boundPart{in, p.literal})
		}
		return bound
	}
	b.key, b.saltOn = bind(m.key), bind(m.saltOn)
	for _, c := range m.columns {
		if in := find(c.field); in.index >= 0 {
			stored := m.storedType(fields[in.index])
			in.convert = stored.With(m.mark(c.field)).From(in.source)
			b.columns = append(b.columns, boundColumn{in, c.known, c.familyIndex, bind(c.qualifier), m.KeepEmpty})
		}
	}
	for _, c := range m.deletes {
		if in := find(c.field); in.index >= 0 {
			in.convert = values.TextOf(in.source)
			b.deletes = append(b.deletes, boundCondition{in, []byte(c.value)})
		}
	}
	for _, name := range m.OrderBy {
		b.order = append(b.order, newOrderField(find(name), m.markedType(name)))
	}
	b.timestamp, b.ttl = find(m.TimestampField), find(m.TTLField)
	var timeType values.Type
	if given := m.givenType(m.TimestampField); given != nil {
		timeType = *given
	}
	b.timestamp.convert = timeType.Millis(values.TextOf(b.timestamp.source))
	b.ttl.convert = values.Chain(values.TextOf(b.ttl.source), parseTTL)
	if b.verbatim = verbatim; verbatim {
		b.timestamp.convert, b.ttl.convert = parseJavaLong, rawTTL
	}
	b.extra = m.storedType(sources.Field{Name: "*"}).With(m.mark("*")).From(values.Text)
	b.plain = m.TimestampField == "" && m.TTLField == ""
	return Binding{Map: b.mapRecord, Row: &b.Row, Wanted: wanted}
}

// parseTTL reads milliseconds, or a duration such as 90s, 12h or 30d.
func parseTTL(dst, text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	millis, err := values.ParseInt(text, 8)
	if err != nil {
		days, inDays := bytes.CutSuffix(text, []byte("d"))
		duration, parseErr := time.ParseDuration(string(text))
		if inDays {
			duration, parseErr = time.ParseDuration(string(days) + "h")
		}
		if millis, err = duration.Milliseconds(), parseErr; inDays {
			millis *= 24
		}
	}
	if err != nil || millis <= 0 {
		return nil, errors.New("is not a time to live: write milliseconds above 0, or a duration such as 90s, 12h or 30d")
	}
	return binary.BigEndian.AppendUint64(dst, uint64(millis)), nil
}

func parseJavaLong(dst, text []byte) ([]byte, error) {
	value, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return nil, errors.New("is not a whole number")
	}
	return binary.BigEndian.AppendUint64(dst, uint64(value)), nil
}

func rawTTL(dst, raw []byte) ([]byte, error) {
	if len(raw) != 8 {
		return nil, errors.New("is not the 8 raw bytes that HBASE_CELL_TTL takes")
	}
	return append(dst, raw...), nil
}
