package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/hbulk/hbulk/jobs"
)

func describeNothingNew(w io.Writer, r *jobs.Report) {
	fmt.Fprintln(w, "No file is new; nothing was loaded.")
	describeLanding(w, r.Landing)
	describePlaces(w, r)
}

func describeLanding(w io.Writer, l *jobs.Landing) {
	if l == nil {
		return
	}
	Field(w, "input files", "%d new%s%s%s; the ledger has %d", l.New, when(l.Reloaded > 0, fmt.Sprintf(", %d loaded again", l.Reloaded)),
		when(l.Ignored > 0, fmt.Sprintf(", %d changed and ignored", l.Ignored)), when(l.Waiting > 0, fmt.Sprintf(", %d waiting", l.Waiting)), l.InLedger)
}

func describeLedger(w io.Writer, l *jobs.LedgerStatus) {
	if l == nil {
		return
	}
	Field(w, "ledger", "%d files, after %d batches", l.Files, l.Batches)
	if !l.LastRun.IsZero() {
		Field(w, "last run", "%s", l.LastRun.Format(time.RFC3339))
	}
	if l.Rejects != "" {
		Field(w, "rejects", "%s", l.Rejects)
	}
	if l.LastBatch != "" {
		Field(w, "last batch", "%s", l.LastBatch)
	}
}
