package destination

import (
	"context"
	"errors"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/work"
)

func (t *Table) Finish(ctx context.Context, w *work.Work, output *job.Output) error {
	if err := t.remember(ctx, w, output); err != nil {
		return err
	}
	return errors.Join(t.dropOldSnapshots(ctx, w.Dir), t.compactAfter(ctx, w.Dir, output))
}
