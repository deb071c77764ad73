package cli

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// meaningColumn is where the help begins to say what a flag means.
const meaningColumn = 32

// valueForm is the part of a usage text that only says how the value is written.
var valueForm = regexp.MustCompile(", `[A-Z\\[][^`]*`")

// Spelling returns a flag with the form of its value, as in "--dir URL".
func Spelling(flag *pflag.Flag) string {
	value, _ := pflag.UnquoteUsage(flag)
	return strings.TrimSpace("--" + flag.Name + " " + value)
}

// Meaning returns what a flag does, and its default.
func Meaning(flag *pflag.Flag) string {
	hasDefault := !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue)
	return strings.ReplaceAll(valueForm.ReplaceAllString(flag.Usage, ""), "`", "") + when(hasDefault, " (default "+flag.DefValue+")")
}

func flagLines(flag *pflag.Flag, width int) (lines string) {
	line := "      " + Spelling(flag)
	if flag.Shorthand != "" {
		line = "  -" + flag.Shorthand + ", " + Spelling(flag)
	}
	if len(line)+2 > meaningColumn {
		lines, line = line+"\n", ""
	}
	for word := range strings.FieldsSeq(Meaning(flag)) {
		if utf8.RuneCountInString(line+" "+word) > width {
			lines, line = lines+line+"\n", ""
		}
		line += strings.Repeat(" ", max(meaningColumn-len(line), 1)) + word
	}
	return lines + line + "\n"
}
