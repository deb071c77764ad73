package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/doctor"
	"github.com/hbulk/hbulk/jobs"
)

// diagnosis is the JSON of doctor.
type diagnosis struct {
	Version  string         `json:"version"`  // The release of hbulk
	Platform string         `json:"platform"` // The operating system and the processor, such as "linux/amd64"
	Checks   []doctor.Check `json:"checks"`   // The checks, in the order in which they ran
}

func (a *App) doctorCommand() *cobra.Command {
	var patience jobs.Cluster
	var table, via string
	command := &cobra.Command{
		Use:   "doctor [--table TABLE]",
		Short: "Check that this machine and this user can load the cluster",
		Long: `Check the site files, the login, the registry, the master, each region server, the file system and
the staging folder. With --table, also check the table, the rights on it and its codec. Each line
passes, or says what to do. No table is changed and no secret is shown, so the output can go into
a bug report.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			found := diagnosis{Version: version, Platform: runtime.GOOS + "/" + runtime.GOARCH}
			var lost error
			err := doctor.Run(command.Context(), job.Settings{Cluster: job.Cluster(patience), Via: via}, a.Host, table, func(check doctor.Check) {
				if found.Checks = append(found.Checks, check); !a.json { // each is shown at once, since the next may take a while
					heading := when(len(found.Checks) == 1, fmt.Sprintf("%s %s on %s\n", command.Root().Name(), found.Version, found.Platform))
					_, err := io.WriteString(a.stdout, heading+checkLines(check))
					lost = cmp.Or(lost, err)
				}
			})
			if a.json && len(found.Checks) > 0 {
				lost = Show(a, found, nil)
			}
			return cmp.Or(err, lost)
		},
	}
	f := command.Flags()
	f.StringVar(&table, "table", "", "a table to check too, `[NAMESPACE:]NAME`")
	f.StringVar(&via, "via", "bulk", "the `way` into the table that is to be checked: bulk or put")
	ClusterFlags(command, &patience)
	f.Lookup("rpc-timeout").Usage = "limit for one call (default 10s)"
	f.Lookup("operation-timeout").Usage = "limit for a call with its retries (default 30s)"
	f.Lookup("retries").Usage = "how often to try a call again (default 2)"
	Lead(command, "table", "via", "zk", "json")
	return command
}

func checkLines(check doctor.Check) string {
	const indent = "                          "
	beforeAdvice := cmp.Or(when(check.State == doctor.Skipped, ": "), when(check.Advice != "", "\nto do: "))
	return fmt.Sprintf("%-8s %-16s %s\n", check.State, check.Name, strings.ReplaceAll(check.Detail+beforeAdvice+check.Advice, "\n", "\n"+indent))
}
