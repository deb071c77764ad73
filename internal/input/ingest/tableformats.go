package ingest

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/storage"
)

// A table format keeps dead files beside live ones, and only its own records tell them apart.

const (
	iceberg  = "an Iceberg"
	hiveACID = "a Hive ACID"

	icebergFolder = "metadata"
)

// tableMark is a folder that a format keeps at the top of a table.
type tableMark struct{ folder, format string }

var marks = []tableMark{
	{"_delta_log", "a Delta Lake"}, {".hoodie", "a Hudi"}, {"_spark_metadata", "a Spark streaming"}, {icebergFolder, iceberg},
}

var (
	icebergRecord = regexp.MustCompile(`^(version-hint\.text|(v\d+|\d{5,}-[0-9a-f-]{36})(\.\w+)?\.metadata\.json(\.gz)?)$`)
	// Hive pads write ids to seven digits, and may add a statement and a compaction.
	acidFolder  = regexp.MustCompile(`^(base_\d{7,9}|(delete_)?delta_\d{7,9}_\d{7,9}(_\d{4})?)(_v\d{7,})?$`)
	datedFolder = regexp.MustCompile(`^(base|delta)(_(19|20)\d\d[01]\d[0-3]\d)+$`)
)

func isACIDFolder(name string) bool {
	return acidFolder.MatchString(name) && !datedFolder.MatchString(name)
}

// tableFinder finds the table that a folder belongs to. It learns from the listings that a search
// makes anyway, and asks the file system only about the folders above those, once each.
type tableFinder struct {
	listed  map[string][]string // of each listed folder, the folders in it that may mark a table
	cleared map[string]bool     // folders that belong to no table
}

func newTableFinder() tableFinder { return tableFinder{map[string][]string{}, map[string]bool{}} }

// see takes note of a listing.
func (t tableFinder) see(folder storage.Path, entries []storage.Info) {
	var names []string
	for _, entry := range entries {
		isMark := slices.ContainsFunc(marks, func(m tableMark) bool { return m.folder == entry.Name })
		if entry.IsDir && (isMark || isACIDFolder(entry.Name)) {
			names = append(names, entry.Name)
		}
	}
	t.listed[folder.String()] = names
}

// refuse fails if a folder is a table's, or lies below one.
func (t tableFinder) refuse(folder storage.Path) error {
	if t.cleared[folder.String()] {
		return nil
	}
	if err := t.refuseUpwards(folder); err != nil || !folder.IsLocal() {
		return err
	}
	target, err := filepath.EvalSymlinks(folder.String()) // a link may lead into a table
	if err != nil {
		return err
	}
	return t.refuseUpwards(folder.Root().Join(target))
}

func (t tableFinder) refuseUpwards(folder storage.Path) error {
	for at := folder; !t.cleared[at.String()]; at = at.Dir() { // the root is its own parent
		format, mark, err := t.formatAt(at)
		if err != nil {
			return fmt.Errorf("checking whether %s is part of a table format (--all-files skips this): %w", folder, err)
		}
		if format != "" {
			return fault.Refused.Errorf("%s is part of %s table, as %s shows. Its files may hold rows that were deleted or never committed: "+
				"export the table with its own engine and load that, or give --all-files to read them all the same", folder, format, mark)
		}
		t.cleared[at.String()] = true
	}
	return nil
}

// formatAt returns the format that a folder shows, if any, and the path that shows it.
func (t tableFinder) formatAt(folder storage.Path) (format string, mark storage.Path, err error) {
	names, listed := t.listed[folder.String()]
	if isACIDFolder(folder.Base()) {
		return hiveACID, folder, nil
	}
	if i := slices.IndexFunc(names, isACIDFolder); i >= 0 {
		return hiveACID, folder.Join(names[i]), nil
	}
	for _, m := range marks {
		mark = folder.Join(m.folder)
		found := slices.Contains(names, m.folder)
		if !listed {
			var info storage.Info
			info, err = mark.Stat()
			found = err == nil && info.IsDir
		}
		if found && m.format == iceberg {
			var entries []storage.Info
			entries, err = mark.List()
			found = slices.ContainsFunc(entries, func(entry storage.Info) bool { return icebergRecord.MatchString(entry.Name) })
		}
		// A user may be allowed nothing but the input itself.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return "", mark, err
		}
		if found {
			return m.format, mark, nil
		}
	}
	return "", mark, nil
}
