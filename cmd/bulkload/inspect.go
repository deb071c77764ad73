package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/internal/storage"
)

// hfileDetails is what inspect says about a file whose checksums and order have been found right.
type hfileDetails struct {
	Path          string              `json:"path"`             // The file's path or URL
	Size          int64               `json:"size"`             // Its size
	Version       string              `json:"version"`          // Its HFile version
	Cells         int64               `json:"cells"`            // How many cells it has
	Rows          int64               `json:"rows"`             // How many rows it has
	DeleteMarkers int64               `json:"delete_markers"`   // How many of its cells are delete markers
	FirstRow      cell.Key            `json:"first_row"`        // Its first row
	LastRow       cell.Key            `json:"last_row"`         // Its last row
	Oldest        int64               `json:"oldest_timestamp"` // Its oldest timestamp
	Newest        int64               `json:"newest_timestamp"` // Its newest timestamp
	Compression   string              `json:"compression"`      // Its codec
	Encoding      string              `json:"encoding"`         // Its block encoding
	Bloom         string              `json:"bloom"`            // Its kind of bloom filter
	Comparator    string              `json:"comparator"`       // The class that orders its cells
	IndexLevels   int                 `json:"index_levels"`     // How many levels its index has
	Blocks        map[hfile.Magic]int `json:"blocks"`           // How many blocks of each kind it has
	Info          map[string]cell.Key `json:"file_info"`        // The entries of its file info
}

func inspectCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:     "inspect PATH...",
		Short:   "Show the layout and metadata of HFiles, and verify their checksums",
		Example: "  bulkload inspect out/hfiles",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			all := []hfileDetails{}
			err := eachHFile(app, paths, func(path storage.Path, reader *hfile.Reader) error {
				found, err := inspect(path, reader)
				all = append(all, found)
				return err
			})
			if err != nil {
				return err
			}
			return cli.Show(app, all, describeInspections)
		},
	}
}

func inspect(path storage.Path, reader *hfile.Reader) (hfileDetails, error) {
	survey, err := reader.Check()
	t := reader.Trailer
	found := hfileDetails{
		Path: path.String(), Size: reader.Size(), Version: fmt.Sprintf("%d.%d", t.Major, t.Minor),
		Cells: t.Cells, Rows: survey.Rows, DeleteMarkers: survey.DeleteMarkers,
		Compression: string(reader.Codec), Encoding: reader.Encoding.String(), Bloom: reader.Bloom().String(),
		Comparator: t.Comparator, IndexLevels: t.IndexLevels, Blocks: survey.Blocks, Info: map[string]cell.Key{},
	}
	if t.Cells > 0 {
		first, last := reader.Edges()
		found.FirstRow, found.LastRow = first.Row, last.Row
		found.Oldest, found.Newest, _ = reader.Info.TimeRange()
	}
	for key, value := range reader.Info {
		found.Info[key] = value
	}
	return found, err
}

func describeInspections(w io.Writer, all []hfileDetails) {
	for _, f := range all {
		fmt.Fprintln(w, message.Printable(f.Path))
		cli.Field(w, "size", "%s, HFile version %s", progress.Size(f.Size), f.Version)
		cli.Field(w, "cells", "%d in %d rows, %d of them delete markers", f.Cells, f.Rows, f.DeleteMarkers)
		cli.Field(w, "rows", "%s to %s", f.FirstRow, f.LastRow)
		cli.Field(w, "timestamps", "%d to %d", f.Oldest, f.Newest)
		cli.Field(w, "settings", "compression %s, encoding %s, bloom %s", f.Compression, f.Encoding, f.Bloom)
		cli.Field(w, "index", "%d levels, ordered by %s", f.IndexLevels, f.Comparator)
		for _, kind := range slices.Sorted(maps.Keys(f.Blocks)) {
			cli.Field(w, "blocks", "%d %s", f.Blocks[kind], kind)
		}
		cli.Field(w, "checksums", "ok")
		for _, key := range slices.Sorted(maps.Keys(f.Info)) {
			cli.Field(w, "file info", "%s = %.200s", key, f.Info[key])
		}
	}
}
