package records

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func anySize(int64) error { return nil }

func show(values [][]byte) string { return fmt.Sprintf("%#v", values) } // which tells nil from empty

func TestAnyTwoRangesHoldEachRecordOnce(t *testing.T) {
	value := rapid.SampledFrom([][]byte{nil, {}, {0}, []byte("text"), bytes.Repeat([]byte{0x80}, blockSize/3)})
	rapid.Check(t, func(t *rapid.T) {
		var packed bytes.Buffer
		var want, got []string
		w := NewWriter(&packed, []byte("header"))
		for _, record := range rapid.SliceOfN(rapid.SliceOfN(value, 2, 2), 0, 12).Draw(t, "records") {
			if want = append(want, show(record)); w.Add(record) != nil {
				t.Fatal("a record is refused")
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		size, values := int64(packed.Len()), make([][]byte, 2)
		r := NewReader(bytes.NewReader(packed.Bytes()), size)
		if header, err := r.Header(anySize); string(header) != "header" || err != nil {
			t.Fatalf("the header is %q: %v", header, err)
		}
		cut := rapid.OneOf(rapid.Int64Range(0, size), rapid.SampledFrom(append(w.offsets, 0))).Draw(t, "cut")
		for _, part := range [][2]int64{{0, cut}, {cut, size}} {
			if err := r.Read(part[0], part[1], values, anySize, func() error { got = append(got, show(values)); return nil }); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%d records are read back, and %d were written", len(got), len(want))
		}
	})
}

// A stopped job resumes only if its records are packed as they were.
func TestThePackedFormStays(t *testing.T) {
	var packed bytes.Buffer
	w := NewWriter(&packed, []byte("h"))
	if err := w.Add([][]byte{nil, {}, []byte("ab")}); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	const want = "68" + "0001036162" + "0000000000000001" + "0000000000000006" + "0000000000000001"
	if got := fmt.Sprintf("%x", packed.Bytes()); got != want || blockSize != 32<<10 {
		t.Errorf("got %s, want %s", got, want)
	}
}
