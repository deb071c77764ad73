package ingest

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/storage"
)

// Filter is the part of jobs.BulkLoadSpec that leaves files out. That type documents it.
type Filter struct {
	MinAge  time.Duration
	Exclude []string
	Require string
}

// Check fails if the filter makes no sense.
func (f Filter) Check() error {
	for _, pattern := range f.Exclude {
		for _, part := range partsOf(pattern) {
			if _, err := path.Match(part, ""); err != nil || strings.Trim(pattern, "/") == "" {
				return fmt.Errorf("--exclude %q: give a name or a pattern, such as '*.log' or 'old/*.csv'", pattern)
			}
		}
	}
	switch {
	case f.MinAge < 0:
		return errors.New("--min-age cannot be negative")
	case strings.ContainsAny(f.Require, "/*?["):
		return fmt.Errorf("--require %q: give the plain name of a file, such as _SUCCESS", f.Require)
	}
	return nil
}

// Delays reports whether a file that is left out now may be taken later, though it has not changed.
func (f Filter) Delays() bool { return f.MinAge > 0 || f.Require != "" }

func partsOf(pattern string) []string { return strings.Split(strings.TrimRight(pattern, "/"), "/") }

// excludes reports whether a path ends in names that a pattern matches.
func (f Filter) excludes(at storage.Path) bool {
	return slices.ContainsFunc(f.Exclude, func(pattern string) bool {
		parts, names := partsOf(pattern), strings.Split(at.String(), "/")
		matched, _ := path.Match(strings.Join(parts, "/"), strings.Join(names[max(len(names)-len(parts), 0):], "/"))
		return matched
	})
}

// excludesMatch is excludes for what an input's name stands for, and for the folders that its wildcards have matched.
func (f Filter) excludesMatch(pattern, match storage.Path) bool {
	for !f.excludes(match) {
		if pattern, match = pattern.Dir(), match.Dir(); pattern.String() == match.String() {
			return false
		}
	}
	return true
}

// markers knows which folders have the file that is required.
type markers struct {
	name string
	has  map[string]bool // by folder
	// perFolder are the folders that have a marked one in them. Their own marker does not speak for the others.
	perFolder map[string]bool
}

func newMarkers(name string) markers { return markers{name, map[string]bool{}, map[string]bool{}} }

// see takes a folder's marker from the listing that its files come from, so that none is older than the marker.
func (m markers) see(folder storage.Path, entries []storage.Info) {
	if m.name != "" {
		m.note(folder, slices.ContainsFunc(entries, func(entry storage.Info) bool { return entry.Name == m.name && !entry.IsDir }))
	}
}

func (m markers) note(folder storage.Path, has bool) {
	if m.has[folder.String()] = has; has {
		m.perFolder[folder.Dir().String()] = true
	}
}

// cover reports whether a folder's files are complete. Spark and Hive put one marker above folders such as dt=2026-01-01.
func (m markers) cover(folder storage.Path) (bool, error) {
	for m.name != "" {
		has, known := m.has[folder.String()]
		if !known {
			var err error
			if has, err = folder.Join(m.name).Exists(); err != nil {
				return false, err
			}
			m.note(folder, has)
		}
		if has || !strings.Contains(folder.Base(), "=") || m.perFolder[folder.Dir().String()] {
			return has, nil
		}
		folder = folder.Dir()
	}
	return true, nil
}

// ready reports whether a file is old enough, and in a folder that is complete.
func (f *finder) ready(file storage.Found) (bool, error) {
	if f.Filter.MinAge > 0 && f.Now.Sub(file.Info.Modified) < f.Filter.MinAge {
		return false, nil
	}
	if f.Filter.Require == "" {
		return true, nil
	}
	return f.markers.cover(file.Path.Dir())
}

// explain says why files were left out.
func (f Filter) explain(excluded int, waiting []File) string {
	var causes, awaited []string
	if excluded > 0 {
		causes = append(causes, fmt.Sprintf("--exclude leaves out %d names", excluded))
	}
	if f.MinAge > 0 {
		awaited = append(awaited, fmt.Sprintf("--min-age %v", f.MinAge))
	}
	if f.Require != "" {
		awaited = append(awaited, "--require "+f.Require)
	}
	if len(waiting) > 0 {
		causes = append(causes, fmt.Sprintf("%d files, such as %s, wait for %s", len(waiting), waiting[0].URL, strings.Join(awaited, " or ")))
	}
	return strings.Join(causes, ", and ")
}
