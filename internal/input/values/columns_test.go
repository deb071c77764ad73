package values

import (
	"testing"

	"github.com/hbulk/hbulk/cell"
)

func TestDecodeGuessesNothing(t *testing.T) {
	for _, c := range [][3]string{ // an empty text is a refusal
		{"int32", `\xFF\xFF\xFF\xFE`, "-2"}, {"int32", "123", ""},
		{"bool", `\xFF`, "true"}, {"bool", `\x00`, "false"}, {"bool", "N", ""},
		{"decimal", `\x00\x00\x00\x02\x04\xE2`, "12.50"}, {"decimal", `\xFF\xFF\xFF\xFD\x01`, "1E+3"}, {"decimal", "12.50", ""},
		{"decimal", `\x00\x00\x00\x00\x00\x00\x00\x05`, ""}, // an int64
		{"date", `\x00\x00\x00\x00\x05\x26\x5C\x00`, "1970-01-02"}, {"time", `\x00\x00\x00\x00\x00\x00\x00\x01`, "1970-01-01T00:00:00.001Z"},
		{"time", "20260105", ""}, {"float32", `\x3D\xCC\xCC\xCD`, "0.1"}, {"float64", `\x7F\xF8\x00\x00\x00\x00\x00\x00`, "NaN"},
		{"hex", `\x01\xAB`, "01ab"}, {"string", "as it is", "as it is"},
	} {
		kind, _ := ParseType(c[0])
		if text, err := kind.Decode(nil, cell.Unescape(c[1])); string(text) != c[2] || (err != nil) != (c[2] == "") {
			t.Errorf("%s as %s: %q, %v", c[1], c[0], text, err)
		}
	}
}

func TestAColumnHasOneTypeOrNone(t *testing.T) {
	decoder := Columns{
		"cpu_name": "string", "cpu_{}": "float64", "{}_at": "time", "a{}-{}": "bool", `\x7B\x7D\xFF`: "int16", "mixed": "int32 or string", "later": "uuid",
	}.Decoder()
	for qualifier, want := range map[string]string{
		"cpu_name": "string", "cpu_0": "float64", "cpu_": "", "CPU_0": "", "seen_at": "time", "cpu_at": "", "a--x": "bool", "a-x": "", "ax-": "",
		"{}\xFF": "int16", "x\xFF": "", "mixed": "", "later": "",
	} {
		got := ""
		if kind := decoder.TypeOf([]byte(qualifier)); kind != nil {
			got = kind.String()
		}
		if got != want {
			t.Errorf("%q is %q, want %q", qualifier, got, want)
		}
	}
}
