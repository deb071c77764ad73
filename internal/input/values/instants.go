package values

import (
	"encoding/binary"
	"time"
)

// Instant reads a stored value of a type that IsTime.
func (t Type) Instant(stored []byte) time.Time { return timeIn(Int(stored), t.unit).UTC() }

// CarriedInstant reads a value of the form Date or Time.
func CarriedInstant(value []byte) time.Time { return carriedTime(value).UTC() }

// AppendCarried appends a value of the form Time.
func AppendCarried(dst []byte, instant time.Time) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(instant.UnixMilli()))
	if nanos := instant.Nanosecond() % 1e6; nanos != 0 {
		dst = binary.BigEndian.AppendUint32(dst, uint32(nanos))
	}
	return dst
}
