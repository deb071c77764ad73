package cli

import (
	"fmt"
	"io"

	"github.com/hbulk/hbulk/jobs"
)

func describeUndo(w io.Writer, r *jobs.Report) {
	u, found := r.Undo, r.Undo.Found
	switch {
	case r.AlreadyDone:
		fmt.Fprintln(w, "The job was undone already; nothing was done.")
	case u.Applied:
		fmt.Fprintf(w, "Undone in %.1fs.\n", r.Seconds)
	case u.Left != nil || r.Regions > 0:
		fmt.Fprintln(w, "The undo is not finished.")
	default:
		fmt.Fprintln(w, "Nothing is changed without --apply. An undo would do this:")
	}
	Field(w, "table", "%s", r.Table)
	Field(w, "snapshot", "%s%s", u.Snapshot, when(u.Snapshot == "", "none"))
	for _, line := range []struct {
		action string
		count  int64
		what   string
	}{
		{"remove", found.Remove, "cells of the job"},
		{"restore", found.Restore, "earlier cells" + when(found.Masked > 0, fmt.Sprintf(", %d of them behind the job's delete markers", found.Masked))},
		{"unproved", found.Unproved, "of those may have been deleted once more since"},
		{"superseded", found.Superseded, "earlier cells stay away, since they have been overwritten or deleted after the job"},
		{"unrestorable", found.Unrestorable, "cells of the job may have replaced or deleted something that cannot be restored"},
	} {
		if line.count > 0 || line.action == "remove" || line.action == "restore" {
			Field(w, line.action, "%d %s", line.count, line.what)
		}
		for _, e := range u.Examples {
			if e.Action == line.action {
				Field(w, "", "  %.200s %s:%.200s at %d", e.Row, e.Family, e.Qualifier, e.Timestamp)
			}
		}
	}
	if u.Left != nil {
		Field(w, "left", "%d to remove, %d to restore", u.Left.Remove, u.Left.Restore)
	}
	describePlaces(w, r)
}
