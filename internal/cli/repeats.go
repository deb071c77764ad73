package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hbulk/hbulk/sources"
)

// A value that loses to another gets a warning, and is not refused, since scripts put their own
// flags after common ones in order to override them.

// These annotations mark the flags that repeat as KEY=VALUE.
const keyed, keyedByField = "keyed", "keyed by field"

// Keyed declares that a flag repeats as KEY=VALUE, and that the last value of a key is used.
func Keyed(flags *pflag.FlagSet, name string) {
	flags.Lookup(name).Annotations = map[string][]string{keyed: nil}
}

// KeyedByField is Keyed for keys that name fields, which have several spellings.
func KeyedByField(flags *pflag.FlagSet, name string) {
	flags.Lookup(name).Annotations = map[string][]string{keyed: nil, keyedByField: nil}
}

// Warn tells the user, on standard error and in a job's JSON, of something about the command line.
func (a *App) Warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	a.console.warn(warning)
	a.lock.Lock()
	defer a.lock.Unlock()
	a.warnings = append(a.warnings, warning)
}

// TakesMany reports whether a repeated flag adds to its values.
func TakesMany(flag *pflag.Flag) bool {
	return strings.HasSuffix(flag.Value.Type(), "Array") || strings.HasSuffix(flag.Value.Type(), "Slice")
}

// Given returns the values of a flag that are in use, as the command line has them.
func (a *App) Given(flag *pflag.Flag) []string {
	given := a.given[flag.Name]
	if TakesMany(flag) {
		return given
	}
	return given[max(len(given)-1, 0):]
}

// checkCommandLine reads the command line a second time, since a flag keeps only its last value.
func (a *App) checkCommandLine(command *cobra.Command) error {
	flags := pflag.NewFlagSet(command.Name(), pflag.ContinueOnError)
	flags.AddFlagSet(command.Flags())
	a.given = map[string][]string{}
	err := flags.ParseAll(a.Args, func(flag *pflag.Flag, value string) error {
		a.given[flag.Name] = append(a.given[flag.Name], value)
		return nil
	})
	flags.VisitAll(func(flag *pflag.Flag) { a.checkRepeats(flag, a.given[flag.Name]) })
	return err
}

// checkRepeats warns if some of a flag's values go unused.
func (a *App) checkRepeats(flag *pflag.Flag, values []string) {
	byName := map[string][]string{}
	if _, isKeyed := flag.Annotations[keyed]; isKeyed {
		for _, text := range values {
			key, value, _ := strings.Cut(text, "=")
			if _, isField := flag.Annotations[keyedByField]; isField {
				key = sources.NameKey(key)
			}
			name := "--" + flag.Name + " " + key
			if flag.Shorthand != "" {
				name = "-" + flag.Shorthand + key
			}
			byName[name] = append(byName[name], value)
		}
	} else if !TakesMany(flag) {
		byName["--"+flag.Name] = values
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if different := slices.Compact(slices.Clone(byName[name])); len(different) > 1 {
			a.Warn("%s is given more than once, with different values; only the last is used: %q", name, different[len(different)-1])
		}
	}
}

// checkOverride tells of the job file's values that the command line replaces. To replace a single
// value is the usual thing, but who gives one more item of a list may expect it to be added.
func (a *App) checkOverride(flag *pflag.Flag, inFile []string) (notice string) {
	given := a.given[flag.Name]
	if !TakesMany(flag) {
		if used := given[len(given)-1]; used != inFile[0] {
			return fmt.Sprintf("--%s %q is used, and not the value in %s", flag.Name, used, a.jobFile)
		}
	} else if slices.ContainsFunc(inFile, func(value string) bool { return !slices.Contains(given, value) }) {
		a.Warn("--%s on the command line replaces the whole list in %s; only these are used: %q", flag.Name, a.jobFile, given)
	}
	return ""
}
