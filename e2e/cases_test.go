package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

// Each folder in testdata/inputs has files as some other program writes them, and in "args" the words that follow
// "bulkload build", quoted as for a shell. "expected" has the cells, or "message" the phrases of the refusal, one a line.
func TestFilesThatPeopleHave(t *testing.T) {
	const root = "testdata/inputs"
	cases, err := os.ReadDir(root)
	check(t, err)
	for _, c := range cases {
		t.Run(c.Name(), func(t *testing.T) {
			folder, dir := filepath.Join(root, c.Name()), t.TempDir()
			command := bulkload("build", "--dir", dir).with(shellWords(strings.Join(linesOf(t, folder, "args"), " "))...).command()
			command.Dir = folder
			o := finish(t, command)
			if _, err := os.Stat(filepath.Join(folder, "message")); errors.Is(err, fs.ErrNotExist) {
				if o.code != 0 {
					t.Fatalf("exit code %d\n%s", o.code, o.stderr)
				}
				testbed.Equal(t, "cells", bulkload("cat", dir).lines(t), linesOf(t, folder, "expected"))
				return
			}
			for _, phrase := range linesOf(t, folder, "message") {
				if (o.code != 1 && o.code != 2) || !strings.Contains(o.stderr, phrase) {
					t.Errorf("exit code %d, want a refusal with %q:\n%s", o.code, phrase, o.stderr)
				}
			}
		})
	}
}

func linesOf(t testing.TB, folder, name string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, name))
	check(t, err)
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// shellWords splits a command line at the spaces that are outside single and double quotes.
func shellWords(line string) (words []string) {
	var word strings.Builder
	quote, begun := rune(0), false
	for _, c := range line + " " {
		switch {
		case quote == 0 && (c == '\'' || c == '"'):
			quote, begun = c, true
		case c == quote:
			quote = 0
		case quote != 0 || c != ' ':
			word.WriteRune(c)
			begun = true
		case begun:
			words, begun = append(words, word.String()), false
			word.Reset()
		}
	}
	return words
}
