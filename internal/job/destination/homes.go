package destination

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/storage"
)

// Homes returns the folders in which the user's jobs are by default: on the cluster, and on this machine.
// It returns those that it has found even with an error.
func Homes(ctx context.Context, a *job.Attempt) (homes []storage.Path, err error) {
	homes, err = homesOnCluster(ctx, a)
	if err != nil {
		err = fmt.Errorf("finding this user's folder on the cluster (or name it, as in hdfs://NAMENODE/user/NAME/hbulk): %w", err)
	}
	if home := a.Account.Getenv("HOME"); home != "" {
		local, badHome := a.Storage.Resolve(filepath.Join(home, ".local", "state", "hbulk"))
		if badHome != nil {
			return homes, badHome
		}
		homes = append(homes, local)
	}
	return homes, err
}

func homesOnCluster(ctx context.Context, a *job.Attempt) (homes []storage.Path, err error) {
	site, err := a.Account.Site()
	if err != nil {
		return nil, err
	}
	url := cmp.Or(site.RootDir(), site["fs.defaultFS"])
	if a.Cluster.ZK != "" || (site.RootDir() == "" && site["hbase.zookeeper.quorum"] != "") {
		// The cluster itself knows best, but may not tell a user with few rights.
		if told, err := askForRoot(ctx, a); err == nil {
			url = told
		} else if url == "" || !cluster.IsDenied(err) {
			return nil, err
		}
	}
	if url == "" {
		a.Log.Info("no cluster is known, so only this machine's jobs are looked for: see --zk and HBASE_CONF_DIR")
		return nil, nil
	}
	root, err := a.Storage.Resolve(url)
	if err != nil || root.IsLocal() {
		return nil, err
	}
	user, err := userName(a, site.HadoopUsesKerberos())
	if err != nil {
		return nil, err
	}
	return []storage.Path{root.Root().Join("user", user, "hbulk")}, nil
}

func askForRoot(ctx context.Context, a *job.Attempt) (string, error) {
	client, err := Dial(ctx, a, "")
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.AnyStagingFolder(ctx)
}

func userName(a *job.Attempt, kerberos bool) (string, error) {
	if !kerberos {
		return a.Account.User()
	}
	login, err := a.Account.Login()
	if err != nil {
		return "", err
	}
	return login.ShortName(), nil
}
