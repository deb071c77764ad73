package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/sources"
)

// parseOnly tells the fields that --only names from the objects whose members it stores.
func (r *Rules) parseOnly() error {
	for _, text := range r.Only {
		name, isSpread := strings.CutSuffix(strings.TrimSpace(text), ".*")
		switch {
		case name == "" || name == "*":
			return fmt.Errorf("--only %q: write the names of fields, or OBJECT.* for the members of one", text)
		case containsName(r.Drop, name):
			return fmt.Errorf("--only and --drop both name field %q", name)
		case !isSpread:
			r.name("--only", name)
		case !containsName(r.spreads, name):
			r.spreads = append(r.spreads, name)
		}
	}
	return nil
}

// uses returns the flags that name a field, other than --type and --set, which only say what it holds.
func (r *Rules) uses(field string) (flags []string) {
	for _, use := range r.named {
		if use[1] != "--type" && use[1] != "--set" && sources.NameKey(use[0]) == sources.NameKey(field) {
			flags = append(flags, use[1])
		}
	}
	return flags
}

// ownCell reports whether a field goes to the default family under its own name.
func (r *Rules) ownCell(field string) bool {
	uses := r.uses(field)
	if len(r.Only) == 0 {
		return len(uses) == 0
	}
	if slices.Contains(uses, "--only") {
		return !slices.ContainsFunc(r.placements, func(p placement) bool { return sources.NameKey(p.field) == sources.NameKey(field) })
	}
	return len(uses) == 0 && r.memberName(field) != "" && containsName(r.Named(), field)
}

// memberName returns a field's name within an object whose members --only stores, or "".
func (r *Rules) memberName(field string) string {
	for _, split := range nested.Splits(field) {
		if containsName(r.spreads, split.Parent) && !strings.Contains(split.Member, ".") {
			return split.Member
		}
	}
	return ""
}
