package sources

import (
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var threeFields = []string{"id", "a", "b"}

func dialectFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/dialects/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// tableOf returns the rows that a database has listed in hex.
func tableOf(t *testing.T, database string) (rows []string) {
	for line := range strings.Lines(string(dialectFile(t, database+".hex"))) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		row := "id=" + fields[0]
		for i, field := range fields[1:] {
			if value, err := hex.DecodeString(field); err == nil {
				row += " " + threeFields[i+1] + "=" + string(value)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func TestWhatRealDatabasesWriteGivesTheirValues(t *testing.T) {
	for name, options := range map[string]Options{
		"postgres-default":          {Fields: threeFields},
		"postgres-pipe-header":      {Quote: "none"},
		"postgres-comma-null":       {Fields: threeFields, Null: new("none"), Quote: "none"},
		"postgres-csv":              {Quote: `"`},
		"mysql-default":             {Fields: threeFields},
		"mysql-crlf":                {Fields: threeFields},
		"mysql-comma":               {Fields: threeFields, Quote: "none"},
		"mysql-optionally-enclosed": {Fields: threeFields},
		"mysql-enclosed-crlf":       {Fields: threeFields},
		"mysql-long-separator":      {Fields: threeFields, Separator: "~|~", Escape: "^", Quote: "none"},
		"mysql-client":              {Null: new("none")},
	} {
		options.Dialect, _, _ = strings.Cut(name, "-")
		file, want := fileOf(name, dialectFile(t, name)), tableOf(t, options.Dialect)
		for _, size := range []int64{1, 2, 3, 7, 20, 64, file.Size} {
			if got, err := readInSplits(file, options, size); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s in splits of %d: %v\n got %q\nwant %q", name, size, err, got, want)
			}
		}
	}
}

// A file of many windows has sequences cut at their ends, and most splits must guess their start right.
func TestALargeFileOfSequencesIsSharedOut(t *testing.T) {
	const times = 1500
	for _, name := range []string{"postgres-default", "mysql-default", "mysql-enclosed-crlf"} {
		dialect, _, _ := strings.Cut(name, "-")
		file, options := fileOf(name, slices.Repeat(dialectFile(t, name), times)), Options{Dialect: dialect, Fields: threeFields}
		if got, err := readInSplits(file, options, 400_001); err != nil || !slices.Equal(got, slices.Repeat(tableOf(t, dialect), times)) {
			t.Fatalf("%s: %d records, %v", name, len(got), err)
		}
		layout, _ := Describe(file, options, nil)
		var before Extent
		wrong := 0
		for start := int64(0); start < 100*101; start += 101 {
			extent, _ := layout.Read(file, options, Split{Start: start, End: start + 101}, nil, func(*Record) error { return nil })
			if extent.Start != before.End {
				wrong++
			}
			before = extent
		}
		if wrong > 10 {
			t.Errorf("%s: %d of 100 starts are guessed wrong", name, wrong)
		}
	}
}

func TestSequencesThatOnlyOtherWritersUse(t *testing.T) {
	for _, c := range []struct{ dialect, text, want string }{
		{postgres, `1	\101\x42\7\xg\q\1011	\303\251\Nx`, "id=1 a=AB\axgqA1 b=éNx"},
		{postgres, "1\tx\ty\r\n\\.\r\n\n \n", "id=1 a=x b=y"},
		{postgres, "1\t\\377\ty", "--charset bytes"},
		{postgres, "1\tx\ty\n\\.\n\n2\tx\ty\n", "text follows the end mark"},
		{postgres, "1\tx\ty\\", "cut short"},
		{postgres, "1,\"x\",y\n", "--quote"},
		{mysql, `1	\Z\b\f\x41\101	\.`, "id=1 a=\x1a\bfx41101 b=."},
		{mysql, "1,\"a\"\"b\nc\",\"\\N\"\n", "id=1 a=a\"b\nc"},
		{mysql, "1\t\"x\"\ty\n2\t\"x\"\ty\n", "--quote"},
		{mysql, "1,\"x\\\",y\n2,\"x\",y\n3,\"", "bad: "},
		{hive, "1\x01a\\\x01b\\n\\r\\t\\\\\x01\\N\n", "id=1 a=a\x01b\n\rt\\"},
	} {
		for _, size := range []int64{1, 100} {
			got, err := readInSplits(fileOf("a", []byte(c.text)), Options{Dialect: c.dialect, Fields: threeFields}, size)
			if all := strings.Join(got, "|"); strings.HasPrefix(c.want, "id=") && (all != c.want || err != nil) || !strings.Contains(all+fmt.Sprint(err), c.want) {
				t.Errorf("%s %q: %q, %v; want %q", c.dialect, c.text, got, err, c.want)
			}
		}
	}
}

func TestLinesAreCountedThroughEscapedLineEnds(t *testing.T) {
	file, options := fileOf("a", []byte("1,\"a\\\nb\",c\\\n\n2,\"x\",y\n")), Options{Dialect: mysql, Fields: threeFields}
	layout, _ := Describe(file, options, nil)
	var lines []int64
	_, err := layout.Read(file, options, Split{End: file.Size}, nil, func(r *Record) error { lines = append(lines, r.Line); return nil })
	if err != nil || !slices.Equal(lines, []int64{1, 4}) {
		t.Errorf("records start on lines %v, %v", lines, err)
	}
}

func TestAFileThatPlainlyHasADialectIsRefusedWithoutOne(t *testing.T) {
	const refused, doubted, read = "refused", "doubted", "read"
	cases := [][3]string{
		{"1\tline one\\nline two\t\\N\n", refused, `line 1 has \n, as PostgreSQL or MySQL`},
		{"id\ta\tb\n1\tx\t\\N\n2\tC:\\\\tmp\ty\n", refused, `line 3 has \\`},
		{"1\tx\ty\n\\.\n", refused, "give --dialect postgres to"},
		{"1|left \\| right|3\n2|x|4\n", refused, "before a separator"},
		{"1,\"one\\\ntwo\",7\n2,\"nul\\0x\",\\N\n", refused, "give --dialect mysql to"},
		{"1\x01a\\\x01b\x01c\n2\x01x\x01y\n3\x01x\x01y\n", refused, "--dialect hive"},
		{`{"_id": {"$oid": "65a1f0c2e4b0a1b2c3d4e5f6"}}`, refused, "--dialect mongo"},
		{"[\n{\"a\": [{\n\"$date\": 1}]}]", refused, "--dialect mongo"},
		{"{}\n{}\n{\"a\":{\"$date\":1}}\n", doubted, "--dialect mongo"},
		{"1\tline one\\nline two\tx\n", doubted, "--dialect postgres"},
		{"1\tCORP\\tom\t\\N\n", doubted, "--dialect plain"},
		{"1\tx\t\\N\n", read},
		{"1\tC:\\temp\\new files\t\\N\n", read},
		{"1\tC:\\\tD:\\\n", read},
		{"1\t\\\\nas\\tax returns\t\\N\n", read},
		{"1\tdocs\\\t\\N\n2\tx\ty\n", read},
		{"1\t\\d+ \\n \\\\\t\\N\n", read},
		{"1\t{\"a\": \"x\\ny \\\\\"}\t\\N\n", read},
		{"1\x01line one\\nline two\x01\\N\n", read},
		{`{"a":"{\"$oid\": 1}","b":{"$ref":"x"}}`, read},
	}
	for _, name := range []string{"postgres-default", "postgres-pipe-header", "mysql-default", "mysql-crlf", "mysql-comma", "mysql-optionally-enclosed", "mysql-client"} {
		dialect, _, _ := strings.Cut(name, "-")
		cases = append(cases, [3]string{string(dialectFile(t, name)), refused, "--dialect " + dialect})
	}
	for _, c := range cases {
		file, options := fileOf("a", []byte(c[0])), Options{Fields: threeFields}
		if c[0][0] == '{' || c[0][0] == '[' {
			options.Fields = nil
		}
		layout, err := Describe(file, options, nil)
		outcome, message := read, layout.Doubt
		if err != nil {
			outcome, message = refused, err.Error()
		} else if message != "" {
			outcome = doubted
		}
		if outcome != c[1] || !strings.Contains(message, c[2]) {
			t.Errorf("%.60q is %s: %s; want it %s: %s", c[0], outcome, message, c[1], c[2])
		}
		options.Dialect = plain
		if layout, err := Describe(file, options, nil); err != nil || layout.Doubt != "" {
			t.Errorf("%.60q as plain text: %s %v", c[0], layout.Doubt, err)
		}
	}
}

func TestMongoWrappersGiveTheValuesThatTheyStandFor(t *testing.T) {
	const uuid = `"c8edabc3-f738-4ca3-b68d-ab92a91478a3"`
	for want, forms := range map[string][]string{
		`"65a1f0c2e4b0a1b2c3d4e5f6"`: {`{ "$oid" : "65a1f0c2e4b0a1b2c3d4e5f6" }`},
		`"2024-01-12T08:30:00.5Z"`: {
			`{"$date":"2024-01-12T08:30:00.500Z"}`, `{"$date":{"$numberLong":"1705048200500"}}`, `{"$date":1705048200500}`, `{"$date":"2024-01-12T09:30:00.500+0100"}`,
		},
		`"1969-12-31T23:59:59.999Z"`:  {`{"$date":{"$numberLong":"-1"}}`},
		`9007199254740993`:            {`{"$numberLong":"9007199254740993"}`},
		`-7`:                          {`{"$numberInt":"-7"}`},
		`1.50E+3`:                     {`{"$numberDecimal":"1.50E+3"}`, `{"$numberDouble":"1.50E+3"}`},
		`"-Infinity"`:                 {`{"$numberDouble":"-Infinity"}`},
		`"/wA="`:                      {`{"$binary":{"base64":"/wA=","subType":"00"}}`, `{"$binary":"\/wA=","$type":"00"}`, `{"$type":"80","$binary":"/wA="}`},
		uuid:                          {`{"$binary":{"subType":"04","base64":"yO2rw/c4TKO2jauSqRR4ow=="}}`, `{"$uuid":` + uuid + `}`},
		`4294967298`:                  {`{"$timestamp":{"t":1,"i":2}}`},
		`"/^a/i"`:                     {`{"$regularExpression":{"pattern":"^a","options":"i"}}`, `{"$regex":"^a","$options":"i"}`},
		`"x"`:                         {`{"$symbol":"x"}`, `{"$code":"x"}`},
		`{"$minKey":1}`:               {`{"$minKey":1}`},
		`{"$ref":"c","$id":5}`:        {`{"$ref":"c","$id":{"$numberInt":"5"}}`},
		`{"$code":"x","$scope":[1]}`:  {`{"$code":"x","$scope":[{"$numberInt":"1"}]}`},
		`{"$type":"string"}`:          {`{"$type":"string"}`},
		`["{\"$oid\":1}","{","$oid"]`: {`["{\"$oid\":1}","{","$oid"]`},
	} {
		for _, form := range forms {
			got, err := readInSplits(fileOf("a", []byte(`{"v":`+form+`,"o":{"l":[`+form+`,1]}}`)), Options{Dialect: mongo}, 1<<20)
			if want := "v=" + strings.Trim(want, `"`) + ` o={"l":[` + want + `,1]}`; err != nil || !slices.Equal(got, []string{want}) {
				t.Errorf("%s: %q, %v; want %s", form, got, err, want)
			}
		}
	}
	for _, form := range []string{
		`{"$oid":"65"}`, `{"$oid":"65a1f0c2e4b0a1b2c3d4e5f6","lost":1}`, `{"$date":"soon"}`, `{"$date":{"$numberLong":"1","lost":1}}`, `{"$numberInt":"3000000000"}`,
		`{"$numberDouble":"1,5"}`, `{"$binary":{"base64":"!","subType":"00"}}`, `{"$binary":{}}`, `{"$timestamp":{"t":-1,"i":0}}`, `{"$undefined":0}`,
	} {
		if got, err := readInSplits(fileOf("a", []byte("{\"v\":1}\n"+`{"v":[`+form+`]}`)), Options{Dialect: mongo}, 1<<20); err != nil || !strings.Contains(got[1], "as MongoDB writes it") {
			t.Errorf("%s: %q, %v", form, got, err)
		}
	}
}

func TestTheNullOfADialectIsExplicit(t *testing.T) {
	for dialect, text := range map[string]string{postgres: "a\tb\n1\t\\N\n", mysql: "a\tb\n1\t\\N\n", mongo: `{"a":1,"b":{"$undefined":true}}`} {
		file, options, nulls := fileOf("a", []byte(text)), Options{Dialect: dialect, Null: new("NULL")}, 0
		layout, _ := Describe(file, options, nil)
		_, err := layout.Read(file, options, Split{End: file.Size}, nil, func(r *Record) error {
			if r.Values[1] == nil && r.Has(1) {
				nulls++
			}
			return nil
		})
		if err != nil || nulls != 1 {
			t.Errorf("%s: %d nulls, %v", dialect, nulls, err)
		}
	}
}
