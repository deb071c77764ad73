package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hbulk/hbulk/testbed"
)

func narrow(t *testing.T, what, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(line) > 101 {
			t.Errorf("%s has a line of over 100 columns: %s", what, line)
		}
	}
}

func TestHelpIsInShortGroups(t *testing.T) {
	t.Parallel()
	for _, verb := range listedVerbs(t) {
		words := strings.Fields(verb)
		help := call(words).with("--help").exits(t, 0).stdout
		narrow(t, verb, help)
		if asTopic := (call{words[0], "help"}).with(words[1:]...).exits(t, 0).stdout; asTopic != help && words[len(words)-1] != "help" {
			t.Errorf("help %s differs from its --help:\n%s", verb, asTopic)
		}
		for group := range strings.SplitSeq(help, "\n\n") {
			if len(flagInHelp.FindAllString(group, -1)) > 20 || strings.HasPrefix(group, "Other flags") {
				t.Errorf("%s has flags that need a subject of their own:\n%s", verb, group)
			}
		}
	}
	groups := slices.DeleteFunc(strings.Split(bulkload("run", "--help").exits(t, 0).stdout, "\n\n"), func(group string) bool { return !flagInHelp.MatchString(group) })
	holds(t, groups[0], "Main flags:", "--table", "--create", "--key", "--salt", "--zk")
	holds(t, groups[len(groups)-1], "OpenTSDB", "--uid-table", "--special-chars")
}

// choicesIn returns the words that a refusal lists.
func choicesIn(refusal string) []string {
	list := regexp.MustCompile(`(?: use| none of| takes) (.*)`).FindStringSubmatch(refusal)
	if list == nil {
		return nil
	}
	list[1], _, _ = strings.Cut(list[1], ", or give ")
	return slices.DeleteFunc(regexp.MustCompile(`\b[a-z][a-z0-9_-]+`).FindAllString(list[1], -1), func(word string) bool {
		return slices.Contains([]string{"or", "with", "type", "both"}, word)
	})
}

func TestTheTopicsCoverWhatTheProgramKnows(t *testing.T) {
	t.Parallel()
	build := bulkload("build", "../examples/orders.csv", "--dry-run", "--key", "{id}")
	refused := func(flags ...string) []string { return choicesIn(build.with(flags...).exits(t, 2).stderr) }
	found := func(pattern, file string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			names = append(names, match[1])
		}
		return names
	}
	for topic, names := range map[string][]string{
		"types":       refused("--type", "id=?"),
		"keys":        append(refused("--key", "{id|?}"), refused("--salt", "?:4")...),
		"formats":     refused("--format", "?"),
		"expressions": found("[`(, ](?:[td]\\.)?([a-zA-Z]\\w+\\()", "../docs/shaping.md"),
		"exit-codes":  append(found(`Code = "(\w+)"`, "../internal/fault/fault.go"), found(`exit\w+ += (\d+)`, "../internal/cli/outcome.go")...),
	} {
		text := bulkload("help", topic).exits(t, 0).stdout
		if narrow(t, topic, text); len(names) < 10 {
			t.Errorf("%s: the test has found only %q", topic, names)
		}
		holds(t, text, names...)
		holds(t, bulkload("--help").exits(t, 0).stdout, "bulkload help "+topic)
	}
	holds(t, copytable("help", "exit-codes").exits(t, 0).stdout, "130")
}

func TestAMistypedNameGetsTheNearestRightOne(t *testing.T) {
	t.Parallel()
	events := writeFile(t, "a.jsonl", `{"id":1,"amount":2,"line1":3}`)
	build := bulkload("build", "../examples/orders.csv", "--dry-run")
	keyed := build.with("--key", "{id}")
	for _, c := range []struct {
		call   call
		code   int
		phrase string
	}{
		{keyed.with("--slat", "4"), 2, "unknown flag: --slat; did you mean --salt?"},
		{keyed.with("--max_errors=4"), 2, "did you mean --max-errors?"},
		{keyed.with("-table", "t"), 2, "did you mean --table?"},
		{keyed.with("--Quiet"), 2, "did you mean --quiet?"},
		{keyed.with("--snapshot-before", "s"), 2, "it belongs to importtsv, load, run\n"},
		{keyed.with("--unheard-of"), 2, "unknown flag: --unheard-of\n"},
		{copytable("run", "--from-tabel", "t"), 2, "did you mean --from-table?"},
		{bulkload("help", "tpyes"), 2, `did you mean "types"?`},
		{bulkload("docter"), 2, "try doctor"},
		{keyed.with("--job", writeFile(t, "a.yaml", "salt: 4\ncompresion: gz")), 2, `line 2: key "compresion": this command has no such flag; did you mean compression?`},
		{keyed.with("--job", writeFile(t, "a.yaml", "input: a.csv")), 2, "did you mean inputs?"},
		{build.with("--key", "{custmer}"), 1, `did you mean "customer"?`},
		{keyed.with("--type", "prise=decimal"), 1, `did you mean "price"?`},
		{keyed.with("--drop", "itme.name"), 1, `did you mean "item"?`},
		{keyed.with("--where", "quantiy == nil"), 2, "did you mean quantity?"},
		{bulkload("build", events, "--dry-run", "--key", "{id}", "--type", "amout=int32"), 0, `warning: a flag names field "amout", which no record at the top of the input has; did you mean "amount"?`},
	} {
		c.call.exits(t, c.code, c.phrase)
	}
	// A rare field that is named beside its neighbour is no mistake.
	if o := bulkload("build", events, "--dry-run", "--key", "{id}", "--type", "line1=int32", "--type", "line2=int32").exits(t, 0); strings.Contains(o.stderr, "did you mean") {
		t.Error(o.stderr)
	}
}

// offers returns what a shell is told for the last word of a command line.
func (c call) offers(t *testing.T) []string {
	t.Helper()
	lines := slices.Insert(slices.Clone(c), 1, "__completeNoDesc").lines(t)
	return lines[:len(lines)-1] // the last tells the shell how to go on
}

func TestCompletionOffersTheValuesThatAFlagTakes(t *testing.T) {
	t.Parallel()
	const root = "../snapshot/testdata/hbase"
	run := bulkload("run", "../examples/orders.csv", "--dry-run", "--key", "{id}", "--table", "t", "--regions", "2")
	points := bulkload("run", "--format", "opentsdb", "--dry-run", "--table", "t", writeFile(t, "points", "m 1 1 a=b\n"))
	snapshot := []string{"--snapshot", "nightly", "--root", root}
	for _, c := range []struct {
		call  call
		flags string
	}{
		{run, "bloom compression dialect encoding engine format log-format on-duplicate splits verify via"},
		{bulkload("run", t.TempDir(), "--new-files-only", "--key", "{id}", "--table", "t"), "on-changed"},
		{points, "floats"},
		{bulkload("load", root, "--table", "t"), "files"},
		{copytable("export", "--dir", t.TempDir()).with(snapshot...), "layout"},
		{copytable("export", "--dir", t.TempDir(), "--layout", "rows").with(snapshot...), "format"},
		{copytable("repair", "--table", "t").with(snapshot...), "masked remove"},
	} {
		for flag := range strings.FieldsSeq(c.flags) {
			var offered []string
			for _, offer := range c.call.with("--"+flag, "").offers(t) {
				offered = append(offered, strings.TrimSuffix(offer, ":"))
			}
			refusal := c.call.with("--"+flag, "?").in(siteOf(t)...).exits(t, 2).stderr
			if taken := choicesIn(refusal); !slices.Equal(slices.Sorted(slices.Values(offered)), slices.Sorted(slices.Values(taken))) || len(taken) < 2 {
				t.Errorf("--%s is completed with %q, and says: %s", flag, offered, refusal)
			}
		}
	}
	var schemes []string
	for _, scheme := range choicesIn(run.with("--salt", "?:4").exits(t, 2).stderr) {
		schemes = append(schemes, scheme+":")
	}
	sameCells(t, "salts", run.with("--salt", "").offers(t), append(schemes, "none"))
	testbed.Equal(t, "topics", bulkload("help", "ex").offers(t), []string{"expressions", "exit-codes"})
}

func TestCompletionKnowsFieldsAndTables(t *testing.T) {
	hbase := alongside(t)
	run := bulkload("run", writeFile(t, "a.csv", "id;price;$(touch x);prize\n1;2;3;4\n"))
	testbed.Equal(t, "fields", run.with("--type", "").offers(t), []string{"id=", "price=", "prize="})
	testbed.Equal(t, "types", run.with("--type", "price=f").offers(t), []string{"price=float32", "price=float64"})
	testbed.Equal(t, "a list", run.with("--drop", "id,pric").offers(t), []string{"id,price"})

	table := hbase.Create(nil, "d") + "_own"
	hbase.Run("create", table, "d")
	testbed.Equal(t, "tables", copytable("run", "--from-table", table[:len(table)-1]).offers(t), []string{table})
	testbed.Equal(t, "no cluster", bulkload("get", "--zk", closedPort(), "--table", table[:3]).offers(t), nil)

	script := bulkload("completion", "bash").exits(t, 0).stdout
	if o := finish(t, exec.Command("bash", "-c", script+"\ncomplete -p bulkload")); !strings.Contains(o.stdout, "bulkload") {
		t.Errorf("bash has not taken the script: %s", o.stderr)
	}
}
