package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/testbed"
)

// byRow groups lines of cell text.
func byRow(lines []string) map[string][]string {
	rows := map[string][]string{}
	for _, line := range lines {
		row, _, _ := strings.Cut(line, "\t")
		rows[row] = append(rows[row], line)
	}
	return rows
}

// The job is stopped with its files written, and a region splits, so that they are cut before they are loaded.
func TestAReaderGetsEachRowOldOrNewDuringAReplace(t *testing.T) {
	t.Parallel()
	for _, second := range []string{"d", "e"} {
		t.Run("column b in "+second, func(t *testing.T) {
			h := alongside(t)
			table := h.Create([]string{"100", "200", "300"}, "d,VERSIONS=2", "e")
			var before, after []string
			csv := "id,a,b\n"
			for i := range 400 {
				row := fmt.Sprintf("%03d", i)
				if i%5 > 0 {
					before = append(before, cellAt(row, "d:a", 1, "old"), cellAt(row, second+":b", 1, "old"), cellAt(row, second+":dropped", 1, "old"))
				}
				if i%3 > 0 && i < 300 {
					csv, after = csv+row+",new,new\n", append(after, put(row, "d:a", "new"), put(row, second+":b", "new"))
				}
			}
			h.Feed(before, "mutate", table)
			run := bulkload("run", writeFile(t, "a.csv", csv), "--table", table, "--key", "{id}", "--column", "b="+second, "--timestamp", "7",
				"--replace", "--calls", "1").in(h.Env()...)
			h.Run("fault", table, "deny")
			run.exits(t, 1, "AccessDeniedException")
			h.Feed([]string{"150"}, "split", table)
			h.Run("fault", table, "stalled")

			old, fresh := byRow(before), byRow(after)
			r := run.start(t)
			for ended := false; !ended; time.Sleep(20 * time.Millisecond) {
				ended = r.hasEnded()
				seen := byRow(h.Run("scan", table))
				for i := range 400 {
					if row := fmt.Sprintf("%03d", i); !slices.Equal(seen[row], old[row]) && !slices.Equal(seen[row], fresh[row]) {
						t.Fatalf("a reader got %q of row %s", seen[row], row)
					}
				}
			}
			if r.wait() != 0 {
				t.Fatal(r.stderr.String())
			}
			testbed.Equal(t, "the table", h.Run("scan", table), after)
		})
	}
}
