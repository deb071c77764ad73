package sources

import (
	"strings"
	"testing"
)

func TestFieldsRenameTypedColumnsByPosition(t *testing.T) {
	for _, c := range []struct{ own, given, want string }{
		{"_col0,_col1", "id,name", "id,name"},
		{"_col0,_col1", "id,name,later", "id,name"},
		{"id,name,name", "id,name,kind", "id,name,kind"},
		{"id,nom", "id,name", "id,name"},
		{"Name,id", "id,name,city", "Name,id"},
		{"city,name,id", "id,name", "city,name,id"},
		{"a,b,c", "id,name", "it has 3 columns, and --fields names 2"},
	} {
		var fields []Field
		for name := range strings.SplitSeq(c.own, ",") {
			fields = append(fields, Field{Name: name})
		}
		var got []string
		err := renameByPosition(fields, strings.Split(c.given, ","))
		for _, field := range fields {
			got = append(got, field.Name)
		}
		if err != nil {
			got = strings.Split(err.Error(), ":")[:1]
		}
		if strings.Join(got, ",") != c.want {
			t.Errorf("%s with --fields %s gives %q", c.own, c.given, got)
		}
	}
}
