// Package guess proposes a job for an input, from a sample of it: the fields' types, a key, a salt and the
// number of regions. Where the sample leaves a doubt, it chooses what loses nothing.
package guess

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/sources"
)

const (
	buckets = 16
	// RegionSize is half of HBase's default limit, so that a region has room to grow.
	RegionSize = 5 << 30
	// cellOverhead is what an unencoded cell takes beyond its row, qualifier and value.
	cellOverhead = 21
)

// Job is what the sample suggests.
type Job struct {
	SampledRows int64   `json:"sampled_rows"`    // How many rows were read
	Whole       bool    `json:"whole"`           // Whether those are all rows of the input
	Rows        int64   `json:"estimated_rows"`  // About how many rows the input has
	Bytes       int64   `json:"estimated_bytes"` // About how many bytes its cells take before compression
	Fields      []Field `json:"fields"`          // The fields, in the order of the input
	Key         string  `json:"key"`             // The template of a key that no two different rows of the sample share
	Salt        int     `json:"salt"`            // The number of buckets, or 0 if the key needs no salt
	Regions     int     `json:"regions"`         // The number of regions for a new table

	Formats      []string `json:"-"`
	DecimalComma bool     `json:"-"`
	KeyNotes     []string `json:"-"`
	KeyFormulas  []string `json:"-"` // the values of --set that the key needs
	StoredKey    string   `json:"-"` // a field of the key that has to be stored too, since no other is left
	Repeats      int64    `json:"-"` // rows that are the same as an earlier one
	HotReason    string   `json:"-"`
	LargeValue   int64    `json:"-"` // the size of the largest value, if its cell may be over the usual limit
	Bad          int64    `json:"-"`
	FirstBad     string   `json:"-"`
	// Names and SkipLines take the place of a header that is missing or incomplete, for the reason in NamesReason.
	Names       []string `json:"-"`
	SkipLines   int      `json:"-"`
	NamesReason string   `json:"-"`
}

// Field is one field of the input.
type Field struct {
	Name    string `json:"name"`           // Its name
	Type    string `json:"type"`           // How it is stored, as --type writes it
	Guessed bool   `json:"guessed"`        // Whether the type is a guess, and not text or the file's own
	InKey   bool   `json:"in_key"`         // Whether it is a part of the key
	Note    string `json:"note,omitempty"` // What else the sample has shown of it
}

// From reads a sample of the inputs.
func From(ctx context.Context, inputs *ingest.Inputs, options sources.Options, memory int64, log *slog.Logger) (*Job, error) {
	s, err := takeSample(ctx, inputs, options, memory, log)
	if err != nil {
		return nil, err
	}
	j := new(Job)
	if j.nameColumns(s); j.Names != nil {
		options.Fields, options.SkipLines = j.Names, j.SkipLines
		if s, err = takeSample(ctx, inputs, options, memory, log); err != nil {
			return nil, err
		}
	}
	switch {
	case s.Bad > s.rows:
		return nil, fault.BadInput.Errorf("%d of %d rows in the sample cannot be read, so the input may need a flag from 'bulkload help formats'; the first: %s",
			s.Bad, s.Bad+s.rows, s.FirstBad)
	case !slices.ContainsFunc(s.columns, func(c *column) bool { return c.filled > 0 }):
		return nil, fault.BadInput.Errorf("the input has no rows with values to guess from; if its only line is a row, name its columns with --fields")
	}
	j.SampledRows, j.Whole, j.Bad, j.FirstBad = s.rows, s.Whole, s.Bad, s.FirstBad
	for _, layout := range s.plan.Layouts {
		if !slices.Contains(j.Formats, layout.Format) && len(layout.Fields) > 0 {
			j.Formats = append(j.Formats, layout.Format)
		}
	}
	j.Rows = int64(float64(s.rows) * s.scale())
	if s.longest+(mostKeyParts+2)*longestKeyPart > mapping.DefaultMaxCell {
		j.LargeValue = int64(s.longest)
	}
	key := j.chooseKey(s)
	j.chooseTypes(s, key)
	j.chooseRegions(s, key)
	return j, nil
}

// nameColumns notices a header that is a row, or that leaves a column with values unnamed.
func (j *Job) nameColumns(s *sample) {
	layout := s.plan.Layouts[0]
	if layout.Header == nil || layout.OpenEnded {
		return
	}
	typed, fitting := 0, 0
	for _, field := range layout.Fields {
		if c := s.byName[sources.NameKey(field.Name)]; c != nil && c.filled > 0 && len(c.spellings) > 0 && c.nullWord == "" {
			if typed++; slices.ContainsFunc(c.spellings, func(sp *spelling) bool { return sp.reads([]byte(field.Name)) }) {
				fitting++
			}
		}
	}
	switch {
	case typed > 0 && fitting == typed:
		j.NamesReason, j.SkipLines = "the first line looks like a row, and not like a header", int(layout.LinesBefore)-1
	case s.unnamedValues && len(s.plan.Layouts) == 1:
		j.NamesReason, j.SkipLines = "the header leaves a column without a name", int(layout.LinesBefore)
	default:
		return
	}
	for i, field := range layout.Fields {
		if field.Name == "" || j.SkipLines < int(layout.LinesBefore) {
			field.Name = fmt.Sprint("column", i+1)
		}
		j.Names = append(j.Names, field.Name)
	}
}

func (j *Job) chooseRegions(s *sample, key []*column) {
	keySize := 32.0 // of a hash
	if len(key) > 0 {
		keySize, j.HotReason = float64(len(key)-1), key[0].whyHot(j.Rows)
	}
	for _, c := range key {
		keySize += float64(c.bytes) / float64(s.rows)
	}
	if j.HotReason != "" {
		j.Salt, keySize = buckets, keySize+float64(len("00-"))
	}
	size := float64(s.extraBytes) + float64(s.extraCells)*(cellOverhead+keySize)
	for _, c := range s.columns {
		if !slices.Contains(key, c) || c.name == j.StoredKey {
			size += float64(c.bytes) + float64(c.filled)*(cellOverhead+keySize+float64(len(c.name)))
		}
	}
	j.Bytes = int64(size * s.scale())
	step := max(j.Salt, 1) // each bucket gets as many regions
	j.Regions = step * max(int(math.Ceil(float64(j.Bytes)/RegionSize/float64(step))), 1)
}
