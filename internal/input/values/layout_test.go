package values

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// testdata/Layouts.java has a real JVM write the cases.
func TestLayoutsAndZonesAreReadAsJavaReadsThem(t *testing.T) {
	cases, err := os.ReadFile("testdata/layouts.tsv")
	if err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(cases)) {
		c := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		want, _ := time.Parse(time.RFC3339, c[3])
		names := []string{"time-ns:" + c[0] + "@" + c[1]}
		if strings.Contains(c[0], "zzz yyyy") || strings.Contains(c[0], "'['VV") { // as Java's toString writes them
			names = append(names, "time-ns@"+c[1])
		}
		for _, name := range names {
			if got, err := typeOf(t, name).Parse(nil, []byte(c[2])); err != nil {
				t.Errorf("%s: %q %v", name, c[2], err)
			} else if Int(got) != want.UnixNano() {
				t.Errorf("%s: %q gives %v, and %v in Java", name, c[2], time.Unix(0, Int(got)).UTC(), want)
			}
		}
	}
}

func TestATimeThatDoesNotFitItsLayoutIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"yyyyMMddHHmmssSSS", "2023070413141512", "of the form"}, {"yyyyMMdd", "2023071", "of the form"}, {"yyyyMMdd", "202307041", "of the form"},
		{"dd.MM.yyyy", "30.02.2023", "not a real"}, {"dd.MM.yyyy", "00.02.2023", "not a real"}, {"dd.MM.yyyy", "01.02.23", "not a real"},
		{"yyyyDDD", "2023366", "not a real"}, {"HH:mm", "24:01", "not a real"}, {"ss.SSS", "01.5", "not a real"}, {"HH X", "01 +19", "not a real"},
		{"hh:mm", "12:30", "is HH"}, {"hh:mm", "13:30", "is HH"}, {"HH:mm a", "01:30 PM", "is hh"}, {"hh:mm a", "13:30 PM", "not a real"},
		{"EEE yyyy-MM-dd", "Mon 2023-07-04", "Tuesday"}, {"HH z", "01 IST", "India"}, {"HH z", "01 XYZ", "not known"}, {"HH z", "01 SST", "not known"},
		{"HH VV", "01 Local", "not known"}, {"yyyy-MM-dd HH:mm VV", "2026-10-25 02:30 Europe/Paris", "twice"},
	} {
		if got, err := typeOf(t, "time:"+c[0]).Parse(nil, []byte(c[1])); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s %q gives %X, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
	for name, advice := range map[string]string{"date:YYYY-MM-dd": "is yyyy", "date:yyyy-MM-DD": "is dd", "time:HH Uhr": "single quotes", "time@BST": "Europe/Paris"} {
		if _, err := ParseType(name); !strings.Contains(fmt.Sprint(err), advice) {
			t.Errorf("%s: %v; want %q", name, err, advice)
		}
	}
}

func TestNoLayoutOrTextCausesAPanic(t *testing.T) {
	pieces := func(all string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.SampledFrom(strings.Split(all, "|")), 0, 6)
	}
	rapid.Check(t, func(r *rapid.T) {
		parsed, err := ParseType("time:" + strings.Join(pieces("yy|M|MMM|d|D|E|a|h|s|S|n|X|z|[|]|'|.| |é").Draw(r, "layout"), ""))
		if text := strings.Join(pieces("0|12|999999999|+|-|:|.|[|]| |GMT|Z|Jan|PM|/| Time|é").Draw(r, "text"), ""); err == nil {
			if stored, err := parsed.Parse(nil, []byte(text)); err == nil && len(stored) != 8 {
				r.Fatalf("%q gives %X", text, stored)
			}
		}
	})
}
