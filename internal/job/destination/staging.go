package destination

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/loader"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// Meta returns a table that serves only for Staging and Home, where the user has named none.
func Meta(a *job.Attempt, client *cluster.Client) *Table {
	return &Table{Name: cluster.MetaTable, Client: client, attempt: a}
}

// Staging returns the attempt's token for loading files, whose folder has been found usable.
func (t *Table) Staging(ctx context.Context) (_ *loader.Staging, err error) {
	if t.staging == nil {
		if t.staging, err = loader.Prepare(ctx, t.attempt.Storage, t.Client, t.Name); err != nil {
			return nil, err
		}
		t.attempt.OnClose(func() { t.CloseStaging(ctx, nil) })
	}
	return t.staging, nil
}

// CloseStaging deletes the token's folder, unless the journal says that it may hold the only copy of a file.
func (t *Table) CloseStaging(ctx context.Context, journal *loader.Journal) {
	if t.staging != nil {
		t.staging.Close(ctx, journal)
		t.staging = nil
	}
}

// Reclaim brings staged files home, since one may be the only copy of a user's, and deletes the folders.
func (t *Table) Reclaim(ctx context.Context, dir *jobdir.Dir, p *job.Plan) error {
	if err := loader.Unstage(t.attempt.Storage, dir, p != nil && !p.UsersFiles); err != nil {
		return fmt.Errorf("settling the job's last load: %w", err)
	}
	if err := LeaveHistory(t.attempt, dir, false); err != nil {
		return fmt.Errorf("taking the job out of its table's history: %w", err)
	}
	tokens, err := loader.Tokens(dir)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		if p != nil { // format 1 has only the token
			token.Table, token.ZK = cmp.Or(token.Table, p.Table.Name), cmp.Or(token.ZK, p.ZK)
		}
		if t.staging != nil && t.staging.Token == token.Token {
			continue // it goes at the end of this attempt
		}
		if err := t.removeToken(ctx, token); err != nil {
			t.attempt.Warn("the staging folder %s, which holds nothing of value, is left behind: %v", token.Token, err)
		}
	}
	return context.Cause(ctx)
}

func (t *Table) removeToken(ctx context.Context, token loader.Token) error {
	if token.Table == "" {
		return errors.New("its table is not known")
	}
	client, err := Dial(ctx, t.attempt, cmp.Or(t.attempt.Cluster.ZK, token.ZK))
	if err != nil {
		return err
	}
	defer client.Close()
	return token.Remove(ctx, t.attempt.Storage, client)
}
