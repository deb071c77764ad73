package expression

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"unicode/utf16"

	"github.com/twmb/murmur3"
)

var hashFunctions = table{
	"md5":     hashes(Text, func(data []byte) string { sum := md5.Sum(data); return hex.EncodeToString(sum[:]) }),
	"sha1":    hashes(Text, func(data []byte) string { sum := sha1.Sum(data); return hex.EncodeToString(sum[:]) }),
	"sha256":  hashes(Text, func(data []byte) string { sum := sha256.Sum256(data); return hex.EncodeToString(sum[:]) }),
	"crc32":   hashes(Int, func(data []byte) int { return int(crc32.ChecksumIEEE(data)) }),
	"murmur3": hashes(Int, func(data []byte) int { return int(murmur3.Sum32(data)) }),
	"hashCode": {one(Text, Int, sure(func(text string) int { // Java's String.hashCode
		var hash int32
		for _, unit := range utf16.Encode([]rune(text)) {
			hash = 31*hash + int32(unit)
		}
		return int(hash)
	}))},
}

// hashes take text, bytes, or an integer by its digits, as a key's template does.
func hashes[R any](gives Kind, hash func([]byte) R) []overload {
	run := sure(func(value Value) R { return hash(appendText(nil, value)) })
	return []overload{one(Bytes, gives, run), one(Int, gives, run)}
}
