package reference

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hbulk/hbulk/internal/cli"
)

// Command keeps the pages of a command's flags and of its job files.
func Command(t *testing.T, build func(*cli.App) *cobra.Command) {
	app, root := cli.New(build)
	verbs := slices.DeleteFunc(slices.Clone(root.Commands()), func(verb *cobra.Command) bool { return !verb.IsAvailableCommand() })
	keep(t, root.Name()+"-flags.md", flagsPage(root.Name(), app.Subjects(), verbs))
	jobVerbs := slices.DeleteFunc(verbs, func(verb *cobra.Command) bool { return verb.Flags().Lookup("job") == nil })
	keep(t, root.Name()+"-job-files.md", jobFilesPage(root.Name(), app.Subjects(), jobVerbs))
}

func flagsPage(program string, subjects []cli.Subject, verbs []*cobra.Command) string {
	page := fmt.Sprintf("# The commands and flags of %s\n\n`%[1]s COMMAND --help` shows the flags of one command, with examples.\n", program)
	page += header("Command", "What it does")
	for _, verb := range verbs {
		page += row(code(verb.Use), prose(cli.About(verb)))
	}
	return page + bySubject(subjects, verbs, header("Flag", "Meaning", "Commands"), func(flag *pflag.Flag) []string {
		spelling := code(cli.Spelling(flag))
		if flag.Shorthand != "" {
			spelling += ", " + code("-"+flag.Shorthand)
		}
		return []string{spelling, prose(capitalized(cli.Meaning(flag)))}
	})
}

func jobFilesPage(program string, subjects []cli.Subject, verbs []*cobra.Command) string {
	page := fmt.Sprintf(`# The keys of %s's job files

A job file is YAML that ~%[1]s COMMAND --job FILE~ reads. Each key means what the [flag of its name](%[1]s-flags.md) means, and may have ~_~ in place
of ~-~. The key ~inputs~ is a list that takes the place of the command's arguments. A list of ~KEY=VALUE~ can also be written as a map.
[Scripting](../scripting.md#job-files) explains variables, and what wins over what.
`, program)
	return strings.ReplaceAll(page, "~", "`") + bySubject(subjects, verbs, header("Key", "Value", "Commands"), func(flag *pflag.Flag) []string {
		value, _ := pflag.UnquoteUsage(flag)
		switch {
		case flag.Name == "job":
			return nil
		case value == "":
			return []string{code(flag.Name), "`true` or `false`"}
		case cli.TakesMany(flag):
			return []string{code(flag.Name), code(value) + ", or a list"}
		}
		return []string{code(flag.Name), code(value)}
	})
}

// bySubject returns a table for each subject. Verbs share a row wherever it would be the same.
func bySubject(subjects []cli.Subject, verbs []*cobra.Command, heading string, cellsOf func(*pflag.Flag) []string) (tables string) {
	for _, subject := range subjects {
		var rows []string
		owners := map[string][]string{}
		for name := range strings.FieldsSeq(subject.Names) {
			for _, verb := range verbs {
				if flag := verb.Flag(name); flag != nil && cellsOf(flag) != nil {
					cells := strings.Join(cellsOf(flag), " | ")
					if owners[cells] = append(owners[cells], verb.Name()); len(owners[cells]) == 1 {
						rows = append(rows, cells)
					}
				}
			}
		}
		if len(rows) > 0 {
			tables += "\n## " + subject.Title + "\n" + heading
		}
		for _, cells := range rows {
			if len(owners[cells]) == len(verbs) {
				owners[cells] = []string{"all"}
			}
			tables += row(cells, strings.Join(owners[cells], ", "))
		}
	}
	return tables
}
