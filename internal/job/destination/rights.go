package destination

import (
	"context"
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
)

// SettingsHidden reports whether the user may use the table, but not read its settings. Live then has
// only its name.
func (t *Table) SettingsHidden() bool { return t.hidden != nil }

// NeedSettings fails if the settings are hidden. It is told what needs them, and the way round.
func (t *Table) NeedSettings(what, wayRound string) error {
	if t.hidden == nil {
		return nil
	}
	return fmt.Errorf("%s needs the settings of table %s, which take the right CREATE or ADMIN on it; without that, %s: %w", what, t.Name, wayRound, t.hidden)
}

// NeedSalt fails if the table's salt is neither given nor can be read.
func (t *Table) NeedSalt(given string) error {
	if given != "" {
		return nil
	}
	return t.NeedSettings("finding the salt", "give --salt, or --salt none")
}

// CheckRead fails unless the user may read every family. A scan would leave the others out without a word.
func (t *Table) CheckRead(ctx context.Context, families []string) error {
	for _, family := range families {
		if err := t.try(ctx, "READ", family, func() error { return t.Client.TryRead(ctx, t.Name, family) }); err != nil {
			return err
		}
	}
	return nil
}

// checkRights tries the rights that a job would otherwise miss only after its sort.
func (t *Table) checkRights(ctx context.Context, p *job.Plan) error {
	if t.spec.BuildOnly {
		return nil
	}
	if err := t.CheckRead(ctx, p.Families()); err != nil {
		return err
	}
	for _, family := range p.Families() {
		if t.byFiles() {
			break
		}
		if err := t.try(ctx, "WRITE", family, func() error { return t.Client.TryWrite(ctx, t.Name, family) }); err != nil {
			return err
		}
	}
	if t.attempt.SnapshotBefore == "" {
		return nil
	}
	if err := t.CheckAdmin(ctx, "--snapshot-before"); err != nil || t.attempt.KeepSnapshots == 0 {
		return err
	}
	return t.NeedHistory(ctx, keepFlag)
}

// CheckAdmin fails if the user may not take the snapshot of the table that something needs.
func (t *Table) CheckAdmin(ctx context.Context, what string) error {
	if err := t.patiently(ctx, func() error { return t.Client.TryAdmin(ctx, t.Name) }); err != nil {
		return fmt.Errorf("%s needs the right ADMIN on table %s: %w", what, t.Name, err)
	}
	return nil
}

func (t *Table) try(ctx context.Context, right, family string, trial func() error) error {
	switch err := t.patiently(ctx, trial); {
	case cluster.IsDenied(err):
		return fmt.Errorf("this needs the right %s on table %s, or on its family %s: %w", right, t.Name, family, err)
	case err != nil:
		return fmt.Errorf("trying family %s of table %s: %w", family, t.Name, err)
	}
	return nil
}

// patiently gives the servers time to learn that the user has created the table, and so has every right on it.
func (t *Table) patiently(ctx context.Context, trial func() error) error {
	const pause, attempts = 100 * time.Millisecond, 100
	err := trial()
	for i := 0; t.created && cluster.IsDenied(err) && i < attempts && ctx.Err() == nil; i++ {
		time.Sleep(pause)
		err = trial()
	}
	return err
}
