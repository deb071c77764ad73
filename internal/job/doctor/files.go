package doctor

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/loader"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/internal/storage"
)

var notForPuts = skipped("puts do not depend on it", "leave out --via put to check a bulk load")

// fileExam is the checks of the file system that a bulk load shares with the servers.
type fileExam struct {
	*exam
	standIn *destination.Table
	noToken error // why the servers have given no staging folder
	staging *loader.Staging
}

// anyTable returns the user's table, or else one that every cluster has. A server gives a staging folder for either.
func (e *fileExam) anyTable() *destination.Table {
	if e.table == nil {
		e.standIn = cmp.Or(e.standIn, destination.Meta(e.attempt, e.client))
	}
	return cmp.Or(e.table, e.standIn)
}

func (e *fileExam) checkRoot(ctx context.Context) Check {
	if e.byPuts() {
		return notForPuts
	}
	// The servers know best, but tell only a user who may load.
	url, err := e.client.RootDir(ctx, e.anyTable().Name)
	switch url, e.noToken = cmp.Or(url, e.client.Site().RootDir()), err; {
	case url == "" && cluster.IsDenied(err):
		return e.deniedStaging(err)
	case url == "":
		return failed(err, "mend the servers above")
	}
	free, err := within(ctx, e.attempt.Cluster.OperationTimeout, func() (int64, error) {
		root, err := e.attempt.Storage.Resolve(url)
		if err == nil {
			_, err = root.Stat()
		}
		if err != nil {
			return 0, err
		}
		return root.Free()
	})
	switch {
	case err != nil:
		return failed(fmt.Errorf("HBase's root is %s: %w", url, err),
			"make sure that HADOOP_CONF_DIR has the cluster's core-site.xml and hdfs-site.xml, and that this machine may reach that file system; or load with --via put")
	case free < 0:
		return passed("%s is there", url)
	}
	return passed("%s is there, with %s free", url, progress.Size(free))
}

func (e *fileExam) deniedStaging(cause error) Check {
	if e.table == nil {
		return skipped("the servers show it only to a user who may load the table", "give a --table that exists")
	}
	return failed(cause, "get the right CREATE on the table, or load with --via put")
}

func (e *fileExam) checkStaging(ctx context.Context) Check {
	if e.byPuts() {
		return notForPuts
	}
	if e.noToken != nil && !cluster.IsDenied(e.noToken) {
		if len(e.failures) > 0 {
			return after("region servers")
		}
		return failed(e.noToken, "look for the cause in that server's log")
	}
	staging, err := e.anyTable().Staging(ctx)
	switch {
	case cluster.IsDenied(err):
		return e.deniedStaging(err)
	case err != nil:
		return failed(err, "make sure that this machine may reach the DataNodes, and that every user may pass through HBase's root and its folder staging (mode 711)")
	}
	e.staging = staging
	return passed("a file was written in %s, and removed", staging.Folder.Dir())
}

// checkHome writes where a job without --dir would.
func (e *fileExam) checkHome(ctx context.Context) Check {
	const advice = "have that folder created for this user, or give each job a --dir"
	dir, err := e.anyTable().Home(ctx, job.Identity{})
	if err != nil {
		return failed(err, advice)
	}
	home := dir.Dir()
	_, err = within(ctx, e.attempt.Cluster.OperationTimeout, func() (bool, error) { return true, e.tryFolder(home) })
	switch {
	case err != nil:
		return failed(fmt.Errorf("jobs keep their files in %s: %w", home, err), advice)
	case e.staging != nil && e.staging.MoveFailure() != nil:
		return warning(fmt.Sprintf("HFiles in %s have to be copied to the servers, since they cannot be moved: %v", home, e.staging.MoveFailure()),
			"give each job a --dir in the same encryption zone and mount as HBase's root")
	}
	return passed("a file for %s was written, read and removed", home)
}

// tryFolder leaves nothing behind, so it uses the nearest folder that exists.
func (e *fileExam) tryFolder(folder storage.Path) error {
	for folder.String() != folder.Root().String() {
		if there, err := folder.Exists(); err != nil {
			return err
		} else if there {
			break
		}
		folder = folder.Dir()
	}
	probe, content := folder.Join(storage.DraftName()), []byte("hbulk")
	if err := probe.PutOnce(content); err != nil {
		return err
	}
	read, err := probe.ReadAll()
	if err == nil && !bytes.Equal(read, content) {
		err = fmt.Errorf("%s does not hold what was written to it", probe)
	}
	if err = cmp.Or(err, probe.RemoveAll()); err != nil || e.staging == nil {
		return err
	}
	return e.staging.TryMoving(folder)
}

// within gives up on a file system, whose calls take no context and wait long for a NameNode to come back.
func within[T any](ctx context.Context, limit time.Duration, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		done <- fault.Catch(func() (err error) {
			result, err = work()
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-time.After(limit):
		return none, fault.Unreachable.Errorf("it has not answered in %s (see --operation-timeout)", limit)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
