package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/jobs"
)

// ManageCommands returns the verbs that both commands have.
func (a *App) ManageCommands() []*cobra.Command {
	return []*cobra.Command{a.jobsCommand(), a.statusCommand(), a.verifyCommand(), a.cleanCommand(), a.taskCommand(), a.doctorCommand()}
}

// OnJobDir returns a command that takes the job directory as its argument or as --dir.
func (a *App) OnJobDir(name, short string, rt *jobs.Runtime, run func(*cobra.Command) error) *cobra.Command {
	command := &cobra.Command{
		Use: name + " DIR", Short: short, Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				if rt.Dir != "" && rt.Dir != args[0] {
					a.Warn("the job directory is named twice; the argument %q is used, and not --dir", args[0])
				}
				rt.Dir = args[0]
			}
			return run(command)
		},
	}
	command.Flags().StringVar(&rt.Dir, "dir", "", "the job directory, a path or `URL`, in place of the argument")
	return command
}

func (a *App) statusCommand() *cobra.Command {
	rt := a.Runtime()
	return a.OnJobDir("status", "Show how far a job has come, by stage and region", rt, func(*cobra.Command) error {
		status, err := jobs.ReadStatus(rt.Dir)
		if err != nil {
			return err
		}
		return Show(a, status, describeStatus)
	})
}

func describeStatus(w io.Writer, s *jobs.Status) {
	if s.Tables != nil {
		fmt.Fprintf(w, "The job of %d tables is %s.\n", len(s.Tables), s.State)
		describeListing(w, &jobs.Listing{Jobs: s.Tables})
		return
	}
	fmt.Fprintf(w, "The job is %s%s.\n", s.State, when(s.Holder != "", message.Printable(" as "+s.Holder)))
	Field(w, "job", "%s", s.Dir)
	if s.Table != "" {
		Field(w, "table", "%s", s.Table)
	}
	Field(w, "planned", "%s", s.Planned.Format(time.RFC3339))
	describeLedger(w, s.Ledger)
	describeSyncStatus(w, s.Sync)
	for _, stage := range s.Stages {
		Field(w, stage.Name, "%d of %d", stage.Done, stage.Total)
	}
	fmt.Fprint(w, when(len(s.Regions) > 0, "Regions by start key:\n"))
	for _, r := range s.Regions {
		Field(w, r.State, "%3d files %10s  %s", r.Files, progress.Size(r.Bytes), r.Start.String()+when(len(r.Start) == 0, "(first)"))
	}
}

func (a *App) verifyCommand() *cobra.Command {
	rt := a.Runtime()
	var table string
	command := a.OnJobDir("verify", "Check that the table holds every cell of a job's input", rt, func(command *cobra.Command) error {
		report, err := jobs.Verify(command.Context(), table, *rt)
		if err = a.Finish(report, err); errors.Is(err, errRejected) {
			return nil // the job has said so itself
		}
		return err
	})
	command.Flags().StringVar(&table, "table", "", "the `table` to check (default: the job's)")
	failIfHiddenFlag(command, rt)
	WorkFlags(command, rt)
	EngineFlags(command, rt)
	ClusterFlags(command, &rt.Cluster)
	SourceAccessFlags(command)
	a.JobFlags(command)
	return command
}

func (a *App) cleanCommand() *cobra.Command {
	rt := a.Runtime()
	command := a.OnJobDir("clean", "Remove what a job wrote, finished or not; tables are not touched", rt, func(command *cobra.Command) error {
		return jobs.Clean(command.Context(), *rt)
	})
	a.withOlderThan(command, rt)
	command.Flags().BoolVar(&rt.ForgetFiles, "forget-files", false, "remove a job of --new-files-only with its ledger, so that its next run loads every file again")
	ClusterFlags(command, &rt.Cluster)
	SourceAccessFlags(command)
	return command
}
