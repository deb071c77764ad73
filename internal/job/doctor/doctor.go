// Package doctor tries each thing that a load depends on, in the order in which a load would meet it, and says
// what to do about those that fail. It changes no table, and what it reports holds no secret.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/host"
	"github.com/hbulk/hbulk/internal/job/message"
)

// State is how a check has ended.
type State string

// The states.
const (
	Passed  State = "ok"
	Warning State = "warning"
	Failed  State = "failed"
	Skipped State = "skipped"
)

// Check is one line of the doctor's report.
type Check struct {
	Name   string `json:"name"`             // What was checked, such as "login" or "region server"
	State  State  `json:"state"`            // "ok", "warning", "failed" or "skipped"
	Detail string `json:"detail"`           // What was found
	Advice string `json:"advice,omitempty"` // What to do, unless the check has passed

	cause error
}

func passed(format string, args ...any) Check {
	return Check{State: Passed, Detail: message.Printable(fmt.Sprintf(format, args...))}
}

func failed(cause error, advice string) Check {
	return Check{State: Failed, Detail: message.Of(cause), Advice: message.Printable(advice), cause: cause}
}

func warning(detail, advice string) Check {
	return Check{State: Warning, Detail: message.Printable(detail), Advice: advice}
}

func skipped(detail, advice string) Check {
	return Check{State: Skipped, Detail: detail, Advice: advice}
}

// after is the outcome of a check that needs another one to have passed.
func after(name string) Check { return skipped("it depends on the "+name, "mend that first") }

// exam is one run of the checks. Each leaves here what later ones need.
type exam struct {
	attempt *job.Attempt
	show    func(Check)
	secrets secrets
	notes   *notes

	failures []Check
	client   *cluster.Client
	status   cluster.Status
	silent   map[string]bool    // the region servers that have not answered
	named    *destination.Table // that the user has asked about; its name may be empty
	table    *destination.Table // the same, once it has been found
}

// Run passes each check to show as it ends. Its error has the code of the first one that has failed.
func Run(ctx context.Context, settings job.Settings, h *host.Host, table string, show func(Check)) error {
	// Someone is waiting for the answer, so the site's own patience of 20 minutes is no default here.
	c, notes := &settings.Cluster, new(notes)
	c.Retries, c.RPCTimeout, c.OperationTimeout = cmp.Or(c.Retries, new(2)), cmp.Or(c.RPCTimeout, 10*time.Second), cmp.Or(c.OperationTimeout, 30*time.Second)
	settings.Log = slog.New(notes)
	a, err := job.Begin(settings, h)
	if err != nil {
		return err
	}
	defer a.Close()
	if a.Via != "bulk" && a.Via != "put" {
		return job.Invalid("--via %q: use bulk or put", a.Via)
	}
	e := &exam{attempt: a, show: show, secrets: secretsOf(h.Account), notes: notes, silent: map[string]bool{}}
	if e.named, err = destination.New(a, destination.Spec{Table: table}); err != nil {
		return err
	}
	e.run(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return e.verdict()
}

func (e *exam) run(ctx context.Context) {
	report := func(name string, check Check) bool { return ctx.Err() == nil && e.report(name, check) }
	unless := func(ready bool, needed string, check func(context.Context) Check) Check {
		if !ready || ctx.Err() != nil {
			return after(needed)
		}
		return check(ctx)
	}
	site := report("site files", e.checkSiteFiles())
	login := report("login", unless(site, "site files", e.checkLogin))
	registry := report("registry", unless(login, "login", e.checkRegistry))
	report("master", unless(registry, "registry", e.checkMaster))
	for _, check := range e.checkServers(ctx) {
		report("region server", check)
	}
	report("table", unless(registry, "registry", e.checkTable))
	files := &fileExam{exam: e}
	reached := report("file system", unless(registry, "registry", files.checkRoot))
	report("staging folder", unless(reached || (registry && e.byPuts()), "file system", files.checkStaging))
	report("job folder", unless(files.staging != nil || (registry && e.byPuts()), "staging folder", files.checkHome))
	report("rights", e.withTable(ctx, e.checkRights))
	report("codec", e.withTable(ctx, e.checkCodec))
}

func (e *exam) byPuts() bool { return e.attempt.Via == "put" }

// report returns whether the checks that depend on this one can go on.
func (e *exam) report(name string, check Check) bool {
	check.Name, check.Detail, check.Advice = name, e.secrets.hide(check.Detail), e.secrets.hide(check.Advice)
	if e.show(check); check.State == Failed {
		e.failures = append(e.failures, check)
	}
	return check.State == Passed || check.State == Warning
}

// verdict wraps no cause, whose text may hold a secret.
func (e *exam) verdict() error {
	if len(e.failures) == 0 {
		return nil
	}
	var names []string
	for i, check := range e.failures {
		if i == 0 || check.Name != e.failures[i-1].Name {
			names = append(names, check.Name)
		}
	}
	err, cause := fmt.Errorf("these checks have failed: %s", strings.Join(names, ", ")), e.failures[0].cause
	if errors.Is(cause, job.ErrSpec) {
		return job.AsInvalid(err)
	}
	return fault.Of(cause).Mark(err)
}
