package e2e

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// flagsGolden has a line for each flag of each verb. Tabs separate the verb, the flag, its type, its
// shorthand and its default. The default of a flag that takes no value is "off".
const flagsGolden = "flags.txt"

// flagTypes are known by the values that they accept, from the widest to the narrowest. The help
// cannot tell, since it shows most flags with a word of their own in place of a type.
var flagTypes = []struct {
	name    string
	samples []string
}{
	{"text", []string{"=a,b c", "="}},
	{"duration", []string{"=90s", "=1.5h"}},
	{"size", []string{"=1.5GiB", "=64k", "=100"}},
	{"ints", []string{"=3,3,3", "=3"}},
	{"int", []string{"=12", "=-1"}},
	{"bool", []string{"=true"}},
}

// unlistedFlags are accepted though the help leaves them out.
var unlistedFlags = map[string][]string{"copytable run": {"--bulkload", "--shuffle", "--batch", "--cacheRow"}}

var (
	verbInHelp    = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z][a-z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--\S+)( \S)?(.*)$`)
	defaultInHelp = regexp.MustCompile(`\(default +([^()]*)\)$`)
	continuedLine = regexp.MustCompile(`\n {20,}`)
)

// listedFlags returns the shorthand and the default of each flag of a verb.
func listedFlags(t testing.TB, verb string) map[string]string {
	flags := map[string]string{}
	help := continuedLine.ReplaceAllString(call(strings.Fields(verb)).with("--help").exits(t, 0).stdout, "  ")
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		flags[match[2]] = match[1] + "\t"
		if value := defaultInHelp.FindStringSubmatch(match[4]); value != nil {
			flags[match[2]] += strings.Trim(value[1], `"`)
		} else if match[3] == "" {
			flags[match[2]] += "off"
		}
	}
	for _, name := range unlistedFlags[verb] {
		flags[name] = "\t"
	}
	return flags
}

func listedVerbs(t testing.TB) (verbs []string) {
	for _, program := range []string{"bulkload", "copytable"} {
		verbs = append(verbs, program)
		for _, match := range verbInHelp.FindAllStringSubmatch(call{program, "--help"}.exits(t, 0).stdout, -1) {
			verbs = append(verbs, program+" "+match[1])
		}
	}
	return verbs
}

// refusal returns what a verb says if it does not take a sample for each of the flags. Nothing runs,
// since the line also asks for help.
func refusal(t testing.TB, verb string, flags, samples []string) string {
	for _, sample := range samples {
		c := call(strings.Fields(verb))
		for _, flag := range flags {
			c = c.with(flag + sample)
		}
		command := c.with("--help").command()
		command.Dir = t.TempDir() // some flags take the sample for a file to write
		if o := finish(t, command); o.code != 0 {
			return o.stderr
		}
	}
	return ""
}

func recordFlags(t testing.TB) (lines []string) {
	for _, verb := range listedVerbs(t) {
		flags := listedFlags(t, verb)
		for _, flag := range slices.Sorted(maps.Keys(flags)) {
			for _, kind := range flagTypes {
				if refusal(t, verb, []string{flag}, kind.samples) == "" {
					lines = append(lines, strings.Join([]string{verb, flag, kind.name, flags[flag]}, "\t"))
					delete(flags, flag)
					break
				}
			}
		}
		if len(flags) > 0 {
			t.Fatalf("%s has flags that flagTypes does not know: %q", verb, flags)
		}
	}
	return lines
}

func TestReleasedFlags(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		listed, byType := map[string]map[string]string{}, map[[2]string][]string{}
		for _, verb := range listedVerbs(t) {
			listed[verb] = listedFlags(t, verb)
		}
		for line := range strings.Lines(string(must(os.ReadFile(r.path(flagsGolden))))) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 4)
			verb, flag, kind, want := fields[0], fields[1], fields[2], fields[3]
			if got, exists := listed[verb][flag]; !exists {
				t.Errorf("%s %s is gone", verb, flag)
			} else if !keepsFlag(got, want) {
				t.Errorf("%s %s has the shorthand and default %q, and had %q", verb, flag, got, want)
			}
			byType[[2]string{verb, kind}] = append(byType[[2]string{verb, kind}], flag)
		}
		for verb := range listed {
			for _, kind := range flagTypes {
				if flags := byType[[2]string{verb, kind.name}]; flags == nil {
					continue
				} else if said := refusal(t, verb, flags, kind.samples); said != "" {
					t.Errorf("%s refuses a value of type %s: %s", verb, kind.name, said)
				}
			}
		}
	})
}

// keepsFlag allows a flag to gain a shorthand, and to become a list that starts with its old default.
func keepsFlag(got, want string) bool {
	shorthand, value, _ := strings.Cut(got, "\t")
	oldShorthand, oldValue, _ := strings.Cut(want, "\t")
	unquoted := strings.ReplaceAll(oldValue, `\\`, `\`) // the help quotes only plain strings
	return (oldShorthand == "" || shorthand == oldShorthand) && slices.Contains([]string{oldValue, unquoted, "[" + unquoted + "]"}, value)
}
