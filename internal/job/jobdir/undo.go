package jobdir

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/hbulk/hbulk/internal/storage"
)

// The records that an undo leaves with the job that it takes back. The target's key follows each.
const (
	// Undoing is published before the table is changed. From then on the job loads nothing.
	Undoing = "undoing-"
	Undone  = "undone-"
)

// Undo returns the directory of the job that takes this one back. It lies among the records, where it can be nobody else's.
func (d *Dir) Undo() *Dir { return At(d.Path.Join(recordsFolder, "undo")) }

// UndoState returns "undone", "undoing" or "".
func (d *Dir) UndoState() (string, error) {
	if names, err := d.Names(Undone); len(names) > 0 || err != nil {
		return "undone", err
	}
	if names, err := d.Names(Undoing); len(names) > 0 || err != nil {
		return "undoing", err
	}
	return "", nil
}

// CellsPath returns the folder of the files of cells that records name, and that last as long as they do.
func (d *Dir) CellsPath() storage.Path { return d.Path.Join(recordsFolder, "cells") }

// SweepCells removes the files in CellsPath, but for those to keep.
func (d *Dir) SweepCells(keep []string) error {
	entries, err := d.CellsPath().List()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	slices.Sort(keep)
	for _, entry := range entries {
		if _, kept := slices.BinarySearch(keep, entry.Name); !kept && err == nil {
			err = d.Remove(d.CellsPath().Join(entry.Name))
		}
	}
	return err
}
