package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/jobs"
)

func jobFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "job.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestVariables(t *testing.T) {
	for _, c := range []struct {
		file string
		vars []string
		code int
		want string // among the settings or the messages
	}{
		{"inputs: ['/in/${day}']\ntable: t_${day}", []string{"day=05"}, 0, `["/in/05"] table="t_05"`},
		{"table: ${a}", []string{"a=x\nkey: [${b}, '$${']"}, 0, `table="x\nkey: [${b}, '$${']" key=""`},
		{"table: $${a}$a${a}", []string{"a=1=2"}, 0, `table="${a}$a1=2"`},
		{"key: '${a}-{id}'", []string{`a={x|y}\x00`}, 0, `key="\\x7Bx\\x7Cy\\x7D\\x5Cx00-{id}"`},
		{"table: ${a}${b}${c}\nvar: {a: 1, b: 2, c: ''}", []string{"b=3"}, 0, `table="13"`},
		{"hadoop-option:\n  ${a}: $${user.name}", []string{"a=q"}, 0, `["q=${user.name}"]`},
		{"drop: ${a}", []string{"a=x"}, 0, `drop=["x"]`},
		{"drop: ${a}", []string{"a=x,y"}, 2, "would change the items"},
		{"table: t\ninputs:\n  - a\n  - ${day}", nil, 2, `line 4: key "inputs": ${day} is not set`},
		{"table: ${a}\nkey: ${id}", []string{"a=1"}, 2, `line 2: key "key": ${id} is not set`},
		{"table: ${a", []string{"a=1"}, 2, "is not of the form"},
		{"table: ${day}\nvar: [day=1]", []string{"dya=2"}, 2, "nothing uses --var dya"},
		{"table: t${a}", []string{"a="}, 2, "a is empty"},
		{"table: t", []string{"a"}, 2, "write NAME=VALUE"},
		{"inputs: [/in/${day}]", []string{"day=1"}, 2, "needs quotes"},
		// These are files of the first release.
		{"key: 'US${id}'\nhadoop-option: ['q=${queue}']\ntable: ${a.b}", nil, 0, `table="${a.b}" key="US${id}" drop=[] ["q=${queue}"]`},
		{"key: '${day}'", nil, 0, "warning: no --var is given"},
	} {
		args, settings := []string{"--job", jobFile(t, c.file)}, ""
		for _, text := range c.vars {
			args = append(args, "--var", text)
		}
		code, messages := runCommand(t, io.Discard, args, func(app *App, job *cobra.Command) {
			f := job.Flags()
			table, key, drop, options := f.String("table", "", ""), f.String("key", "", ""), f.StringSlice("drop", nil, ""), f.StringArray("hadoop-option", nil, "")
			job.Args, job.RunE = cobra.ArbitraryArgs, func(_ *cobra.Command, inputs []string) error {
				settings = fmt.Sprintf("%q table=%q key=%q drop=%q %q", inputs, *table, *key, *drop, *options)
				return app.Finish(&jobs.Report{}, nil)
			}
		})
		if code != c.code || !strings.Contains(settings+messages, c.want) {
			t.Errorf("%q with %q: exit code %d: %s%s", c.file, c.vars, code, settings, messages)
		}
	}
	if code, _ := runJob(t, io.Discard, &jobs.Report{}, nil, "--var", "a=1"); code != exitUsage {
		t.Errorf("--var without a file: exit code %d", code)
	}
}
