package sources

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

const (
	// parquetBatch keeps the batches of a dozen columns in the processor's cache.
	parquetBatch = 512
	// The batches of all columns together hold about so many values and bytes at most. A dictionary
	// or a shared prefix can make a batch far larger than its page.
	batchValues, batchBytes = 64 << 10, 4 << 20
)

// parquetLeaf reads one stored column, a batch at a time.
type parquetLeaf struct {
	node     *schema.PrimitiveNode
	name     string
	index    int
	present  int16 // the definition level of a value that is not null
	field    Field
	calendar parquetCalendar
	// decode reads a batch's levels and values, and returns how many levels there are.
	decode func(*parquetLeaf) (int64, error)
	batch  int // how many it is to read
	bytes  int // of the values that it last read
	share  int // how many columns are being read

	chunk            pqfile.ColumnChunkReader
	failure          *error // shared by the leaves of a row group, so that a row checks it once
	defined, repeats [parquetBatch]int16
	values           [][]byte // those that are not null, and have not been taken
	at, count        int
}

func (l *parquetLeaf) start(chunk pqfile.ColumnChunkReader, share int, failure *error) {
	l.chunk, l.share, l.failure, l.batch, l.at, l.count = chunk, share, failure, 1, 0, 0
}

func (l *parquetLeaf) more() bool { return l.at < l.count || l.fill() }

func (l *parquetLeaf) fill() bool {
	if *l.failure != nil {
		return false
	}
	count, err := l.decode(l)
	if l.at, l.count = 0, int(count); cmp.Or(err, l.chunk.Err()) != nil {
		l.count, *l.failure = 0, fmt.Errorf("column %q cannot be read: %w", l.name, cmp.Or(err, l.chunk.Err()))
	}
	fitting := batchBytes / l.share * l.count / max(l.bytes, 1)
	l.batch = max(min(2*l.batch, fitting, batchValues/l.share, parquetBatch), 1)
	return l.count > 0
}

// ready returns how many values can be taken while all of them stay valid. It is 0 only on failure.
func (l *parquetLeaf) ready() int {
	if !l.more() {
		*l.failure = cmp.Or(*l.failure, errors.New("its Parquet data is damaged: column "+strconv.Quote(l.name)+" ends early"))
	}
	return l.count - l.at
}

// takeInto puts values that are ready at every step-th place of a table.
func (l *parquetLeaf) takeInto(table [][]byte, step, count int) {
	values, present, taken := l.values, l.present, 0
	for i, defined := range l.defined[l.at : l.at+count] {
		if defined == present {
			table[i*step] = values[taken]
			taken++
		} else {
			table[i*step] = nil
		}
	}
	l.at, l.values = l.at+count, values[taken:]
}

// take returns the next value, which is valid until the next call.
func (l *parquetLeaf) take() (value []byte) {
	if l.ready() == 0 {
		return nil
	}
	if l.at++; l.defined[l.at-1] == l.present {
		value, l.values = l.values[0], l.values[1:]
	}
	return value
}

// batchReader leaves out ReadBatch, which never returns from a page that lacks its values.
type batchReader[T any] interface {
	ReadBatchInPage(size int64, values []T, defined, repeats []int16) (int64, int, error)
}

// converted returns a decoder that turns each stored value into its carried form.
func converted[T any](convert func(dst []byte, stored T) []byte) func(*parquetLeaf) (int64, error) {
	stored, values, arena := []T{}, [][]byte{}, []byte{}
	return func(l *parquetLeaf) (int64, error) {
		if l.batch > len(stored) {
			stored, values = make([]T, l.batch), make([][]byte, l.batch)
		}
		count, present, err := l.chunk.(batchReader[T]).ReadBatchInPage(int64(l.batch), stored, l.defined[:], l.repeats[:])
		arena, l.values = arena[:0], values[:present]
		for i := range l.values {
			start := len(arena)
			arena = convert(arena, stored[i])
			l.values[i] = arena[start:]
		}
		l.bytes = len(arena)
		return count, err
	}
}

// inPlace returns a decoder of byte arrays that leaves them in their page.
func inPlace() func(*parquetLeaf) (int64, error) {
	stored, values := []parquet.ByteArray{}, [][]byte{}
	return func(l *parquetLeaf) (int64, error) {
		if l.batch > len(stored) {
			stored, values = make([]parquet.ByteArray, l.batch), make([][]byte, l.batch)
		}
		count, present, err := l.chunk.(*pqfile.ByteArrayColumnChunkReader).ReadBatchInPage(int64(l.batch), stored, l.defined[:], l.repeats[:])
		l.values, l.bytes = values[:present], 0
		for i := range l.values {
			l.bytes += len(stored[i])
			if l.values[i] = stored[i]; stored[i] == nil {
				l.values[i] = []byte{}
			}
		}
		return count, err
	}
}

func newParquetLeaf(node *schema.PrimitiveNode, index int, present int16, calendar parquetCalendar) *parquetLeaf {
	l := &parquetLeaf{node: node, name: node.Path(), index: index, present: present, calendar: calendar}
	l.reset()
	return l
}

// reset sets the field and a new decoder, and lets go of the pages that the last batch points into.
func (l *parquetLeaf) reset() {
	node := l.node
	l.chunk, l.values = nil, nil
	switch node.PhysicalType() {
	case parquet.Types.Boolean:
		l.field.Type, l.decode = Bool, converted(appendBool)
	case parquet.Types.Float:
		l.field.Type, l.decode = Float32, converted(appendFloat32)
	case parquet.Types.Double:
		l.field.Type, l.decode = Float64, converted(appendFloat64)
	case parquet.Types.Int32:
		var convert func([]byte, int64) []byte
		l.field, convert = l.integerForm(32)
		l.decode = converted(func(dst []byte, value int32) []byte { return convert(dst, int64(value)) })
	case parquet.Types.Int64:
		var convert func([]byte, int64) []byte
		l.field, convert = l.integerForm(64)
		l.decode = converted(convert)
	case parquet.Types.Int96:
		convert := l.timeForm(l.calendar.int96)
		l.field.Type, l.decode = Time, converted(func(dst []byte, value parquet.Int96) []byte { return convert(dst, value.ToTime()) })
	default:
		var convert func(dst, stored []byte) []byte
		switch l.field.Type, convert = bytesForm(node.LogicalType()); {
		case node.PhysicalType() == parquet.Types.FixedLenByteArray:
			l.decode = converted(func(dst []byte, value parquet.FixedLenByteArray) []byte { return convert(dst, value) })
		case l.field.Type == Decimal:
			l.decode = converted(func(dst []byte, value parquet.ByteArray) []byte { return convert(dst, value) })
		default:
			l.decode = inPlace()
		}
	}
}

var parquetUnits = map[schema.TimeUnitType]time.Duration{
	schema.TimeUnitMillis: time.Millisecond, schema.TimeUnitMicros: time.Microsecond, schema.TimeUnitNanos: time.Nanosecond,
}

// integerForm picks the narrowest of Java's types that holds every value.
func (l *parquetLeaf) integerForm(bits int) (Field, func([]byte, int64) []byte) {
	switch t := l.node.LogicalType().(type) {
	case schema.NullLogicalType:
		return Field{AlwaysNull: true}, func(dst []byte, value int64) []byte { return strconv.AppendInt(dst, value, 10) }
	case schema.DecimalLogicalType:
		return Field{Type: Decimal}, func(dst []byte, value int64) []byte {
			return appendDecimal(dst, t.Scale(), appendInt64(make([]byte, 0, 8), value))
		}
	case schema.DateLogicalType:
		if l.calendar.dates {
			return Field{Type: Date}, func(dst []byte, days int64) []byte { return appendDays(dst, prolepticDays(int32(days))) }
		}
		return Field{Type: Date}, func(dst []byte, days int64) []byte { return appendDays(dst, int32(days)) }
	case schema.TimeLogicalType:
		unit := parquetUnits[t.TimeUnit()]
		return Field{}, func(dst []byte, count int64) []byte { return appendClock(dst, count, unit) }
	case schema.TimestampLogicalType:
		// Spark's timestamps without a zone are newer than its change of calendar.
		unit, convert := parquetUnits[t.TimeUnit()], l.timeForm(l.calendar.timestamps && t.IsAdjustedToUTC())
		return Field{Type: Time}, func(dst []byte, count int64) []byte { return convert(dst, instant(count, unit)) }
	case schema.IntLogicalType:
		if bits = int(t.BitWidth()); !t.IsSigned() {
			bits++
		}
	}
	switch {
	case bits <= 16:
		return Field{Type: Int16}, func(dst []byte, value int64) []byte { return appendInt16(dst, int16(value)) }
	case bits <= 32:
		return Field{Type: Int32}, func(dst []byte, value int64) []byte { return appendInt32(dst, int32(value)) }
	case bits == 33:
		return Field{Type: Int64}, func(dst []byte, value int64) []byte { return appendInt64(dst, int64(uint32(value))) }
	case bits == 64:
		return Field{Type: Int64}, appendInt64
	}
	return Field{StoreAs: Int64}, func(dst []byte, value int64) []byte { return strconv.AppendUint(dst, uint64(value), 10) }
}

func bytesForm(logical schema.LogicalType) (Type, func(dst, stored []byte) []byte) {
	asItIs := func(dst, stored []byte) []byte { return append(dst, stored...) }
	switch t := logical.(type) {
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		return Text, asItIs
	case schema.DecimalLogicalType:
		return Decimal, func(dst, stored []byte) []byte { return appendDecimal(dst, t.Scale(), stored) }
	case schema.UUIDLogicalType:
		return Text, appendUUID
	case schema.Float16LogicalType:
		return Float32, func(dst, stored []byte) []byte {
			return appendFloat32(dst, float16.FromBits(binary.LittleEndian.Uint16(stored)).Float32())
		}
	}
	return Bytes, asItIs
}

func appendUUID(dst, id []byte) []byte {
	return fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
