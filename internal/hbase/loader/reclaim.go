package loader

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/internal/storage"
)

// Tokens returns the staging folders that a job may have left, on any cluster. One whose record is
// damaged cannot be found, and stays.
func Tokens(dir *jobdir.Dir) (tokens []Token, err error) {
	names, err := dir.Names(journalPrefix)
	for _, name := range names {
		if !strings.Contains(name, "-token-") {
			continue
		}
		token, err := jobdir.Read[Token](dir, name)
		if err != nil && !errors.Is(err, jobdir.ErrDamaged) {
			return nil, err
		}
		if token != nil {
			tokens = append(tokens, *token)
		}
	}
	return tokens, err
}

// Unstage brings every file of a job that is to be erased back from the staging folders. It needs no
// table and writes no record. With ownFiles, the job made all its files itself, so none is precious.
func Unstage(files *storage.Mounts, dir *jobdir.Dir, ownFiles bool) error {
	names, err := dir.Names(journalPrefix)
	if err != nil {
		return err
	}
	var damage error
	for _, name := range names {
		stem, isIntent := strings.CutSuffix(name, "-intent")
		if !isIntent {
			continue
		}
		if closed, _ := jobdir.Read[outcome](dir, stem+"-outcome"); closed != nil { // or else it counts as open
			continue
		}
		open, err := jobdir.Read[intent](dir, name)
		if errors.Is(err, jobdir.ErrDamaged) {
			damage = fault.DamagedJob.Errorf("record %s is damaged", name)
		} else if err != nil {
			return err
		}
		for i := 0; open != nil && i < len(open.Pieces); i++ {
			if _, err := open.Pieces[i].bringHome(files); err != nil {
				return err
			}
		}
	}
	if damage == nil || ownFiles {
		return nil
	}
	return refuseStaged(files, dir, damage)
}

// refuseStaged fails if a staging folder has a file whose home is not known.
func refuseStaged(files *storage.Mounts, dir *jobdir.Dir, damage error) error {
	tokens, err := Tokens(dir)
	for _, token := range tokens {
		folder, err := files.Resolve(token.Token)
		if err != nil {
			return err
		}
		staged, err := folder.Walk()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(staged) > 0 && !folder.OnObjectStore() { // which holds only copies
			return fmt.Errorf("%w, so it is not known where the %d files in %s came from: move them back, and run the command again",
				damage, len(staged), folder)
		}
	}
	return err
}

// Remove deletes the token's folder, which Unstage must have cleared.
func (t Token) Remove(ctx context.Context, files *storage.Mounts, client *cluster.Client) error {
	// Older servers delete whatever path they are given, so it must at least be beside a new token.
	fresh, err := client.PrepareLoad(ctx, t.Table)
	if errors.Is(err, cluster.ErrNoTable) {
		return t.empty(files)
	}
	if err != nil {
		return err
	}
	if err := client.CleanupLoad(ctx, t.Table, fresh); err != nil || !sameFolder(t.Token, fresh) {
		return err
	}
	return client.CleanupLoad(ctx, t.Table, t.Token)
}

// empty is the most that can be done without a table: only a region removes the folder itself.
func (t Token) empty(files *storage.Mounts) error {
	folder, err := files.Resolve(t.Token)
	if err != nil || folder.Dir().Base() != "staging" {
		return err
	}
	entries, err := folder.List()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, folder.Join(entry.Name).RemoveAll())
	}
	return err
}
