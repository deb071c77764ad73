package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Subject names the flags that the help shows together. A verb shows those of them that it has.
type Subject struct {
	Title string
	Names string // separated by spaces
	Last  bool   // it comes after the subjects that both commands share
}

var sharedSubjects = []Subject{
	{Title: "The table", Names: "table create table-option family-option max-versions regions splits splits-file split-prefix"},
	{Title: "HFiles", Names: "compression encoding bloom block-size"},
	{Title: "Loading", Names: "via files compact-after again allow-mismatch allow-phoenix"},
	{Title: "Checks and the way back", Names: "dry-run verify fail-if-hidden snapshot-before keep-snapshots"},
	{Title: "The job", Names: "dir job var older-than forget-files stage"},
	{Title: "Cores, memory and machines", Names: "workers memory engine hadoop-option spark-option run-replicas"},
	{Title: "Sparing the cluster", Names: "bandwidth calls calls-per-server calls-per-region write-buffer"},
	{Title: "Reaching the cluster", Names: "zk bootstrap keytab principal rpc-timeout operation-timeout retries pause"},
	{Title: "Reaching a copy's source", Names: "source-zk source-bootstrap source-conf source-keytab source-principal"},
	{Title: "Output", Names: "json quiet log-format metrics-file metrics-label cpuprofile help version"},
}

const leadingFlags = "leading flags"

// Lead names the few flags that a first use of a verb needs. Its help begins with them.
func Lead(command *cobra.Command, names ...string) {
	command.Annotations = map[string]string{leadingFlags: strings.Join(names, " ")}
}

// group is the flags that a verb has of one subject.
type group struct {
	title string
	flags []*pflag.Flag
}

// Subjects returns all subjects of the command, in the order of its help.
func (a *App) Subjects() []Subject {
	own := func(last bool) []Subject {
		return slices.DeleteFunc(slices.Clone(a.OwnSubjects), func(s Subject) bool { return s.Last != last })
	}
	return slices.Concat(own(false), sharedSubjects, own(true))
}

// otherFlags is the group of flags that no subject names, such as those of the completion command.
const otherFlags = "Other flags"

// groups returns each listed flag of a verb once.
func (a *App) groups(command *cobra.Command) (groups []group) {
	left := map[string]*pflag.Flag{}
	var names []string
	for _, flag := range ListedFlags(command) {
		left[flag.Name], names = flag, append(names, flag.Name)
	}
	leading, others := Subject{Title: "Main flags", Names: command.Annotations[leadingFlags]}, Subject{Title: otherFlags, Names: strings.Join(names, " ")}
	for _, subject := range slices.Concat([]Subject{leading}, a.Subjects(), []Subject{others}) {
		g := group{title: subject.Title}
		for name := range strings.FieldsSeq(subject.Names) {
			if flag := left[name]; flag != nil {
				g.flags = append(g.flags, flag)
				delete(left, name)
			}
		}
		if len(g.flags) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

// ListedFlags returns a verb's own flags and those of every verb, but for the hidden ones.
func ListedFlags(command *cobra.Command) (flags []*pflag.Flag) {
	for _, set := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		set.VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				flags = append(flags, flag)
			}
		})
	}
	return flags
}
