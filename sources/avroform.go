package sources

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/input/values"
)

// avroForm is how the values of a primitive or fixed type are carried, given its logical type.
type avroForm struct {
	carried    Type
	fromNumber func(dst []byte, stored int64) []byte // for an int or a long
	fromBytes  func(dst, stored []byte) []byte       // nil if they stay as they are; it returns nil at damage
}

// formOfAvro passes over a logical type that is unknown or does not fit its base type, as the specification asks.
// A duration stays its 12 bytes, like Parquet's interval.
func formOfAvro(t *avroType, attributes avroObject, calendar avroCalendar) avroForm {
	logical := attributes.text("logicalType")
	switch t.kind {
	case avroBoolean:
		return avroForm{carried: Bool}
	case avroFloat:
		return avroForm{carried: Float32}
	case avroDouble:
		return avroForm{carried: Float64}
	case avroInt:
		return formOfAvroInt(logical, calendar)
	case avroLong:
		return formOfAvroLong(logical, calendar)
	case avroBytes, avroFixed:
		return formOfAvroBytes(t, logical, attributes)
	default:
		return avroForm{}
	}
}

func formOfAvroInt(logical string, calendar avroCalendar) avroForm {
	switch logical {
	case "date":
		return avroForm{carried: Date, fromNumber: func(dst []byte, days int64) []byte { return appendDays(dst, calendar.days(int32(days))) }}
	case "time-millis":
		return avroClock(time.Millisecond)
	}
	return avroForm{carried: Int32, fromNumber: func(dst []byte, value int64) []byte { return appendInt32(dst, int32(value)) }}
}

var avroTimestamps = map[string]struct {
	unit  time.Duration
	local bool
}{
	"timestamp-millis": {time.Millisecond, false}, "local-timestamp-millis": {time.Millisecond, true},
	"timestamp-micros": {time.Microsecond, false}, "local-timestamp-micros": {time.Microsecond, true},
	"timestamp-nanos": {time.Nanosecond, false}, "local-timestamp-nanos": {time.Nanosecond, true},
}

func formOfAvroLong(logical string, calendar avroCalendar) avroForm {
	if logical == "time-micros" {
		return avroClock(time.Microsecond)
	}
	timestamp, ok := avroTimestamps[logical]
	if !ok {
		return avroForm{carried: Int64, fromNumber: appendInt64}
	}
	if timestamp.local { // Spark never writes these in the hybrid calendar
		calendar = avroCalendar{}
	}
	return avroForm{carried: Time, fromNumber: func(dst []byte, count int64) []byte {
		return values.AppendCarried(dst, calendar.time(instant(count, timestamp.unit)))
	}}
}

func avroClock(unit time.Duration) avroForm {
	return avroForm{fromNumber: func(dst []byte, count int64) []byte { return appendClock(dst, count, unit) }}
}

func formOfAvroBytes(t *avroType, logical string, attributes avroObject) avroForm {
	scale := attributes.count("scale")
	if attributes["scale"] == nil {
		scale = 0
	}
	switch precision := attributes.count("precision"); {
	case logical == "decimal" && precision > 0 && scale >= 0 && scale <= precision:
		return avroForm{carried: Decimal, fromBytes: func(dst, stored []byte) []byte { return appendDecimal(dst, int32(scale), stored) }}
	case logical == "big-decimal" && t.kind == avroBytes:
		return avroForm{carried: Decimal, fromBytes: appendAvroBigDecimal}
	case logical == "uuid" && t.size == 16:
		return avroForm{fromBytes: appendUUID}
	}
	return avroForm{carried: Bytes}
}

// appendAvroBigDecimal takes bytes that encode an unscaled value and then its scale.
func appendAvroBigDecimal(dst, stored []byte) []byte {
	c := avroCursor{data: stored}
	unscaled, scale := c.bytes(), c.long()
	if c.err != nil || scale < math.MinInt32 || scale > math.MaxInt32 {
		return nil
	}
	return appendDecimal(dst, int32(scale), unscaled)
}

// avroCalendar says which of a file's values are counted in the hybrid calendar.
type avroCalendar struct {
	dates bool
	zone  *time.Location // the writer's, if its timestamps are too
}

// avroCalendarOf reads the entries that Spark and Hive leave in a header.
func avroCalendarOf(metadata map[string]string) (avroCalendar, error) {
	_, marked := metadata["org.apache.spark.legacyDateTime"]
	if !marked && !strings.HasPrefix(metadata["org.apache.spark.version"], "2.") {
		return avroCalendar{dates: metadata["writer.proleptic"] == "false"}, nil
	}
	zone, err := values.Zone(metadata["org.apache.spark.timeZone"])
	if err != nil {
		return avroCalendar{}, fmt.Errorf("its times depend on its writer's zone, and %w", err)
	}
	return avroCalendar{true, zone}, nil
}

func (c avroCalendar) days(stored int32) int32 {
	if !c.dates {
		return stored
	}
	return prolepticDays(stored)
}

func (c avroCalendar) time(stored time.Time) time.Time {
	if c.zone == nil {
		return stored
	}
	return prolepticTime(stored, c.zone)
}
