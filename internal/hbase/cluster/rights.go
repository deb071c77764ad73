package cluster

import (
	"context"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/pb"
)

// These calls try a right and change nothing. A master can be asked for a user's rights too, but it
// knows only those of HBase's own access control, and would deny what another, such as Ranger, allows.

// trialKey is a row, a qualifier and a value that no table has.
const trialKey = "hbulk tries a right, 5f0c1e7a9b3d4862"

// IsDenied reports whether a server has refused a call for lack of a right.
func IsDenied(err error) bool { return isRemote(err, "AccessDeniedException") }

// IsNoFamily reports whether a server has refused a call because the table lacks its family.
func IsNoFamily(err error) bool { return isRemote(err, "NoSuchColumnFamilyException") }

// TryRead fails if the user may not read a family, or the table has no such family.
func (c *Client) TryRead(ctx context.Context, table hbase.TableName, family string) error {
	get := &pb.Get{Row: []byte(trialKey), Columns: []*pb.Columns{{Family: []byte(family)}}, CacheBlocks: new(false)}
	return c.onRegion(ctx, table, get.Row, func(r Region) error {
		_, err := c.getFrom(ctx, r, get)
		return err
	})
}

// TryWrite fails if the user may not read and write a family, or the table takes no writes. It sends a
// put under a condition that does not hold.
func (c *Client) TryWrite(ctx context.Context, table hbase.TableName, family string) error {
	put := &cell.Cell{Row: []byte(trialKey), Family: []byte(family), Qualifier: []byte(trialKey), Value: []byte{}}
	_, _, err := c.mutate(ctx, table, pb.Mutation_PUT, put, valueIs(put, []byte(trialKey)))
	return err
}

// TryAdmin fails if the user is known not to be an administrator of a table, who alone may list its grants.
func (c *Client) TryAdmin(ctx context.Context, table hbase.TableName) error {
	request := &pb.GetUserPermissionsRequest{Scope: pb.GetUserPermissionsRequest_TABLE.Enum(), Table: table.Message()}
	if err := c.sendVia(ctx, Master, MasterService, &Call{Method: "GetUserPermissions", Request: request, Reply: &pb.Empty{}}); IsDenied(err) {
		return err
	}
	return nil // a cluster without access control refuses the question itself
}
