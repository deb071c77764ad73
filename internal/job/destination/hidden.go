package destination

import (
	"fmt"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/verify"
	"github.com/hbulk/hbulk/internal/job"
)

// JudgeHidden is --fail-if-hidden. It comes after all else, since the job is finished: loading again would change nothing.
func (t *Table) JudgeHidden(c *job.Check) error {
	switch {
	case !t.attempt.FailIfHidden || c == nil || c.HiddenByVersion+c.HiddenByDelete == 0:
		return nil
	case c.HiddenByOthers == nil:
		return fault.Refused.Errorf("--fail-if-hidden cannot be judged any more: the job's own snapshot or moved files are gone, " +
			"and its check does not say whose cells hid the others")
	case *c.HiddenByOthers == 0:
		return nil
	}
	return fmt.Errorf("%w: the job is finished, but readers do not see %d of its %d cells, "+
		"which lie behind newer cells or delete markers that are not the job's (--fail-if-hidden)", verify.ErrDiffers, *c.HiddenByOthers, c.Checked)
}
