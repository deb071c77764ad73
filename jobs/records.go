package jobs

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/sources"
)

// Records are an input that a program makes itself. [RecordsOf] makes them from structs.
//
// A job takes all records, once, before it asks anything of the cluster. It holds them in an eighth of
// Runtime.Memory beyond that of its sort, and what does not fit goes to a nameless file in TMPDIR. If Each
// returns an error, nothing is loaded.
//
// The job directory keeps no copy of the records. The job is known by their hash, so it resumes only if the
// program gives the same records in the same order again. Other records are another job: they get a
// directory of their own, or are refused if Runtime.Dir holds the first. So keep the records, or a way to
// make them again, until BulkLoad has returned without an error.
type Records struct {
	// Fields give each value of a record its name and its type.
	Fields []sources.Field
	// Each calls emit for every record in turn, and stops if that fails. A value is text, or in the binary
	// form of its field's type, or nil for null. It may be changed once emit has returned.
	Each func(ctx context.Context, emit func(values ...[]byte) error) error
}

// RecordsOf returns a record for each struct of a sequence, which fails the job if it gives an error.
//
// Each exported field of the struct is a field of the record, with the name of its tag `hbulk:"name"` or else
// its own. The tag `hbulk:"-"` leaves it out. It may be a string, a []byte, a bool, an integer, a float, a
// time.Time, or an encoding.TextMarshaler, which gives text. A nil pointer to one of those is null. An int is
// stored as an int64, and a time as milliseconds, unless Mapping.Types says otherwise.
func RecordsOf[Struct any](structs iter.Seq2[Struct, error]) (*Records, error) {
	members, err := membersOf(reflect.TypeFor[Struct]())
	if err == nil && structs == nil {
		err = errors.New("the sequence of records is nil")
	}
	if err != nil {
		return nil, job.AsInvalid(err)
	}
	r := new(Records)
	for _, m := range members {
		r.Fields = append(r.Fields, m.field)
	}
	r.Each = func(_ context.Context, emit func(values ...[]byte) error) error {
		values, buffer, row := make([][]byte, len(members)), make([]byte, 0, 1<<10), 0
		var current Struct // one variable, whose fields have addresses, serves all records
		whole := reflect.ValueOf(&current).Elem()
		for one, err := range structs {
			if err != nil {
				return err
			}
			current, buffer, row = one, buffer[:0], row+1
			for i := range members {
				if buffer, values[i], err = members[i].appendValue(buffer, whole); err != nil {
					return fmt.Errorf("row %d: field %q: %w", row, members[i].field.Name, err)
				}
			}
			if err := emit(values...); err != nil {
				return err
			}
		}
		return nil
	}
	return r, nil
}
