package sources

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/hbulk/hbulk/internal/input/values"
)

// arrowColumn reads one array of one batch.
type arrowColumn struct {
	field  Field
	isJSON bool
	value  func(row int) []byte // nil for null; valid until the next call
	// member is set for a union. It returns the column that has a row's value, and the place in it.
	member func(row int) (*arrowColumn, int)
}

func (c arrowColumn) appendJSON(dst []byte, row int) []byte {
	if c.member != nil {
		if member, at := c.member(row); member != nil {
			return member.appendJSON(dst, at)
		}
		return append(dst, "null"...)
	}
	return appendJSON(dst, c.field, c.isJSON, c.value(row))
}

// newArrowColumn counts the text of nested values in a claim.
func newArrowColumn(data arrow.Array, text *claim) arrowColumn {
	var c arrowColumn
	var appendValue func(dst []byte, row int) []byte
	switch a := data.(type) {
	case *array.Null:
		return arrowColumn{field: Field{AlwaysNull: true}, value: func(int) []byte { return nil }}
	case *array.Dictionary:
		return indirect(a, a.Dictionary(), a.GetValueIndex, text)
	case *array.RunEndEncoded:
		return indirect(a, a.Values(), a.GetPhysicalIndex, text)
	case array.ExtensionArray:
		if c = newArrowColumn(a.Storage(), text); a.ExtensionType().ExtensionName() != arrowUUID {
			return c
		}
		id := c.value
		c.field, appendValue = Field{}, func(dst []byte, row int) []byte { return appendUUID(dst, id(row)) }
	case array.Union:
		return unionColumn(a, text)
	case *array.Struct, array.ListLike:
		c.isJSON, appendValue = true, nestedForm(a, text)
	default:
		c.field, appendValue = scalarForm(a)
	}
	buffer, hasNulls := []byte{}, data.NullN() > 0
	c.value = func(row int) []byte {
		if hasNulls && data.IsNull(row) {
			return nil
		}
		buffer = appendValue(buffer[:0], row)
		return buffer
	}
	return c
}

// indirect reads an array that points at the values of another.
func indirect(data, values arrow.Array, position func(row int) int, text *claim) arrowColumn {
	c := newArrowColumn(values, text)
	direct := c.value
	c.value = func(row int) []byte {
		if data.IsNull(row) {
			return nil
		}
		return direct(position(row))
	}
	if member := c.member; member != nil {
		c.member = func(row int) (*arrowColumn, int) {
			if data.IsNull(row) {
				return nil, 0
			}
			return member(position(row))
		}
	}
	return c
}

func unionColumn(data array.Union, text *claim) arrowColumn {
	members := make([]arrowColumn, data.NumFields())
	for i := range members {
		members[i] = newArrowColumn(data.Field(i), text)
	}
	dense, isDense := data.(*array.DenseUnion)
	c, buffer := arrowColumn{}, []byte{}
	c.member = func(row int) (*arrowColumn, int) {
		if isDense {
			return &members[data.ChildID(row)], int(dense.ValueOffset(row))
		}
		return &members[data.ChildID(row)], row
	}
	c.value = func(row int) []byte {
		member, at := c.member(row)
		value := member.value(at)
		if value == nil {
			return nil
		}
		buffer = appendUnion(buffer[:0], member.field, value)
		return buffer
	}
	return c
}

func nestedForm(data arrow.Array, text *claim) func([]byte, int) []byte {
	if a, ok := data.(*array.Struct); ok {
		names, members := a.DataType().(*arrow.StructType).Fields(), make([]arrowColumn, a.NumField())
		for i := range members {
			members[i] = newArrowColumn(a.Field(i), text)
		}
		return func(dst []byte, row int) []byte {
			dst = append(dst, '{')
			for i, member := range members {
				dst = append(member.appendJSON(append(appendQuoted(dst, []byte(names[i].Name)), ':'), row), ',')
			}
			return endList(dst, '}')
		}
	}
	list := data.(array.ListLike)
	brackets, element := "[]", newArrowColumn(list.ListValues(), text).appendJSON
	if a, ok := data.(*array.Map); ok {
		keys, items := newArrowColumn(a.Keys(), text), newArrowColumn(a.Items(), text)
		brackets, element = "{}", func(dst []byte, i int) []byte { return items.appendJSON(asName(keys.appendJSON(dst, i), len(dst)), i) }
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, brackets[0])
		for i, end := list.ValueOffsets(row); i < end; i++ {
			dst = append(element(dst, int(i)), ',')
			if err := text.raise(copies * int64(len(dst))); err != nil {
				panic(err) // as the allocator does
			}
		}
		return endList(dst, brackets[1])
	}
}

func scalarForm(data arrow.Array) (Field, func([]byte, int) []byte) {
	switch a := data.(type) {
	case *array.Boolean:
		return Field{Type: Bool}, func(dst []byte, i int) []byte { return appendBool(dst, a.Value(i)) }
	case *array.Int8:
		return Field{Type: Int16}, func(dst []byte, i int) []byte { return appendInt16(dst, int16(a.Value(i))) }
	case *array.Uint8:
		return Field{Type: Int16}, func(dst []byte, i int) []byte { return appendInt16(dst, int16(a.Value(i))) }
	case *array.Int16:
		return Field{Type: Int16}, func(dst []byte, i int) []byte { return appendInt16(dst, a.Value(i)) }
	case *array.Uint16:
		return Field{Type: Int32}, func(dst []byte, i int) []byte { return appendInt32(dst, int32(a.Value(i))) }
	case *array.Int32:
		return Field{Type: Int32}, func(dst []byte, i int) []byte { return appendInt32(dst, a.Value(i)) }
	case *array.Uint32:
		return Field{Type: Int64}, func(dst []byte, i int) []byte { return appendInt64(dst, int64(a.Value(i))) }
	case *array.Int64:
		return Field{Type: Int64}, func(dst []byte, i int) []byte { return appendInt64(dst, a.Value(i)) }
	case *array.Duration: // a count of its unit, as in Parquet
		return Field{Type: Int64}, func(dst []byte, i int) []byte { return appendInt64(dst, int64(a.Value(i))) }
	case *array.Uint64:
		return Field{StoreAs: Int64}, func(dst []byte, i int) []byte { return strconv.AppendUint(dst, a.Value(i), 10) }
	case *array.Float16:
		return Field{Type: Float32}, func(dst []byte, i int) []byte { return appendFloat32(dst, a.Value(i).Float32()) }
	case *array.Float32:
		return Field{Type: Float32}, func(dst []byte, i int) []byte { return appendFloat32(dst, a.Value(i)) }
	case *array.Float64:
		return Field{Type: Float64}, func(dst []byte, i int) []byte { return appendFloat64(dst, a.Value(i)) }
	case *array.Date32:
		return Field{Type: Date}, func(dst []byte, i int) []byte { return appendDays(dst, int32(a.Value(i))) }
	case *array.Date64:
		return Field{Type: Date}, func(dst []byte, i int) []byte { return appendInt64(dst, int64(a.Value(i))) }
	case *array.Timestamp:
		unit := a.DataType().(*arrow.TimestampType).Unit.Multiplier()
		return Field{Type: Time}, func(dst []byte, i int) []byte { return values.AppendCarried(dst, instant(int64(a.Value(i)), unit)) }
	case *array.Time32:
		unit := a.DataType().(*arrow.Time32Type).Unit.Multiplier()
		return Field{}, func(dst []byte, i int) []byte { return appendClock(dst, int64(a.Value(i)), unit) }
	case *array.Time64:
		unit := a.DataType().(*arrow.Time64Type).Unit.Multiplier()
		return Field{}, func(dst []byte, i int) []byte { return appendClock(dst, int64(a.Value(i)), unit) }
	case interface{ Value(int) []byte }:
		return Field{Type: Bytes}, func(dst []byte, i int) []byte { return append(dst, a.Value(i)...) }
	case interface{ Value(int) string }:
		return Field{}, func(dst []byte, i int) []byte { return append(dst, a.Value(i)...) }
	}
	if t, ok := data.DataType().(arrow.DecimalType); ok {
		return Field{Type: Decimal}, decimalForm(data.Data(), t)
	}
	return Field{}, func(dst []byte, i int) []byte { return append(dst, data.ValueStr(i)...) } // intervals
}

// decimalForm serves decimals of any width, which are all little-endian two's complements.
func decimalForm(data arrow.ArrayData, t arrow.DecimalType) func([]byte, int) []byte {
	unscaled := make([]byte, t.BitWidth()/8)
	return func(dst []byte, row int) []byte {
		stored := data.Buffers()[1].Bytes()[(data.Offset()+row)*len(unscaled):]
		for i := range unscaled {
			unscaled[i] = stored[len(unscaled)-1-i]
		}
		return appendDecimal(dst, t.GetScale(), unscaled)
	}
}
