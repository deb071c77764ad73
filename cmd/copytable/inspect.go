package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/build/pipeline"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/snapshot"
)

// inspectors is how many regions are checked at a time.
const inspectors = 8

type snapshotDetails struct {
	snapshot.Info
	Schema   hbase.Schema `json:"schema"`       // The table's settings
	Bytes    int64        `json:"bytes"`        // The size of all files. One that two regions share counts once.
	Regions  []regionSize `json:"regions"`      // The regions in order
	MOB      regionSize   `json:"mob,omitzero"` // The MOB files
	Problems []string     `json:"problems"`     // What is wrong with each file that is missing or damaged
}

type regionSize struct {
	Name  string   `json:"name,omitempty"` // The region's encoded name
	Start cell.Key `json:"start"`          // Its first row
	Files int      `json:"files"`          // How many files it has
	Bytes int64    `json:"bytes"`          // Their size
}

func inspectCommand(app *cli.App) *cobra.Command {
	var root, name string
	var quick bool
	command := &cobra.Command{
		Use:     "inspect --root URL [--snapshot NAME]",
		Short:   "List snapshots, or show one and check its files",
		Example: "  copytable inspect --root hdfs://backup/hbase --snapshot nightly --quick",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			site, err := app.Host.Account.Site()
			if root = cmp.Or(root, site.RootDir()); root == "" || err != nil {
				return cmp.Or(err, cli.Usagef("--root is missing"))
			}
			if name == "" {
				infos, err := snapshot.List(root)
				if err != nil {
					return err
				}
				return cli.Show(app, infos, describeList)
			}
			result, err := inspect(command.Context(), root, name, !quick)
			if err == nil {
				err = cli.Show(app, result, describeInspection)
			}
			if err == nil && len(result.Problems) > 0 {
				return fault.BadInput.Errorf("%d files of snapshot %s are missing or damaged; the first: %s", len(result.Problems), name, result.Problems[0])
			}
			return err
		},
	}
	command.Flags().StringVar(&root, "root", "", rootUsage)
	command.Flags().StringVar(&name, "snapshot", "", "the `name` of the snapshot to show (default: list all)")
	command.Flags().BoolVar(&quick, "quick", false, "check each file's size and index, and not every block")
	return command
}

func inspect(ctx context.Context, root, name string, everyBlock bool) (*snapshotDetails, error) {
	snap, err := snapshot.Open(root, name)
	if err != nil {
		return nil, err
	}
	result := &snapshotDetails{Info: snap.Info, Problems: []string{}}
	if result.Schema, err = hbase.UnmarshalSchema(snap.Schema); err != nil {
		return nil, err
	}
	regions := append(slices.Clip(snap.Regions), snapshot.Region{Files: snap.MOB})
	sizes, counted := make([]regionSize, len(regions)), map[string]bool{}
	var lock sync.Mutex
	err = pipeline.Each(ctx, inspectors, len(regions), func(ctx context.Context, _, i int) error {
		region := regions[i]
		sizes[i] = regionSize{Name: region.Name, Start: region.Rows.Start, Files: len(region.Files)}
		for _, f := range region.Files {
			path, size, err := snap.Check(ctx, &f, everyBlock)
			lock.Lock()
			if sizes[i].Bytes += size; err != nil {
				result.Problems = append(result.Problems, err.Error())
			} else if !counted[path] {
				result.Bytes, counted[path] = result.Bytes+size, true
			}
			lock.Unlock()
		}
		return nil
	})
	slices.Sort(result.Problems)
	result.Regions, result.MOB, result.Problems = sizes[:len(sizes)-1], sizes[len(sizes)-1], slices.Compact(result.Problems)
	return result, err
}

func describeList(w io.Writer, infos []snapshot.Info) {
	for _, info := range infos {
		fmt.Fprintf(w, "%s\t%s\t%s\n", message.Printable(info.Name), message.Printable(info.Table), info.Created.Format(time.RFC3339))
	}
}

func describeInspection(w io.Writer, r *snapshotDetails) {
	settings := func(all ...map[string]string) string {
		var pairs []string
		for _, some := range all {
			for _, key := range slices.Sorted(maps.Keys(some)) {
				pairs = append(pairs, key+"="+some[key])
			}
		}
		return strings.Join(pairs, " ")
	}
	fmt.Fprintf(w, "Snapshot %s\n", message.Printable(r.Name))
	cli.Field(w, "table", "%s %s", r.Table, settings(r.Schema.Attributes, r.Schema.Configuration))
	cli.Field(w, "taken", "%s", r.Created.Format(time.RFC3339))
	if !r.Expires.IsZero() {
		cli.Field(w, "expires", "%s", r.Expires.Format(time.RFC3339))
	}
	for _, family := range r.Schema.Families {
		cli.Field(w, "family", "%s %s", family.Name, settings(family.Attributes, family.Configuration))
	}
	cli.Field(w, "size", "%s in %d regions", progress.Size(r.Bytes), len(r.Regions))
	for _, region := range r.Regions {
		cli.Field(w, "region", "%s %3d files %10s  %s", region.Name, region.Files, progress.Size(region.Bytes), region.Start)
	}
	if r.MOB.Files > 0 {
		cli.Field(w, "MOB", "%d files, %s", r.MOB.Files, progress.Size(r.MOB.Bytes))
	}
	for _, problem := range r.Problems {
		cli.Field(w, "problem", "%s", problem)
	}
}
