package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/sources"
)

// Holders are the files that have a field with one type.
type Holders struct {
	Count int
	First string // the URL of the first in which it has a value; "" if it has none

	first int // that file's place in the plan
}

// FindHolders returns the holders of some forms, as Offered gives them. It reads a field only as far as its first value.
func (s *Source) FindHolders(ctx context.Context, job *pipeline.Job, forms []sources.Field, emptyCounts bool) (map[sources.Field]*Holders, error) {
	search := holderSearch{Source: s, found: map[sources.Field]*Holders{}, emptyCounts: emptyCounts}
	for _, form := range forms {
		search.found[form] = &Holders{first: len(s.Plan.Files)}
	}
	for i := range s.Plan.Files {
		for _, holders := range search.sought(i) {
			holders.Count++
		}
	}
	err := withEnoughMemory(job.Memory, job.Workers, func(memory share) error {
		return pipeline.Each(ctx, memory.workers, len(s.Plan.Files), func(ctx context.Context, _, i int) error { return search.look(ctx, i, memory) })
	})
	return search.found, err
}

type holderSearch struct {
	*Source
	emptyCounts bool // an empty value makes a cell
	lock        sync.Mutex
	found       map[sources.Field]*Holders
}

// sought returns, by their places, the fields of a file for which no earlier file is known to have a value.
func (s *holderSearch) sought(file int) map[int]*Holders {
	s.lock.Lock()
	defer s.lock.Unlock()
	sought := map[int]*Holders{}
	for i, field := range s.Plan.fieldsOf(&s.Plan.Files[file]) {
		field.Name = sources.NameKey(field.Name)
		if holders := s.found[field]; holders != nil && file < holders.first {
			sought[i] = holders
		}
	}
	return sought
}

// note takes the fields that have a value out of those that are sought.
func (s *holderSearch) note(file int, sought map[int]*Holders, values [][]byte) {
	for i, holders := range sought {
		if len(values[i]) > 0 || (s.emptyCounts && values[i] != nil) {
			s.lock.Lock()
			if file < holders.first {
				holders.first, holders.First = file, s.Plan.Files[file].URL
			}
			s.lock.Unlock()
			delete(sought, i)
		}
	}
}

func (s *holderSearch) look(ctx context.Context, file int, memory share) error {
	f := &s.Plan.Files[file]
	layout, sought := &s.Plan.Layouts[f.Layout], s.sought(file)
	values, wanted := make([][]byte, len(layout.Fields)), make([]bool, len(layout.Fields))
	for _, field := range f.PathFields {
		values = append(values, []byte(field.Value))
	}
	s.note(file, sought, values)
	for i := range wanted {
		wanted[i] = sought[i] != nil
	}
	if !slices.Contains(wanted, true) {
		return nil
	}
	data, err := s.Inputs.open(f)
	if err != nil {
		return err
	}
	defer data.Close()
	errEnough, watched := errors.New("enough"), &watchedFile{ctx: ctx, data: data, meter: new(progress.Meter)}
	source := sources.File{Name: f.URL, Data: watched, Size: f.Size, Memory: memory.reader, Remote: s.Inputs.isRemote(f)}
	_, err = layout.Read(source, s.Options, sources.Split{End: f.Size}, wanted, func(record *sources.Record) error {
		if record.Problem == "" && !record.Blank {
			copy(values, record.Values)
			s.note(file, sought, values)
		}
		if len(sought) == 0 {
			return errEnough
		}
		return nil
	})
	if err == nil || errors.Is(err, errEnough) || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if syntax, ok := errors.AsType[*sources.SyntaxError](err); ok {
		return fault.BadInput.Errorf("%s: %s", s.place(file, syntax.Line), syntax.Cause)
	}
	return fault.BadInput.Errorf("%s: %w", f.URL, err)
}
