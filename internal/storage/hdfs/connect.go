package hdfs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
	"github.com/hbulk/hbulk/internal/storage"
)

const (
	hdfsDialTimeout = 5 * time.Second
	hdfsCallTimeout = 2 * time.Minute
)

// Driver reaches name services as an account.
func Driver(account *hadoop.Account) storage.Driver {
	return storage.Driver{
		Spell:   func(authority string) (string, error) { return spell(account, authority) },
		Connect: func(authority string) (storage.FS, error) { return connect(account, authority) },
	}
}

func spell(account *hadoop.Account, authority string) (string, error) {
	site, err := account.Site()
	if err != nil {
		return "", err
	}
	if authority == "" {
		var found bool
		if authority, found = strings.CutPrefix(strings.TrimRight(site["fs.defaultFS"], "/"), "hdfs://"); !found {
			return "", errors.New("the URL names no NameNode, and no core-site.xml in HADOOP_CONF_DIR does")
		}
	}
	host, _, err := net.SplitHostPort(authority)
	switch {
	case err == nil && site["dfs.ha.namenodes."+host] != "": // Hadoop lets a name service have a port, and ignores it
		authority = host
	case err != nil && site["dfs.ha.namenodes."+authority] == "":
		authority += ":8020"
	}
	return authority, nil
}

func connect(account *hadoop.Account, authority string) (storage.FS, error) {
	dial := (&net.Dialer{Timeout: hdfsDialTimeout}).DialContext
	h, err := connectThrough(account, authority, dial, newDataNodes(dial, usualTiming()))
	if err != nil {
		return nil, err
	}
	return readingStripes(retryingFS{h}, account, authority), nil
}

func connectThrough(account *hadoop.Account, authority string, dialNameNode dialFunc, nodes *dataNodes) (*hdfsFS, error) {
	site, err := account.Site()
	if err != nil {
		return nil, err
	}
	conf := hadoopconf.HadoopConf(site)
	options := hdfs.ClientOptionsFromConf(conf)
	h := &hdfsFS{tokenService: "ha-hdfs:" + authority, patience: shortPatience, nodes: nodes}
	if options.Addresses = conf.NamenodesForNameservice(authority); len(options.Addresses) == 0 {
		options.Addresses, h.tokenService = []string{authority}, tokenService(site, authority)
	}
	if len(options.Addresses) > 1 {
		h.patience = failoverPatience
	}
	if h.layout, err = layoutOf(site); err != nil {
		return nil, err
	}
	options.NamenodeDialFunc, options.DatanodeDialFunc = dialNameNode, h.dialDataNode
	options.NamenodeReadTimeout, options.NamenodeWriteTimeout = hdfsCallTimeout, hdfsCallTimeout
	options.DatanodeRecovery = false // see mend.go
	newClient := func(who *hdfsFS) (*hdfs.Client, error) {
		own := options
		if err := who.identify(account, site, &own); err != nil {
			return nil, err
		}
		h.watchCalls(&own)
		client, err := hdfs.NewClient(own)
		if isOutage(err) {
			err = fault.Unreachable.Mark(err)
		}
		if err != nil {
			return nil, fmt.Errorf("connecting to HDFS as %s (its settings come from HADOOP_CONF_DIR): %w", who.user, err)
		}
		return withoutKMS(client), nil
	}
	if h.client, err = newClient(h); err != nil {
		return nil, err
	}
	h.zones = &zones{account: account, client: h.client}
	// A later client leaves the user and the login as they are, since others read them by then.
	h.clients = newClients(h.client, func() (*hdfs.Client, error) { return newClient(&hdfsFS{tokenService: h.tokenService}) })
	return h, nil
}

// identify picks the user's own word, a container's token or the Kerberos login.
func (h *hdfsFS) identify(account *hadoop.Account, site siteconf.Settings, options *hdfs.ClientOptions) (err error) {
	if options.KerberosClient == nil {
		options.User, err = account.User()
		h.user = options.User
		return err
	}
	dial := options.NamenodeDialFunc
	if file := account.Getenv("HADOOP_TOKEN_FILE_LOCATION"); file != "" && TokensWork(site) {
		tokens, err := hdfs.LoadCredentialsFile(file)
		if err != nil {
			return fmt.Errorf("reading HADOOP_TOKEN_FILE_LOCATION: %w", err)
		}
		for _, token := range tokens.Tokens {
			if token.Kind == hdfs.HDFSDelegationTokenKind && token.Service == h.tokenService {
				h.user, options.Token = "the owner of the container's token", token
				options.NamenodeDialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
					conn, err := dial(ctx, network, address)
					if err != nil {
						return nil, err
					}
					return &tokenHandshake{Conn: conn}, nil
				}
				return nil
			}
		}
	}
	if h.login, err = account.Login(); err != nil {
		return err
	}
	h.user = h.login.Principal
	return useLogin(h.login, site["dfs.namenode.kerberos.principal"], options)
}

// TokensWork reports whether a container can reach HDFS with its token. The client cannot sign or
// seal with one.
func TokensWork(site siteconf.Settings) bool {
	protection := strings.ToLower(site["hadoop.rpc.protection"])
	return protection == "" || strings.Contains(protection, "authentication")
}

// tokenService returns the name under which Hadoop files the tokens of a single NameNode.
func tokenService(site siteconf.Settings, authority string) string {
	if address, err := net.ResolveTCPAddr("tcp", authority); err == nil && site["hadoop.security.token.service.use_ip"] != "false" {
		return address.String()
	}
	return strings.ToLower(authority)
}

func (h *hdfsFS) Delegate() (*storage.Delegation, error) {
	if h.login == nil {
		return nil, nil
	}
	token, err := h.client.GetDelegationToken(h.login.ShortName())
	if err != nil {
		return nil, err
	}
	return &storage.Delegation{
		Identifier: token.Identifier, Password: token.Password, Kind: token.Kind, Service: h.tokenService,
		Cancel: func() error { return h.client.CancelDelegationToken(token) },
	}, nil
}
