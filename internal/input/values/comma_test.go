package values

import (
	"strings"
	"testing"
)

func TestNumbersWithADecimalComma(t *testing.T) {
	for _, c := range []struct {
		mark             Mark
		name, text, want string
	}{
		{Comma, "decimal", "1.250,50", "1250.50"}, {Comma, "decimal", " -1 234 567,8 ", "-1234567.8"}, {Comma, "decimal", "1\u202f250", "1250"},
		{Comma, "decimal", "1'250,5", "1250.5"}, {Comma, "float64", ",5", "0.5"}, {Comma, "float32", "1,5E3", "1500"}, {Comma, "float64", "NaN", "NaN"},
		{Comma, "int32", "1.000", "1000"}, {Comma, "int32", "1,000", "1"}, {Comma, "int32", "1,5", "whole"}, {Comma, "string", "1.250,50", "1.250,50"},
		{Comma, "float64", "1.5", "decimal comma"}, {Comma, "float64", "0.250", "decimal comma"}, {Comma, "float64", "1234.567", "decimal comma"},
		{Comma, "float64", "1,250.50", "decimal comma"}, {Comma, "float64", "1,250,000", "decimal comma"}, {Comma, "float64", "1.250 000", "decimal comma"},
		{CommaOrPoint, "decimal", "1.5", "1.5"}, {CommaOrPoint, "decimal", "1.250,5", "1250.5"}, {CommaOrPoint, "decimal", "1.250", "could have"},
		{Point, "decimal", "1.250,5", "give --decimal-comma"}, {Point, "float64", "7,25", "give --decimal-comma"}, {Point, "int64", "1.000.000", "give --decimal-comma"},
		{Point, "float64", "1,250.50", "no grouping)"},
	} {
		typ := typeOf(t, c.name).With(c.mark)
		got, err := []byte(c.text), error(nil)
		if convert := Chain(typ.From(Text), typ.Format); convert != nil {
			got, err = convert(nil, got)
		}
		if (err == nil && string(got) != c.want) || (err != nil && !strings.Contains(Advise(err, []byte(c.text)).Error(), c.want)) {
			t.Errorf("%s %q gives %s, %v; want %s", c.name, c.text, got, err, c.want)
		}
	}
	stored, _ := typeOf(t, "decimal").Parse(nil, []byte("1.250"))
	if got, err := typeOf(t, "float64").With(Comma).From(Decimal)(nil, stored); err != nil || string(formatFloat(nil, got)) != "1.25" {
		t.Errorf("a typed file's 1.250 gives %X, %v", got, err)
	}
}
