package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hbulk/hbulk/internal/job/message"
)

// withNearestFlag adds to the error for an unknown flag what may have been meant.
func withNearestFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" { // a long flag with one dash, as Hadoop's tools take it
		name, _, _ = strings.Cut(letters, "=")
	}
	return fmt.Errorf("%w%s", err, adviceOn(command, name, "--"))
}

// adviceOn returns the end of a message about a flag or a job file's key that a verb lacks. The verb also knows the further names.
func adviceOn(command *cobra.Command, name, dashes string, further ...string) string {
	known := further
	for _, flag := range ListedFlags(command) {
		known = append(known, flag.Name)
	}
	var owners []string
	for _, verb := range command.Root().Commands() {
		if verb != command && verb.Flags().Lookup(name) != nil && !slices.Contains(known, name) {
			owners = append(owners, verb.Name())
		}
	}
	near := message.Nearest(name, known)
	return when(len(owners) > 0, "; it belongs to "+strings.Join(owners, ", ")) + when(near != "" && dashes+near != name, "; did you mean "+dashes+near+"?")
}
