package jobs

import (
	"context"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/target"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/table/lookup"
	"github.com/hbulk/hbulk/partition"
)

// ScanSpec is a read of a live table by keys that have no salt.
type ScanSpec struct {
	Table string
	Keys  cell.Range
	// Salt is for a table that records none. See partition.ParseSalt.
	Salt     string
	Limit    int64 // of rows; 0 is no limit
	Versions int   // of each cell; default 1
	KeepSalt bool  // pass rows on as they are stored
}

// Value is what a cell holds by the type that its table records. It is zero for text, and for a column without a record.
type Value struct {
	Type string // such as "int64"
	Text []byte // valid only during the call that it is passed to
	Err  error  // why the stored bytes are not of the type; there is no Text then
}

// Scan passes the cells to visit in order of their keys without the salt, whatever their bucket.
func Scan(ctx context.Context, spec ScanSpec, rt Runtime, visit func(*cell.Cell) error) error {
	return scan(ctx, spec, rt, func(*session) func(*cell.Cell) error { return visit })
}

// ScanValues is Scan that also decodes each cell's value. The cell stays as it is stored.
func ScanValues(ctx context.Context, spec ScanSpec, rt Runtime, visit func(*cell.Cell, Value) error) error {
	return scan(ctx, spec, rt, func(s *session) func(*cell.Cell) error {
		shape, err := target.RecordedShape(*s.Table.Live())
		if err != nil {
			s.Warn("%v; its values are shown as they are stored", err)
		}
		types, text := lookup.TypesOf(shape), []byte{}
		return func(c *cell.Cell) error {
			t := types.Of(c)
			if t == nil {
				return visit(c, Value{})
			}
			text, err = t.Decode(text[:0], c.Value)
			return visit(c, Value{t.String(), text, err})
		}
	})
}

// scan asks for its visitor once the table is known.
func scan(ctx context.Context, spec ScanSpec, rt Runtime, visitor func(*session) func(*cell.Cell) error) error {
	salt, err := partition.ParseSalt(spec.Salt)
	switch {
	case err != nil:
		return job.AsInvalid(err)
	case spec.Table == "":
		return job.Invalid("--table is missing")
	case spec.Limit < 0 || spec.Versions < 0:
		return job.Invalid("--limit and --versions cannot be negative")
	}
	s, err := start(rt, Target{Table: spec.Table})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Table.ConnectToExisting(ctx); err != nil {
		return err
	}
	if err := s.Table.NeedSalt(spec.Salt); err != nil {
		return err
	}
	salting := target.Salting{Salt: salt}
	if spec.Salt == "" {
		if salting, _, err = target.RecordedSalting(*s.Table.Live()); err != nil {
			return err
		}
	}
	read := lookup.Read{Keys: spec.Keys, Salting: salting, Limit: spec.Limit, Versions: max(spec.Versions, 1), KeepSalt: spec.KeepSalt}
	return read.Run(ctx, s.Table.Client, s.Table.Name, visitor(s))
}
