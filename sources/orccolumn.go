package sources

import (
	"time"

	"github.com/hbulk/hbulk/internal/input/orc"
	"github.com/hbulk/hbulk/internal/input/values"
)

// sparkLocalTime marks a column of microseconds, which is how Spark stores a time that has no zone.
const sparkLocalTime = "timestamp_ntz"

func orcType(t *orc.Type) Type {
	switch t.Kind {
	case orc.Boolean:
		return Bool
	case orc.Byte, orc.Short:
		return Int16
	case orc.Int:
		return Int32
	case orc.Long:
		if t.SparkType == sparkLocalTime {
			return Time
		}
		return Int64
	case orc.Float:
		return Float32
	case orc.Double:
		return Float64
	case orc.Binary:
		return Bytes
	case orc.Decimal:
		return Decimal
	case orc.Date:
		return Date
	case orc.Timestamp, orc.Instant:
		return Time
	}
	return Text
}

// orcForms turns the values of one top-level column into their carried forms.
type orcForms struct {
	file *orc.File
	rows *orc.Rows
	text *claim // for nested values
}

// topLevel returns what gives a column's next value, which is nil for null and valid until the next call.
func (f orcForms) topLevel(c *orc.Column) func() []byte {
	var buffer []byte
	switch c.Type.Kind {
	case orc.Union:
		var members []func() []byte
		for _, child := range c.Children {
			members = append(members, f.topLevel(child))
		}
		buffer = []byte{}
		return func() []byte {
			if !c.Present() {
				return nil
			}
			tag := c.Tag()
			value := members[tag]()
			if value == nil {
				return nil
			}
			buffer = appendUnion(buffer[:0], Field{Type: orcType(c.Children[tag].Type)}, value)
			return buffer
		}
	case orc.List, orc.Map, orc.Struct:
		appendNext := f.json(c)
		return func() []byte {
			if buffer = appendNext(buffer[:0]); !f.fits(buffer) || string(buffer) == "null" {
				return nil
			}
			return buffer
		}
	}
	return f.scalar(c)
}

func (f orcForms) scalar(c *orc.Column) func() []byte {
	switch c.Type.Kind {
	case orc.String, orc.Varchar, orc.Binary:
		return func() []byte {
			if !c.Present() {
				return nil
			}
			return c.Bytes()
		}
	}
	buffer, appendValue := []byte{}, f.conversion(c)
	return func() []byte {
		if !c.Present() {
			return nil
		}
		buffer = appendValue(buffer[:0])
		return buffer
	}
}

func (f orcForms) conversion(c *orc.Column) func(dst []byte) []byte {
	switch c.Type.Kind {
	case orc.Boolean:
		return func(dst []byte) []byte { return appendBool(dst, c.Bool()) }
	case orc.Byte:
		return func(dst []byte) []byte { return appendInt16(dst, int16(c.Int8())) }
	case orc.Short:
		return func(dst []byte) []byte { return appendInt16(dst, c.Int16()) }
	case orc.Int:
		return func(dst []byte) []byte { return appendInt32(dst, c.Int32()) }
	case orc.Long:
		if c.Type.SparkType == sparkLocalTime {
			return func(dst []byte) []byte { return values.AppendCarried(dst, instant(c.Int64(), time.Microsecond)) }
		}
		return func(dst []byte) []byte { return appendInt64(dst, c.Int64()) }
	case orc.Float:
		return func(dst []byte) []byte { return appendFloat32(dst, c.Float32()) }
	case orc.Double:
		return func(dst []byte) []byte { return appendFloat64(dst, c.Float64()) }
	case orc.Decimal:
		return func(dst []byte) []byte {
			scale, unscaled := c.Decimal()
			return appendDecimal(dst, scale, unscaled)
		}
	case orc.Date:
		if f.file.Hybrid {
			return func(dst []byte) []byte { return appendDays(dst, prolepticDays(c.Int32())) }
		}
		return func(dst []byte) []byte { return appendDays(dst, c.Int32()) }
	case orc.Timestamp, orc.Instant:
		if f.file.BySpark { // which means the instant, as it does in Parquet
			return func(dst []byte) []byte { return values.AppendCarried(dst, f.instant(c.Time())) }
		}
		return func(dst []byte) []byte { return values.AppendCarried(dst, f.wallClock(c.Time())) }
	}
	return func(dst []byte) []byte { return append(dst, c.Char()...) }
}

// instant counts a time in the Gregorian calendar.
func (f orcForms) instant(written time.Time) time.Time {
	if f.file.Hybrid {
		return prolepticTime(written, written.Location())
	}
	return written
}

// wallClock returns the time in UTC at which a clock shows what the writer's showed.
func (f orcForms) wallClock(written time.Time) time.Time {
	_, zoned := written.Zone()
	offset := int64(zoned)
	if f.file.ByJava && written.Unix() < firstZonedSecond {
		offset = standardOffset(written.Location())
	}
	return f.instant(time.Unix(written.Unix()+offset, int64(written.Nanosecond())).UTC())
}

// fits claims the memory for a nested value's text so far, and reports whether reading can go on.
func (f orcForms) fits(text []byte) bool {
	if err := f.text.raise(copies * int64(len(text))); err != nil {
		f.rows.Fail(err)
	}
	return f.rows.Err() == nil
}

// json returns what appends the next value of a column that is nested, or lies inside such a one.
func (f orcForms) json(c *orc.Column) func(dst []byte) []byte {
	var children []func([]byte) []byte
	for _, child := range c.Children {
		children = append(children, f.json(child))
	}
	var appendValue func([]byte) []byte
	switch c.Type.Kind {
	case orc.Struct:
		appendValue = orcStruct(c.Type.Names, children)
	case orc.List:
		appendValue = f.list(c, "[]", children[0])
	case orc.Map:
		appendValue = f.list(c, "{}", func(dst []byte) []byte { return children[1](asName(children[0](dst), len(dst))) })
	case orc.Union:
		appendValue = func(dst []byte) []byte { return children[c.Tag()](dst) }
	default:
		field, next := Field{Type: orcType(c.Type)}, f.scalar(c)
		return func(dst []byte) []byte { return appendJSON(dst, field, false, next()) }
	}
	return func(dst []byte) []byte {
		if !c.Present() {
			return append(dst, "null"...)
		}
		return appendValue(dst)
	}
}

func orcStruct(names []string, members []func([]byte) []byte) func([]byte) []byte {
	var labels [][]byte
	for _, name := range names {
		labels = append(labels, append(appendQuoted(nil, []byte(name)), ':'))
	}
	return func(dst []byte) []byte {
		dst = append(dst, '{')
		for i, member := range members {
			dst = append(member(append(dst, labels[i]...)), ',')
		}
		return endList(dst, '}')
	}
}

func (f orcForms) list(c *orc.Column, brackets string, element func([]byte) []byte) func([]byte) []byte {
	return func(dst []byte) []byte {
		dst = append(dst, brackets[0])
		for left := c.Length(); left > 0 && f.fits(dst); left-- {
			dst = append(element(dst), ',')
		}
		return endList(dst, brackets[1])
	}
}
