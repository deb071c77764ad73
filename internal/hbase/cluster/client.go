package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
	"github.com/hbulk/hbulk/internal/hbase"
)

// Client makes calls over a Transport, and caches where things are. It is safe for concurrent use.
type Client struct {
	transport Transport
	settings  settings
	address   address
	id        string

	lock    sync.Mutex // never held during a call
	servers map[Role]string
	regions map[hbase.TableName][]Region
}

// Connect finds the cluster. It fails within seconds if nothing at its address knows of an HBase.
func Connect(ctx context.Context, account *hadoop.Account, config Config) (*Client, error) {
	s, err := config.complete(account)
	if err != nil {
		return nil, err
	}
	if s.tls, err = rpcTLS(s.site); err != nil {
		return nil, err
	}
	if err := s.useKerberos(account); err != nil {
		return nil, err
	}
	var failures error
	for _, at := range s.addresses {
		registry, err := s.registryAt(at)
		if err != nil {
			return nil, err
		}
		client, err := newClient(ctx, newNetwork(s, registry), s, at)
		if err == nil && failures != nil {
			s.log.Warn(fmt.Sprintf("%v; the cluster is reached through %s", failures, at))
		}
		if err == nil || ctx.Err() != nil {
			return client, err
		}
		failures = errors.Join(failures, err)
	}
	return nil, fmt.Errorf("%w; check --zk or --bootstrap, or hbase-site.xml in HBASE_CONF_DIR", failures)
}

// Over is Connect through another transport, such as a model of a cluster. It does not log in, and
// what the config names only serves as the client's Address.
func Over(ctx context.Context, transport Transport, account *hadoop.Account, config Config) (*Client, error) {
	s, err := config.complete(account)
	if err != nil {
		return nil, err
	}
	return newClient(ctx, transport, s, s.addresses[0])
}

func newClient(ctx context.Context, transport Transport, s settings, at address) (*Client, error) {
	id, err := transport.ClusterID(ctx)
	if err != nil {
		return nil, err
	}
	return &Client{transport: transport, settings: s, address: at, id: id, servers: map[Role]string{}, regions: map[hbase.TableName][]Region{}}, nil
}

// Close closes the transport.
func (c *Client) Close() { c.transport.Close() }

// ID returns the cluster's own unique id, which is the same by whatever name it is reached.
func (c *Client) ID() string { return c.id }

// Address returns where the cluster was found, in the form of Config.ZK.
func (c *Client) Address() string { return c.address.String() }

// User returns the name that the client acts under.
func (c *Client) User() string { return c.settings.user }

// Principal returns the Kerberos login's name with its realm, or "" if there is none.
func (c *Client) Principal() string {
	if c.settings.login == nil {
		return ""
	}
	return c.settings.login.Principal
}

// Site returns the client's copy of the cluster's configuration, which may be empty.
func (c *Client) Site() siteconf.Settings { return c.settings.site }

// Log returns where warnings go.
func (c *Client) Log() *slog.Logger { return c.settings.log }

// send makes one attempt at a call.
func (c *Client) send(ctx context.Context, to Endpoint, call *Call) error {
	err := c.transport.Send(ctx, to, call)
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	switch login := c.settings.login; {
	case err == nil:
		return nil
	case login != nil:
		return fmt.Errorf("%s on server %s as %s: %w", call.Method, to.Address, login.Principal, err)
	}
	return fmt.Errorf("%s on server %s: %w", call.Method, to.Address, c.settings.withAdvice(err))
}

// withAdvice says what to do about a server that wants a login.
func (s *settings) withAdvice(err error) error {
	if err != nil && s.login == nil && strings.Contains(err.Error(), "Authentication is required") {
		return fault.Denied.Errorf("it needs Kerberos: set HBASE_CONF_DIR to the folder of the cluster's own hbase-site.xml: %w", err)
	}
	return err
}

// sendVia makes one attempt at a call to the server that has a role.
func (c *Client) sendVia(ctx context.Context, role Role, service Service, call *Call) error {
	address, err := c.serverWith(ctx, role)
	if err != nil {
		return err
	}
	if err = c.send(ctx, Endpoint{address, service}, call); mayHaveMoved(err) {
		c.lock.Lock()
		defer c.lock.Unlock()
		delete(c.servers, role)
	}
	return err
}

// serverWith returns the address of the server that has a role, and remembers it.
func (c *Client) serverWith(ctx context.Context, role Role) (string, error) {
	c.lock.Lock()
	address := c.servers[role]
	c.lock.Unlock()
	if address != "" {
		return address, nil
	}
	address, err := c.transport.Locate(ctx, role)
	if err != nil {
		return "", err
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.servers[role] = address
	return address, nil
}
