package expression

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/input/values"
)

// maxYear keeps every time far from where its count of microseconds overflows.
const maxYear = 200_000

var (
	errTimeRange     = fmt.Errorf("the time lies beyond the year %d", maxYear)
	errDurationRange = errors.New("a duration cannot be longer than 292 years: subtract the times' Unix() instead")
	javaLayout       = regexp.MustCompile(`yy|MM|dd|HH`)
)

var timeFunctions = table{
	"date": {
		one(Time, Time, same[time.Time]),
		{takes: []Kind{Text}, prepare: timeReading},
		{takes: []Kind{Text, Text}, prepare: timeReading},
		{takes: []Kind{Text, Text, Text}, prepare: timeReading},
		{takes: []Kind{Int, Text}, prepare: timeReading},
		{takes: []Kind{Int, Text, Text}, prepare: timeReading},
	},
	"formatDate": {{takes: []Kind{Time, Text}, prepare: timeWriting}, {takes: []Kind{Time, Text, Text}, prepare: timeWriting}},
	"duration":   {one(Text, Duration, time.ParseDuration)},
	"+": {
		two(Time, Duration, Time, func(t time.Time, d time.Duration) (time.Time, error) { return inRange(t.Add(d)) }),
		two(Duration, Duration, Duration, durations(addInts)),
	},
	"-": {
		two(Time, Duration, Time, func(t time.Time, d time.Duration) (time.Time, error) { return inRange(t.Add(-(d / 2)).Add(d/2 - d)) }),
		two(Time, Time, Duration, func(a, b time.Time) (time.Duration, error) {
			if d := a.Sub(b); b.Add(d).Equal(a) {
				return d, nil
			}
			return 0, errDurationRange
		}),
		two(Duration, Duration, Duration, durations(subtractInts)),
	},

	".Year":      timePart(time.Time.Year),
	".Month":     timePart(time.Time.Month),
	".Day":       timePart(time.Time.Day),
	".Hour":      timePart(time.Time.Hour),
	".Minute":    timePart(time.Time.Minute),
	".Second":    timePart(time.Time.Second),
	".Weekday":   timePart(time.Time.Weekday),
	".YearDay":   timePart(time.Time.YearDay),
	".Unix":      timePart(time.Time.Unix),
	".UnixMilli": timePart(time.Time.UnixMilli),
	".UnixMicro": timePart(time.Time.UnixMicro),
	".Truncate":  {two(Time, Duration, Time, sure2(time.Time.Truncate))},
	".AddDate": {{takes: []Kind{Time, Int, Int, Int}, gives: Time, run: func(a []Value) (Value, error) {
		for _, count := range a[1:] {
			if count.(int) > math.MaxInt32 || count.(int) < math.MinInt32 {
				return nil, errTimeRange
			}
		}
		return inRange(a[0].(time.Time).AddDate(a[1].(int), a[2].(int), a[3].(int)))
	}}},
	".Format": {{takes: []Kind{Time, Text}, prepare: func(settings []string) (overload, error) {
		if javaLayout.MatchString(settings[0]) {
			return overload{}, errors.New("Format takes a layout of Go's, such as 2006-01-02; formatDate(time, layout) takes one of Java's") //nolint:staticcheck // a name
		}
		return timeFormatting(func(t time.Time) string { return t.Format(settings[0]) }, settings[0]), nil
	}}},
	".Hours":        {one(Duration, Float, sure(time.Duration.Hours))},
	".Minutes":      {one(Duration, Float, sure(time.Duration.Minutes))},
	".Seconds":      {one(Duration, Float, sure(time.Duration.Seconds))},
	".Milliseconds": {one(Duration, Int, sure(func(d time.Duration) int { return int(d.Milliseconds()) }))},
}

func inRange(t time.Time) (time.Time, error) {
	if year := t.Year(); year > maxYear || year < -maxYear {
		return t, errTimeRange
	}
	return t, nil
}

func durations(operation func(a, b time.Duration) (time.Duration, error)) func(a, b time.Duration) (time.Duration, error) {
	return func(a, b time.Duration) (time.Duration, error) {
		if result, err := operation(a, b); err == nil {
			return result, nil
		}
		return 0, errDurationRange
	}
}

func timePart[T ~int | ~int64](part func(time.Time) T) []overload {
	return []overload{one(Time, Int, func(t time.Time) (int, error) {
		_, err := inRange(t)
		return int(part(t)), err
	})}
}

// layoutAndZone reads the settings of date and formatDate.
func layoutAndZone(settings []string) (layout, zone string, err error) {
	settings = append(settings, "", "")
	if strings.Contains(settings[0], "2006") || strings.Contains(settings[0], "15:04") {
		err = errors.New("write the layout as Java does, such as yyyy-MM-dd HH:mm:ss")
	}
	return settings[0], settings[1], err
}

// timeReading reads text as --type time does.
func timeReading(settings []string) (overload, error) {
	layout, zone, err := layoutAndZone(settings)
	if err != nil {
		return overload{}, err
	}
	millis, err := values.ParseType("time:" + layout + "@" + zone)
	nanos, _ := values.ParseType("time-ns:" + layout + "@" + zone)
	return one(Text, Time, func(value Value) (time.Time, error) {
		text := appendText(nil, value)
		stored, err := millis.Parse(nil, text)
		if err == nil {
			return millis.Instant(stored), nil
		}
		if stored, tooFine := nanos.Parse(nil, text); tooFine == nil {
			return nanos.Instant(stored), nil
		}
		return time.Time{}, err
	}), err
}

func timeWriting(settings []string) (overload, error) {
	layout, zone, err := layoutAndZone(settings)
	if err != nil {
		return overload{}, err
	}
	format, err := values.NewTimeFormat(layout, zone)
	return timeFormatting(format, layout), err
}

func timeFormatting(format func(time.Time) string, layout string) overload {
	return one(Time, Text, sure(format)).growing(func([]Value) int { return stepWork * len(layout) })
}
