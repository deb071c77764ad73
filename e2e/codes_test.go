package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hbulk/hbulk/testbed"
)

// failure is what --json says of one.
type failure struct {
	ExitCode int `json:"exit_code"`
	Error    string
	Code     string
	Retry    *bool
}

// failsWith checks that standard output is one JSON value with the code, and that the log is JSON and ends in the same.
func (c call) failsWith(t *testing.T, exitCode int, code string, retry bool) (message string) {
	t.Helper()
	o := c.with("--json", "--log-format", "json").exits(t, exitCode)
	var logged failure
	for line := range strings.Lines(o.stderr) {
		if logged = (failure{}); json.Unmarshal([]byte(line), &logged) != nil {
			t.Errorf("%q: the log has %q", c, line)
		}
	}
	printed := decode[failure](o)
	for _, f := range []failure{printed, logged} {
		if f.ExitCode != exitCode || f.Code != code || f.Retry == nil || *f.Retry != retry {
			t.Errorf("%q: want code %s in:\n%s%s", c, code, o.stdout, o.stderr)
		}
	}
	return printed.Error
}

// closedPort returns an address on this machine that was ours a moment ago.
func closedPort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func TestFailuresHaveCodes(t *testing.T) {
	t.Parallel()
	csv, done, absent := writeFile(t, "a.csv", "id,v\n1,x\n"), t.TempDir(), filepath.Join(t.TempDir(), "absent")
	build := func(args ...string) call {
		return bulkload("build", "--key", "{id}", "--dir", t.TempDir()).with(args...)
	}
	for _, c := range []call{bulkload("nope"), bulkload(), build("--nope", csv), build("--workers", "x"), bulkload("get"), copytable("cat"), bulkload("clean", "a", "b")} {
		c.failsWith(t, 2, "usage", false)
	}
	for _, c := range []call{build(absent), build(t.TempDir()), bulkload("cat", absent), bulkload("inspect", absent), bulkload("status", absent),
		copytable("inspect", "--root", t.TempDir(), "--snapshot", "s")} {
		c.failsWith(t, 1, "not_found", true)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(io.WriteString(packer, "id,v\n"+strings.Repeat("1,x\n", 100_000)))
	check(t, packer.Close())
	for _, c := range []call{build(csv, "--type", "v=int"), build(csv, "--key", "{other}"), build(writeFile(t, "a.parquet", "PAR1....")), bulkload("cat", csv),
		build(writeFile(t, "cut.csv.gz", packed.String()[:packed.Len()-20]))} {
		c.failsWith(t, 1, "bad_input", false)
	}
	bulkload("scan", "--table", "t", "--zk", closedPort(), "--retries", "0").failsWith(t, 1, "unreachable", true)
	bulkload("scan", "--table", "t", "--bootstrap", closedPort(), "--retries", "0").failsWith(t, 1, "unreachable", true)
	build("hdfs://"+closedPort()+"/a.csv").failsWith(t, 1, "unreachable", true)

	engine := writeFile(t, "engine", "#!/bin/sh\necho out of turn\necho no room >&2\nexit 9\n")
	check(t, os.Chmod(engine, 0o755))
	if message := build(csv, "--engine", "exec:"+engine).failsWith(t, 1, "failed", true); !strings.Contains(message, "no room") {
		t.Error(message)
	}
	build(csv, "--dir", done, "--metrics-file", absent+"/m.prom").failsWith(t, 1, "output_lost", false)
	build(csv, "--dir", done, "--salt", "2").failsWith(t, 1, "refused", false)
	flipBit(t, filepath.Join(done, "plan.json"))
	build(csv, "--dir", done).failsWith(t, 1, "damaged_job", false)
}

func TestFailuresAtAClusterHaveCodes(t *testing.T) {
	hbase := alongside(t)
	table, run := hbase.Create(nil, "d"), bulkload("run", writeFile(t, "a.csv", "id,v\n1,x\n"), "--key", "{id}")
	run.with("--table", testbed.Name()).failsWith(t, 1, "missing_table", false)
	bulkload("get", "a", "--table", testbed.Name()).failsWith(t, 1, "missing_table", false)
	run.with("--table", table, "--family", "other").failsWith(t, 1, "refused", false)
	run.with("--table", table, "--dir", hbase.HDFS+"/"+testbed.Name()).failsWith(t, 1, "denied", false)
	hbase.Run("disable", table)
	run.with("--table", table).failsWith(t, 1, "unreachable", true)
}

func TestAHangUpIsToldLikeAnInterrupt(t *testing.T) {
	t.Parallel()
	metrics := filepath.Join(t.TempDir(), "m.prom")
	text := func() string { content, _ := os.ReadFile(metrics); return string(content) }
	command := bulkload("build", "-", "--key", "{id}", "--dir", t.TempDir(), "--metrics-file", metrics).command()
	input := must(command.StdinPipe())
	defer input.Close()
	// A signal that this process catches is not ignored by its child, even under nohup.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)
	check(t, command.Start())
	for deadline := time.Now().Add(time.Minute); text() == "" && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	check(t, command.Process.Signal(syscall.SIGHUP))
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 || !strings.Contains(text(), `code="interrupted"} 1`) {
		t.Errorf("%v:\n%s", err, text())
	}
}
