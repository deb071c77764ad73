package ingest

import (
	"slices"

	"github.com/hbulk/hbulk/internal/input/nested"
	"github.com/hbulk/hbulk/sources"
)

// describeWithPaths is sources.Describe for names that may be dotted paths. A header is told from a title by the
// names that it has, and of a path it has only the start.
func describeWithPaths(file sources.File, options sources.Options, expected []string) (sources.Layout, error) {
	layout, err := sources.Describe(file, options, expected)
	if err == nil && len(layout.Dialect.Separator) == 0 {
		return layout, nil
	}
	roots := slices.Clone(expected)
	for i, name := range expected {
		if splits := nested.Splits(name); len(splits) > 0 && !hasName(fieldNames(layout.Fields), name) {
			roots[i] = splits[0].Parent
		}
	}
	if slices.Equal(roots, expected) {
		return layout, err
	}
	second, secondErr := sources.Describe(file, options, roots)
	if secondErr != nil || slices.ContainsFunc(roots, func(name string) bool { return !hasName(fieldNames(second.Fields), name) }) {
		return layout, err
	}
	return second, nil
}
