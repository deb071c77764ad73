package revert

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
)

// cells reads puts such as a@5=old, markers for a version such as a@5, and for the family such as @5.
func cells(text string) (all []cell.Cell) {
	for word := range strings.FieldsSeq(text) {
		key, value, put := strings.Cut(word, "=")
		qualifier, at, _ := strings.Cut(key, "@")
		c := cell.Cell{Row: []byte("r"), Family: []byte("d"), Qualifier: []byte(qualifier), Type: cell.Delete}
		if _, _ = fmt.Sscan(at, &c.Timestamp); put {
			c.Type, c.Value = cell.Put, []byte(value)
		} else if qualifier == "" {
			c.Type = cell.DeleteFamily
		}
		all = append(all, c)
	}
	return all
}

func TestRow(t *testing.T) {
	for _, c := range []struct {
		name, versions           string
		job, before, live, saved string
		rewrite                  bool
		mends                    string
	}{
		{name: "displaced", job: "a@9=bad", before: "a@5=old", live: "a@9=bad", mends: "a@9 a@5=old"},
		{name: "replaced", job: "a@5=bad", before: "a@5=old", live: "a@5=bad", mends: "a@5=old"},
		{name: "the very same cell", job: "a@5=old", before: "a@5=old", live: "a@5=old"},
		{name: "replaced again", job: "a@5=bad", before: "a@5=old", live: "a@5=later"},
		{name: "overwritten", job: "a@9=bad", before: "a@5=old", live: "a@20=later a@9=bad", mends: "a@9"},
		{name: "deleted for good", job: "a@9=bad", before: "a@5=old"},
		{name: "the oldest version", versions: "2", job: "a@9=bad", before: "a@5=old a@4=older", live: "a@9=bad a@5=old", mends: "a@9 a@4=older"},
		{name: "a version deleted for good", versions: "3", job: "a@9=bad", before: "a@5=old a@4=older", live: "a@9=bad a@4=older", mends: "a@9"},
		{name: "a refresh", job: "@8 a@9=bad", before: "a@5=old b@5=old", live: "a@9=bad", mends: "a@9 a@5=old b@5=old"},
		{name: "a refreshed row deleted for good", job: "@8 a@9=bad", before: "a@5=old b@5=old"},
		{name: "and written again", job: "@8 a@9=bad c@9=bad", before: "a@5=old b@5=old", live: "a@30=later"},
		{name: "a saved marker", job: "@8", before: "a@5=old", saved: "@20 @8"},
		{name: "a saved value", job: "@8", saved: "@8 a@6=between", mends: "a@6=between"},
		{name: "rewritten in order", versions: "3", job: "@8 a@9=bad", before: "a@5=old a@4=older", live: "@8 a@20=later a@9=bad", rewrite: true,
			mends: "a@11=old a@10=older a@9"},
		{name: "no room to rewrite", versions: "3", job: "@8 a@9=bad", before: "a@5=old", live: "@8 a@10=later a@9=bad", rewrite: true, mends: "a@9"},
	} {
		judge := New(Rules{
			Families: []hbase.Family{{Name: "d", Attributes: map[string]string{"VERSIONS": c.versions}}}, HasBefore: true, Rewrite: c.rewrite,
			Matches: func(job *cell.Cell, value []byte) bool { return bytes.Equal(job.Value, value) },
		})
		got := judge.Row(&Row{cells(c.job), cells(c.before), cells(c.live), cells(c.saved), func([]byte) Arrival { return Arrived }}).Mends
		if !slices.EqualFunc(got, cells(c.mends), func(a, b cell.Cell) bool { return a.String() == b.String() }) {
			t.Errorf("%s: the mends are %v, want %s", c.name, got, c.mends)
		}
	}
}
