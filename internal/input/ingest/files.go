// Package ingest is the front of a bulk load: it finds the input files, divides them into sort
// tasks, sets bad rows aside, and resolves rows that share a key.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/internal/storage"
)

const stdinName = "standard input"

// File is an input as it was when the job was planned.
type File struct {
	URL      string    `json:"url"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified,omitzero"`
	SHA256   string    `json:"sha256,omitempty"` // of a stream, which has no time

	Layout     int         `json:"layout"`
	PathFields []PathField `json:"path_fields,omitempty"`
}

// PathField is a folder such as dt=2026-01-01.
type PathField struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// spelledOut folders are part of what the user typed, and are fields only on request.
	spelledOut bool
}

// Inputs are the files of a job, with the copies of those that can be read only once.
type Inputs struct {
	Files []File
	// Waiting are the files that are too young, or in a folder that lacks the required file.
	Waiting []File
	Storage *storage.Mounts
	spools  map[string]*spool
}

// Close deletes the copies.
func (in *Inputs) Close() {
	for _, spool := range in.spools {
		spool.discard()
	}
}

// Search says where a job's input is.
type Search struct {
	Storage    *storage.Mounts
	Names      []string // files, folders and patterns; "-" is Stdin
	Stdin      io.Reader
	JobDir     *storage.Path // is left out where it lies below an input folder
	AllFiles   bool          // take even the files that do not look like the data
	Filter     Filter
	Now        time.Time // by which a file's age is measured
	MayBeEmpty bool      // no name needs to stand for a file
	Log        *slog.Logger
}

// Find expands folders and patterns.
func Find(ctx context.Context, search Search) (*Inputs, error) {
	in := &Inputs{Storage: search.Storage, spools: map[string]*spool{}}
	search.Log = cmp.Or(search.Log, slog.New(slog.DiscardHandler))
	finder := &finder{Search: search, tables: newTableFinder(), markers: newMarkers(search.Filter.Require)}
	defer func() { finder.tell(in.Files) }()
	for _, name := range search.Names {
		if err := in.add(ctx, name, finder); err != nil {
			in.Close()
			return nil, err
		}
	}
	seen := map[string]bool{}
	repeated := func(f File) bool {
		before := seen[f.URL]
		seen[f.URL] = true
		return before
	}
	in.Files = slices.DeleteFunc(in.Files, repeated)
	in.Waiting = slices.DeleteFunc(in.Waiting, repeated)
	if len(in.Files) == 0 && !search.MayBeEmpty && finder.excluded+len(in.Waiting) > 0 {
		return nil, fault.NotFound.Errorf("no file is left to load: %s", search.Filter.explain(finder.excluded, in.Waiting))
	}
	return in, nil
}

func (in *Inputs) add(ctx context.Context, name string, finder *finder) error {
	if name == "-" {
		return in.spool(ctx, stdinName, finder.Stdin)
	}
	pattern, err := in.Storage.Resolve(name)
	if err != nil {
		return err
	}
	if info, err := os.Stat(pattern.String()); pattern.IsLocal() && err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		pipe, err := os.Open(pattern.String())
		if err != nil {
			return err
		}
		defer pipe.Close()
		return in.spool(ctx, pattern.String(), pipe)
	}
	excludedBefore := finder.excluded
	files, err := finder.files(pattern)
	if err == nil && len(files) == 0 && finder.excluded == excludedBefore && !finder.MayBeEmpty {
		err = fault.NotFound.Errorf("%s holds no files (names that start with _ or . are passed over, and so are those such as *.tmp without --all-files)", name)
	}
	for _, f := range files {
		file := File{URL: f.Path.String(), Size: f.Info.Size, Modified: f.Info.Modified.UTC(), PathFields: pathFields(f.Path, pattern)}
		if ready, err := finder.ready(f); err != nil {
			return err
		} else if ready {
			in.Files = append(in.Files, file)
		} else {
			in.Waiting = append(in.Waiting, file)
		}
	}
	return err
}

func pathFields(file, pattern storage.Path) (fields []PathField) {
	if !strings.Contains(file.String(), "=") {
		return nil
	}
	typed := strings.Split(pattern.String(), "/")
	for i, folder := range strings.Split(file.Dir().String(), "/") {
		name, value, found := strings.Cut(folder, "=")
		if !found || name == "" {
			continue
		}
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		if value == nullPartition {
			value = ""
		}
		fields = append(fields, PathField{name, value, i < len(typed) && typed[i] == folder})
	}
	return fields
}

// nullPartition is how Hive and Spark name the folder of a null value.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// spool keeps a copy of a stream.
func (in *Inputs) spool(ctx context.Context, name string, stream io.Reader) error {
	if in.spools[name] != nil {
		return nil
	}
	if stream == nil {
		return errors.New("the job has no standard input")
	}
	return in.keep(name, 0, func(out io.Writer) error {
		_, err := io.Copy((*progress.Throttle)(nil).Writer(ctx, out), stream)
		return err
	})
}

func (in *Inputs) open(f *File) (storage.File, error) {
	if f.SHA256 != "" {
		if in.spools[f.URL] == nil {
			return nil, fmt.Errorf("the job read %s, so the same data must be piped in again", f.URL)
		}
		return in.spools[f.URL], nil
	}
	path, err := in.Storage.Resolve(f.URL)
	if err != nil {
		return nil, err
	}
	return path.Open()
}

func (in *Inputs) isRemote(f *File) bool {
	if f.SHA256 != "" {
		return false
	}
	path, err := in.Storage.Resolve(f.URL)
	return err == nil && !path.IsLocal()
}

// checkUnchanged fails if a file has been written to since it was planned.
func (in *Inputs) checkUnchanged(f *File) error {
	if f.SHA256 != "" {
		return nil
	}
	path, err := in.Storage.Resolve(f.URL)
	if err != nil {
		return err
	}
	info, err := path.Stat()
	if err == nil && (info.Size != f.Size || !info.Modified.Equal(f.Modified)) {
		err = fault.Failed.Mark(pipeline.BadInput("%s has changed since the job was planned", f.URL)) // a rerun plans anew
	}
	return err
}

// Identity returns what tells one version of the file from another.
func (f *File) Identity() string {
	if f.SHA256 != "" {
		return fmt.Sprintf("%d bytes, SHA-256 %s", f.Size, f.SHA256)
	}
	return fmt.Sprintf("%d bytes, modified %s", f.Size, f.Modified.Format(time.RFC3339Nano))
}

// Reopen returns the inputs of a stored plan, if they are still as they were.
func Reopen(ctx context.Context, files *storage.Mounts, p *Plan, stdin io.Reader) (*Inputs, error) {
	in := &Inputs{Storage: files, spools: map[string]*spool{}}
	for _, f := range p.Files {
		err := in.checkUnchanged(&f)
		if f.URL == recordsName {
			err = fault.Refused.Errorf("the job's input was a Go program's records, which only that program has: " +
				`have it call BulkLoad again, with Runtime.Verify set to "full"`)
		}
		if f.URL == stdinName {
			if err = in.spool(ctx, stdinName, stdin); err == nil && in.Files[0].SHA256 != f.SHA256 {
				err = errors.New("the job read standard input, so the same data must be piped in again")
			}
		}
		if err != nil {
			in.Close()
			return nil, err
		}
	}
	in.Files = p.Files
	return in, nil
}
