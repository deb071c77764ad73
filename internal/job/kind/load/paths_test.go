package load

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/internal/storage/storagetest"
	"github.com/hbulk/hbulk/sources"
)

// planned returns the reader of one file, as a job would plan it.
func planned(t *testing.T, m mapping.Spec, name, content string) (*ingest.Source, *pipeline.Job, error) {
	path, log := filepath.Join(t.TempDir(), name), slog.New(slog.DiscardHandler)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	inputs, err := ingest.Find(t.Context(), ingest.Search{Storage: storagetest.Mounts(t), Names: []string{path}, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	rules, err := m.Parse()
	recipe, with := fieldRecipe{rules: rules}, &pipeline.Job{Workers: 1, Memory: 64 << 20, Meter: new(progress.Meter)}
	if err != nil {
		return nil, nil, err
	}
	part := &Part{Spec: Spec{Mapping: m}}
	if part.Input, err = ingest.Describe(t.Context(), inputs, sources.Options{}, recipe.Needs(), with.Memory, log); err != nil {
		return nil, nil, err
	}
	reader, _, err := newReader(part, &job.Plan{Timestamp: 7}, recipe, inputs)
	return reader, with, err
}

// cellsOf returns the cells that a mapping makes of a file, or the error, as text.
func cellsOf(t *testing.T, m mapping.Spec, name, content string) string {
	reader, with, err := planned(t, m, name, content)
	var cells []cell.Cell
	if err == nil {
		cells, err = reader.Preview(t.Context(), with, 100)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, c := range cells {
		line := fmt.Sprintf("%s/%s:%s=%s", cell.Escape(c.Row), c.Family, c.Qualifier, cell.Escape(c.Value))
		if c.Timestamp != 7 {
			line += fmt.Sprintf("@%d", c.Timestamp)
		}
		if c.Type != cell.Put {
			line += c.Type.String()
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " ")
}

type mappingCase struct {
	spec          mapping.Spec
	content, want string // an error is wanted as "error: " and a part of its text
}

func checkCases(t *testing.T, cases []mappingCase) {
	for _, c := range cases {
		got := cellsOf(t, c.spec, "input.txt", c.content)
		if part, isError := strings.CutPrefix(c.want, "error: "); got != c.want && (!isError || !strings.Contains(got, part)) {
			t.Errorf("%+v of %s\n got %s\nwant %s", c.spec, c.content, got, c.want)
		}
	}
}

type list = []string

func TestPathsReachIntoNestedValues(t *testing.T) {
	const change = `{"op":"u","after":{"id":12345678901234567890,"Name":"Zo\u00eb","qty":3,"at":{"ms":99,"zip":"x"},"no":null}}`
	const key, id = "{after.id}", "12345678901234567890"
	checkCases(t, []mappingCase{
		{mapping.Spec{Key: "{AFTER.name}", Only: list{"op"}}, change, `Zo\xC3\xAB/d:op=u`},
		{mapping.Spec{Key: key, Columns: list{"after.qty=x:{after.at.zip}"}, Types: list{"after.qty=int16"}, Drop: list{"after", "op"}}, change, id + `/x:x=\x00\x03`},
		{mapping.Spec{Key: key, Only: list{"after.qty"}, TimestampField: "after.at.ms"}, change, id + "/d:after.qty=3@99"},
		{mapping.Spec{Key: "{after.qty}{op}", Salt: "md5:16", SaltOn: "{after.qty}", Only: list{"op"}, TTLField: "after.at.ms"}, change, "e3u/d:op=u"},
		{mapping.Spec{Key: key, Only: list{"op"}, TTLField: "after.at.zip"}, change, `error: field "after.at.zip": "x" is not a time to live`},
		{mapping.Spec{Key: key, Only: list{"op"}, OrderBy: list{"after.no"}}, change, `error: field "after.no" is empty, and --order-by needs it`},
		{mapping.Spec{Key: key, Only: list{"op"}, DeleteIf: "after.at.zip=X"}, change, id + "/d:=DeleteFamily"},
		{mapping.Spec{Key: key, Only: list{"after.*"}, Drop: list{"after.name", "after.at.zip"}, Types: list{"after.qty=int16"}}, change,
			id + `/d:at={"ms":99} ` + id + `/d:qty=\x00\x03`},
		{mapping.Spec{Key: "{op}", Drop: list{"after.id", "after.name", "after.at.ms"}}, change, `u/d:after={"qty":3,"at":{"zip":"x"},"no":null}`},
		{mapping.Spec{Key: "{id}", Types: list{"a.b=int16"}}, `{"id":1,"a":{"b":2}}`, `1/d:a={"b":2}`},
		{mapping.Spec{Key: "{a.1.b}", Only: list{"a.0"}}, `{"a":[5, {"b":"k"}]}`, "k/d:a.0=5"},
		{mapping.Spec{Key: "{a.b.c}", Only: list{"v"}}, `{"v":1,"a":{"b":"{\"c\":\"in a string\"}"}}`, "in a string/d:v=1"},
		{mapping.Spec{Key: "{doc.id}", Only: list{"doc.*"}}, "Report\nn,doc\n1,\"{ \"\"id\"\" : 7, \"\"v\"\" : true }\"\n", "7/d:v=true"},
		{mapping.Spec{Key: "{id}", Only: list{"id", "b"}, Columns: list{"c=x"}}, "id,a,b,c,\n1,2,3,4,5\n", "1/d:b=3 1/d:id=1 1/x:c=4"},
		{mapping.Spec{Key: "{id}", Only: list{"b"}}, `{"id":1,"a":2,"b":3}`, "1/d:b=3"},

		// A name that holds a dot wins.
		{mapping.Spec{Key: "{a.b}", Drop: list{"a.b"}}, "a.b,a\nown,\"{\"\"b\"\":1}\"\n", `own/d:a={"b":1}`},
		{mapping.Spec{Key: "{a.b}", Only: list{"v"}}, `{"a.b":"own","a":{"b":1},"v":1}` + "\n" + `{"a":{"b":2},"v":2}`, "own/d:v=1 2/d:v=2"},
		{mapping.Spec{Key: "{a.b.c}", Only: list{"v"}}, `{"a":{"b":{"c":1},"b.c":"own"},"v":1}`, "own/d:v=1"},
		{mapping.Spec{Key: "{m.k}", Only: list{"v"}}, `{"m":{"K":1,"k":2},"v":1}`, "2/d:v=1"},

		{mapping.Spec{Key: "{after.no}"}, change, `error: field "after.no" is empty`},
		{mapping.Spec{Key: "{before.id}"}, change, `error: no field "before.id" for the row key`},
		{mapping.Spec{Key: "{id}", Only: list{"c.d"}}, "id,a\n1,2\n", `error: --only names field "c.d"`},
		{mapping.Spec{Key: "{id}", Only: list{"a.*"}}, "id,a\n1,2\n", `error: field "a" is not an object`},
		{mapping.Spec{Key: "{id}", Only: list{"a"}, Drop: list{"A"}}, "id,a\n1,2\n", "error: both name"},
		{mapping.Spec{Key: "{a.b}"}, "n,a\n1,\"{\"\"b\"\":1\"\n", `error: field "a": it is not JSON`},
		{mapping.Spec{Key: "{a.b}"}, `{"a":{"b":1,"b":2}}`, `error: member "b" twice`},
		{mapping.Spec{Key: "{a.b}"}, `{"a":{"b":"\ud800"}}`, "error: stands for no character"},
		{mapping.Spec{Key: "{id}", Only: list{"a.*", "v"}}, `{"id":1,"v":1,"a":{"v":2}}`, "error: goes to column d:v, as another value does"},
	})
}
