package sources

import "time"

// Hive before 3.1, Spark before 3.0 and all else that is built on java.sql.Date count days in a hybrid
// calendar, which is Julian before 15 October 1582. The functions here keep the date and the clock
// that the writer meant, and count them in the proleptic Gregorian calendar, as Spark 3 does.

const (
	// firstGregorianDay is 15 October 1582, in days since 1970.
	firstGregorianDay = -141427
	// firstZonedSecond is the start of 1900, before which java.util.TimeZone knows no zone's history.
	firstZonedSecond = -2208988800
	secondsInDay     = 24 * 60 * 60
)

// prolepticDays converts a count of days since 1970. A 29 February that only the Julian calendar has
// becomes 1 March.
func prolepticDays(hybrid int32) int32 {
	if hybrid >= firstGregorianDay {
		return hybrid
	}
	return int32(julianToProleptic(int64(hybrid)))
}

func julianToProleptic(days int64) int64 {
	// Years are counted from 1 March of the year 0, which puts each leap day at the end of four years.
	const julianOrigin, daysInFourYears = -719470, 4*365 + 1
	cycles, day := floorDivide(days-julianOrigin, daysInFourYears)
	year := min(day/365, 3)
	return time.Date(int(4*cycles+year), time.March, int(1+day-365*year), 0, 0, 0, 0, time.UTC).Unix() / secondsInDay
}

// prolepticTime converts an instant that was written in a zone, and returns it in UTC. Besides the
// calendar, it mends the offset: before 1900 the writer took the zone's present standard time for local time.
func prolepticTime(hybrid time.Time, zone *time.Location) time.Time {
	if hybrid.Unix() >= firstZonedSecond {
		return hybrid.UTC()
	}
	days, second := floorDivide(hybrid.Unix()+standardOffset(zone), secondsInDay)
	if days < firstGregorianDay {
		days = julianToProleptic(days)
	}
	year, month, day := time.Unix(days*secondsInDay, 0).UTC().Date()
	return time.Date(year, month, day, 0, 0, int(second), hybrid.Nanosecond(), zone).UTC()
}

// standardOffset returns a zone's seconds east of UTC in winter, under its latest rules.
func standardOffset(zone *time.Location) int64 {
	const afterAllChanges = 2100
	_, january := time.Date(afterAllChanges, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(afterAllChanges, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return int64(min(january, july))
}

// floorDivide gives a remainder that is never negative.
func floorDivide(n, by int64) (quotient, remainder int64) {
	if quotient, remainder = n/by, n%by; remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}
