package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/sources"
)

const (
	// glanceSize is how many bytes of values a glance reads at most, however they are compressed.
	glanceSize = 64 << 20
	// valueWeight is added for each field of each record, so that the limit also bounds their number.
	valueWeight = 8
)

// Glance is what a look at some parts of the input has covered.
type Glance struct {
	Bytes    int64 // of the files, as they are stored
	Whole    bool
	Bad      int64  // records that cannot be parsed
	FirstBad string // its place and its problem
}

var errGlanced = errors.New("enough")

// Glance passes records to the source's binding, in input order, from evenly spread stripes of the input.
// Unlike Sample, it takes the same time for any size of input.
func (s *Source) Glance(ctx context.Context, memory int64) (Glance, error) {
	total, stripes := s.Plan.Size(), int64(64)
	if total <= glanceSize/4 {
		stripes = 1
	} else if slices.ContainsFunc(s.Plan.Layouts, func(l sources.Layout) bool { return !isPlainText(&l) }) {
		stripes = 2 // their readers read ahead, so only a long stretch tells how many bytes a record takes
	}
	g := &glancer{Source: s, Glance: Glance{Whole: true}, memory: largestShare(memory)}
	for stripe := range stripes {
		g.left = glanceSize / stripes
		from, to, offset := total*stripe/stripes, total*(stripe+1)/stripes, int64(0)
		for i, f := range s.Plan.Files {
			layout := &s.Plan.Layouts[f.Layout]
			split := sources.Split{Start: max(from-offset, 0), End: min(to-offset, f.Size)}
			if offset += f.Size; split.Start >= split.End || len(layout.Fields) == 0 || (split.Start > 0 && !layout.Splittable()) {
				continue
			}
			if !layout.Splittable() {
				split.End = f.Size
			}
			if err := g.read(ctx, Split{i, split}); errors.Is(err, errGlanced) {
				g.Whole = false
				break
			} else if err != nil {
				return g.Glance, err
			}
		}
	}
	return g.Glance, nil
}

func isPlainText(l *sources.Layout) bool { return l.IsText() && l.Splittable() }

type glancer struct {
	*Source
	Glance
	memory share
	left   int64 // of the stripe's part of glanceSize
}

func (g *glancer) read(ctx context.Context, split Split) error {
	f, meter := &g.Plan.Files[split.File], new(progress.Meter)
	meter.Start("sample", f.Size)
	plain, covered := isPlainText(&g.Plan.Layouts[f.Layout]), int64(0)
	_, err := g.Source.read(ctx, split, g.memory, meter, func(record *sources.Record, _ *mapping.Row, problem error) error {
		if problem != nil {
			if g.Bad++; g.FirstBad == "" && split.Start == 0 {
				g.FirstBad = fmt.Sprintf("%s: %v", g.place(split.File, record.Line), problem)
			} else if g.FirstBad == "" {
				g.FirstBad = fmt.Sprintf("%s: a row after byte %d: %v", f.URL, split.Start, problem)
			}
		}
		size := int64(valueWeight * (1 + len(record.Values) + len(record.Extra)))
		for _, value := range record.Values {
			size += int64(len(value))
		}
		if covered, g.left = covered+int64(len(record.Raw)), g.left-max(size, int64(len(record.Raw))); g.left > 0 {
			return nil
		}
		if !plain {
			covered = meter.Current().Done
		}
		return errGlanced
	})
	syntax, misread := errors.AsType[*sources.SyntaxError](err)
	switch {
	case err == nil:
		g.Bytes += split.End - split.Start
		return nil
	case errors.Is(err, errGlanced), misread && split.Start > 0: // its start may have been guessed wrong
		g.Bytes += covered
		return errGlanced
	case misread:
		return pipeline.BadInput("%s: %s", g.place(split.File, syntax.Line), syntax.Cause)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fault.BadInput.Errorf("%s: %w", f.URL, err)
}
