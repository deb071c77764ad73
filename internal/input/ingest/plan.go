package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/input/records"
	"github.com/hbulk/hbulk/sources"
)

const (
	minTaskSize = 64 << 10
	maxTaskSize = 256 << 20
)

// Plan is the input's part of a job's plan.
type Plan struct {
	Files   []File           `json:"files"`
	Layouts []sources.Layout `json:"layouts"` // each different one once
	Tasks   [][]Split        `json:"tasks"`   // in input order
	// Doubt is a warning about the first file that may need other flags. A stored plan has none.
	Doubt string `json:"-"`
	// Misspelt is a warning about a name that looks like a field's. A stored plan has none.
	Misspelt string `json:"-"`
}

// Split is a part of one of the plan's files.
type Split struct {
	File int `json:"file"`
	sources.Split
}

// Size returns the bytes of all files.
func (p *Plan) Size() (total int64) {
	for _, f := range p.Files {
		total += f.Size
	}
	return total
}

// Needs are the fields that a job looks for.
type Needs struct {
	Required []string // in every file
	Named    []string // in any
	// Mentioned are words of expressions, which may be the names of fields.
	Mentioned []string
	// Results says that the job has no use for fields, and wants the files of HBase's Export.
	Results bool
}

// Describe reads the top of every file.
func Describe(ctx context.Context, in *Inputs, options sources.Options, needs Needs, memory int64, log *slog.Logger) (*Plan, error) {
	p := &Plan{Files: make([]File, len(in.Files))}
	layouts := make([]sources.Layout, len(p.Files))
	err := withEnoughMemory(memory, min(8, len(p.Files)), func(memory share) error {
		return pipeline.Each(ctx, memory.workers, len(p.Files), func(_ context.Context, _, i int) (err error) {
			p.Files[i] = in.Files[i]
			layouts[i], err = in.describe(&p.Files[i], options, needs, memory)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(layouts, func(layout sources.Layout) bool { return !layout.IsText() }) {
		for i, f := range p.Files {
			if f.Size == 0 { // as Hive leaves them; --fields must not give the job a text form of each typed field
				layouts[i].Fields = nil
			}
		}
	}
	p.Misspelt = p.misspelt(layouts, needs.Named)
	later := needs.Named
	if !slices.ContainsFunc(layouts, func(layout sources.Layout) bool { return len(layout.Fields) > 0 }) {
		later = slices.Concat(later, needs.Mentioned) // no record shows that a name is wrong, as in a batch of tombstones
	}
	known := map[string]int{}
	for i, layout := range layouts {
		expect(&layout, &p.Files[i], later)
		key, err := json.Marshal(layout)
		if err != nil {
			return nil, err
		}
		if _, ok := known[string(key)]; !ok {
			known[string(key)], p.Layouts = len(p.Layouts), append(p.Layouts, layout)
		}
		if layout.Doubt != "" && p.Doubt == "" {
			p.Doubt = p.Files[i].URL + ": " + layout.Doubt
		}
		if p.Files[i].Layout = known[string(key)]; layout.TitleLines > 0 {
			log.Info(fmt.Sprintf("%s: the header is on line %d; the text above it is not loaded", p.Files[i].URL, layout.LinesBefore))
		}
	}
	return p, nil
}

func (in *Inputs) describe(f *File, options sources.Options, needs Needs, memory share) (sources.Layout, error) {
	f.PathFields = slices.DeleteFunc(slices.Clone(f.PathFields), func(field PathField) bool {
		return options.Verbatim || (field.spelledOut && !hasName(needs.Named, field.Name) && !hasName(needs.Mentioned, field.Name))
	})
	expected := slices.DeleteFunc(slices.Clone(needs.Required), func(name string) bool {
		return slices.ContainsFunc(f.PathFields, func(field PathField) bool { return sources.NameKey(field.Name) == sources.NameKey(name) })
	})
	data, err := in.open(f)
	if err != nil {
		return sources.Layout{}, err
	}
	defer data.Close()
	if f.URL == recordsName {
		options.Format = records.Format
	}
	layout, err := describeWithPaths(sources.File{Name: f.URL, Data: data, Size: f.Size, Memory: memory.reader}, options, expected)
	if err == nil {
		err = checkResults(f, &layout, needs)
	}
	if err != nil {
		return layout, fault.BadInput.Errorf("%s: %w", f.URL, err)
	}
	names := fieldNames(layout.Fields)
	f.PathFields = slices.DeleteFunc(f.PathFields, func(field PathField) bool { return hasName(names, field.Name) })
	for _, name := range expected {
		if len(names) > 0 && !mapping.Reaches(names, name) {
			hint := mapping.NearestField(name, names)
			if len(layout.Dialect.Separator) > 0 && len(options.Fields) == 0 {
				hint = " (if that is not its header, see --fields, --skip-lines and --separator)" + hint
			} else if names[0] == "_col0" {
				hint = " (Hive has kept their names to itself: give them in their order with --fields)"
			}
			return layout, fault.BadInput.Errorf("%s has no field %q for the row key, only %s%s", f.URL, name, mapping.ListFields(names), hint)
		}
	}
	return layout, nil
}

// misspelt looks for a name that is near a field's, where it cannot be refused since any later record may bring it.
func (p *Plan) misspelt(layouts []sources.Layout, named []string) string {
	if !slices.ContainsFunc(layouts, func(layout sources.Layout) bool { return layout.OpenEnded }) {
		return ""
	}
	seen := map[string]bool{}
	for i, layout := range layouts {
		for _, field := range layout.Fields {
			seen[field.Name] = true
		}
		for _, field := range p.Files[i].PathFields {
			seen[field.Name] = true
		}
	}
	fields := slices.Sorted(maps.Keys(seen))
	unnamed := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return hasName(named, field) })
	for _, name := range named {
		if mapping.Reaches(fields, name) {
			continue
		}
		if near := mapping.NearestField(name, unnamed); near != "" {
			return fmt.Sprintf("a flag names field %q, which no record at the top of the input has%s", name, near)
		}
	}
	return ""
}

// expect lists fields that may turn up in any later record of a file.
func expect(layout *sources.Layout, f *File, names []string) {
	for _, name := range names {
		inPath := slices.ContainsFunc(f.PathFields, func(field PathField) bool { return sources.NameKey(field.Name) == sources.NameKey(name) })
		if layout.OpenEnded && !inPath && !hasName(fieldNames(layout.Fields), name) {
			layout.Fields = append(layout.Fields, sources.Field{Name: name})
		}
	}
}

func fieldNames(fields []sources.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func hasName(names []string, name string) bool {
	key := sources.NameKey(name)
	return slices.ContainsFunc(names, func(other string) bool { return sources.NameKey(other) == key })
}

// fieldsOf returns a file's own fields, followed by those of its path.
func (p *Plan) fieldsOf(f *File) []sources.Field {
	fields := slices.Clip(p.Layouts[f.Layout].Fields)
	for _, field := range f.PathFields {
		fields = append(fields, sources.Field{Name: field.Name})
	}
	return fields
}

// Offered returns the fields of all files together.
func (p *Plan) Offered() mapping.Inputs {
	offered := mapping.Inputs{Forms: map[string][]sources.Field{}}
	seen, seenLayout := map[string]bool{}, map[int]bool{}
	for i := range p.Files {
		f := &p.Files[i]
		fields := p.fieldsOf(f)
		own := len(p.Layouts[f.Layout].Fields)
		if seenLayout[f.Layout] {
			fields = fields[own:]
		} else if own > 0 {
			offered.Layouts = append(offered.Layouts, mapping.Layout{File: f.URL, Fields: fields})
		}
		seenLayout[f.Layout], offered.OpenEnded = true, offered.OpenEnded || p.Layouts[f.Layout].OpenEnded
		for _, field := range fields {
			key := sources.NameKey(field.Name)
			if !seen[key] && own > 0 {
				seen[key], offered.Fields = true, append(offered.Fields, field.Name)
			}
			if field.Name = key; own > 0 && !slices.Contains(offered.Forms[key], field) {
				offered.Forms[key] = append(offered.Forms[key], field)
			}
		}
	}
	return offered
}

// Divide makes tasks of equal size, as many for each worker. Small files share a task.
func (p *Plan) Divide(workers int, memory int64) {
	total := p.Size()
	largest := max(min(memory/4, maxTaskSize), minTaskSize, total/pipeline.MostSortTasks+1)
	rounds := total/(largest*int64(workers)) + 1
	size := max(total/(rounds*int64(workers))+1, min(largest, 1<<20))
	p.Tasks = nil
	room := int64(0)
	for i, f := range p.Files {
		layout := &p.Layouts[f.Layout]
		for start := int64(0); start < f.Size && len(layout.Fields) > 0; {
			end := f.Size
			if room <= 0 {
				p.Tasks, room = append(p.Tasks, nil), size
			}
			if layout.Splittable() {
				end = min(max(start+room, layout.DataStart+1), f.Size)
			}
			last := &p.Tasks[len(p.Tasks)-1]
			*last = append(*last, Split{i, sources.Split{Start: start, End: end}})
			start, room = end, room-(end-start)
		}
	}
}
