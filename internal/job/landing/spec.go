package landing

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/kind/load"
	"github.com/hbulk/hbulk/internal/storage"
	"github.com/hbulk/hbulk/sources"
)

// The values of --on-changed.
const (
	stop   = "stop"
	reload = "reload"
	ignore = "ignore"
)

// Spec is jobs.BulkLoadSpec, which documents it.
type Spec struct {
	Load      load.Spec
	OnChanged string
	NewFlags  bool
}

func (s Spec) check(a *job.Attempt) error {
	switch l := s.Load; {
	case !slices.Contains([]string{stop, reload, ignore}, cmp.Or(s.OnChanged, stop)):
		return fmt.Errorf("--on-changed %q: use stop, reload or ignore", s.OnChanged)
	case l.Records != nil:
		return errors.New("NewFilesOnly keeps a ledger of files, so it cannot go with Records")
	case l.Replace:
		return errors.New("--replace would leave only the newest files' rows in the table, so it cannot go with --new-files-only: leave one of them out")
	case l.MinRows != "" && strings.HasSuffix(l.MinRows, "%"):
		return errors.New("batches of --new-files-only have no usual size, so --min-rows cannot be a percentage: give a count")
	case l.Target.BuildOnly:
		return errors.New("--new-files-only is for loads into a table: use the run command")
	case l.Timestamp != nil:
		return errors.New("--new-files-only gives each batch a later timestamp than the last, so it cannot go with --timestamp: see --timestamp-field")
	case !l.MapsFields() && !strings.EqualFold(l.Source.Format, sources.OpenTSDB):
		return errors.New("--key is missing; an export is loaded whole, without --new-files-only")
	case a.SnapshotBefore != "" && !strings.Contains(a.SnapshotBefore, "{time}"):
		return fmt.Errorf("each batch of --new-files-only needs a snapshot of its own: give --snapshot-before '%s-{time}'", a.SnapshotBefore)
	}
	return nil
}

// places returns the inputs as they tell one job from another. A file stands for its folder, since a shell
// turns a pattern into other files every night.
func places(files *storage.Mounts, names []string) (urls []string, err error) {
	for _, name := range names {
		path, err := files.Resolve(name)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path.String())
		if name == "-" || (path.IsLocal() && err == nil && !info.IsDir() && !info.Mode().IsRegular()) {
			return nil, job.Invalid("--new-files-only knows a file by its name, size and time, and %q is a stream: write it to a file in a folder", name)
		}
		if !strings.ContainsAny(path.String(), "*?[") {
			info, err := path.Stat()
			if err != nil && (!path.OnObjectStore() || !errors.Is(err, fs.ErrNotExist)) {
				return nil, err
			}
			if err == nil && !info.IsDir {
				path = path.Dir()
			}
		}
		urls = append(urls, path.String())
	}
	slices.Sort(urls)
	return slices.Compact(urls), nil
}

const inputsFlag = "the input"

// flagsOf returns what decides the cells that a file becomes. All else may change from run to run.
func flagsOf(spec load.Spec, places []string) job.Identity {
	spec.Source.MaxRecord, spec.Mapping.MaxCell, spec.OpenTSDB.AutoMetric, spec.OpenTSDB.MaxTags, spec.OpenTSDB.SpecialChars = 0, 0, false, 0, ""
	flags := job.Identify(load.Spec{Source: spec.Source, Mapping: spec.Mapping, OpenTSDB: spec.OpenTSDB})
	flags[inputsFlag] = strings.Join(places, " ")
	return flags
}
