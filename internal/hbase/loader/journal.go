package loader

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job/jobdir"
)

// journalPrefix begins the names of all records of loads.
const journalPrefix = "load-"

// Journal is what a job directory knows about its loads into one table of one cluster.
type Journal struct {
	dir    *jobdir.Dir
	prefix string

	next    int
	intents []*intent // without an outcome
	loaded  map[string][]loadedRange
	regions map[string]bool
	unsure  bool // an intent may or may not have been written
}

// intent is the record written before pieces are staged.
type intent struct {
	Number int      `json:"number"`
	Pieces []*piece `json:"pieces"`
}

// outcome is the record that closes an intent, or that takes back earlier outcomes.
type outcome struct {
	Loaded    []loadedRange `json:"loaded,omitempty"`
	Forgotten []string      `json:"forgotten,omitempty"` // IDs of files that are to be loaded again
	Lost      []loadedRange `json:"lost,omitempty"`      // the same for parts of files
}

type loadedRange struct {
	ID     string     `json:"id"`
	Rows   cell.Range `json:"rows"`
	Region string     `json:"region,omitempty"`
	// Format 1 has neither of these.
	RegionCreated int64              `json:"region_created,omitempty"`
	Known         []jobdir.KnownCell `json:"known,omitempty"`

	fresh bool // this attempt has loaded it
}

// Token is the record of a staging folder. Format 1 has neither its table nor its cluster.
type Token struct {
	Token string          `json:"token"`
	Table hbase.TableName `json:"table,omitempty"`
	ZK    string          `json:"zk,omitempty"`
}

// TargetKey returns a short name for a table of a cluster.
func TargetKey(clusterID string, table hbase.TableName) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(clusterID+"/"+string(table))))
}

// OpenJournal reads the records of a target.
func OpenJournal(dir *jobdir.Dir, target string) (*Journal, error) {
	j := &Journal{dir: dir, prefix: journalPrefix + target + "-", loaded: map[string][]loadedRange{}, regions: map[string]bool{}}
	for ; ; j.next++ {
		closed, err := jobdir.Read[outcome](dir, j.name(j.next, "outcome"))
		if err != nil {
			return nil, err
		}
		if closed != nil {
			j.apply(closed)
			continue
		}
		open, err := jobdir.Read[intent](dir, j.name(j.next, "intent"))
		if open == nil {
			return j, err
		}
		j.intents = append(j.intents, open)
	}
}

func (j *Journal) name(number int, kind string) string {
	return fmt.Sprintf("%s%06d-%s", j.prefix, number, kind)
}

func (j *Journal) tokenName(token string) string {
	return fmt.Sprintf("%stoken-%.6x", j.prefix, sha256.Sum256([]byte(token)))
}

func (j *Journal) apply(o *outcome) {
	for _, part := range o.Loaded {
		j.loaded[part.ID], j.regions[part.Region] = append(j.loaded[part.ID], part), true
	}
	for _, id := range o.Forgotten {
		delete(j.loaded, id)
	}
	for _, lost := range o.Lost {
		j.loaded[lost.ID] = slices.DeleteFunc(j.loaded[lost.ID], func(part loadedRange) bool { return !part.Rows.Intersect(lost.Rows).Empty() })
	}
}

// partsOf returns the loaded parts of a file.
func (j *Journal) partsOf(file *jobdir.HFile, regions []cluster.Region) []loadedRange {
	parts := j.loaded[file.ID]
	old := slices.IndexFunc(parts, func(part loadedRange) bool { return part.RegionCreated == 0 })
	if old < 0 {
		return parts
	}
	// Format 1 knows the cells of whole files only.
	whole := loadedRange{ID: file.ID, Rows: file.Rows(), Known: file.KnownCells()}
	if region := regions[cluster.Locate(regions, parts[old].Rows.Start)]; region.Name == parts[old].Region {
		whole.RegionCreated = region.Created
	}
	return []loadedRange{whole}
}

func (j *Journal) open() []*intent { return slices.Clone(j.intents) }

// Undecided reports whether some files may be in a staging folder.
func (j *Journal) Undecided() bool { return len(j.intents) > 0 || j.unsure }

// InFlight reports whether a file is part of a load whose outcome is not known.
func (j *Journal) InFlight(id string) bool {
	return slices.ContainsFunc(j.intents, func(i *intent) bool {
		return slices.ContainsFunc(i.Pieces, func(p *piece) bool { return p.Content.ID == id })
	})
}

// Regions returns how many regions have taken files.
func (j *Journal) Regions() int { return len(j.regions) }

// Unloaded returns the ranges of a file's rows that no region is known to have taken.
func (j *Journal) Unloaded(file *jobdir.HFile) (gaps []cell.Range) {
	rest := file.Rows()
	loaded := slices.SortedFunc(slices.Values(j.loaded[file.ID]), func(a, b loadedRange) int { return bytes.Compare(a.Rows.Start, b.Rows.Start) })
	for _, part := range loaded {
		done := part.Rows
		if bytes.Compare(done.Start, rest.Start) > 0 {
			gaps = append(gaps, rest.Intersect(cell.Range{Stop: done.Start}))
		}
		if rest = rest.Intersect(cell.Range{Start: done.Stop}); len(done.Stop) == 0 || rest.Empty() {
			return gaps
		}
	}
	return append(gaps, rest)
}

func (j *Journal) intend(pieces []*piece) (*intent, error) {
	mine := &intent{Number: j.next, Pieces: pieces}
	first, err := jobdir.Publish(j.dir, j.name(j.next, "intent"), mine)
	if err == nil && first != mine {
		err = fmt.Errorf("%w: it has started a load of its own", jobdir.ErrHeld)
	}
	if j.unsure = err != nil; j.unsure {
		return nil, err
	}
	j.next, j.intents = j.next+1, append(j.intents, mine)
	return mine, nil
}

func (j *Journal) conclude(open *intent) error {
	var result outcome
	for _, p := range open.Pieces {
		if p.taken {
			result.Loaded = append(result.Loaded, loadedRange{
				ID: p.Content.ID, Rows: p.Rows, Region: p.Region, RegionCreated: p.RegionCreated, Known: p.Content.Known, fresh: p.file != nil,
			})
		}
	}
	first, err := jobdir.Publish(j.dir, j.name(open.Number, "outcome"), &result)
	if err != nil {
		return err
	}
	j.apply(first)
	j.intents = slices.DeleteFunc(j.intents, func(i *intent) bool { return i == open })
	return nil
}

// Forget marks all files as not loaded.
func (j *Journal) Forget() error {
	return j.takeBack(&outcome{Forgotten: slices.Sorted(maps.Keys(j.loaded))})
}

func (j *Journal) takeBack(o *outcome) error {
	first, err := jobdir.Publish(j.dir, j.name(j.next, "outcome"), o)
	if err != nil {
		return err
	}
	j.next++
	j.apply(first)
	return nil
}

// NoteToken records a token, so that a later run can delete its folder if this one dies.
func (j *Journal) NoteToken(s *Staging) error {
	_, err := jobdir.Publish(j.dir, j.tokenName(s.Token), &Token{s.Token, s.table, s.client.Address()})
	return err
}

func (j *Journal) cleanStaleTokens(ctx context.Context, current *Staging) error {
	names, err := j.dir.Names(j.prefix + "token-")
	for _, name := range names {
		record, err := jobdir.Read[Token](j.dir, name)
		if err != nil {
			return err
		}
		// Older servers delete whatever path they are given, so it must at least be beside our own.
		if record == nil || record.Token == current.Token || !sameFolder(record.Token, current.Token) {
			continue
		}
		if current.cleanup(ctx, record.Token) {
			if err := j.dir.Withdraw(name); err != nil {
				return err
			}
		}
	}
	return err
}

func sameFolder(a, b string) bool { return path.Dir(path.Clean(a)) == path.Dir(path.Clean(b)) }

// LastTarget returns the key of a target that the job has begun to load into, or "".
func LastTarget(dir *jobdir.Dir) (string, error) {
	names, err := dir.Names(journalPrefix)
	if len(names) == 0 {
		return "", err
	}
	return strings.Split(names[len(names)-1], "-")[1], err
}

// Targets returns the keys of the targets that a job has tried to load files into.
func Targets(dir *jobdir.Dir) (keys []string, err error) {
	names, err := dir.Names(journalPrefix)
	for _, name := range names {
		keys = append(keys, strings.Split(name, "-")[1])
	}
	return slices.Compact(keys), err
}
