package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/jobs"
)

// EngineFlags let other processes do a job's heavy stages.
func EngineFlags(command *cobra.Command, rt *jobs.Runtime) {
	f := command.Flags()
	f.StringVar(&rt.Engine, "engine", "local", "`who` runs the tasks: local, yarn, spark or exec:PROGRAM; --workers then counts tasks at once (default 64), and --memory is each one's")
	f.StringArrayVar(&rt.HadoopOptions, "hadoop-option", nil, "a setting for the YARN jobs, `KEY=VALUE`, such as mapreduce.job.queuename=etl")
	f.StringArrayVar(&rt.SparkOptions, "spark-option", nil, "a setting for spark-submit, `KEY=VALUE`, such as spark.master=yarn")
	f.IntVar(&rt.RunReplicas, "run-replicas", 0, "how many replicas an engine's sorted runs get on HDFS (default 1)")
	Keyed(f, "hadoop-option")
	Keyed(f, "spark-option")
}

func (a *App) taskCommand() *cobra.Command {
	rt := a.Runtime()
	var stage string
	command := &cobra.Command{
		Use:   "task --dir URL --stage STAGE [NUMBER...]",
		Short: "Run some of a job's tasks, for an --engine",
		Long: `The job must have been started with --engine. Without arguments, the tasks' numbers come from
standard input, as the last word of each line. A task may be run again, or twice at once.`,
		Example: `  task --dir "$HBULK_DIR" --stage "$HBULK_STAGE" --memory "$HBULK_MEMORY" "$JOB_COMPLETION_INDEX"`,
		Args:    cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			tasks, err := taskNumbers(args, rt.Stdin)
			if err != nil {
				return err
			}
			if os.Getenv("mapreduce_task_id") != "" {
				rt.Progress = a.hadoopReporter()
			}
			return jobs.RunTasks(command.Context(), stage, tasks, *rt)
		},
	}
	command.Flags().StringVar(&rt.Dir, "dir", "", "the job directory, a path or `URL`")
	command.Flags().StringVar(&stage, "stage", "", "the `stage` that the tasks belong to, as the engine was told it")
	WorkFlags(command, rt)
	SourceAccessFlags(command)
	a.JobFlags(command)
	return command
}

func taskNumbers(words []string, stdin io.Reader) (tasks []int, err error) {
	if len(words) == 0 {
		lines := bufio.NewScanner(stdin)
		for lines.Scan() { // Hadoop Streaming puts a line's offset before it
			line := strings.Fields(lines.Text())
			words = append(words, line[max(len(line)-1, 0):]...)
		}
		if err := lines.Err(); err != nil {
			return nil, fmt.Errorf("reading task numbers: %w", err)
		}
	}
	for _, word := range words {
		task, err := strconv.Atoi(word)
		if err != nil {
			return nil, Usagef("%.40q is not the number of a task", word)
		}
		tasks = append(tasks, task)
	}
	if len(tasks) == 0 {
		return nil, Usagef("no task is named")
	}
	return tasks, nil
}

// hadoopReporter shows progress in the form by which Hadoop Streaming knows that a task is alive.
func (a *App) hadoopReporter() func(jobs.Progress) {
	var last time.Time
	return func(p jobs.Progress) {
		if time.Since(last) >= plainInterval {
			last = time.Now()
			a.console.line(fmt.Sprintf("reporter:status:%s %d%%", p.Stage, 100*p.Done/max(p.Total, 1)))
		}
	}
}
