package orc

import (
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/input/values"
)

// clock is what a column's seconds are counted from.
type clock struct {
	zone   *time.Location
	origin int64 // the start of 2015 in the zone, in seconds since 1970
}

func (c *Column) openClock() {
	zone := time.UTC
	if c.Type.Kind == Timestamp {
		zone = c.rows.writerZone()
	}
	c.clock = &clock{zone, time.Date(2015, time.January, 1, 0, 0, 0, 0, zone).Unix()}
}

// writerZone is UTC for a stripe that names none, as those of Hive before 1.2 do.
func (r *Rows) writerZone() *time.Location {
	if r.zone == nil {
		var err error
		if r.zone, err = values.Zone(r.zoneName); err != nil {
			r.fail(fmt.Errorf("its timestamps were written in the time zone %q, which is not known: write the file with -Duser.timezone=UTC", r.zoneName))
			r.zone = time.UTC
		}
	}
	return r.zone
}

// Time returns an Instant in UTC, and a Timestamp in the zone of its writer.
func (c *Column) Time() time.Time {
	const maxSeconds = 1 << 53 // as milliseconds, it still fits 64 bits
	seconds, stored := c.within(-maxSeconds, maxSeconds)+c.clock.origin, c.secondary.next()
	// The low bits count the zeros that were left off. Arrow writes negative nanoseconds before 1970.
	nanos := min(max(stored>>3, -1e9), 1e9)
	if zeros := stored & 7; zeros > 0 {
		for range zeros + 1 {
			nanos *= 10
		}
	}
	if nanos <= -1e9 || nanos >= 1e9 {
		c.secondary.stream.damage("has a fraction of a second that is too large")
	}
	// Java divides milliseconds by 1000, which rounds up before 1970, and the other writers do as it does.
	if seconds < 0 && nanos >= int64(time.Millisecond) {
		seconds--
	}
	return time.Unix(seconds, nanos).In(c.clock.zone)
}
