package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that another may be a misspelling of, or "".
func Nearest(name string, known []string) (nearest string) {
	const longest = 100 // the work grows with the square
	name = strings.ToLower(name)
	least, leastLetters := min(len(name)/2, 3)+1, 0
	for _, other := range known {
		if max(len(name), len(other)) > longest {
			continue
		}
		lower := strings.ToLower(other)
		// Two swapped letters count as two edits, so a tie goes to the name with more of the same letters.
		edits, letters := levenshtein.ComputeDistance(name, lower), levenshtein.ComputeDistance(sortLetters(name), sortLetters(lower))
		if cmp.Or(edits-least, letters-leastLetters) < 0 {
			nearest, least, leastLetters = other, edits, letters
		}
	}
	return nearest
}

func sortLetters(word string) string { return string(slices.Sorted(slices.Values([]rune(word)))) }

// DidYouMean returns the end of a message that offers the nearest known name, or "" if none is near.
func DidYouMean(name string, known []string) string {
	if near := Nearest(name, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
