// Package reference makes the pages of docs/reference from the code. Only tests use it: they fail while a page is
// stale, and write it when "make docs" runs them.
package reference

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func moduleRoot() string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..")
}

// keep holds a page to a text.
func keep(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(moduleRoot(), "docs", "reference", name)
	text = "<!-- Made from the code by \"make docs\". Change the code, and not this page. -->\n\n" + text
	if os.Getenv("HBULK_WRITE_REFERENCE") != "" && os.Getenv("CI") == "" {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if kept, err := os.ReadFile(path); err != nil || string(kept) != text {
		t.Errorf("docs/reference/%s is not what the code gives: run make docs (%v)", name, err)
	}
}

var markdown = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`, "[", `\[`)

// prose keeps text from being taken for Markdown.
func prose(text string) string { return markdown.Replace(strings.Join(strings.Fields(text), " ")) }

func code(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(titles ...string) string {
	return "\n" + row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
