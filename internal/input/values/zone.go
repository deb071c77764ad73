package values

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a static binary may run where there is no zone database
)

// shortIDs are the three-letter IDs of Java's TimeZone. ART, AST, BST and NST are left out: Java takes them for Cairo,
// Anchorage, Dhaka and Auckland, and people for other places.
var shortIDs = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "BET": "America/Sao_Paulo",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "EST": "-05:00", "HST": "-10:00", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata",
	"JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "MST": "-07:00", "NET": "Asia/Yerevan", "PLT": "Asia/Karachi", "PNT": "America/Phoenix",
	"PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

// zoneNames are what Java writes beside a time, in English. One that says whether it is summer is taken at its word.
var zoneNames = map[string]string{
	"EST": "-5", "EDT": "-4", "CST": "-6", "CDT": "-5", "MST": "-7", "MDT": "-6", "PST": "-8", "PDT": "-7", "AKST": "-9", "AKDT": "-8",
	"HST": "-10", "AST": "-4", "ADT": "-3", "NST": "-03:30", "NDT": "-02:30", "BRT": "-3", "BRST": "-2", "ART": "-3", "COT": "-5", "PET": "-5",
	"WET": "+0", "WEST": "+1", "BST": "+1", "CET": "+1", "CEST": "+2", "MET": "+1", "MEST": "+2", "EET": "+2", "EEST": "+3", "IDT": "+3",
	"MSK": "Europe/Moscow", "TRT": "+3", "WAT": "+1", "CAT": "+2", "SAST": "+2", "EAT": "+3", "PKT": "+5", "NPT": "Asia/Kathmandu",
	"ICT": "+7", "WIB": "+7", "WIT": "+9", "SGT": "Asia/Singapore", "MYT": "Asia/Kuala_Lumpur", "HKT": "+8", "JST": "+9", "KST": "+9",
	"AWST": "+8", "ACST": "+09:30", "ACDT": "+10:30", "AEST": "+10", "AEDT": "+11", "NZST": "+12", "NZDT": "+13",

	"Coordinated Universal Time": "+0", "Greenwich Mean Time": "+0", "British Summer Time": "+1",
	"Eastern Standard Time": "-5", "Eastern Daylight Time": "-4", "Central Standard Time": "-6", "Central Daylight Time": "-5",
	"Mountain Standard Time": "-7", "Mountain Daylight Time": "-6", "Pacific Standard Time": "-8", "Pacific Daylight Time": "-7",
	"Central European Time": "+1", "Central European Standard Time": "+1", "Central European Summer Time": "+2",
	"India Standard Time": "+05:30", "China Standard Time": "+8", "Japan Standard Time": "+9",
}

// knownZones keeps each zone of the database from being read again for every value.
var knownZones sync.Map

// Zone returns the zone that Java's ZoneId does: for a name such as Europe/Paris or PST, or an offset such as +01:00 or GMT+1. No name is UTC.
func Zone(name string) (*time.Location, error) {
	id := cmp.Or(shortIDs[name], name)
	if offset, rest, ok := cutOffset(id); ok && rest == "" {
		if offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, offset), nil
	}
	if known, ok := knownZones.Load(id); ok {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(id)
	if err != nil || strings.HasPrefix(strings.ToLower(id), "local") || strings.Contains(id, "//") {
		return nil, fmt.Errorf("zone %q is not known", name)
	}
	knownZones.Store(id, zone)
	return zone, nil
}

// cutOffset reads Z, or +8, +08, +0800, +08:00 or +08:00:00, which GMT, UTC or UT may stand before or in place of.
func cutOffset(text string) (seconds int, rest string, ok bool) {
	for _, prefix := range [...]string{"GMT", "UTC", "UT", "Z"} {
		if rest, ok = strings.CutPrefix(text, prefix); ok {
			break
		}
	}
	if len(rest) < 2 || (rest[0] != '+' && rest[0] != '-') || !isDigit(rest[1]) {
		return 0, rest, ok && (rest == "" || !isLetter(rest[0]))
	}
	sign, size := rest[0], min(leadingDigits(rest[1:]), 2)
	seconds, rest = 3600*numberOf(rest[1:1+size]), rest[1+size:]
	for _, unit := range [...]int{60, 1} {
		digits := strings.TrimPrefix(rest, ":")
		if leadingDigits(digits) < 2 || digits[0] > '5' {
			break
		}
		seconds, rest = seconds+unit*numberOf(digits[:2]), digits[2:]
	}
	if ok = seconds <= 18*3600; sign == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok
}

// cutZoneName returns the name or the ID that a text begins with.
func cutZoneName(text string) (name, rest string) {
	if before, _, found := strings.Cut(text, " Time"); found && zoneNames[before+" Time"] != "" {
		return text[:len(before)+len(" Time")], text[len(before)+len(" Time"):]
	}
	size, isID := 0, false
	for ; size < len(text); size++ {
		b := text[size]
		if isID = isID || (b == '/' && size > 0); !isLetter(b) && (!isID || (!isDigit(b) && strings.IndexByte("/_+-", b) < 0)) {
			break
		}
	}
	return text[:size], text[size:]
}

// offsetsAt returns those with which a zone's clocks show a local time: none if they skip it, and two if they repeat it.
func offsetsAt(local time.Time, zone *time.Location) (offsets [2]int, count int) {
	for _, nearby := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := local.Add(nearby).In(zone).Zone()
		if _, then := withOffset(local, offset).In(zone).Zone(); then == offset && (count == 0 || offset != offsets[0]) {
			offsets[count], count = offset, count+1
		}
	}
	return offsets, count
}

func withOffset(local time.Time, offset int) time.Time {
	return local.Add(-time.Duration(offset) * time.Second)
}

// inZone fails for a time of day that a change of the clocks skips or repeats.
func inZone(local time.Time, zone *time.Location) (time.Time, error) {
	if zone == time.UTC {
		return local, nil
	}
	switch offsets, count := offsetsAt(local, zone); count {
	case 0:
		return local, fmt.Errorf("does not occur in %s, where the clocks go forward then", zone)
	case 1:
		return withOffset(local, offsets[0]), nil
	}
	return local, fmt.Errorf("occurs twice in %s, where the clocks go back then: write it with its offset", zone)
}

// inNamedZone prefers the meaning that a name has in the user's own zone, as Java does: CST is also China's.
func inNamedZone(local time.Time, name string, own *time.Location) (time.Time, error) {
	offsets, count := offsetsAt(local, own)
	for _, offset := range offsets[:count] {
		if used, _ := withOffset(local, offset).In(own).Zone(); used == name {
			return withOffset(local, offset), nil
		}
	}
	id := cmp.Or(zoneNames[name], name)
	if name == "IST" {
		return local, errors.New("has IST, which India, Ireland and Israel all use: add the zone to the type, as in time@Asia/Kolkata")
	}
	zone, err := Zone(id)
	if err != nil || (id == name && shortIDs[name] != "") { // such an ID, written beside a time, is some other zone's name
		return local, fmt.Errorf("has the zone %q, which is not known: add a zone that uses this name to the type, as in time@Europe/Paris", name)
	}
	return inZone(local, zone)
}
