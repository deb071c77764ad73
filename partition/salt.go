// Package partition decides where rows go. A [Salt] gives the prefix that hbulk puts before a key, which an
// application needs in order to read the row. [Splits] are the keys at which regions start.
package partition

import (
	"bytes"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// maxBuckets bounds the table of prefixes, and is beyond any sensible number of regions.
const maxBuckets = 1 << 20

// Salt spreads row keys over buckets by putting a prefix, chosen by a hash, in front of them.
// A nil *Salt is no salt: it leaves keys as they are.
type Salt struct {
	name      string
	scheme    scheme
	buckets   int
	width     int
	separator []byte
	prefixes  [][]byte // by bucket; for signed schemes the negative buckets come first
	sorted    [][]byte
}

// ParseSalt reads [SCHEME:]N[:width=W][:sep=TEXT]. It returns nil for "" and "none". The schemes:
//
//	crc32            IEEE CRC-32 mod N, in decimal, then "-" (the default)
//	phoenix          Phoenix's SALT_BUCKETS, one byte
//	hbasewd          HBaseWD's OneByteSimpleHash, one byte
//	hashcode         String.hashCode() % N, in decimal, then "-"
//	hashcode-abs     Math.abs(h) % N
//	hashcode-absmod  Math.abs(h % N)
//	hashcode-mask    (h & 0x7FFFFFFF) % N
//	hashcode-floor   Math.floorMod(h, N)
//	md5              the first hex digits of the MD5; N is 16, 256, 4096, ...
//
// Decimal prefixes are padded with zeros to the width of N-1, unless a width is given.
func ParseSalt(text string) (*Salt, error) {
	if text == "" || strings.EqualFold(text, "none") {
		return nil, nil
	}
	s, err := parseSalt(text)
	if err != nil {
		return nil, fmt.Errorf("salt %q: %w", text, err)
	}
	for bucket := s.lowestBucket(); bucket < s.buckets; bucket++ {
		s.prefixes = append(s.prefixes, s.prefix(bucket))
	}
	s.sorted = slices.Clone(s.prefixes)
	if lowest := s.scheme.lowest; lowest != nil && lowest(int32(s.buckets)) < 0 {
		s.sorted = append(s.sorted, s.prefix(lowest(int32(s.buckets))))
	}
	slices.SortFunc(s.sorted, bytes.Compare)
	s.sorted = slices.CompactFunc(s.sorted, bytes.Equal)
	return s, nil
}

func parseSalt(text string) (*Salt, error) {
	text, separator, hasSeparator := strings.Cut(text, ":sep=")
	text, width, hasWidth := strings.Cut(text, ":width=")
	name, count, hasName := strings.Cut(text, ":")
	if !hasName {
		name, count = "crc32", text
	}
	s := &Salt{name: strings.ToLower(name)}
	var known bool
	if s.scheme, known = schemes[s.name]; !known {
		return nil, fmt.Errorf("the scheme is none of %s", strings.Join(slices.Sorted(maps.Keys(schemes)), ", "))
	}
	var err error
	if s.buckets, err = strconv.Atoi(count); err != nil || s.buckets < 1 || s.buckets > s.scheme.form.maxBuckets() {
		return nil, fmt.Errorf("write [SCHEME:]N, where N is from 1 to %d", s.scheme.form.maxBuckets())
	}
	s.width, s.separator = s.defaultWidth(), s.defaultSeparator()
	if s.scheme.form == hexPrefix && s.buckets != 1<<(4*s.width) {
		return nil, fmt.Errorf("md5 keeps whole hex digits, so N is 16, 256, 4096, 65536 or %d", maxBuckets)
	}
	if hasSeparator {
		s.separator = []byte(separator)
	}
	if hasWidth {
		if s.width, err = strconv.Atoi(width); err != nil || s.width < 1 || s.width > 10 || s.scheme.form != decimalPrefix {
			return nil, fmt.Errorf("a width is from 1 to 10, and only for decimal prefixes")
		}
	}
	return s, nil
}

func (s *Salt) defaultWidth() int {
	switch s.scheme.form {
	case decimalPrefix:
		return len(strconv.Itoa(s.buckets - 1))
	case hexPrefix:
		return len(big.NewInt(int64(s.buckets - 1)).Text(16))
	}
	return 1
}

func (s *Salt) defaultSeparator() []byte {
	if s.scheme.form == decimalPrefix {
		return []byte("-")
	}
	return nil
}

func (s *Salt) lowestBucket() int {
	if s.scheme.signed {
		return 1 - s.buckets
	}
	return 0
}

func (s *Salt) prefix(bucket int) []byte {
	switch s.scheme.form {
	case decimalPrefix:
		return fmt.Appendf(nil, "%0*d%s", s.width, bucket, s.separator)
	case hexPrefix:
		return fmt.Appendf(nil, "%0*x%s", s.width, bucket, s.separator)
	}
	return append([]byte{byte(bucket)}, s.separator...)
}

// String returns the salt in the form that ParseSalt reads. Equal salts have equal strings.
func (s *Salt) String() string {
	if s == nil {
		return "none"
	}
	text := fmt.Sprintf("%s:%d", s.name, s.buckets)
	if s.width != s.defaultWidth() {
		text += fmt.Sprintf(":width=%d", s.width)
	}
	if !bytes.Equal(s.separator, s.defaultSeparator()) {
		text += ":sep=" + string(s.separator)
	}
	return text
}

// Prefix returns the prefix for a key whose hashed part is given. Do not change the result.
func (s *Salt) Prefix(hashed []byte) []byte {
	if s == nil {
		return nil
	}
	bucket := s.scheme.bucket(hashed, int32(s.buckets))
	if bucket < s.lowestBucket() {
		return s.prefix(bucket) // Java's abs of the lowest int stays negative
	}
	return s.prefixes[bucket-s.lowestBucket()]
}

// Append appends key with its salt.
func (s *Salt) Append(dst, key []byte) []byte { return append(append(dst, s.Prefix(key)...), key...) }

// Strip returns a salted row without its salt, and whether the salt is the right one for the rest.
func (s *Salt) Strip(row []byte) ([]byte, bool) {
	if s == nil {
		return row, true
	}
	for size := s.width + len(s.separator); size <= min(s.longestPrefix(), len(row)); size++ {
		if bytes.Equal(row[:size], s.Prefix(row[size:])) {
			return row[size:], true
		}
	}
	return row, false
}

// Cut returns a row without the prefix of whichever bucket it is in. It serves salts that hash only
// a part of the key, which Strip cannot check.
func (s *Salt) Cut(row []byte) ([]byte, bool) {
	if s == nil {
		return row, true
	}
	for size := min(s.longestPrefix(), len(row)); size > 0; size-- {
		if _, found := slices.BinarySearchFunc(s.sorted, row[:size], bytes.Compare); found {
			return row[size:], true
		}
	}
	return row, false
}

// longestPrefix allows for a minus sign, and for numbers wider than their padding.
func (s *Salt) longestPrefix() int { return max(s.width, s.defaultWidth()+1) + len(s.separator) }

// Prefixes returns the prefixes of all buckets in byte order; without a salt, one empty prefix.
func (s *Salt) Prefixes() [][]byte {
	if s == nil {
		return [][]byte{nil}
	}
	return slices.Clone(s.sorted)
}

// Splits returns the split points that give each bucket a region of its own.
func (s *Salt) Splits() Splits {
	if s == nil {
		return nil
	}
	var starts Splits
	for _, prefix := range slices.SortedFunc(slices.Values(s.prefixes), bytes.Compare)[1:] {
		starts = append(starts, bytes.Clone(prefix))
	}
	return starts
}
