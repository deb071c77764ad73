package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/jobs"
	"github.com/spf13/cobra"
)

func failIfHiddenFlag(command *cobra.Command, rt *jobs.Runtime) {
	command.Flags().BoolVar(&rt.FailIfHidden, "fail-if-hidden", false,
		"check every cell, and exit with 4 if newer cells or delete markers of others hide any")
}

// countValue is a flag for which 0 stands for leaving it out, and so cannot be given.
type countValue struct{ count *int }

func (v countValue) Set(text string) (err error) {
	if *v.count, err = strconv.Atoi(text); err != nil || *v.count < 1 {
		return errors.New("write a whole number from 1")
	}
	return nil
}

func (v countValue) String() string { return "" }
func (v countValue) Type() string   { return "int" }

func (a *App) jobsCommand() *cobra.Command {
	rt := a.Runtime()
	command := &cobra.Command{
		Use: "jobs [FOLDER]", Short: "List the jobs under a folder, or your own: table, state, age and size", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkFolder(args); err != nil {
				return err
			}
			rt.Dir = strings.Join(args, "")
			listing, err := jobs.List(command.Context(), *rt)
			if listing == nil || (err != nil && len(listing.Folders) == 0) {
				return err
			}
			return errors.Join(err, Show(a, listing, describeListing))
		},
	}
	ClusterFlags(command, &rt.Cluster)
	return command
}

// checkFolder keeps a script's unset variable from standing for the user's own folders.
func checkFolder(args []string) error {
	if slices.Contains(args, "") {
		return Usagef("the folder's name is empty")
	}
	return nil
}

func describeListing(w io.Writer, listing *jobs.Listing) {
	if len(listing.Jobs) == 0 {
		fmt.Fprintf(w, "There are no jobs in %s.\n", message.Printable(cmp.Or(strings.Join(listing.Folders, " or "), "any known folder")))
		return
	}
	table := jobTable(w)
	for _, s := range listing.Jobs {
		jobLine(table, s, s.Error)
	}
	_ = table.Flush() // into memory
}

func jobTable(w io.Writer) *tabwriter.Writer {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TABLE\tSTATE\tAGE\tSIZE\tJOB")
	return table
}

func jobLine(table io.Writer, s jobs.Summary, note string) {
	fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", message.Printable(cmp.Or(s.Table, "-")), s.State, roughAge(s.Age), progress.Size(s.Bytes),
		message.Printable(s.Dir+when(note != "", "  ("+note+")")))
}

func roughAge(seconds int64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch {
	case seconds >= 2*day:
		return fmt.Sprintf("%dd", seconds/day)
	case seconds >= 2*hour:
		return fmt.Sprintf("%dh", seconds/hour)
	case seconds >= 2*minute:
		return fmt.Sprintf("%dm", seconds/minute)
	}
	return fmt.Sprintf("%ds", seconds)
}

// withOlderThan lets the clean command take many jobs.
func (a *App) withOlderThan(command *cobra.Command, rt *jobs.Runtime) {
	var age time.Duration
	f, cleanOne := command.Flags(), command.RunE
	f.Func("older-than", "remove the jobs that finished more than this `time` ago, such as 30d or 12h, under DIR or else among your own",
		func(text string) (err error) {
			age, err = parseAge(text)
			return err
		})
	f.BoolVar(&rt.DryRun, "dry-run", false, "with --older-than, show the jobs and remove none")
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case !f.Changed("older-than") && rt.DryRun:
			return Usagef("--dry-run goes with --older-than")
		case !f.Changed("older-than"):
			return cleanOne(command, args)
		case f.Changed("dir"):
			args = append(args, rt.Dir)
		}
		if len(args) > 1 {
			return Usagef("name the folder once")
		}
		if err := checkFolder(args); err != nil {
			return err
		}
		rt.Dir = strings.Join(args, "")
		sweep, err := jobs.CleanOlder(command.Context(), age, *rt)
		if sweep == nil || (err != nil && len(sweep.Removed)+len(sweep.Kept) == 0) {
			return err
		}
		return errors.Join(err, Show(a, sweep, describeSweep))
	}
}

var daysForm = regexp.MustCompile(`^(\d{1,5}(?:\.\d+)?)d(\d.*)?$`)

// parseAge is time.ParseDuration with days.
func parseAge(text string) (time.Duration, error) {
	if parts := daysForm.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.ParseFloat(parts[1], 64)
		text = fmt.Sprintf("%fh%s", 24*days, parts[2])
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.New("write a time with its unit, such as 30d, 12h or 90m")
	}
	return age, nil
}

func describeSweep(w io.Writer, sweep *jobs.Sweep) {
	var size int64
	for _, s := range sweep.Removed {
		size += s.Bytes
	}
	fmt.Fprintf(w, "%s %d jobs, %s.\n", cmp.Or(when(sweep.DryRun, "Would remove"), "Removed"), len(sweep.Removed), progress.Size(size))
	if len(sweep.Removed)+len(sweep.Kept) == 0 {
		return
	}
	table := jobTable(w)
	for _, s := range sweep.Removed {
		jobLine(table, s, "")
	}
	for _, kept := range sweep.Kept {
		jobLine(table, kept.Summary, "kept: "+kept.Reason)
	}
	_ = table.Flush() // into memory
}
