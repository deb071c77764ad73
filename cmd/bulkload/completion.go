package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/sources"
)

// completeFields lets the shell complete the names of fields, from the first input that is a local file.
func completeFields(command *cobra.Command, options *sources.Options) {
	followedBy := func(end string) cli.Completer {
		return func(_ *cobra.Command, inputs []string, typed string) (offers []string) {
			earlier := typed[:strings.LastIndex(typed, ",")+1] // of a list
			for _, field := range firstFields(inputs, *options) {
				offers = append(offers, earlier+field.Name+end)
			}
			return offers
		}
	}
	for _, name := range []string{"drop", "only", "order-by", "timestamp-field", "ttl-field"} {
		cli.Complete(command, name, followedBy(""))
	}
	cli.Complete(command, "column", followedBy("="))
	cli.Complete(command, "delete-if", followedBy("="))
	cli.Complete(command, "type", cli.Types(followedBy("=")))
}

// firstFields returns nothing after a failure, which the command itself will report.
func firstFields(inputs []string, options sources.Options) []sources.Field {
	const memory = 256 << 20
	options.Separator = separator(options.Separator)
	for _, name := range inputs {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() || options.Check() != nil {
			continue
		}
		file, err := os.Open(name)
		if err != nil {
			return nil
		}
		defer file.Close()
		layout, _ := sources.Describe(sources.File{Name: name, Data: file, Size: info.Size(), Memory: memory}, options, nil)
		return layout.Fields
	}
	return nil
}
