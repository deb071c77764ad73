package sources

import (
	"testing"
	"time"
)

func TestHybridDaysKeepTheirDate(t *testing.T) {
	for hybrid, want := range map[int32]string{
		-719164: "0001-01-01", -719165: "0000-12-31", -354281: "0999-12-31", -354222: "1000-02-28", -354221: "1000-03-01", -354220: "1000-03-01",
		-141428: "1582-10-04", -141427: "1582-10-15", 0: "1970-01-01",
	} {
		if got := time.Unix(int64(prolepticDays(hybrid))*secondsInDay, 0).UTC().Format(time.DateOnly); got != want {
			t.Errorf("day %d is %s, not %s", hybrid, got, want)
		}
	}
}

func TestHybridInstantsKeepTheirLocalTime(t *testing.T) {
	zone := must(time.LoadLocation("America/Los_Angeles"))
	for hybrid, want := range map[int64]string{
		-719164*secondsInDay + 8*3600: "0001-01-01 00:00:00", -62091*secondsInDay + 8*3600: "1800-01-01 00:00:00", 0: "1969-12-31 16:00:00",
	} {
		if got := prolepticTime(time.Unix(hybrid, 5), zone).In(zone); got.Format(time.DateTime) != want || got.Nanosecond() != 5 {
			t.Errorf("second %d is %s, not %s", hybrid, got, want)
		}
	}
}
