package guess

import (
	"fmt"
	"maps"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hbulk/hbulk/sources"
)

const (
	longestKeyPart = 200
	// mostCandidates bounds the combinations that are tried.
	mostCandidates = 12
	mostKeyParts   = 4
)

var idName = regexp.MustCompile(`(?i:(^|[^a-z])(id|key|uuid|guid|pk|no|nr|number|sku|line|seq|version)$)|[a-z](Id|ID|Key)$`)

// cost says how unlikely a field is to be a part of a key. In a small sample, much is unique by chance.
func (c *column) cost() int {
	switch kind := c.kind(); {
	case slices.Contains([]string{"id", "_id", "key", "rowkey", "row_key"}, sources.NameKey(c.name)):
		return 1
	case idName.MatchString(strings.TrimSpace(c.name)):
		return 2
	case c.isTime():
		return 5
	case kind == "decimal" || kind == "bool" || strings.HasPrefix(kind, "float") || c.holds[' ']:
		return 16
	}
	return 6
}

// chooseKey returns the fields of the key, or none if that has to be a hash of the whole row.
func (j *Job) chooseKey(s *sample) []*column {
	different := s.differentRows()
	j.Repeats = s.rows - int64(len(different))
	var key []*column
	for _, combination := range s.combinations() {
		if isUnique(combination, different) {
			key = combination
			break
		}
	}
	if key == nil {
		j.hashWholeRows(s)
		return nil
	}
	var parts []string
	for _, c := range key {
		parts = append(parts, "{"+strings.TrimSpace(c.name)+"}")
		if strings.HasPrefix(c.kind(), "int") && c.uneven {
			j.KeyNotes = append(j.KeyNotes, fmt.Sprintf("Keys sort as text, so 10 comes before 9. For the order of numbers, write {%s|pad:%d}.", c.name, c.longest+3))
		}
	}
	if j.Key = strings.Join(parts, separatorFor(key)); len(key) == len(s.columns) {
		j.StoredKey = key[len(key)-1].name
	}
	return key
}

// differentRows returns the numbers of the rows that are not the same as an earlier one.
func (s *sample) differentRows() (rows []int) {
	seen := make(map[uint64]bool, len(s.rowHashes))
	for row, hash := range s.rowHashes {
		if !seen[hash] {
			seen[hash], rows = true, append(rows, row)
		}
	}
	return rows
}

// combinations returns the sets of fields that could be a key, the likeliest first. Times come last in each.
func (s *sample) combinations() (all [][]*column) {
	candidates := slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool {
		return c.filled < s.rows || c.longest > longestKeyPart || c.nested || len(c.forms) > 1 || !c.canBeNamed() || strings.ContainsAny(c.name, "{}|")
	})
	slices.SortStableFunc(candidates, func(a, b *column) int { return a.cost() - b.cost() })
	candidates = candidates[:min(len(candidates), mostCandidates)]
	place := func(c *column) int {
		if c.isTime() {
			return len(s.columns) + slices.Index(s.columns, c)
		}
		return slices.Index(s.columns, c)
	}
	slices.SortFunc(candidates, func(a, b *column) int { return place(a) - place(b) })
	byCost := map[int][][]*column{}
	for set := uint(1); set < 1<<len(candidates); set++ {
		if bits.OnesCount(set) > mostKeyParts {
			continue
		}
		var combination []*column
		cost := 0
		for i, c := range candidates {
			if set&(1<<i) != 0 {
				combination, cost = append(combination, c), cost+c.cost()
			}
		}
		if combination[0].isTime() { // two things happen at one time sooner or later
			cost += 7
		}
		byCost[cost] = append(byCost[cost], combination)
	}
	for _, cost := range slices.Sorted(maps.Keys(byCost)) {
		all = append(all, byCost[cost]...)
	}
	return all
}

func isUnique(key []*column, rows []int) bool {
	const odd = 0x9E3779B97F4A7C15
	seen := map[uint64]bool{}
	for _, row := range rows {
		var hash uint64
		for _, c := range key {
			hash = bits.RotateLeft64(hash*odd, 23) + c.hashes[row]
		}
		if seen[hash] {
			return false
		}
		seen[hash] = true
	}
	return true
}

// separatorFor returns one that cannot make the keys of a-b, c and of a, b-c the same.
func separatorFor(key []*column) string {
	for _, separator := range []byte("-_:/#") {
		if !slices.ContainsFunc(key[:len(key)-1], func(c *column) bool { return c.holds[separator] }) {
			return string(separator)
		}
	}
	return `\x00`
}

// hashWholeRows makes a key with which no row can take the place of a different one.
func (j *Job) hashWholeRows(s *sample) {
	const fieldsEach = 16 // an expression has a limit, so each goes on from the hash of the one before
	name := "row_hash"
	for s.byName[name] != nil {
		name += "_"
	}
	var parts []string
	for _, c := range s.columns {
		if c.filled == 0 || !utf8.ValidString(c.name) {
			continue
		}
		field, convert := "$env["+strconv.Quote(c.name)+"]", "string"
		if c.kind() == "bytes" {
			convert = "hex"
		}
		parts = append(parts, fmt.Sprintf(`(%s == nil ? "" : %s(%[1]s))`, field, convert))
	}
	for some := range slices.Chunk(parts, fieldsEach) {
		if len(j.KeyFormulas) > 0 {
			some = append([]string{name}, some...)
		}
		j.KeyFormulas = append(j.KeyFormulas, name+"=md5("+strings.Join(some, ` + "\x1f" + `)+")")
	}
	j.Key = "{" + name + "}"
}

// whyHot says why new rows would all go to one region if their keys began with this field, or returns "".
func (c *column) whyHot(rows int64) string {
	least, _ := strconv.ParseFloat(string(c.least), 64)
	most, _ := strconv.ParseFloat(string(c.most), 64)
	beginnings := 0
	for _, begins := range c.begins {
		if begins {
			beginnings++
		}
	}
	switch steps := c.rises + c.falls; {
	case c.isTime():
		return "is a time"
	case strings.HasPrefix(c.kind(), "int") && steps > 0 && most-least < 10*float64(rows):
		return "looks like a counter"
	case beginnings > 10: // as a sorted dump of hashes or of names has
		return ""
	case steps > 0 && 10*min(c.rises, c.falls) < steps:
		return "is in order from row to row"
	}
	return ""
}
