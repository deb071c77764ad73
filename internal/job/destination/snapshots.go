package destination

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/host"
)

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
