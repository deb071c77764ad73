package guess

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"
	"slices"

	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// sample is what has been noted of the records that were read. It keeps none of them.
type sample struct {
	ingest.Glance
	plan *ingest.Plan
	seed maphash.Seed

	rows          int64
	rowHashes     []uint64
	columns       []*column
	byName        map[string]*column
	unnamedValues bool
	longest       int // of all values
	// The extra fields are those of JSON that the top of the file does not have.
	extraCells, extraBytes int64
}

// column is what has been noted of one field.
type column struct {
	name          string
	forms         []sources.Type // that the files give it
	filled, bytes int64
	hashes        []uint64 // of each row's value, as long as every row has one

	spellings    []*spelling // that read all of its values so far
	nullWord     string      // a value such as NULL, which the spellings were not asked to read
	read         bool        // they have been given a value
	decimalComma bool        // some value has a comma that cannot group thousands
	misfit       string      // says which value has ended the last spelling, unless it was the first
	fine         bool        // a typed file has a time that is finer than a millisecond
	longest      int
	uneven       bool      // its values have several lengths
	nested       bool      // some value looks like JSON
	holds        [256]bool // the bytes in its values
	begins       [256]bool // those that they begin with

	last, least, most []byte // in the order of compareValues
	rises, falls      int64
}

func takeSample(ctx context.Context, inputs *ingest.Inputs, options sources.Options, memory int64, log *slog.Logger) (s *sample, err error) {
	s = &sample{seed: maphash.MakeSeed(), byName: map[string]*column{}}
	if s.plan, err = ingest.Describe(ctx, inputs, options, ingest.Needs{}, memory, log); err != nil {
		return nil, err
	}
	if s.plan.Doubt != "" {
		log.Warn(s.plan.Doubt)
	}
	// A file that the sample misses has its say on the fields and their types too.
	offered := s.plan.Offered()
	for _, name := range offered.Fields {
		c := s.columnOf(name)
		for _, field := range offered.Forms[sources.NameKey(name)] {
			if form := cmp.Or(field.StoreAs, field.Type); c != nil && !field.AlwaysNull && !slices.Contains(c.forms, form) {
				c.forms = append(c.forms, form)
			}
		}
	}
	source := ingest.Source{Plan: s.plan, Inputs: inputs, Options: options, Bind: s.bind}
	s.Glance, err = source.Glance(ctx, memory)
	return s, err
}

// scale is how many times larger than the sample the input is.
func (s *sample) scale() float64 {
	if s.Whole {
		return 1
	}
	return max(float64(s.plan.Size())/float64(max(s.Bytes, 1)), 1)
}

// columnOf returns nil for a column without a name.
func (s *sample) columnOf(name string) *column {
	key := sources.NameKey(name)
	if s.byName[key] == nil && key != "" {
		s.byName[key] = &column{name: name, spellings: slices.Clone(spellings())}
		s.columns = append(s.columns, s.byName[key])
	}
	return s.byName[key]
}

func (s *sample) bind(fields []sources.Field) mapping.Binding {
	columns, textOf := make([]*column, len(fields)), make([]values.Convert, len(fields))
	nameHashes := make([]uint64, len(fields))
	for i, field := range fields {
		columns[i], textOf[i], nameHashes[i] = s.columnOf(field.Name), values.TextOf(values.Form(field.Type)), maphash.String(s.seed, sources.NameKey(field.Name))
	}
	var text []byte
	note := func(record *sources.Record) (err error) {
		var rowHash uint64 // a sum, since files may order their fields differently
		for i, value := range record.Values {
			if len(value) == 0 {
				continue
			}
			if columns[i] != nil && fields[i].Type == sources.Time && len(value) > 8 {
				columns[i].fine = true
			}
			if textOf[i] != nil {
				if text, err = textOf[i](text[:0], value); err != nil {
					return err
				}
				value = text
			}
			s.longest = max(s.longest, len(value))
			hash := maphash.Bytes(s.seed, value)
			if rowHash += hash * (nameHashes[i] | 1); columns[i] == nil {
				s.unnamedValues = true
			} else {
				columns[i].note(value, hash, s.rows)
			}
		}
		for _, extra := range record.Extra {
			rowHash += maphash.Bytes(s.seed, extra.Value) * (maphash.Bytes(s.seed, extra.Name) | 1)
			s.longest = max(s.longest, len(extra.Name)+len(extra.Value))
			s.extraCells, s.extraBytes = s.extraCells+1, s.extraBytes+int64(len(extra.Name)+len(extra.Value))
		}
		s.rows, s.rowHashes = s.rows+1, append(s.rowHashes, rowHash)
		return nil
	}
	return mapping.Binding{Map: note, Row: new(mapping.Row), Wanted: slices.Repeat([]bool{true}, len(fields))}
}

func (c *column) note(value []byte, hash uint64, row int64) {
	if c.filled == row {
		c.hashes = append(c.hashes, hash)
	}
	c.uneven = c.uneven || (c.filled > 0 && len(value) != c.longest)
	c.filled, c.bytes, c.longest = c.filled+1, c.bytes+int64(len(value)), max(c.longest, len(value))
	c.nested = c.nested || ((value[0] == '{' || value[0] == '[') && bytes.ContainsAny(value[len(value)-1:], "}]"))
	c.narrow(value)
	if c.longest > longestKeyPart {
		return
	}
	c.begins[value[0]] = true
	for _, b := range value {
		c.holds[b] = true
	}
	if order := compareValues(value, c.last); c.last != nil && order > 0 {
		c.rises++
	} else if c.last != nil && order < 0 {
		c.falls++
	}
	if c.last = append(c.last[:0], value...); c.least == nil || compareValues(value, c.least) < 0 {
		c.least = append(c.least[:0], value...)
	}
	if compareValues(value, c.most) > 0 {
		c.most = append(c.most[:0], value...)
	}
}

// compareValues puts shorter values first, so that 9 comes before 10, and u9 before u10.
func compareValues(a, b []byte) int { return cmp.Or(len(a)-len(b), bytes.Compare(a, b)) }
