package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/pb"
	"github.com/hbulk/hbulk/internal/storage"
)

// ErrNotLoaded is all that a server says when a load fails. It logs the cause, and may have taken
// some of the files.
var ErrNotLoaded = errors.New("the server answered loaded=false; its log has the cause")

// PrepareLoad returns a token that is good for all regions of a table. It is the URL of a folder on
// the cluster's file system that the caller may write to.
func (c *Client) PrepareLoad(ctx context.Context, table hbase.TableName) (string, error) {
	var reply pb.PrepareBulkLoadReply
	err := c.onFirstRegion(ctx, table, func(r Region) error {
		request := &pb.PrepareBulkLoadRequest{Table: table.Message(), Region: r.wireName()}
		return c.sendTo(ctx, r, ClientService, &Call{Method: "PrepareBulkLoad", Request: request, Reply: &reply})
	})
	return reply.GetToken(), err
}

// CleanupLoad deletes a token's folder with all that is in it.
func (c *Client) CleanupLoad(ctx context.Context, table hbase.TableName, token string) error {
	return c.onFirstRegion(ctx, table, func(r Region) error {
		request := &pb.CleanupBulkLoadRequest{Token: &token, Region: r.wireName()}
		return c.sendTo(ctx, r, ClientService, &Call{Method: "CleanupBulkLoad", Request: request, Reply: &pb.Empty{}})
	})
}

// RootDir returns the URL of the cluster's root directory. No call asks for that, but a token is a
// folder in <root>/staging.
func (c *Client) RootDir(ctx context.Context, table hbase.TableName) (string, error) {
	token, err := c.PrepareLoad(ctx, table)
	switch {
	case errors.Is(err, ErrTableDisabled): // it has no region to ask, and can be snapshotted all the same
		token, err = c.AnyStagingFolder(ctx)
	case err != nil:
		return "", err
	default:
		err = c.CleanupLoad(ctx, table, token)
	}
	end := strings.LastIndex(token, "/staging/")
	if err != nil || end < 0 {
		return "", errors.Join(err, errors.New("the cluster's root directory is not known: give --root"))
	}
	return token[:end], nil
}

// StoreFile is a file to load, by a URL that the servers can open.
type StoreFile struct{ Family, URL string }

// Load asks a region to take files, and asks only once. After an error, any of them may have been
// taken, or may still be. On a secure file system, the server needs a delegation to get at them.
// The token may be empty. The call may take so much extra time beyond the RPC timeout.
func (c *Client) Load(ctx context.Context, r Region, token string, delegation *storage.Delegation, files []StoreFile, extra time.Duration) error {
	request := &pb.BulkLoadRequest{Region: r.wireName(), AssignSequenceId: new(true)}
	if token != "" {
		request.Token = &token
	}
	for _, file := range files {
		request.Files = append(request.Files, &pb.BulkLoadRequest_File{Family: &file.Family, Url: &file.URL})
	}
	if d := delegation; d != nil {
		request.Delegation = &pb.BulkLoadRequest_Delegation{Identifier: d.Identifier, Password: d.Password, Kind: &d.Kind, Service: &d.Service}
	}
	var reply pb.BulkLoadReply
	if err := c.sendTo(ctx, r, ClientService, &Call{Method: "BulkLoadHFile", Request: request, Reply: &reply, ExtraTime: extra}); err != nil {
		return err
	}
	if !reply.GetLoaded() {
		return Transient(fmt.Errorf("region %s on server %s: %w", r.Name, r.Server, ErrNotLoaded))
	}
	return nil
}

// AnyStagingFolder returns a URL on the cluster's file system, where no table is at hand. The folder is gone by then.
func (c *Client) AnyStagingFolder(ctx context.Context) (string, error) {
	token, err := c.PrepareLoad(ctx, MetaTable)
	if err != nil {
		return "", err
	}
	return token, c.CleanupLoad(ctx, MetaTable, token)
}

// MetaTable can stand in for a table in PrepareLoad and CleanupLoad, and in no other call.
const MetaTable hbase.TableName = "hbase:meta"

func (c *Client) onFirstRegion(ctx context.Context, table hbase.TableName, operation func(Region) error) error {
	if table == MetaTable {
		return c.retry(ctx, func() error { return operation(metaRegion) })
	}
	return c.onRegion(ctx, table, nil, operation)
}
