package mapping

import (
	"bytes"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// orderOf returns the Order of a record with this value, followed by a field that must not blur its end.
func orderOf(form values.Form, types []string, value, next string) ([]byte, error) {
	rules, err := Spec{Key: "{id}", OrderBy: []string{"x", "y"}, Types: types}.Parse()
	if err != nil {
		return nil, err
	}
	fitted, err := rules.Fit(Inputs{OpenEnded: true}, nil, 7)
	if err != nil {
		return nil, err
	}
	binding := fitted.Bind([]sources.Field{{Name: "id"}, {Name: "x", Type: sources.Type(form)}, {Name: "y"}}, false)
	err = binding.Map(&sources.Record{Values: [][]byte{[]byte("k"), []byte(value), []byte(next)}})
	return binding.Row.Order, err
}

func TestOrdersRise(t *testing.T) {
	for _, c := range []struct {
		form   values.Form
		types  []string
		rising []string
	}{
		{rising: []string{"-1.5e3", "-10", "-9.5", "0", "1e-3", ".5", "9", " 10 ", "0/B", "0/FF", "0/100", "F/0", "16/b374d848", "18446744073709551616"}},
		{rising: []string{"bin.000009", "bin.999999", "bin.1000000"}},
		{rising: []string{"00000027:00000758:0005", "00000027:00000758:000a", "00000027:00000a00:0001"}},
		{rising: []string{"1969-12-31", "2026-01-05T10:00:00+02:00", "2026-01-05 09:00:00", "2026-01-05T09:00:00.000000001Z", "9999-12-31"}},
		{types: []string{"x=date:dd.MM.yyyy"}, rising: []string{"31.12.2025", "01.01.2026"}},
		{types: []string{"x=hex"}, rising: []string{"00", "0000", "0019", "001a", "001B", "1e10"}},
		{types: []string{"x=string"}, rising: []string{"10", "9", "a", "a b"}},
		{form: values.Int16, rising: []string{"\xff\xfe", "\x00\x09", "\x00\x0a", "\x00\x20", "\x20\x20"}},
		{form: values.Bytes, rising: []string{"\x00", "\x00\x00", "\x00\x01", " ", "\xff"}},
	} {
		var last []byte
		for _, value := range c.rising {
			low, err := orderOf(c.form, c.types, value, "-1")
			if err != nil || bytes.Compare(last, low) >= 0 || (last != nil && last[0] != low[0]) {
				t.Errorf("%q does not follow in %q: %v", value, c.rising, err)
			}
			last, _ = orderOf(c.form, c.types, value, "1")
		}
	}
}

func TestNumbersAreOrderedExactly(t *testing.T) {
	number := rapid.StringMatching(`[-+]?[019]{1,22}(\.[019]{1,3}([eE]-?[0-9]{1,2})?)?`)
	rapid.Check(t, func(t *rapid.T) {
		var orders [2][]byte
		var exact [2]big.Rat
		for i := range orders {
			text := number.Draw(t, "number")
			exact[i].SetString(text)
			orders[i], _ = orderOf(values.Text, nil, text, "0")
		}
		if got, want := bytes.Compare(orders[0], orders[1]), exact[0].Cmp(&exact[1]); got != want {
			t.Fatalf("they compare as %d, want %d", got, want)
		}
	})
}

func TestAnyTextHasAnOrderOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if order, err := orderOf(values.Text, nil, rapid.StringMatching(`[-+./ eE01aé\x00]{0,5}`).Draw(t, "text"), "0"); err == nil && OrderKind(order[0]).String() == "" {
			t.Fatalf("the order is %q", order)
		}
	})
}
