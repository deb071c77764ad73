package replace

import (
	"context"
	"fmt"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/table/visibility"
	"github.com/hbulk/hbulk/snapshot"
)

// oldRows gives one cell of each row in which readers get some from before the job's timestamp. It reads a
// snapshot's files if it has one, and asks the servers for the rest if that fails.
type oldRows struct {
	ctx   context.Context
	table Table
	query cluster.Query // its rows shrink as the snapshot is read

	files   *snapshot.Scanner // nil once the servers are asked
	tracker *visibility.Tracker
	found   bool // the current row of the files has been given
	servers *cluster.Scanner
}

func (t Table) oldRows(ctx context.Context, keys cell.Range, families []string, from *snapshot.Snapshot) *oldRows {
	r := &oldRows{ctx: ctx, table: t}
	r.query = cluster.Query{Rows: keys, Families: families, Versions: 1, KeysOnly: true, FirstOfRow: true, Times: &cluster.Times{To: t.Schema.Timestamp}}
	if from == nil || t.Schema.Timestamp == 0 {
		r.servers = t.Client.Scan(ctx, t.Live.Name, r.query)
		return r
	}
	r.query.Rows.Start = append(cell.Key{}, keys.Start...)
	r.files = from.Scan(ctx, snapshot.Query{Rows: keys, Families: families, Now: t.Now})
	r.tracker = visibility.NewTracker(t.Live.Families, visibility.Read{Now: t.Now, To: t.Schema.Timestamp})
	return r
}

func (r *oldRows) Next() bool {
	if r.files == nil {
		return r.servers.Next()
	}
	for r.files.Next() {
		if r.found = r.found && !r.files.NewRow(); !r.found && r.tracker.Judge(r.files.Cell()) == visibility.Visible {
			r.found, r.query.Rows.Start = true, append(r.query.Rows.Start[:0], r.files.Cell().Row...)
			r.files.SkimRow()
			return true
		}
	}
	err := r.files.Err()
	if err == nil || r.ctx.Err() != nil {
		return false
	}
	r.table.Client.Log().Info(fmt.Sprintf("the servers are asked for the table's rows, since its snapshot cannot be read: %v", err))
	r.files.Close()
	r.files, r.servers = nil, r.table.Client.Scan(r.ctx, r.table.Live.Name, r.query)
	return r.servers.Next()
}

func (r *oldRows) Cell() *cell.Cell {
	if r.files != nil {
		return r.files.Cell()
	}
	return r.servers.Cell()
}

func (r *oldRows) Err() error {
	if r.files != nil {
		return r.files.Err()
	}
	return r.servers.Err()
}

func (r *oldRows) Close() {
	if r.files != nil {
		r.files.Close()
		return
	}
	r.servers.Close()
}
