package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// conversions say how text becomes another kind: by the --type of a field, or by a function.
var conversions = map[Kind]string{
	Int:     "--type %[1]s=int64, or write int(%[2]s); use decimal in place of either if it has fractions",
	Decimal: "--type %[1]s=decimal, or write decimal(%[2]s)",
	Float:   "--type %[1]s=float64, or write float(%[2]s)",
	Time:    "--type %[1]s=time, or write date(%[2]s)",
	Bool:    `--type %[1]s=bool, or write %[2]s == "true"`,
}

// mismatch says why arguments do not fit a function or an operator, and how to make them.
func mismatch(name string, arguments []term, overloads []overload) error {
	var facts, signatures []string
	var given, wanted []Kind
	for _, argument := range arguments {
		facts, given = append(facts, argument.describe()), append(given, argument.kind.item())
	}
	for _, o := range overloads {
		var kinds []string
		for _, kind := range o.takes {
			kinds = append(kinds, kind.String())
		}
		signatures, wanted = append(signatures, "("+strings.Join(kinds, ", ")+")"), append(wanted, o.takes...)
	}
	message := fmt.Sprintf("%s cannot take these: %s", name, strings.Join(facts, ", and "))
	if len(overloads) > 0 && strings.ContainsFunc(name, unicode.IsLetter) {
		message = strings.Join(append([]string{name + " takes " + strings.Join(signatures, " or ")}, facts...), ", and ")
	}
	texts := slices.DeleteFunc(slices.Clone(arguments), func(argument term) bool { return argument.kind != Text })
	field := slices.IndexFunc(texts, func(text term) bool { return text.field != "" })
	kinds := slices.Concat(given, wanted)
	other := slices.IndexFunc(kinds, func(kind Kind) bool { return conversions[kind] != "" })
	switch {
	case field >= 0 && other >= 0 && (len(overloads) == 0 || slices.ContainsFunc(overloads, func(o overload) bool { return conversions[o.takes[0]] != "" })):
		message += fmt.Sprintf("; give it "+conversions[kinds[other]], texts[field].field, texts[field])
		if name == "+" {
			message += "; to join text, put string() around the other"
		}
	case len(texts) > 0 && name != "+" && other >= 0 && kinds[other] == Time:
		message += fmt.Sprintf("; write date(%s)", texts[0])
	case slices.Contains(kinds, Text) || slices.Contains(kinds, Bytes):
		message += "; string() makes text of a value, and int(), decimal() and date() read text"
	}
	return errors.New(message)
}
