package reference

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced      = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/reference/*.md"} {
		found, _ := filepath.Glob(filepath.Join(moduleRoot(), pattern))
		pages = append(pages, found...)
	}
	read := func(page string) string {
		text, _ := os.ReadFile(page) // it has no anchors then
		return fenced.ReplaceAllString(string(text), "")
	}
	linked := map[string]bool{filepath.Join(moduleRoot(), "README.md"): true}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(read(page), -1) {
			target, anchors := page, []string{""}
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
				linked[target] = true
			}
			for _, title := range heading.FindAllStringSubmatch(read(target), -1) {
				anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			if _, err := os.Stat(target); err != nil || !slices.Contains(anchors, match[2]) {
				t.Errorf("%s: the link %s leads nowhere", filepath.Base(page), match[0][1:])
			}
		}
	}
	for _, page := range pages {
		if !linked[page] {
			t.Errorf("no link leads to %s", page)
		}
	}
}
