package target

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/input/mapping"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// shapeOf reads a job such as "{id} fields=id,v:int32 type=v=long column=v=d:x". The field "..." leaves the input open-ended.
func shapeOf(t *testing.T, job string) Shape {
	t.Helper()
	words := strings.Fields(job)
	spec, fields := mapping.Spec{Key: words[0]}, "id,v"
	for _, word := range words[1:] {
		switch flag, value, _ := strings.Cut(word, "="); flag {
		case "fields":
			fields = value
		case "type":
			spec.Types = append(spec.Types, value)
		case "column":
			spec.Columns = append(spec.Columns, value)
		}
	}
	inputs := mapping.Inputs{Forms: map[string][]sources.Field{}}
	for field := range strings.SplitSeq(fields, ",") {
		name, form, _ := strings.Cut(field, ":")
		if inputs.OpenEnded = name == "..."; !inputs.OpenEnded {
			key := sources.NameKey(name)
			inputs.Fields, inputs.Forms[key] = append(inputs.Fields, name), append(inputs.Forms[key], sources.Field{Name: name, Type: sources.Type(form)})
		}
	}
	rules, err := spec.Parse()
	if err != nil {
		t.Fatal(err)
	}
	fitted, err := rules.Fit(inputs, nil, 7)
	if err != nil {
		t.Fatal(err)
	}
	return Shape{rules.KeyTemplate(), fitted.ColumnTypes(inputs)}
}

func TestShapesAreComparedByMeaning(t *testing.T) {
	const agrees, disagrees, inDoubt = "0 0", "1 0", "0 1"
	for _, c := range [][3]string{
		{`a{id|pad:8|md5}`, `\x61{ID|PAD:08|text|md5:32}`, agrees},
		{"{id|int64}", "{id} type=ID=long", agrees},
		{"{id|date:dd/MM/yyyy}", "{id|timestamp}", agrees},
		{"{id}", "{id} fields=id:int64,v", agrees}, // a bare field is its text
		{"{id} type=v=int", "{id} type=*=int32", agrees},
		{"{id} type=v=int", "{id} fields=id,v:int32", agrees},
		{"{id} type=v=int", "{id} fields=id,w type=w=int32 column=w=d:v", agrees},
		{"{id} type=v=date", "{id} type=v=time:epoch-s@Asia/Tokyo", agrees},
		{"{id} type=v=hex", "{id} fields=id,v:bytes", agrees},
		{"{id} type=v=int", "{id} fields=id,new", agrees},
		{"{id} type=v=int", "{id} column=v=other", agrees},
		{"{id} fields=id,v,v:int64", "{id} type=v=long", agrees},
		{"{id} fields=id,v,...", "{id} fields=id,v,w,... type=w=long", agrees},
		{"{id} fields=id,v,k column=v=m:c{k} type=v=long", "{id} fields=id,w,j column=w=m:c{j|lower} type=*=long", agrees},
		{"{id} fields=id,v,k column=v=m:c{k} type=v=long", "{id} column=v=m:note", agrees},
		{"{id}", "{id|pad:8}", disagrees},
		{"{id}", "{id} type=id=int64", disagrees},
		{"{id}-{k} fields=id,k,v", "{k}-{id} fields=id,k,v", disagrees},
		{"a{id}", "A{id}", disagrees},
		{"{id} type=v=int", "{id}", disagrees},
		{"{id}", "{id} fields=id,v:int64", disagrees},
		{"{id} type=v=hex", "{id}", disagrees},
		{"{id} type=v=time", "{id} type=v=time-us", disagrees},
		{"{id} type=v=long", "{id} fields=id,v,v:int64", disagrees},
		{"{id} type=v=int", "{id} fields=id,w column=w=d:v", disagrees},
		{"{id} fields=id,v,k column=v=m:c{k} type=v=long", "{id} fields=id,v,k column=v=m:c{k}", disagrees},
		{"{id} fields=id,v,k column=v=m:c{k} type=v=long", "{id} column=v=m:comment", disagrees},
		{"{id} type=v=int", "{id} fields=id,w,...", inDoubt},
	} {
		table := hbase.Schema{Families: []hbase.Family{{Name: "d"}, {Name: "m"}}}
		shapeOf(t, c[0]).Record(&table)
		recorded, err := RecordedShape(table)
		disagreements, doubts := recorded.Compare(shapeOf(t, c[1]))
		if err != nil || fmt.Sprint(len(disagreements), len(doubts)) != c[2] {
			t.Errorf("%q, then %q: %q, %q, %v", c[0], c[1], disagreements, doubts, err)
		}
	}
}

func TestAVeryWideFamilyRecordsNothing(t *testing.T) {
	wide, table := values.Columns{}, hbase.Schema{Families: []hbase.Family{{Name: "d"}}}
	for i := range 10_000 {
		wide[fmt.Sprint(i)] = "int64"
	}
	if left := (Shape{Types: map[string]values.Columns{"d": wide}}).Record(&table); len(left) != 1 || len(table.Families[0].Attributes) != 0 {
		t.Errorf("%q are left out, and the family has %d attributes", left, len(table.Families[0].Attributes))
	}
}
