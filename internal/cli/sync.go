package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/jobs"
)

var syncWays = map[string]string{
	"copy":    "copied everything",
	"changes": "loaded the changes since the last base",
	"compare": "compared everything",
}

func describeSync(w io.Writer, r *jobs.Report, failed bool) {
	s := r.Sync
	if r.Preview != nil {
		describePreview(w, r)
		fmt.Fprintln(w)
		describeBase(w, s.Base, s.BaseTaken)
		return
	}
	if failed {
		fmt.Fprintln(w, "The table does not show what the source showed.")
	} else {
		fmt.Fprintf(w, "Done in %.1fs. The table shows what the source showed %s ago.\n", r.Seconds, time.Duration(s.AgeSeconds*float64(time.Second)).Round(time.Second))
	}
	Field(w, "table", "%s%s", r.Table, when(r.Created, " (created)"))
	Field(w, "pass", "%s%s", syncWays[s.Way], when(s.Passes > 1, ", after finishing a stopped pass"))
	describeBase(w, s.Base, s.BaseTaken)
	Field(w, "changed", "%d cells%s", s.CellsChanged, when(r.Files > 0, fmt.Sprintf(", in %d files of %s", r.Files, progress.Size(r.Bytes))))
	Field(w, "source", "%s read, %s skipped", progress.Size(s.BytesRead), progress.Size(s.BytesSkipped))
	describeCheck(w, r.Verification)
	if r.Left != nil {
		Field(w, "left", "%s", describeDifferences(r.Left.Differences))
	}
	describePlaces(w, r)
}

func describeBase(w io.Writer, name string, taken time.Time) {
	Field(w, "base", "%s", cmp.Or(when(name != "", name+", taken at "+taken.Format(time.RFC3339)), "none yet"))
}

func describeSyncStatus(w io.Writer, s *jobs.SyncStatus) {
	if s == nil {
		return
	}
	describeBase(w, s.Base, s.BaseTaken)
	if s.Way != "" {
		Field(w, "pass", "%s, unfinished", s.Way)
	} else if s.Reason != "" {
		Field(w, "next pass", "compares everything, since %s", s.Reason)
	}
}

// withSyncMetrics adds those of a sync. The base's time outlives a run that fails before it has read the job.
func withSyncMetrics(text metricsText, s *jobs.SyncReport, labels string, earlier metricsText) metricsText {
	s = cmp.Or(s, &jobs.SyncReport{})
	taken := earlier.value(syncTaken.name)
	if s.Base != "" {
		taken = float64(s.BaseTaken.Unix())
	}
	text = text.withValue(syncChanged, labels, float64(s.CellsChanged))
	text = text.withValue(syncRead, labels, float64(s.BytesRead))
	text = text.withValue(syncSkipped, labels, float64(s.BytesSkipped))
	text = text.withValue(syncAge, labels, oneIf(taken > 0)*max(now()-taken, 0))
	return text.withValue(syncTaken, labels, taken)
}
