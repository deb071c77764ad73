package cli

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hbulk/hbulk/internal/job/message"
)

const (
	widestHelp    = 100
	narrowestHelp = 80
)

// Topic is a page of help that belongs to no verb. The first line of its text says what it covers.
type Topic struct{ Name, Text string }

//go:embed exit-codes.txt
var exitCodesTopic string

func (a *App) topics() []Topic {
	return slices.Concat(a.OwnTopics, []Topic{{"exit-codes", exitCodesTopic}})
}

func (a *App) defineHelp(root *cobra.Command) {
	root.SetHelpFunc(func(command *cobra.Command, _ []string) { a.printHelp(command) })
	root.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND | TOPIC]", Short: "Explain a command or a topic",
		ValidArgsFunction: func(_ *cobra.Command, before []string, typed string) ([]string, cobra.ShellCompDirective) {
			unfit := func(name string) bool { return len(before) > 0 || !strings.HasPrefix(name, typed) }
			return slices.DeleteFunc(a.helpNames(root), unfit), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, words []string) error { return a.explain(root, words) },
	})
}

func (a *App) helpNames(root *cobra.Command) (names []string) {
	for _, command := range root.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	for _, topic := range a.topics() {
		names = append(names, topic.Name)
	}
	return names
}

func (a *App) explain(root *cobra.Command, words []string) error {
	for _, topic := range a.topics() {
		if len(words) == 1 && strings.EqualFold(strings.ReplaceAll(words[0], "_", "-"), topic.Name) {
			_, err := io.WriteString(a.stdout, topic.Text)
			return err
		}
	}
	command, _, err := root.Find(words)
	if err != nil {
		return Usagef("no command or topic is called %q%s", words[0], message.DidYouMean(words[0], a.helpNames(root)))
	}
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	a.printHelp(command)
	return nil
}

func (a *App) printHelp(command *cobra.Command) {
	width := widestHelp
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		width = min(max(columns, narrowestHelp), widestHelp)
	}
	var text strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&text, "\n%s:\n%s\n", title, strings.TrimRight(body, "\n"))
		}
	}
	text.WriteString(About(command) + "\n")
	section("Usage", "  "+command.UseLine())
	section("Examples", command.Example)
	section("Commands", listCommands(command))
	if !command.HasParent() {
		section("Topics", a.listTopics(command.Name()))
	}
	for _, g := range a.groups(command) {
		var lines string
		for _, flag := range g.flags {
			lines += flagLines(flag, width)
		}
		section(g.title, lines)
	}
	_, _ = io.WriteString(a.stdout, text.String()) // cobra's help has no way to fail
}

// About returns what a command's help begins with.
func About(command *cobra.Command) string {
	return strings.TrimSpace(when(command.Short != "", command.Short+".\n\n") + command.Long)
}

func listCommands(parent *cobra.Command) (list string) {
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() || command.Name() == "help" {
			list += fmt.Sprintf("  %-11s %s\n", command.Name(), command.Short)
		}
	}
	return list
}

func (a *App) listTopics(program string) (list string) {
	for _, topic := range a.topics() {
		title, _, _ := strings.Cut(topic.Text, "\n")
		list += fmt.Sprintf("  %s help %-12s %s\n", program, topic.Name, title)
	}
	return list
}
