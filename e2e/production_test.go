package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/testbed"
)

// production is a cluster with Kerberos, two NameNodes and YARN.
type production struct{ testbed.Session }

// as makes a call to the cluster with a user's keytab.
func (p production) as(user string, c call) call {
	return c.with("--keytab", p.KDC.Keytab(user)).in(p.Env()...)
}

// siteWith returns the environment for a copy of the cluster's configuration with one more property.
func (p production) siteWith(name, value string) []string {
	dir, file := p.T.TempDir(), "core-site.xml"
	check(p.T, os.CopyFS(dir, os.DirFS(p.ConfDir())))
	if strings.HasPrefix(name, "hbase.") {
		file = "hbase-site.xml"
	}
	site := string(must(os.ReadFile(filepath.Join(dir, file))))
	writeIn(p.T, dir, file, strings.Replace(site, "</configuration>", "<property><name>"+name+"</name><value>"+value+"</value></property></configuration>", 1))
	return []string{"HBASE_CONF_DIR=" + dir, "HADOOP_CONF_DIR=" + dir}
}

// upload puts a file on the cluster's HDFS, and returns its URL.
func (p production) upload(name, content string) string {
	url := p.TempURL() + "/" + name
	p.Run("upload", writeFile(p.T, name, content), url)
	return url
}

func TestProduction(t *testing.T) {
	cluster := testbed.UseProduction(t).Cluster
	for _, part := range []struct {
		name string
		test func(*testing.T, production)
	}{
		{"protection levels", protectionLevels}, {"refusals", refusals}, {"doctor", doctorBehindKerberos},
		{"yarn", onYARN}, {"interrupt on yarn", interruptOnYARN}, {"failover", failover},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, production{testbed.Session{Cluster: cluster, T: t}}) })
	}
}

func protectionLevels(t *testing.T, p production) {
	csv, want := orders(3000, 0, "d")
	input, cache := writeFile(t, "a.csv", csv), filepath.Join(t.TempDir(), "cache")
	check(t, p.KDC.Kinit(testbed.User, cache))
	for level, qop := range map[string]string{"authentication": "auth", "integrity": "auth-int", "privacy": "auth-conf"} {
		site, table, copied := p.siteWith("hbase.rpc.protection", level), testbed.Name(), testbed.Name()
		p.as(testbed.User, bulkload("run", input, "--table", table, "--create", "--key", "{id}", "--timestamp", "7", "--regions", "2").in(site...)).exits(t, 0)
		testbed.Equal(t, "the server's view of "+level, p.Run("protection", table), []string{qop})
		copytable("run", "--from-table", table, "--table", copied, "--create", "--via", "put", "--dir", p.TempURL()).
			in(site...).in("KRB5CCNAME="+cache).in(p.Env()...).exits(t, 0)
		testbed.Equal(t, "the Java client's scan", p.Run("scan", copied), want)
		testbed.Equal(t, "our scan", p.as(testbed.User, bulkload("scan", "--table", table).in(site...)).lines(t), want)
	}
}

func refusals(t *testing.T, p production) {
	table := p.Create(nil, "d")
	run := bulkload("run", writeFile(t, "a.csv", "id,x\n1,2\n"), "--table", table, "--key", "{id}")
	run.in(p.Env()...).exits(t, 1, "needs Kerberos", "run kinit, or give --keytab")
	p.as("stale", run).exits(t, 1, "stale@"+testbed.Realm, "the key is wrong")
	p.as("outsider", run.with("--principal", "loader")).exits(t, 1, "no AES key for loader@"+testbed.Realm)
	p.as("outsider", run).exits(t, 1, "outsider@"+testbed.Realm, "Insufficient permissions")
	p.as(testbed.User, run.with("--dir", p.HDFS+"/closed")).exits(t, 1, "permission denied to loader@"+testbed.Realm)
	p.as(testbed.User, run.in(p.siteWith("hbase.security.authentication", "simple")...)).exits(t, 1, "needs Kerberos")
	p.as(testbed.User, run.in(p.siteWith("hbase.regionserver.kerberos.principal", "outsider")...)).exits(t, 1, "authenticating to outsider")
	p.as(testbed.User, run.with("--engine", "yarn")).exits(t, 2, "a.csv is on this machine")

	keys := must(os.ReadFile(p.KDC.Keytab(testbed.User)))
	said := run.with("--keytab", writeFile(t, "cut.keytab", string(keys[:len(keys)-9]))).in(p.Env()...).exits(t, 1, "is damaged").stderr
	if len(said) > 300 {
		t.Errorf("the message may show the keys: %s", said)
	}
	testbed.Equal(t, "scan", p.Run("scan", table), nil)
}

var yarnJob = regexp.MustCompile(`run on YARN as job(_\d+_\d+)`)

// outcomes returns how the YARN jobs ended that a command's messages name.
func (p production) outcomes(messages string) (outcomes []string) {
	for _, job := range yarnJob.FindAllStringSubmatch(messages, -1) {
		for _, line := range p.Run("applications") {
			if id, outcome, _ := strings.Cut(line, "\t"); id == "application"+job[1] {
				outcomes = append(outcomes, outcome)
			}
		}
	}
	return outcomes
}

func onYARN(t *testing.T, p production) {
	csv, want := orders(45_000, 0, "d")
	input, table, resalted := p.upload("a b,c.csv", csv), testbed.Name(), testbed.Name()
	onYARN := []string{"--engine", "yarn", "--workers", "2", "--memory", "64MiB", "--create"}
	alone := p.as(testbed.User, bulkload("build", input, "--dir", t.TempDir(), "--key", "{id}", "--timestamp", "7")).report(t, 0)

	load := p.as(testbed.User, bulkload("run", input, "--table", table, "--key", "{id}", "--timestamp", "7", "--regions", "2",
		"--dir", p.TempURL()+"/it's $HOME, [too]").with(onYARN...))
	killed := make(chan error, 1)
	go func() {
		_, err := p.Do(nil, "kill-container")
		killed <- err
	}()
	o := load.with("--json").exits(t, 0, "the 2 sort tasks run on YARN", "the 2 write tasks run on YARN")
	check(t, <-killed)
	testbed.Equal(t, "loaded", p.Run("scan", table), want)
	if digest := decode[jobs.Report](o).Digest; digest != alone.Digest {
		t.Errorf("the digest is %s, and one process had %s", digest, alone.Digest)
	}

	name := snapshotOf(p.Session, table)
	diff := copytable("diff", "--snapshot", name, "--table", table, "--read-all", "--dir", p.TempURL(), "--engine", "yarn", "--workers", "1", "--memory", "64MiB")
	if found := p.as(testbed.User, diff.with("--prefix", "k1")).report(t, 0, "tasks run on YARN").Found; found.Equal != int64(len(only(want, func(line string) bool { return line[1] == '1' }))) {
		t.Errorf("containers that read the table have found %+v", found)
	}

	source := []string{"--snapshot", name, "--salt", "2"}
	alone = p.as(testbed.User, copytable("build", "--dir", t.TempDir()).with(source...)).report(t, 0)
	// At this protection the containers log in with the keytab, where before they used their tokens.
	resalt := p.as(testbed.User, copytable("run", "--table", resalted).with(source...).with(onYARN...).in(p.siteWith("hadoop.rpc.protection", "privacy")...)).
		report(t, 0, "the 2 sort tasks run on YARN", "the 2 write tasks run on YARN")
	testbed.Equal(t, "resalted", p.Run("scan", resalted), withSalt(want, 2))
	if resalt.Digest != alone.Digest {
		t.Errorf("the digest is %s, and one process had %s", resalt.Digest, alone.Digest)
	}
}

func interruptOnYARN(t *testing.T, p production) {
	csv, want := orders(1000, 0, "d")
	table, before := p.Create(nil, "d"), len(p.Run("applications"))
	run := p.as(testbed.User, bulkload("run", p.upload("a.csv", csv), "--table", table, "--key", "{id}", "--timestamp", "7"))
	// No container of that size is ever granted in time.
	r := run.with("--engine", "yarn", "--hadoop-option", "mapreduce.map.memory.mb=8000").start(t)
	r.await(func() bool { time.Sleep(200 * time.Millisecond); return len(p.Run("applications")) > before })
	if code := r.stop(os.Interrupt); code != 130 {
		t.Fatalf("exit code %d: %s", code, &r.stderr)
	}
	for deadline := time.Now().Add(2 * time.Minute); !slices.Equal(p.outcomes(r.stderr.String()), []string{"hbulk sort\tKILLED"}); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the job is %q: %s", p.outcomes(r.stderr.String()), &r.stderr)
		}
	}
	if !run.report(t, 0).Resumed {
		t.Error("the job did not resume in one process")
	}
	testbed.Equal(t, "scan", p.Run("scan", table), want)
}

func failover(t *testing.T, p production) {
	csv, want := orders(20_000, 0, "d")
	table, dir := p.Create([]string{"k2", "k5", "ka"}, "d"), p.TempURL()
	// The bandwidth keeps the job at its files for longer than the failover takes.
	r := p.as(testbed.User, bulkload("run", p.upload("a.csv", csv), "--table", table, "--key", "{id}", "--timestamp", "7",
		"--dir", dir, "--memory", "256KiB", "--bandwidth", "600KiB")).start(t)
	started := func() bool { return p.Run("has-file", dir+"/runs")[0] == "true" }
	if !r.await(started) {
		t.Fatalf("it ended early: %s", &r.stderr)
	}
	p.Run("fail-over")
	if !started() {
		t.Error("the job had ended before the failover did")
	}
	if code := r.wait(); code != 0 {
		t.Fatalf("exit code %d: %s", code, &r.stderr)
	}
	t.Log(&r.stderr)
	testbed.Equal(t, "scan", p.Run("scan", table), want)
}
