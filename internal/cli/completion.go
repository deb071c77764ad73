package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/input/values"
)

// completionPatience is how long a press of the tab key may wait for a cluster.
const completionPatience = 2 * time.Second

// choices are the words that a flag takes, wherever a verb has not said otherwise with Complete.
var choices = map[string]string{
	"bloom":        "row rowcol rowprefix: none",
	"compression":  "none gz snappy lz4 zstd zstd-hbase zstd-hadoop",
	"dialect":      "postgres mysql hive mongo spreadsheet plain",
	"encoding":     "none prefix diff fast_diff row_index_v1",
	"engine":       "local yarn spark exec:",
	"files":        "move copy",
	"floats":       "exact float32 float64",
	"format":       "csv tsv jsonl json parquet orc arrow avro hbase-export opentsdb",
	"if-missing":   "skip keep",
	"layout":       "cells rows",
	"log-format":   "text json",
	"masked":       "compact rewrite",
	"on-changed":   "stop reload ignore",
	"on-duplicate": "last first error",
	"remove":       "extra newer",
	"salt":         saltChoices,
	"source-salt":  saltChoices,
	"splits":       "even hex decimal uniform",
	"verify":       "edges full",
	"via":          "bulk put",
}

const saltChoices = "none crc32: phoenix: hbasewd: hashcode: hashcode-abs: hashcode-absmod: hashcode-mask: hashcode-floor: md5:"

// Completer returns the values that may follow the arguments. The user has typed the start of one.
type Completer func(command *cobra.Command, args []string, typed string) []string

// Words is a Completer of a fixed list, separated by spaces.
func Words(list string) Completer {
	return func(*cobra.Command, []string, string) []string { return strings.Fields(list) }
}

// Types completes the type in NAME=TYPE, and leaves the name to another Completer, which may be nil.
func Types(names Completer) Completer {
	return func(command *cobra.Command, args []string, typed string) (offers []string) {
		name, _, named := strings.Cut(typed, "=")
		if !named && names != nil {
			return names(command, args, typed)
		}
		for _, t := range values.TypeNames() {
			offers = append(offers, when(named, name+"="+t))
		}
		return offers
	}
}

// safeOffer keeps out the names from a file or a cluster that a shell might not take as text.
var safeOffer = regexp.MustCompile(`^[\pL\pN_.:,=-]+$`)

// Complete lets the shell complete a flag's value, unless the verb lacks the flag or it is completed already.
func Complete(command *cobra.Command, name string, offers Completer) {
	_ = command.RegisterFlagCompletionFunc(name, func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		fitting := slices.DeleteFunc(offers(command, args, typed), func(offer string) bool {
			return !strings.HasPrefix(offer, typed) || !safeOffer.MatchString(offer)
		})
		if len(fitting) == 1 && strings.TrimRight(fitting[0], ":=") != fitting[0] { // more has to follow
			return fitting, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return fitting, cobra.ShellCompDirectiveNoFileComp
	})
}

func (a *App) defineCompletion(root *cobra.Command) {
	for _, command := range append(root.Commands(), root) {
		Complete(command, "type", Types(nil))
		Complete(command, "table", a.tableNames("zk"))
		Complete(command, "from-table", a.tableNames("source-zk", "zk"))
		for _, flag := range ListedFlags(command) {
			if value, _ := pflag.UnquoteUsage(flag); !slices.Contains([]string{"", "file", "folder", "URL"}, value) { // the shell knows paths
				Complete(command, flag.Name, Words(choices[flag.Name]))
			}
		}
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print the script with which a shell completes commands, flags and their values"
	completion.Long = "Load the script in your shell's start-up file. Bash also needs its package bash-completion."
	completion.Example = strings.ReplaceAll(`  source <(PROGRAM completion bash)
  source <(PROGRAM completion zsh)
  PROGRAM completion fish | source`, "PROGRAM", root.Name())
}

// tableNames offers the tables of the cluster that the first of some flags names, or else the site files.
func (a *App) tableNames(addressFlags ...string) Completer {
	return func(command *cobra.Command, _ []string, _ string) []string {
		var address string
		for _, name := range addressFlags {
			if flag := command.Flag(name); flag != nil && address == "" {
				address = flag.Value.String()
			}
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
		defer cancel()
		found := make(chan []string, 1)
		go func() { found <- a.listTables(ctx, address) }()
		select {
		case names := <-found:
			return names
		case <-ctx.Done(): // a login takes no context
			return nil
		}
	}
}

// listTables returns nothing after a failure, which the command itself will report.
func (a *App) listTables(ctx context.Context, address string) (names []string) {
	client, err := a.Host.Connect(ctx, cluster.Config{ZK: address, Retries: new(0)})
	if err != nil {
		return nil
	}
	defer client.Close()
	tables, _ := client.Tables(ctx)
	for _, table := range tables {
		if namespace, _ := table.Parts(); namespace != "hbase" {
			names = append(names, string(table))
		}
	}
	return names
}
