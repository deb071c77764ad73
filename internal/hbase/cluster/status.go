package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/hbulk/hbulk/internal/hbase/pb"
)

// Status is what the master says of its cluster.
type Status struct {
	Master  string // host:port
	Version string
	Servers []string // the live region servers, in order
}

// Status asks the master, which tells anyone who may connect.
func (c *Client) Status(ctx context.Context) (Status, error) {
	var reply pb.GetClusterStatusReply
	request := &pb.GetClusterStatusRequest{Parts: []pb.GetClusterStatusRequest_Part{pb.GetClusterStatusRequest_VERSION, pb.GetClusterStatusRequest_SERVERS}}
	if err := c.askMaster(ctx, "GetClusterStatus", request, &reply); err != nil {
		return Status{}, err
	}
	master, err := c.serverWith(ctx, Master)
	status := Status{Master: master, Version: reply.GetStatus().GetVersion().GetText()}
	for _, server := range reply.GetStatus().GetServers() {
		address, err := addressOf(server, "name of a region server")
		if err != nil {
			return status, fmt.Errorf("master %s: %w", master, err)
		}
		status.Servers = append(status.Servers, address)
	}
	slices.Sort(status.Servers)
	return status, err
}

// MetaServer returns host:port of the server that has hbase:meta.
func (c *Client) MetaServer(ctx context.Context) (string, error) {
	return c.serverWith(ctx, MetaServer)
}

// Greet fails unless a region server accepts the login and answers a call. It asks for a region that no server has, which takes no right.
func (c *Client) Greet(ctx context.Context, server string) error {
	nowhere := Region{fullName: []byte("hbulk-greets,,0")}
	return c.retry(ctx, func() error {
		call := Call{Method: "Get", Request: &pb.GetRequest{Region: nowhere.wireName(), Get: &pb.Get{Row: []byte(trialKey)}}, Reply: &pb.GetReply{}}
		if err := c.send(ctx, Endpoint{server, ClientService}, &call); !isRemote(err, "NotServingRegionException") {
			return err
		}
		return nil
	})
}
