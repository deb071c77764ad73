package sources

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hbulk/hbulk/internal/input/values"
)

func fileOf(name string, data []byte) File {
	return File{Name: name, Data: bytes.NewReader(data), Size: int64(len(data))}
}

// describeRecord shows a record as name=value pairs, with typed values as their text.
func describeRecord(layout *Layout, record *Record) string {
	if record.Problem != "" {
		return "bad: " + record.Problem
	}
	var pairs []string
	for i, value := range record.Values {
		if textOf := values.TextOf(values.Form(layout.Fields[i].Type)); textOf != nil && value != nil {
			value, _ = textOf([]byte{}, value)
		}
		if value != nil {
			pairs = append(pairs, layout.Fields[i].Name+"="+string(value))
		}
	}
	for _, extra := range record.Extra {
		if extra.Value != nil {
			pairs = append(pairs, string(extra.Name)+"="+string(extra.Value))
		}
	}
	return strings.Join(pairs, " ")
}

// readInSplits reads a file as a job does: a split that guessed its start wrong is read again.
func readInSplits(file File, options Options, size int64) (records []string, err error) {
	layout, err := Describe(file, options, nil)
	if err != nil || len(layout.Fields) == 0 {
		return nil, err
	}
	if !layout.Splittable() {
		size = file.Size
	}
	var before Extent
	for start, end := int64(0), int64(0); start < file.Size; start = end {
		end = min(max(start+size, layout.DataStart+1), file.Size)
		kept := len(records)
		keep := func(record *Record) error {
			if !record.Blank {
				records = append(records, describeRecord(&layout, record))
			}
			return nil
		}
		extent, err := layout.Read(file, options, Split{Start: start, End: end}, nil, keep)
		if start > 0 && extent.Start != before.End {
			records = records[:kept]
			extent, err = layout.Read(file, options, Split{before.End, end, true}, nil, keep)
		}
		if before = extent; err != nil {
			return records, err
		}
	}
	return records, nil
}

func expect(t testing.TB, file File, want ...string) {
	t.Helper()
	for _, size := range []int64{file.Size, file.Size/5 + 1} {
		if got, err := readInSplits(file, Options{}, size); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s in splits of %d: %v\n got %q\nwant %q", file.Name, size, err, got, want)
		}
	}
}

func TestMarksAgreeWithThePortableTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alphabet := rapid.SampledFrom([]byte{0, 1, ',', '\n', '"', 0x7F, 0x80, 0xAC, 0xFF})
		text, sought := rapid.SliceOfN(alphabet, 128, 300).Draw(t, "text"), rapid.SliceOfN(alphabet, 3, 3).Draw(t, "sought")
		marks, portable := findMarks(nil, text, sought[0], sought[1], sought[2]), make([]uint64, len(text)/64)
		markBlocksPortable(portable, text, sought[0], sought[1], sought[2])
		for i, b := range text {
			if marks[i/64]>>(i%64)&1 == 1 != slices.Contains(sought, b) || !slices.Equal(portable, marks[:len(portable)]) {
				t.Fatalf("byte %d: marks %x, portable %x", i, marks, portable)
			}
		}
	})
}

func TestAnySplitsGiveWhatEncodingCSVWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.SampledFrom([]rune("a,\"\n é")), 0, 6, -1)
		var text bytes.Buffer
		var want []string
		rows := [][]string{{"id", "x", "y"}}
		for i := range rapid.IntRange(0, 30).Draw(t, "rows") {
			row := []string{fmt.Sprint(i), value.Draw(t, "x"), value.Draw(t, "y")}
			rows, want = append(rows, row), append(want, fmt.Sprintf("id=%s x=%s y=%s", row[0], row[1], row[2]))
		}
		if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		got, err := readInSplits(fileOf("a.csv", text.Bytes()), Options{}, rapid.Int64Range(1, 60).Draw(t, "split"))
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v\n got %q\nwant %q", err, got, want)
		}
	})
}

func TestSpacesAfterSeparatorsAndQuotes(t *testing.T) {
	const top = "id, name, city\n1, Al, Paris\n"
	expect(t, fileOf("a.csv", []byte(top+`2, Ann, "New York, NY"`)), "id=1 name=Al city=Paris", "id=2 name=Ann city=New York, NY")
	expectError(t, "a.csv", []byte(top+`2, Ann,"New York, NY"`), "some of its separators and not others")
}

func TestJSONKeepsValuesAsTheyAreWritten(t *testing.T) {
	objects := []string{
		`{"id": 12345678901234567890.10, "s": "a\"\u00e9\ud83d\ude00\n", "n": null, "o": {"b": [1, 2.50, "}"], "a": {}}}`,
		`{"S": "", "ID": -1e400, "late": true}`,
	}
	want := []string{"id=12345678901234567890.10 s=a\"é😀\n o={\"b\":[1,2.50,\"}\"],\"a\":{}}", "id=-1e400 s= late=true"}
	expect(t, fileOf("lines", []byte(objects[0]+"\r\n\n"+objects[1])), want...)
	expect(t, fileOf("array", []byte("\uFEFF [\n"+objects[0]+" ,\n"+objects[1]+"]\n")), want...)
	expect(t, fileOf("spread", []byte(strings.ReplaceAll(objects[0]+objects[1], `{"id`, "{\n \"id"))), want...)
}

func TestBadJSONNamesItsCause(t *testing.T) {
	deep := strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)
	for line, cause := range map[string]string{
		`{"a":1,"A":2}`: "twice", `{"a":01}`: "should begin a value", `{"a":"\ud800"}`: "no character", `{"a":1} x`: "end of the line",
		`{"a":1,}`: "a name", `[1]`: "not a JSON object", `{"a":"x`: "never closed", `{"a":` + deep + `}`: "256 levels", "{\"a\":\"\xff\"}": "--charset",
	} {
		got, err := readInSplits(fileOf("a.jsonl", []byte("{\"a\":0}\n"+line+"\n{\"a\":2}\n")), Options{}, 1<<20)
		if err != nil || len(got) != 3 || !strings.Contains(got[1], cause) || got[2] != "a=2" {
			t.Errorf("%.40s: %q, %v", line, got, err)
		}
	}
	for text, cause := range map[string]string{
		"[{\"a\":1},\n{\"a\":2}": "line 2: the file ends", "[{\"a\":1}\n{\"a\":2}]": "line 2: it is not an array", "[{\"a\":1},\n\n{\"a": "line 3",
	} {
		if _, err := readInSplits(fileOf("a.json", []byte(text)), Options{}, 1<<20); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// endless is a file that opens a quote and then goes on for gigabytes.
type endless struct {
	head     string
	furthest int64
}

func (e *endless) ReadAt(buffer []byte, offset int64) (int, error) {
	for i := range buffer {
		if buffer[i] = 'x'; offset+int64(i) < int64(len(e.head)) {
			buffer[i] = e.head[offset+int64(i)]
		}
	}
	e.furthest = max(e.furthest, offset+int64(len(buffer)))
	return len(buffer), nil
}

func TestUnclosedQuoteIsRefusedEarly(t *testing.T) {
	for name, head := range map[string]string{"a.csv": "id,v\n1,2\n3,\"", "a.jsonl": "{\"a\":1}\n\n{\"a\":\"", "a.json": "[\n{\"a\":1},\n{\"a\":\""} {
		data := &endless{head: head}
		_, err := readInSplits(File{Name: name, Data: data, Size: 5 << 30}, Options{MaxRecord: 1 << 20}, 1<<30)
		if !strings.Contains(fmt.Sprint(err), "--max-record-size") || data.furthest > 8<<20 {
			t.Errorf("%s: read %d bytes: %v", name, data.furthest, err)
		}
	}
}

// FuzzText checks that no input makes a parser panic, and that splits make no difference.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"a,b\n1,\"2\n\"\"\"\n\n3,\\N", "t\n\na;b\r\n1;2", "a\tb\n\"1\t2", "{\"a\":[1,{}]}\n{\"b\":\"\\u00e9\"}", `[{"a":1},{}]`} {
		f.Add([]byte(seed), uint8(3), uint8(0))
	}
	ways := []Options{
		{}, {Dialect: plain}, {Dialect: postgres}, {Dialect: postgres, Quote: `"`}, {Dialect: mysql}, {Dialect: hive}, {Dialect: mongo},
		{Dialect: mysql, Quote: `"`, Separator: "||", Fields: []string{"a", "b"}},
	}
	for way := range ways {
		for _, seed := range []string{
			"a\tb\n1\\\t\\x4\t\\N\n\\101\t\\\\\n\\.\n\n", "1||\"a\\\n\\\"\"\r\n2||\\\r\n\r\n", "a\x01b\n\\\x01\x01\\n",
			`{"a":{"$date":{"$numberLong":"1"}},"b":[{"$binary":"AA==","$type":"00"},{"$regex":"a","$options":""},{"$numberDouble":"1"}]}`,
		} {
			f.Add([]byte(seed), uint8(3), uint8(way))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, size, way uint8) {
		options := ways[int(way)%len(ways)]
		whole, wholeErr := readInSplits(fileOf("a", data), options, 1<<30)
		parts, partsErr := readInSplits(fileOf("a", data), options, int64(size)+1)
		if !slices.Equal(whole, parts) || (wholeErr == nil) != (partsErr == nil) {
			t.Fatalf("whole %q, %v; in parts %q, %v", whole, wholeErr, parts, partsErr)
		}
	})
}

// FuzzJSONObject checks the parser against encoding/json.
func FuzzJSONObject(f *testing.F) {
	f.Add([]byte(`{"a":"\u00e9\t","b":-1.5e3,"c":[{"d":"]"}],"e":null}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var record Record
		newObjectParser([]Field{{Name: "a"}}, &budget{limit: 1 << 30}).parse(text, &record)
		var want map[string]json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(text))
		if !utf8.Valid(text) || decoder.Decode(&want) != nil || want == nil || !errors.Is(decoder.Decode(new(any)), io.EOF) {
			return
		}
		if record.Problem != "" {
			if !strings.Contains(record.Problem, "twice") && !strings.Contains(record.Problem, "no character") && !strings.Contains(record.Problem, "levels") {
				t.Fatalf("valid JSON is refused: %s", record.Problem)
			}
			return
		}
		for _, extra := range record.Extra {
			var asText string
			var compact bytes.Buffer
			if raw := want[string(extra.Name)]; json.Unmarshal(raw, &asText) != nil && json.Compact(&compact, raw) == nil {
				asText = compact.String()
			}
			if asText != string(extra.Value) {
				t.Fatalf("%q is %q, want %q", extra.Name, extra.Value, asText)
			}
		}
	})
}
