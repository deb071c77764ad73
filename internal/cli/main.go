// Package cli is what both commands share: flags, progress, reports and exit codes.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop/kerberos"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/host"
	"github.com/hbulk/hbulk/jobs"
)

var version = "unknown" // set by the Makefile

// stopWithin is how long a job gets to stop tidily. Cutting it off is just as safe.
const stopWithin = 3 * time.Second

// App is one run of a command.
type App struct {
	Host *host.Host // reads the environment when it is first used, which is after the flags
	Args []string   // the command line, without the program
	// OwnSubjects and OwnTopics are what this command's help has beyond the other's.
	OwnSubjects []Subject
	OwnTopics   []Topic

	stdout  io.Writer
	console *console

	json, quiet      bool
	jobFile, profile string
	jobText          func() ([]byte, error) // reads the job file once, since it may be a pipe
	metrics          metricsFile
	given            map[string][]string // each flag's values on the command line

	lock     sync.Mutex     // a job that is cut off is still running while its outcome is told
	running  *cobra.Command // once the command line has been accepted
	warnings []string       // about the command line
	report   *jobs.Report
	tables   *manyTables // in place of the report, for a pattern
	complete bool        // the job came to its end, so the report's counts hold
	finished bool        // and it ended well
	streams  bool        // standard output is a line for each cell
	shown    []byte      // the JSON of a verb that only prints, which a failure has to join
}

// New returns the app of this process, and the whole of the command that build begins.
func New(build func(*App) *cobra.Command) (*App, *cobra.Command) {
	app := &App{Host: host.New(os.Getenv), Args: os.Args[1:], stdout: standardOutput{os.Stdout}, console: newConsole(os.Stderr)}
	root := build(app)
	root.Version, root.SilenceErrors, root.SilenceUsage = version, true, true
	root.SetArgs(app.Args)
	root.SetOut(app.stdout)
	root.PersistentFlags().BoolVar(&app.json, "json", false, "print the result as JSON")
	root.PersistentFlags().BoolVarP(&app.quiet, "quiet", "q", false, "show no progress and no notices")
	root.PersistentFlags().Var(new(logFormat("text")), "log-format", "the `form` of progress and messages on standard error: text, or json with an object on each line")
	root.PersistentFlags().StringVar(&app.profile, "cpuprofile", "", "write a CPU profile to this `file`")
	root.PersistentFlags().Func("keytab", "log in to Kerberos with this `file` (default: the ticket cache)", setsVariable(kerberos.KeytabVariable))
	root.PersistentFlags().Func("principal", "the `name` to log in as (default: the keytab's first)", setsVariable(kerberos.PrincipalVariable))
	root.PersistentPreRunE = app.begin
	root.RunE = func(*cobra.Command, []string) error { return Usagef("name a command") }
	root.SetFlagErrorFunc(withNearestFlag)
	app.defineHelp(root)
	app.defineCompletion(root)
	return app, root
}

// Main runs the command that build returns, and returns the exit code.
func Main(build func(*App) *cobra.Command) int {
	limitHeap(job.DefaultMemory)
	app, root := New(build)
	app.foresee(root)

	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	// Otherwise a closed pipe on standard output or error would kill a job, with no metrics.
	// Unlike signal.Ignore, this is not passed on to an engine's program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		interrupt(errInterrupted)
		select {
		case <-signals:
		case <-time.After(stopWithin):
		}
		app.cutOff(root)
	}()

	var command *cobra.Command
	err := fault.Catch(func() (err error) {
		command, err = root.ExecuteContextC(ctx)
		return err
	})
	command = cmp.Or(command, app.running, root)
	pprof.StopCPUProfile()
	if err = unlessPipeClosed(err); err != nil && ctx.Err() != nil {
		err = errInterrupted
	} else if err != nil && command == root && app.running == nil {
		err = errors.New(suggestionsInLine.Replace(strings.TrimSpace(err.Error())))
	}
	app.lock.Lock() // for good, since the outcome is told once
	return app.end(command, err)
}

// suggestionsInLine rewrites what cobra adds to an unknown command.
var suggestionsInLine = strings.NewReplacer("\n\nDid you mean this?\n\t", "; try ", "\n\t", " or ")

// cutOff ends a process that has not stopped by itself.
func (a *App) cutOff(root *cobra.Command) {
	time.AfterFunc(time.Second/4, func() { os.Exit(exitInterrupted) }) // its output may be what is stuck
	a.lock.Lock()
	os.Exit(a.end(cmp.Or(a.running, root), errInterrupted))
}

// setsVariable makes a flag stand for an environment variable, since a login holds for the whole process.
func setsVariable(name string) func(string) error {
	return func(value string) error { return os.Setenv(name, value) }
}

func (a *App) begin(command *cobra.Command, _ []string) error {
	a.lock.Lock()
	a.running, a.console.quiet = command, a.quiet
	a.lock.Unlock()
	if command.DisableFlagParsing { // the shell is asking for completions
		return nil
	}
	if err := a.checkCommandLine(command); err != nil || a.profile == "" {
		return err
	}
	file, err := os.Create(a.profile)
	if err != nil {
		return err
	}
	return pprof.StartCPUProfile(file)
}
