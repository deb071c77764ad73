package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// blocksOf returns the code in one language on a page of the manual.
func blocksOf(page, language string) (blocks []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(string(must(os.ReadFile("../docs/"+page))), -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	return blocks
}

// The tutorial's commands run in one shell, with a cluster of their own. Each line of a block of text must then be
// among what the commands before it have printed, where an ellipsis stands for anything.
func TestTutorial(t *testing.T) {
	testbed.Use(t) // for its rule on skipping, and so that the testbed is built
	const divider = "\n--- the next block ---\n"
	var script string
	var expected [][]string
	for _, block := range codeBlock.FindAllStringSubmatch(string(must(os.ReadFile("../docs/tutorial.md"))), -1) {
		if block[1] == "sh" {
			script, expected = script+block[2]+fmt.Sprintf("printf %%s '%s'\n", divider), append(expected, nil)
		} else {
			expected[len(expected)-1] = strings.Split(strings.TrimSpace(block[2]), "\n")
		}
	}
	state, scratch := t.TempDir(), t.TempDir()
	shell := func(script string) *exec.Cmd {
		command := exec.Command("sh", "-ec", script)
		command.Dir = ".."
		command.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return regexp.MustCompile(`^(HBASE_CONF_DIR|HADOOP_|HBULK_TESTBED|MAKE)`).MatchString(variable)
		}), "HBULK_LOCAL="+state, "TMPDIR="+scratch)
		return command
	}
	t.Cleanup(func() { check(t, shell("make -s hbase-stop").Run()) })

	// A second shell gets the same cluster, which has outlived the first.
	first := finish(t, shell("make -s hbase"))
	o := finish(t, shell(script))
	if first.code != 0 || o.code != 0 || strings.Contains(o.stderr, "Starting HBase") || strings.Contains(o.stderr, "warning") {
		t.Fatalf("exit codes %d and %d\n%s%s%s", first.code, o.code, first.stderr, o.stdout, o.stderr)
	}
	printed := strings.Split(o.stdout, divider)
	for i, lines := range expected {
		for _, line := range lines {
			if !regexp.MustCompile(`(?m)^ *` + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*") + `$`).MatchString(printed[i]) {
				t.Errorf("the tutorial shows %q, and its commands print:\n%s", line, printed[i])
			}
		}
	}
	if strings.Contains(o.stdout[strings.Index(o.stdout, "replaced"):], "1004\t") {
		t.Errorf("the refresh has left order 1004:\n%s", o.stdout)
	}
	for _, entry := range must(os.ReadDir(scratch)) {
		if strings.HasPrefix(entry.Name(), "hbulk-testbed-") {
			t.Errorf("the stopped cluster has left %s", entry.Name())
		}
	}
}

// With --help in it, a command line is parsed and nothing runs.
func TestTheManualsCommandsHaveRealFlags(t *testing.T) {
	t.Parallel()
	commandLine := regexp.MustCompile(`(?m)(?:^|\| |^[A-Z_]+=\S+ )((?:bulkload|copytable) .*)$`)
	found := 0
	for _, page := range append(must(filepath.Glob("../docs/*.md")), "../README.md") {
		for _, block := range blocksOf(filepath.Join("..", "docs", page), "sh") {
			for _, match := range commandLine.FindAllStringSubmatch(strings.NewReplacer("\\\n", "", `"$HBULK_MEMORY"`, "1GiB").Replace(block), -1) {
				words := shellWords(match[1])
				if end := slices.IndexFunc(words, func(word string) bool { return slices.Contains([]string{"#", "|", ">", "2>>"}, word) }); end >= 0 {
					words = words[:end]
				}
				found++
				call(slices.Insert(words, 2, "--help")).exits(t, 0)
			}
		}
	}
	if found < 150 {
		t.Errorf("only %d commands were found", found)
	}
}
