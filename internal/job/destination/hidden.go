package destination

import (
	"errors"
	"fmt"

	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
)

// ErrHidden is wrapped, with verify.ErrDiffers, by the error of --fail-if-hidden.
var ErrHidden = errors.New("loaded cells are hidden")

// JudgeHidden is --fail-if-hidden. It comes after all else, since the job is finished: loading again would change nothing.
func (t *Table) JudgeHidden(c *job.Check) error {
	switch {
	case !t.attempt.FailIfHidden || c == nil || c.HiddenByVersion+c.HiddenByDelete == 0:
		return nil
	case c.HiddenByOthers == nil:
		return errors.New("--fail-if-hidden cannot be judged any more: the job's own snapshot or moved files are gone, " +
			"and its check does not say whose cells hid the others")
	case *c.HiddenByOthers == 0:
		return nil
	}
	return fmt.Errorf("%w: %w: the job is finished, but readers do not see %d of its %d cells, "+
		"which lie behind newer cells or delete markers that are not the job's (--fail-if-hidden)", verify.ErrDiffers, ErrHidden, t.Name, *c.HiddenByOthers, c.Checked)
}
