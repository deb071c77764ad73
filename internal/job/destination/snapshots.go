package destination

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/host"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// SnapshotBefore takes a snapshot of the table as the way back, once for the job, and returns its name.
// With an empty name it does nothing.
func (t *Table) SnapshotBefore(ctx context.Context, dir *jobdir.Dir, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	type snapshotRecord struct {
		Name string `json:"name"`
	}
	// The record is written first, and tells this job's snapshot from an older one of that name.
	record := "snapshot-" + t.Key()
	mine, err := jobdir.Read[snapshotRecord](dir, record)
	if err != nil {
		return "", err
	}
	if mine == nil {
		exists, err := t.Client.HasSnapshot(ctx, name)
		switch {
		case err != nil:
			return "", err
		case exists:
			return "", fault.Refused.Errorf("a snapshot named %s exists already, and would be no way back: choose another --snapshot-before", name)
		case t.Begun(dir):
			t.attempt.Warn("snapshot %s is taken after part of the job has been loaded", name)
		}
		if mine, err = jobdir.Publish(dir, record, &snapshotRecord{name}); err != nil {
			return "", err
		}
	}
	t.attempt.Meter.Start("snapshot", 0)
	return mine.Name, t.Client.TakeSnapshot(ctx, t.Name, mine.Name)
}

// DialSource is Dial for the source of a copy. If that has site files of its own, an empty address is the one in them.
func DialSource(ctx context.Context, a *job.Attempt, conf, zk string) (*cluster.Client, error) {
	source := &job.Attempt{Settings: a.Settings, Host: host.SourceOf(a.Host, conf)}
	if conf = a.Account.SourceConf(conf); conf != "" {
		source.Cluster.ZK = ""
	}
	client, err := Dial(ctx, source, zk)
	if conf != "" && errors.Is(err, cluster.ErrNoAddress) {
		err = job.Invalid("no hbase-site.xml in %s names the source's cluster: give --source-zk", conf)
	}
	return client, err
}

// GiveBack deletes a snapshot that the job took of its source, which may be on another cluster.
func (t *Table) GiveBack(ctx context.Context, loan job.Loan, settled bool) error {
	if ctx.Err() != nil { // it is worth a moment even after an interrupt
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
	}
	client, err := DialSource(ctx, t.attempt, loan.Conf, loan.ZK)
	if err != nil {
		return fmt.Errorf("deleting snapshot %s: %w", loan.Snapshot, err)
	}
	defer client.Close()
	if table, _ := hbase.ParseTableName(loan.Table); table != "" && !settled {
		if err := client.AwaitSnapshot(ctx, table, loan.Snapshot); err != nil {
			return fmt.Errorf("deleting snapshot %s: %w", loan.Snapshot, err)
		}
	}
	return client.DeleteSnapshot(ctx, loan.Snapshot)
}
