package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
)

// serversAtOnce keeps a large cluster's dead servers from adding up their timeouts.
const serversAtOnce = 64

func (e *exam) checkSiteFiles() Check {
	const advice = "set HBASE_CONF_DIR and HADOOP_CONF_DIR to the folders of the cluster's own hbase-site.xml, core-site.xml and hdfs-site.xml"
	paths, err := siteconf.FilesRead(e.attempt.Account.Getenv)
	switch {
	case err != nil:
		return failed(fault.BadInput.Mark(err), "mend that, or "+advice)
	case len(paths) == 0:
		return warning("none was found, which is enough only for a cluster without Kerberos, TLS or a standby NameNode", advice)
	}
	return passed("%s", strings.Join(paths, ", "))
}

func (e *exam) checkLogin(context.Context) Check {
	account := e.attempt.Account
	site, _ := account.Site() // it has been read
	if !site.HBaseUsesKerberos() && !site.HadoopUsesKerberos() {
		user, err := account.User()
		if err != nil {
			return failed(err, "set HADOOP_USER_NAME")
		}
		return passed("%s, without Kerberos", user)
	}
	login, err := account.Login()
	switch {
	case err != nil:
		return failed(err, "run kinit, or give --keytab and --principal")
	case login.Keytab == "":
		return passed("%s, from the ticket cache", login.Principal)
	}
	return passed("%s, from the keytab %s", login.Principal, login.Keytab)
}

func (e *exam) checkRegistry(ctx context.Context) Check {
	client, err := destination.Dial(ctx, e.attempt, "")
	switch {
	case errors.Is(err, cluster.ErrNoAddress):
		return failed(job.Invalid("no cluster is named"), "give --zk or --bootstrap, or set HBASE_CONF_DIR to the folder of hbase-site.xml")
	case err != nil:
		return failed(err, "make sure that the hosts, the port and the znode are right, and that this machine may reach them")
	}
	e.client = client
	e.attempt.OnClose(client.Close)
	if trouble := e.notes.String(); trouble != "" {
		return warning(trouble, "mend the address that has failed, or take it out of hbase-site.xml")
	}
	return passed("%s knows the cluster %s", client.Address(), client.ID())
}

func (e *exam) checkMaster(ctx context.Context) Check {
	status, err := e.client.Status(ctx)
	if err != nil {
		return failed(err, adviceOnServer(err, "master"))
	}
	if e.status = status; len(status.Servers) == 0 {
		return failed(fault.Unreachable.Errorf("%s knows no live region server", status.Master), "start the region servers")
	}
	return passed("%s runs HBase %s, with %d region servers", status.Master, status.Version, len(status.Servers))
}

// checkServers has only the server of hbase:meta to ask if the master has not listed them.
func (e *exam) checkServers(ctx context.Context) []Check {
	if e.client == nil {
		return []Check{after("registry")}
	}
	servers := e.status.Servers
	if meta, err := e.client.MetaServer(ctx); err == nil && !slices.Contains(servers, meta) {
		servers = append(slices.Clip(servers), meta)
	} else if err != nil && len(servers) == 0 {
		return []Check{failed(err, adviceOnServer(err, "region server of hbase:meta"))}
	}
	checks := make([]Check, len(servers))
	var group errgroup.Group
	group.SetLimit(serversAtOnce)
	for i, server := range servers {
		group.Go(func() error {
			checks[i] = passed("%s answers", server)
			if err := e.client.Greet(ctx, server); err != nil {
				checks[i] = failed(fmt.Errorf("%s: %w", server, err), adviceOnServer(err, "region server"))
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	for i, server := range servers {
		e.silent[server] = checks[i].State == Failed
	}
	return checks
}

func adviceOnServer(err error, server string) string {
	if fault.Of(err) == fault.Denied {
		return "use the cluster's own hbase-site.xml, whose security settings must be the servers', and a login that they accept"
	}
	return "make sure that the " + server + " is running, and that this machine can resolve its name and reach its port"
}
