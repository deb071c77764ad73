package ingest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/storage"
)

// leftoverName fits what is still being written or copied, and the backups that editors leave.
func leftoverName(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case "._copying_", ".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".inprogress", ".in-progress", ".bak", ".orig", ".swp":
		return true
	}
	return strings.HasSuffix(name, "~") || strings.HasPrefix(name, "~$") || (strings.HasPrefix(name, "#") && strings.HasSuffix(name[1:], "#"))
}

// isLeftover is false of a folder such as host=a.tmp, whose name is a value.
func isLeftover(name string, isDir bool) bool {
	return leftoverName(name) && (!isDir || !strings.Contains(name, "="))
}

// finder picks the files that are the data out of folders and patterns.
type finder struct {
	Search
	tables     tableFinder
	markers    markers
	passedOver []string
	excluded   int // names
}

func (f *finder) see(folder storage.Path, entries []storage.Info) {
	f.tables.see(folder, entries)
	f.markers.see(folder, entries)
}

// files returns the files that a name stands for.
func (f *finder) files(pattern storage.Path) (files []storage.Found, err error) {
	matches, err := pattern.Glob(f.see)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		outright := match.String() == pattern.String()
		if f.Filter.excludesMatch(pattern, match) || match.Base() == f.Filter.Require {
			f.excluded++
			continue
		}
		if !f.AllFiles && matchesLeftover(pattern, match) {
			f.passedOver = append(f.passedOver, match.String())
			continue
		}
		if f.MayBeEmpty && match.OnObjectStore() { // which has no empty folders
			if there, err := match.Exists(); !there && err == nil {
				f.Log.Warn(fmt.Sprintf("there is nothing at %s, which is taken for an empty folder", match))
				continue
			}
		}
		found, err := match.WalkChoosing(func(folder storage.Path, entries []storage.Info) ([]storage.Info, error) {
			return f.choose(match, folder, entries)
		})
		if err == nil && !outright && !f.AllFiles {
			err = f.tables.refuse(match.Dir())
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// matchesLeftover reports whether a wildcard has matched a leftover. A pattern such as *.tmp asks for them.
func matchesLeftover(pattern, match storage.Path) bool {
	typed, names := strings.Split(pattern.String(), "/"), strings.Split(match.String(), "/")
	for i, name := range names {
		if isLeftover(name, i < len(names)-1) && !leftoverName(typed[i]) {
			if i < len(names)-1 || isLeftover(name, true) {
				return true
			}
			info, err := match.Stat() // only for a name such as host=a.tmp; the walk reports a failure
			return err == nil && !info.IsDir
		}
	}
	return false
}

// choose returns the entries to go on with, of a folder at or below top.
func (f *finder) choose(top, folder storage.Path, entries []storage.Info) ([]storage.Info, error) {
	if f.see(folder, entries); !f.AllFiles {
		if err := f.tables.refuse(folder); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(entries, func(entry storage.Info) bool {
		path := folder.Join(entry.Name)
		if f.JobDir != nil && f.JobDir.Contains(path) && !f.JobDir.Contains(top) {
			return true
		}
		if entry.Name == f.Filter.Require || storage.Hidden(entry.Name) {
			return true
		}
		if f.Filter.excludes(path) {
			f.excluded++
			return true
		}
		leftover := !f.AllFiles && isLeftover(entry.Name, entry.IsDir)
		if leftover {
			f.passedOver = append(f.passedOver, path.String())
		}
		return leftover
	}), nil
}

// tell names what has been passed over, unless another name has brought it in.
func (f *finder) tell(taken []File) {
	const mostNamed = 10
	names := map[string]bool{}
	for _, name := range f.passedOver {
		names[name] = true
	}
	for _, file := range taken {
		delete(names, file.URL)
	}
	sorted := slices.Sorted(maps.Keys(names))
	for _, name := range sorted[:min(len(sorted), mostNamed)] {
		f.Log.Warn(fmt.Sprintf("%s is passed over, as its name is that of an unfinished file or a backup; --all-files reads it", name))
	}
	if len(sorted) > mostNamed {
		f.Log.Warn(fmt.Sprintf("%d more such names are passed over", len(sorted)-mostNamed))
	}
}
