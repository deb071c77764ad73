package values

import (
	"fmt"
	"time"
)

// Zone returns the zone of a name such as Europe/Paris, or of an offset such as +01:00 or GMT+01:00. No name is UTC.
func Zone(name string) (*time.Location, error) {
	if zone, err := time.LoadLocation(name); err == nil && name != "Local" {
		return zone, nil
	}
	for _, layout := range []string{"Z07:00", "GMT-07:00", "UTC-07:00"} {
		if offset, err := time.Parse(layout, name); err == nil {
			_, seconds := offset.Zone()
			return time.FixedZone(name, seconds), nil
		}
	}
	return nil, fmt.Errorf("zone %q is not known", name)
}
