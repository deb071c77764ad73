package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/input/records"
	"github.com/hbulk/hbulk/internal/storage"
	"github.com/hbulk/hbulk/sources"
)

// recordsName stands where a file's URL would, and is none.
const recordsName = "the program's records"

// Records is jobs.Records, which documents it.
type Records struct {
	Fields []sources.Field
	Each   func(ctx context.Context, emit func(values ...[]byte) error) error
}

// valueSizes are those that a value of each type can have. A type with none takes any.
var valueSizes = map[sources.Type][]int{
	sources.Text: nil, sources.Bytes: nil, sources.Decimal: nil, sources.Bool: {1}, sources.Int16: {2}, sources.Int32: {4}, sources.Int64: {8},
	sources.Float32: {4}, sources.Float64: {8}, sources.Date: {8}, sources.Time: {8, 12},
}

// Check reports what is wrong whatever the records hold.
func (r *Records) Check() error {
	if len(r.Fields) == 0 || r.Each == nil {
		return errors.New("the records need Fields and Each")
	}
	seen := map[string]bool{}
	for i, field := range r.Fields {
		key := sources.NameKey(field.Name)
		if _, known := valueSizes[field.Type]; !known || key == "" || seen[key] || field != (sources.Field{Name: field.Name, Type: field.Type}) {
			return fmt.Errorf("field %d of the records, %q, needs a name of its own and one of the types of package sources, and nothing else", i+1, field.Name)
		}
		seen[key] = true
	}
	return nil
}

// Take reads all records, once. It keeps them in so much memory as far as they fit.
func (r *Records) Take(ctx context.Context, files *storage.Mounts, memory int64) (*Inputs, error) {
	in := &Inputs{Storage: files, spools: map[string]*spool{}}
	if err := in.keep(recordsName, memory, func(out io.Writer) error { return r.pack(ctx, out) }); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (r *Records) pack(ctx context.Context, out io.Writer) error {
	header, _ := json.Marshal(r.Fields) // strings always encode
	packer := records.NewWriter(out, header)
	sizes := make([][]int, len(r.Fields))
	for i, field := range r.Fields {
		sizes[i] = valueSizes[field.Type]
	}
	var count int64
	var failure error // is kept, since a program that goes on after it would lose a record
	err := r.Each(ctx, func(values ...[]byte) error {
		if count++; failure != nil {
			return failure
		}
		select {
		case <-ctx.Done():
			failure = context.Cause(ctx)
		default:
			if failure = r.checkValues(values, sizes); failure != nil {
				failure = fault.BadInput.Errorf("row %d: %w", count, failure)
			} else {
				failure = packer.Add(values)
			}
		}
		return failure
	})
	// A program may end its records early, and without an error, when it is told to stop.
	if err = cmp.Or(failure, err, context.Cause(ctx)); err != nil {
		return err
	}
	return packer.Close()
}

func (r *Records) checkValues(values [][]byte, sizes [][]int) error {
	const shortestDecimal = 5
	if len(values) != len(sizes) {
		return fmt.Errorf("it has %d values, and there are %d fields", len(values), len(sizes))
	}
	total := 0
	for i, value := range values {
		total += len(value)
		if value != nil && ((sizes[i] != nil && !slices.Contains(sizes[i], len(value))) || (len(value) < shortestDecimal && r.Fields[i].Type == sources.Decimal)) {
			return fmt.Errorf("field %q has %d bytes, which no %s has", r.Fields[i].Name, len(value), r.Fields[i].Type)
		}
	}
	if total > sources.DefaultMaxRecord {
		return fmt.Errorf("its values have %d bytes, and a record may have %d MiB", total, sources.DefaultMaxRecord>>20)
	}
	return nil
}
