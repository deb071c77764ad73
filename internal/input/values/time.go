package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	_ "time/tzdata" // a static binary may run where there is no zone database
)

// usualLayouts are the spellings that can be read without being told: the year comes first, or the
// month is a word.
var usualLayouts = func() (layouts []string) {
	for _, date := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2-Jan-2006", "2 January 2006",
		"Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "Mon, 2 Jan 2006",
	} {
		layouts = append(layouts, date)
		for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
				layouts = append(layouts, date+clock+zone)
			}
		}
	}
	return layouts
}()

var (
	dayOrMonthFirst = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}`)
	javaLetters     = map[string]string{
		"yyyy": "2006", "uuuu": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2",
		"EEEE": "Monday", "EEE": "Mon", "HH": "15", "H": "15", "hh": "03", "h": "3", "mm": "04", "m": "4", "ss": "05", "s": "5",
		"a": "PM", "XXX": "Z07:00", "XX": "Z0700", "X": "Z07", "Z": "Z0700", "SSS": "000", "SSSSSS": "000000", "SSSSSSSSS": "000000000",
	}
	epochUnits = map[string]time.Duration{
		"epoch-s": time.Second, "epoch-ms": time.Millisecond, "epoch-us": time.Microsecond, "epoch-ns": time.Nanosecond,
	}
)

// timeReader parses dates and times. It is safe for concurrent use.
type timeReader struct {
	given    string // the user's layout
	layouts  []string
	epoch    time.Duration // the unit of a plain number, if that is the layout
	zone     *time.Location
	lastUsed *atomic.Int32 // a column nearly always keeps to one spelling
}

func newTimeReader(layout, zone string) (timeReader, error) {
	r := timeReader{given: layout, layouts: usualLayouts, epoch: epochUnits[layout], lastUsed: new(atomic.Int32)}
	var err error
	if r.zone, err = Zone(zone); err != nil {
		return r, fmt.Errorf("%w: use a name such as Europe/Paris, or an offset such as +01:00", err)
	}
	if layout == "" || r.epoch != 0 {
		return r, nil
	}
	translated, err := fromJavaPattern(layout)
	r.layouts = []string{translated}
	return r, err
}

// fromJavaPattern turns a DateTimeFormatter pattern, which is what HBase's users know, into Go's form.
func fromJavaPattern(pattern string) (string, error) {
	var layout strings.Builder
	for rest := pattern; rest != ""; {
		run := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
		switch first := rest[0] | 0x20; {
		case rest[0] == '\'':
			var literal string
			literal, rest, _ = strings.Cut(rest[1:], "'")
			layout.WriteString(literal)
			continue
		case first >= 'a' && first <= 'z' && run != "T":
			if javaLetters[run] == "" {
				return "", fmt.Errorf("layout %q: %q is not supported; write it like yyyy-MM-dd HH:mm:ss.SSSXXX, or use epoch-s or epoch-ms", pattern, run)
			}
			layout.WriteString(javaLetters[run])
		default:
			run = rest[:1]
			layout.WriteString(run)
		}
		rest = rest[len(run):]
	}
	if strings.Contains(pattern, "d") && !strings.Contains(pattern, "M") {
		return "", fmt.Errorf("layout %q has a day and no month: the month is MM, and mm is the minute", pattern)
	}
	return layout.String(), nil
}

func (r timeReader) read(text string) (time.Time, error) {
	if r.epoch != 0 {
		count, err := ParseInt([]byte(text), 8)
		return timeIn(count, r.epoch), err
	}
	zone := r.zone
	if r.given == "" && (strings.HasSuffix(text, " UTC") || strings.HasSuffix(text, " GMT")) {
		text, zone = text[:len(text)-4], time.UTC
	}
	if r.given == "" && dayOrMonthFirst.MatchString(text) {
		return time.Time{}, errors.New("could have its day or its month first: give the layout, as in date:dd/MM/yyyy or date:MM/dd/yyyy")
	}
	first := int(r.lastUsed.Load())
	for i := range r.layouts {
		position := (first + i) % len(r.layouts)
		instant, err := time.ParseInLocation(r.layouts[position], text, zone)
		if err != nil {
			continue
		}
		if position != first {
			r.lastUsed.Store(int32(position))
		}
		if zone == time.UTC || strings.Contains(r.layouts[position], "Z07") {
			return instant, nil
		}
		return instant, checkLocalTime(instant, r.layouts[position], text)
	}
	if r.given != "" {
		return time.Time{}, fmt.Errorf("is not a real date or time of the form %s", r.given)
	}
	return time.Time{}, errors.New("is not a real date or time such as 2026-01-31 or 2026-01-31T08:00:00Z: " +
		"give its layout, as in time:yyyyMMddHHmm or time:epoch-s")
}

// checkLocalTime fails for a time of day that a change of the clocks skips or repeats.
func checkLocalTime(instant time.Time, layout, text string) error {
	written, _ := time.Parse(layout, text)
	if written.Hour() != instant.Hour() || written.Minute() != instant.Minute() {
		return fmt.Errorf("does not occur in %s, where the clocks go forward then", instant.Location())
	}
	_, offset := instant.Zone()
	for _, nearby := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, other := instant.Add(nearby).Zone()
		if _, atTwin := instant.Add(time.Duration(offset-other) * time.Second).Zone(); other != offset && atTwin == other {
			return fmt.Errorf("occurs twice in %s, where the clocks go back then: write it with its offset", instant.Location())
		}
	}
	return nil
}

func timeIn(count int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit))
}

// carriedTime reads a Date or Time.
func carriedTime(value []byte) time.Time {
	instant := time.UnixMilli(Int(value[:8]))
	if len(value) > 8 {
		instant = instant.Add(time.Duration(Int(value[8:])))
	}
	return instant
}

func appendTime(dst []byte, instant time.Time, unit time.Duration) ([]byte, error) {
	count := instant.Unix()*int64(time.Second/unit) + int64(instant.Nanosecond())/int64(unit)
	if instant.Nanosecond()%int(unit) != 0 {
		return nil, fmt.Errorf("is finer than %s: store it as time-us, time-ns or string", unit)
	}
	if !timeIn(count, unit).Equal(instant) {
		return nil, fmt.Errorf("does not fit in an int64 in units of %s", unit)
	}
	return binary.BigEndian.AppendUint64(dst, uint64(count)), nil
}

func formatTime(dst []byte, instant time.Time, dateOnly bool) []byte {
	if instant = instant.UTC(); dateOnly && instant.Equal(instant.Truncate(24*time.Hour)) {
		return instant.AppendFormat(dst, time.DateOnly)
	}
	return instant.AppendFormat(dst, time.RFC3339Nano)
}

// Millis returns what turns a source's values into int64 milliseconds since 1970. t is the type
// that the user gave the field, if any. Without one, a plain number counts milliseconds.
func (t Type) Millis(textOf Convert) Convert {
	anyTime, _ := ParseType("time")
	parse := func(dst, text []byte) ([]byte, error) {
		if t.IsTime() {
			stored, err := t.Parse(dst, text)
			if err != nil {
				return nil, err
			}
			return appendTime(stored[:len(dst)], timeIn(Int(stored[len(dst):]), t.unit).Truncate(time.Millisecond), time.Millisecond)
		}
		if count, err := ParseInt(text, 8); err == nil {
			return binary.BigEndian.AppendUint64(dst, uint64(count)), nil
		}
		return anyTime.Parse(dst, text)
	}
	return Chain(textOf, parse)
}
