package sources

import (
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/hbulk/hbulk/internal/input/values"
)

// parquetCalendar says which of a file's values are counted in the hybrid calendar.
type parquetCalendar struct {
	dates, timestamps, int96 bool
	zone                     string // the writer's, if it is known
}

// calendarOf reads the keys that Spark and Hive leave in a footer.
func calendarOf(footer *metadata.FileMetaData) parquetCalendar {
	keys := map[string]*string{}
	for _, pair := range footer.KeyValueMetadata() {
		keys[pair.Key] = new(pair.GetValue())
	}
	var major, minor int
	switch version := keys["org.apache.spark.version"]; {
	case version != nil:
		if _, err := fmt.Sscanf(*version, "%d.%d", &major, &minor); err != nil {
			major = 4 // only the keys below can say otherwise
		}
	case keys["org.apache.spark.sql.parquet.row.metadata"] != nil && strings.HasPrefix(footer.GetCreatedBy(), "parquet-mr"):
		major = 2 // or older: Spark did not yet write its version
	default:
		proleptic := keys["writer.date.proleptic"]
		return parquetCalendar{dates: proleptic != nil && *proleptic == "false"}
	}
	var c parquetCalendar
	c.dates = major < 3 || keys["org.apache.spark.legacyDateTime"] != nil
	c.timestamps = c.dates
	c.int96 = major < 3 || (major == 3 && minor == 0) || keys["org.apache.spark.legacyINT96"] != nil
	if zone := keys["org.apache.spark.timeZone"]; zone != nil {
		c.zone = *zone
	}
	return c
}

// timeForm returns what appends the instants of a column.
func (l *parquetLeaf) timeForm(hybrid bool) func([]byte, time.Time) []byte {
	if !hybrid {
		return values.AppendCarried
	}
	var zone *time.Location
	return func(dst []byte, t time.Time) []byte {
		if t.Unix() >= firstZonedSecond {
			return values.AppendCarried(dst, t)
		}
		if zone == nil { // few files have such a time, and the others are readable whatever their zone
			var err error
			if zone, err = values.Zone(l.calendar.zone); err != nil {
				*l.failure = fmt.Errorf("column %q has a time before 1900, which depends on its writer's zone, and %w: "+
					"leave the column out with --drop", l.name, err)
				return dst
			}
		}
		return values.AppendCarried(dst, prolepticTime(t, zone))
	}
}
