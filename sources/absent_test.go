package sources

import "testing"

func TestNullDiffersFromAbsent(t *testing.T) {
	parser := newObjectParser(fieldsNamed([]string{"a", "b"}), nil)
	var record Record
	for _, c := range []struct {
		text string
		has  [2]bool
	}{
		{`{"a":1,"b":null}`, [2]bool{true, true}},
		{`{"a":null}`, [2]bool{true, false}},
		{`{"B":""}`, [2]bool{false, true}},
		{`{}`, [2]bool{}},
	} {
		parser.parse([]byte(c.text), &record)
		if has := [2]bool{record.Has(0), record.Has(1)}; has != c.has {
			t.Errorf("%s has %v, want %v", c.text, has, c.has)
		}
	}
	if row := (Record{Values: [][]byte{nil}}); !row.Has(0) {
		t.Error("a null in a format with fixed columns counts as absent")
	}
}
