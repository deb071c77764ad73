package partition

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbulk/hbulk/cell"
)

// The manual's Java and Python are held to the same vectors.
func TestSaltVectors(t *testing.T) {
	vectors, err := os.ReadFile("testdata/salts.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(vectors)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		c := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		c[1], c[2] = string(cell.Unescape(c[1])), string(cell.Unescape(c[2]))
		salt, err := ParseSalt(c[0])
		if err != nil {
			t.Fatal(err)
		}
		if got := string(salt.Append(nil, []byte(c[1]))); got != c[2]+c[1] {
			t.Errorf("%s of %q: got %q, want prefix %q", c[0], c[1], got, c[2])
		}
		if !slices.ContainsFunc(salt.Prefixes(), func(p []byte) bool { return string(p) == c[2] }) {
			t.Errorf("%s: %q is not among its prefixes", c[0], c[2])
		}
	}
}

func TestSaltProperties(t *testing.T) {
	specs := []string{"16", "crc32:100:width=1", "phoenix:256", "hbasewd:7", "hashcode:12", "hashcode-abs:3:sep=|", "md5:256"}
	rapid.Check(t, func(t *rapid.T) {
		salt, _ := ParseSalt(rapid.SampledFrom(specs).Draw(t, "salt"))
		if again, err := ParseSalt(salt.String()); err != nil || again.String() != salt.String() {
			t.Fatalf("%s reads back as %s, %v", salt, again, err)
		}
		key := []byte(rapid.String().Draw(t, "key"))
		row := salt.Append(nil, key)
		if stripped, ok := salt.Strip(row); !ok || !bytes.Equal(stripped, key) {
			t.Fatalf("Strip(%q) = %q, %v", row, stripped, ok)
		}
		splits := salt.Splits()
		if region := splits.Locate(row); region > 0 && !bytes.Equal(splits.Range(region).Start, salt.Prefix(key)) {
			t.Fatalf("%q is not in its bucket's region", row)
		}
	})
}

func TestBadSalts(t *testing.T) {
	for _, text := range []string{"0", "-1", "x", "sha:4", "phoenix:257", "md5:10", "phoenix:4:width=2", "16:4"} {
		if _, err := ParseSalt(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSplits(t *testing.T) {
	parsed, err := ParseSplits("\uFEFFm\r\n\n\\x01\nm\n")
	if err != nil {
		t.Fatal(err)
	}
	var samples []Sample
	for i := range 100 {
		samples = append(samples, Sample{fmt.Appendf(nil, "%02d", 99-i), 1})
	}
	for want, got := range map[string]Splits{
		"[55555555 aaaaaaaa]":                          HexSplits(3),
		"[25000000 50000000 75000000]":                 DecimalSplits(4),
		"[UUUUUUUU " + strings.Repeat(`\xAA`, 8) + "]": UniformSplits(3),
		`[\x01 m]`:   parsed,
		"[25 50 75]": EvenSplits(samples, 4),
		"[]":         EvenSplits([]Sample{{[]byte("a"), 5}, {[]byte("a"), 5}}, 4),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
