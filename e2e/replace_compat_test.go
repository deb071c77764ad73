//go:build compat

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

// An input of over a million cells has the table's rows read from a snapshot.
func TestCompatALargeReplaceReadsASnapshot(t *testing.T) {
	h := testbed.Use(t)
	table := h.Create([]string{"k5"}, "d", "e")
	h.Feed([]string{cellAt("a", "d:x", 1, "gone"), cellAt("b", "d:x", 1, "deleted"), cellAt("k0", "d:x", 1, "old"), cellAt("z", "e:x", 1, "stays")}, "mutate", table)
	h.Run("flush", table)
	h.Feed([]string{"b\td:\t2\tDeleteFamily\t", cellAt("y", "d:x", 2, "only in memory"), cellAt("z", "d:x", 8, "later")}, "mutate", table)
	var csv strings.Builder
	csv.WriteString("id")
	for column := range 1100 {
		fmt.Fprintf(&csv, ",c%d", column)
	}
	for row := range 1000 {
		fmt.Fprintf(&csv, "\nk%d%s", row, strings.Repeat(",v", 1100))
	}
	o := bulkload("run", writeFile(t, "a.csv", csv.String()), "--table", table, "--key", "{id}", "--timestamp", "7", "--replace", "--json").in(h.Env()...).exits(t, 0)
	report := decode[jobs.Report](o)
	if _, taken := report.Stages["snapshot"]; !taken || strings.Contains(o.stderr, "the servers are asked") || len(snapshotsOf(h, table)) > 0 {
		t.Errorf("stages %v, snapshots %q: %s", report.Stages, snapshotsOf(h, table), o.stderr)
	}
	if *report.Replaced != (jobs.Replacement{RemovedRows: 2, Markers: 3, LaterCells: 1}) {
		t.Errorf("%+v", report.Replaced)
	}
	testbed.Equal(t, "what is older", h.Run("scan", table, "to=7"), []string{cellAt("z", "e:x", 1, "stays")})
	testbed.Equal(t, "what is later", h.Run("scan", table, "from=8"), []string{cellAt("z", "d:x", 8, "later")})
}
