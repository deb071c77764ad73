package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/jobs"
)

// The text fits a few screens whatever the table. The JSON has everything.
const (
	mostBars, longestBar = 40, 30
	mostColumnsShown     = 20
	mostSplitsShown      = 31
	hotRegionsShown      = 5
	keyBytesShown        = 40
)

func describeStats(w io.Writer, r *jobs.Report) {
	s := r.Stats
	fmt.Fprintf(w, "%d rows in %d regions, counted in %.1fs.\n", s.Rows, len(s.Regions), r.Seconds)
	Field(w, "table", "%s", r.Table)
	Field(w, "snapshot", "%s", r.Source)
	if r.Salt != "" && r.Salt != "none" {
		Field(w, "salt", "%s", r.Salt)
	}
	if s.HiddenRows > 0 {
		Field(w, "hidden rows", "%d more have no visible cell", s.HiddenRows)
	}
	Field(w, "cells", "%d = %d latest + %d versions + %d markers + %d deleted + %d expired + %d superseded",
		s.Cells, s.Latest, s.Versions, s.Markers, s.Deleted, s.Expired, s.Superseded)
	Field(w, "size", "%s of keys and values, of which %s are visible", progress.Size(s.Bytes), progress.Size(s.VisibleBytes))
	if s.MOBCells > 0 {
		Field(w, "MOB", "%d values with %s of that size", s.MOBCells, progress.Size(s.MOBBytes))
	}
	Field(w, "files", "%d, %s", s.Files, progress.Size(s.FileBytes))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nFamilies:\n  name\t%s\n", countHeads)
	for _, family := range s.Families {
		fmt.Fprintf(table, "  %s\t%s\n", message.Printable(family.Name), countCells(family.Counts))
	}
	if s.Cells > 0 {
		describeRegions(table, s)
		describeLargestRows(table, s.LargestRows)
		for _, family := range s.Families {
			describeColumns(table, family)
		}
		describeSplits(table, s)
	}
	_ = table.Flush() // the text is gathered in memory
}

const countHeads = "rows\tcells\tversions\tmarkers\tsize\tfiles"

func countCells(c jobs.Counts) string {
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s", c.Rows, c.Cells, c.Versions, c.Markers, progress.Size(c.Bytes), progress.Size(c.FileBytes))
}

// describeRegions draws the skew. Where a line stands for several regions, it shows their largest too,
// which an average would hide.
func describeRegions(w io.Writer, s *jobs.TableStats) {
	bySize := func(a, b jobs.RegionStats) int { return cmp.Compare(a.Bytes, b.Bytes) }
	regions, largest := s.Regions, slices.MaxFunc(s.Regions, bySize).Bytes
	length := func(size int64) int { return int((size*longestBar + largest - 1) / largest) }
	perLine, start := (len(regions)+mostBars-1)/mostBars, startShortener(regions)
	fmt.Fprintf(w, "\nRegions; the largest has %.1f times the average size.\n", float64(largest)*float64(len(regions))/float64(s.Bytes))
	if perLine > 1 {
		fmt.Fprintf(w, "Each line sums %d regions. Its bar has # up to their average, and - up to their largest.\n", perLine)
	}
	fmt.Fprintf(w, "  start\t%s\tskew\n", countHeads)
	for group := range slices.Chunk(regions, perLine) {
		var sum jobs.Counts
		for _, r := range group {
			sum.Rows, sum.Cells, sum.Versions = sum.Rows+r.Rows, sum.Cells+r.Cells, sum.Versions+r.Versions
			sum.Markers, sum.Bytes, sum.FileBytes = sum.Markers+r.Markers, sum.Bytes+r.Bytes, sum.FileBytes+r.FileBytes
		}
		average, most := length(sum.Bytes/int64(len(group))), length(slices.MaxFunc(group, bySize).Bytes)
		fmt.Fprintf(w, "  %s\t%s\t%s%s\n", start(group[0].Start), countCells(sum), strings.Repeat("#", average), strings.Repeat("-", most-average))
	}
	if perLine == 1 {
		return
	}
	fmt.Fprintf(w, "\nLargest regions:\n  start\t%s\tname\n", countHeads)
	for _, r := range slices.SortedStableFunc(slices.Values(regions), func(a, b jobs.RegionStats) int { return bySize(b, a) })[:hotRegionsShown] {
		fmt.Fprintf(w, "  %s\t%s\t%s\n", start(r.Start), countCells(r.Counts), r.Name)
	}
}

// startShortener returns how to show the regions' start keys. If they are long, it leaves out what all
// begin with, or else the lines would look alike.
func startShortener(regions []jobs.RegionStats) func(cell.Key) string {
	shared := regions[len(regions)-1].Start
	for _, r := range regions {
		for len(r.Start) > 0 && !bytes.HasPrefix(r.Start, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	return func(key cell.Key) string {
		switch {
		case len(key) == 0:
			return "(first)"
		case len(shared) > keyBytesShown/2:
			return "..." + shortKey(key[len(shared)-keyBytesShown/4:], keyBytesShown)
		}
		return shortKey(key, keyBytesShown)
	}
}

func shortKey(key cell.Key, most int) string {
	return key[:min(len(key), most)].String() + when(len(key) > most, "...")
}

func describeLargestRows(w io.Writer, rows []jobs.RowSize) {
	fmt.Fprintln(w, "\nLargest rows:\n  size\tcells\tkey")
	for _, row := range rows {
		fmt.Fprintf(w, "  %s\t%d\t%s\n", progress.Size(row.Bytes), row.Cells, shortKey(row.Key, 5*keyBytesShown))
	}
}

func describeColumns(w io.Writer, f jobs.FamilyStats) {
	if len(f.Columns) == 0 && !f.ColumnsCut {
		return
	}
	fmt.Fprintf(w, "\nColumns of family %s:\n  qualifier\trows\tcells\tsize\n", message.Printable(f.Name))
	for _, c := range f.Columns[:min(len(f.Columns), mostColumnsShown)] {
		fmt.Fprintf(w, "  %s\t%d\t%d\t%s\n", cmp.Or(shortKey(c.Qualifier, keyBytesShown), "(empty)"), c.Rows, c.Cells, progress.Size(c.Bytes))
	}
	if len(f.Columns) > mostColumnsShown {
		fmt.Fprintf(w, "  and %d more, which --json lists\n", len(f.Columns)-mostColumnsShown)
	}
	if f.ColumnsCut {
		fmt.Fprintln(w, "  The list is cut, since the qualifiers are too many or too long. It has the commonest, and their counts may be too low.")
	}
}

func describeSplits(w io.Writer, s *jobs.TableStats) {
	if len(s.Splits) == 0 {
		fmt.Fprintln(w, "\nOne region is suggested. --regions N gives split points for more.")
		return
	}
	fmt.Fprintf(w, "\nSplit points for %d regions of %s to %s, which --write-splits FILE writes for --splits-file:\n",
		len(s.SplitBytes), progress.Size(slices.Min(s.SplitBytes)), progress.Size(slices.Max(s.SplitBytes)))
	if len(s.Splits) > mostSplitsShown { // a part of them could be mistaken for all
		fmt.Fprintln(w, "  They are too many to show. --json lists them too.")
		return
	}
	fmt.Fprint(w, s.Splits.Text()) // not indented, so that they can be pasted
}

// withStats adds the figures that are worth watching from day to day.
func withStats(text metricsText, labels string, s *jobs.TableStats) metricsText {
	sizes := map[string]float64{"all": float64(s.Bytes), "visible": float64(s.VisibleBytes), "files": float64(s.FileBytes), "largest_region": 0, "largest_row": 0}
	for _, region := range s.Regions {
		sizes["largest_region"] = max(sizes["largest_region"], float64(region.Bytes))
	}
	if len(s.LargestRows) > 0 {
		sizes["largest_row"] = float64(s.LargestRows[0].Bytes)
	}
	text = text.withValue(statsRows, labels, float64(s.Rows))
	text = text.with(statsBytes, labels, sizes)
	return text.with(statsCells, labels, map[string]float64{
		"latest": float64(s.Latest), "versions": float64(s.Versions), "markers": float64(s.Markers),
		"deleted": float64(s.Deleted), "expired": float64(s.Expired), "superseded": float64(s.Superseded),
	})
}
