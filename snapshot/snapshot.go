// Package snapshot reads an HBase snapshot straight from its files, with no server and no restore.
// It never writes.
//
// [Open] finds a snapshot on a local disk, on HDFS or on S3, and [Snapshot.Scan] returns its cells as a raw scan
// would, with all versions and delete markers. For only what readers see, use jobs.ReadSnapshot.
package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/pb"
	"github.com/hbulk/hbulk/internal/storage"
	"github.com/hbulk/hbulk/internal/storage/mounts"
)

const snapshotsFolder = ".hbase-snapshot"

// ErrNotFound means that a root has no finished snapshot of some name.
var ErrNotFound = fault.NotFound.Errorf("no such snapshot")

// Info is what a snapshot says about itself.
type Info struct {
	Name         string    `json:"name"`                    // The snapshot's name
	Table        string    `json:"table"`                   // The table that it is of
	Created      time.Time `json:"created"`                 // When it was taken
	Expires      time.Time `json:"expires,omitzero"`        // When the master deletes it
	SkippedFlush bool      `json:"skipped_flush,omitempty"` // Whether it lacks the cells that were only in memory

	version int32
}

// Snapshot is a snapshot's manifest. It is safe for concurrent use.
type Snapshot struct {
	Info
	Schema  []byte   // HBase's TableSchema message
	Regions []Region // in order; together they hold every row once
	MOB     []File   // the files of large values

	root      storage.Path
	table     hbase.Schema
	mobByName map[[2]string]*File // by family and name on disk
}

// Region is a range of rows and the files that hold them.
type Region struct {
	Name  string // the encoded name
	Rows  cell.Range
	Files []File
}

// List returns the finished snapshots below an HBase root directory or an ExportSnapshot target.
func List(rootURL string) ([]Info, error) {
	root, disconnect, err := connect(rootURL)
	defer disconnect()
	if err != nil {
		return nil, err
	}
	names, err := namesIn(root)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(names))
	for i, name := range names {
		if infos[i], err = readInfo(root, name); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func namesIn(root storage.Path) (names []string, err error) {
	entries, err := root.Join(snapshotsFolder).List()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s has no %s folder; --root is HBase's root directory, or where ExportSnapshot copied to",
			ErrNotFound, root, snapshotsFolder)
	}
	for _, entry := range entries {
		if entry.IsDir && !strings.HasPrefix(entry.Name, ".") { // those in .tmp are unfinished
			names = append(names, entry.Name)
		}
	}
	return names, err
}

func readInfo(root storage.Path, name string) (Info, error) {
	path := root.Join(snapshotsFolder, name, ".snapshotinfo")
	data, err := readManifestFile(path)
	if err != nil {
		return Info{}, err
	}
	var m pb.Snapshot
	if pb.Unmarshal(data, &m) != nil || m.Table == nil {
		return Info{}, fmt.Errorf("%s is damaged: it does not describe a snapshot", path)
	}
	info := Info{
		Name: name, Table: m.GetTable(), Created: time.UnixMilli(m.GetCreatedMillis()).UTC(),
		SkippedFlush: m.GetKind() == pb.Snapshot_SKIP_FLUSH, version: m.GetVersion(),
	}
	if seconds := m.GetTtlSeconds(); seconds > 0 && seconds < 1<<32 {
		info.Expires = info.Created.Add(time.Duration(seconds) * time.Second)
	}
	return info, nil
}

// Open reads a snapshot's manifest. It does not yet look at the files that this names.
func Open(rootURL, name string) (*Snapshot, error) {
	root, disconnect, err := connect(rootURL)
	var s *Snapshot
	if err == nil {
		s, err = OpenAt(root, name)
	}
	if err != nil {
		disconnect()
		return nil, err
	}
	runtime.AddCleanup(s, func(disconnect func()) { disconnect() }, disconnect)
	return s, nil
}

// connect reaches a root as the process's environment says.
func connect(rootURL string) (root storage.Path, disconnect func(), err error) {
	account := hadoop.NewAccount(os.Getenv)
	files := mounts.For(account)
	root, err = files.Resolve(rootURL)
	return root, func() { _ = files.Close(); account.Close() }, err // nothing was written
}

// OpenAt is Open for the packages of this module, which bring their own file systems.
func OpenAt(root storage.Path, name string) (*Snapshot, error) {
	names, err := namesIn(root)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("%w: %s has none named %q, only %.300q", ErrNotFound, root, name, strings.Join(names, ", "))
	}
	s := &Snapshot{root: root, mobByName: map[[2]string]*File{}}
	if s.Info, err = readInfo(root, name); err != nil {
		return nil, err
	}
	folder := root.Join(snapshotsFolder, name)
	m, err := readManifest(folder, s.version)
	if err == nil {
		err = s.adopt(m)
	}
	if err != nil {
		return nil, fmt.Errorf("snapshot %s: %w", folder, err)
	}
	return s, nil
}

func (s *Snapshot) adopt(m *manifest) (err error) {
	s.Schema = m.schema
	if s.table, err = hbase.UnmarshalSchema(m.schema); err != nil {
		return fmt.Errorf("its table's schema: %w", err)
	}
	for _, listed := range m.regions {
		if listed.info.Split || listed.info.Replica { // a split parent's cells are its daughters'
			continue
		}
		region := Region{Name: listed.info.EncodedName(), Rows: listed.info.Rows}
		for _, entry := range listed.entries {
			f, err := entry.locate(s.table.Name, region.Name)
			if _, known := s.table.Family(f.Family); err == nil && !known {
				err = fmt.Errorf("it lists files of family %q, which the schema lacks, so the manifest is damaged: take or export the snapshot again", f.Family)
			}
			if err != nil {
				return fmt.Errorf("region %s: %w", region.Name, err)
			}
			f.regionRows = region.Rows
			region.Files = append(region.Files, f)
		}
		if region.Name == mobRegion(s.table.Name) {
			s.MOB = region.Files
		} else {
			s.Regions = append(s.Regions, region)
		}
	}
	for i, f := range s.MOB {
		s.mobByName[[2]string{f.Family, f.stored}] = &s.MOB[i]
	}
	slices.SortFunc(s.Regions, func(a, b Region) int { return bytes.Compare(a.Rows.Start, b.Rows.Start) })
	return hbase.CheckTiling(len(s.Regions), func(i int) cell.Range { return s.Regions[i].Rows })
}

// overlapping returns the regions that hold some of the rows.
func (s *Snapshot) overlapping(rows cell.Range) []Region {
	first, _ := slices.BinarySearchFunc(s.Regions, rows.Start, func(r Region, row cell.Key) int {
		if r.Rows.EndsBefore(row) {
			return -1
		}
		return 1
	})
	end := first
	for end < len(s.Regions) && !rows.Empty() && !rows.EndsBefore(s.Regions[end].Rows.Start) {
		end++
	}
	return s.Regions[first:end]
}
