package expression

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
	"pgregory.net/rapid"
)

func TestArithmeticIsExactOrFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, typeName := range []string{"int64", "decimal"} {
			number := rapid.Map(rapid.Int64(), func(i int64) string { return fmt.Sprint(i) })
			if typeName == "decimal" {
				number = rapid.StringMatching(`-?[0-9]{1,25}(\.[0-9]{1,12})?(e-?[0-9])?`)
			}
			fields := row{"a": {typeName, number.Draw(t, "a")}, "b": {typeName, number.Draw(t, "b")}}
			a, _ := new(big.Rat).SetString(fields["a"][1])
			b, _ := new(big.Rat).SetString(fields["b"][1])
			floor := new(big.Rat).SetInt(new(big.Int).Div(a.Num(), a.Denom()))
			rounded, _ := new(big.Rat).SetString(a.FloatString(2))
			wanted := map[string]*big.Rat{
				"a + b": new(big.Rat).Add(a, b), "a - b": new(big.Rat).Sub(a, b), "a * b": new(big.Rat).Mul(a, b), "floor(a)": floor, "round(a, 2)": rounded,
			}
			if b.Sign() != 0 {
				quotient := new(big.Rat).Quo(a, b)
				whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
				wanted["a / b"], wanted["a % b"] = quotient, new(big.Rat).Sub(a, whole.Mul(whole, b))
			}
			for text, want := range wanted {
				outcome := fields.outcome(text)
				got, isNumber := new(big.Rat).SetString(outcome)
				_, ends := want.FloatPrec()
				switch {
				case typeName == "int64" && text != "a / b" && !want.Num().IsInt64():
					isNumber = strings.Contains(outcome, "does not fit in an int64")
				case isNumber && ends:
					isNumber = got.Cmp(want) == 0
				case isNumber:
					off, _ := got.Quo(got.Sub(got, want), want).Float64()
					isNumber = max(off, -off) < 1e-33
				}
				if !isNumber {
					t.Fatalf("%s of %v is %s, want %s", text, fields, outcome, want.FloatString(50))
				}
			}
		}
	})
}

// drawExpression returns one of a kind, in the part of the language that the library runs without harm.
func drawExpression(t *rapid.T, kind byte, depth int) string {
	forms := map[byte][]string{
		'I': {"qty", "3", "(noInt ?? 2)", "(I + I)", "(I - I)", "(I * I)", "-(I)", "len(S)", "abs(I)", "max(I, I)", "(B ? I : I)", "(let v = I; v + v)", "count([I, I], # > 2)"},
		'S': {"mail", `"a"`, `(none ?? "b")`, "(S + S)", "lower(S)", "trim(S)", "(S)[1:3]", "(S)[-2:]", "string(I)", `replace(S, "a", S)`, `join(split(S, "a"), S)`},
		'B': {"ok", "false", "none == nil", "(B && B)", "(B or B)", "!(B)", "(I < I)", "(I == I)", "(S >= S)", "(S contains S)", "(I in [I, 3])", "(I not in 1..7)"},
	}[kind]
	if depth == 0 {
		forms = forms[:3]
	}
	form, text := rapid.SampledFrom(forms).Draw(t, "form"), ""
	for i, b := range []byte(form) {
		if strings.Contains("ISB", string(b)) && !strings.HasPrefix(form[i:], "Int") {
			text += drawExpression(t, b, depth-1)
		} else {
			text += string(b)
		}
	}
	return text
}

func TestTheLanguageIsTheLibrarys(t *testing.T) {
	fields := map[string]any{"qty": 7, "noInt": nil, "mail": sample["mail"][1], "none": nil, "ok": true}
	rapid.Check(t, func(t *rapid.T) {
		text := drawExpression(t, rapid.SampledFrom([]byte("ISB")).Draw(t, "kind"), 3)
		want, err := expr.Eval(text, fields)
		if got := sample.outcome(text); err != nil || got != fmt.Sprint(want) {
			t.Fatalf("%s is %s, and the library gives %v, %v", text, got, want, err)
		}
	})
}

// FuzzExpression looks for what passes the check of kinds and then has the wrong ones.
func FuzzExpression(f *testing.F) {
	for _, text := range []string{`qty < 10 && none != "a"`, `let a = [1, nil]; a[0] ?? 2.5`, `items(tags) | map(# ?? "") | join("")`, `{a: at}[name]?.Year()`, `(ok ? nil : [price]) == [ratio]`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := sample.outcome(text); !strings.Contains(text, "error") && (strings.Contains(got, "interface conversion") || strings.Contains(got, "runtime error") || strings.Contains(got, "goroutine ")) {
			t.Error(got)
		}
	})
}
