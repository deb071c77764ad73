package history

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// sampleSize bounds a record at about 11 kB, however many files its job has.
const sampleSize = 1000

// Files stands for the files that a job has loaded.
type Files struct {
	Count int `json:"count"`
	// Sample is the smallest hashes of the files, 8 bytes each, which is a fair sample where it is not all of them.
	Sample []byte `json:"sample"`
}

// Hash stands for one version of one file.
type Hash uint64

func hashOf(parts ...string) Hash {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Hash(binary.BigEndian.Uint64(sum[:]))
}

// HashOf returns the hash of a file, given its URL and what tells its versions apart.
func HashOf(url, version string) Hash { return hashOf(url, version) }

// FilesOf returns what a record keeps of files.
func FilesOf(hashes []Hash) Files {
	sorted := slices.Compact(slices.Sorted(slices.Values(hashes)))
	files := Files{Count: len(sorted)}
	for _, hash := range sorted[:min(len(sorted), sampleSize)] {
		files.Sample = binary.BigEndian.AppendUint64(files.Sample, uint64(hash))
	}
	return files
}

// Hashes returns those of the sample.
func (f Files) Hashes() (hashes []Hash) {
	for rest := f.Sample; len(rest) >= 8; rest = rest[8:] {
		hashes = append(hashes, Hash(binary.BigEndian.Uint64(rest)))
	}
	return hashes
}

// Whole reports whether the sample has every file.
func (f Files) Whole() bool { return len(f.Sample) == 8*f.Count }
