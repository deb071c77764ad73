//go:build compat

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
	"github.com/hbulk/hbulk/testbed"
)

// corpRules make the company's JDoe the cluster's user "loader".
const corpRules = `RULE:[1:$1@$0](JDoe@\QCORP.TEST\E)s/.*/loader/ DEFAULT`

// twoClusters are a secure cluster and a plain one, whose name services have the same name.
type twoClusters struct {
	secure production
	plain  testbed.Session
	corp   testbed.KDC
}

func TestCompatLogins(t *testing.T) {
	t.Setenv("HADOOP_USER_NAME", "")
	check(t, os.Unsetenv("HADOOP_USER_NAME"))
	setup := testbed.Production
	setup.Settings = map[string]string{ // HBase's servers go by their addresses, and not by the name in their principal
		"hadoop.security.auth_to_local": corpRules, "hbase.master.hostname": "127.0.0.1", "hbase.unsafe.regionserver.hostname": "127.0.0.1",
		"hbase.master.kerberos.principal": "hbase/localhost@" + testbed.Realm, "hbase.regionserver.kerberos.principal": "hbase/localhost@" + testbed.Realm,
	}
	secure, plain := testbed.UseOwn(t, setup).Cluster, testbed.UseOwn(t, testbed.Setup{TwoNameNodes: true}).Cluster
	corp, stop, err := secure.KDC.StartCorp()
	check(t, err)
	t.Cleanup(func() { check(t, stop()) })
	for _, part := range []struct {
		name string
		test func(*testing.T, twoClusters)
	}{
		{"engines", twoClustersOnEngines}, // first, while JDoe has no home
		{"another realm", fromAnotherRealm}, {"fallback", fallbackToPlain}, {"plain to secure", plainToSecure}, {"resume and clean", resumeAndCleanTwo},
		{"secure to plain", secureToPlain},
	} {
		t.Run(part.name, func(t *testing.T) {
			part.test(t, twoClusters{production{testbed.Session{Cluster: secure, T: t}}, testbed.Session{Cluster: plain, T: t}, corp})
		})
	}
}

// siteIncluding returns the environment for a copy of the secure cluster's site files, which include more settings.
func (c twoClusters) siteIncluding(more siteconf.Settings) []string {
	t, dir := c.secure.T, c.secure.T.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(c.secure.ConfDir())))
	writeIn(t, dir, "more.xml", string(must(more.XML())))
	for _, name := range siteconf.FileNames() {
		text := string(must(os.ReadFile(filepath.Join(dir, name))))
		writeIn(t, dir, name, strings.Replace(text, "</configuration>", `<include xmlns="http://www.w3.org/2001/XInclude" href="more.xml"/></configuration>`, 1))
	}
	return []string{"HBASE_CONF_DIR=" + dir, "HADOOP_CONF_DIR=" + dir}
}

// asJDoe makes a call from a RHEL 9 machine in the company's domain, which knows the cluster's hosts by other names.
func (c twoClusters) asJDoe(command call, ciphers string, more siteconf.Settings) call {
	t, dir := c.secure.T, c.secure.T.TempDir()
	writeIn(t, dir, "krb5.conf.d/crypto-policies", "[libdefaults]\npermitted_enctypes = "+ciphers+"\n")
	writeIn(t, dir, "krb5.conf.d/kcm_default_ccache", "[libdefaults]\n    default_ccache_name = KCM:\n")
	writeIn(t, dir, "krb5.conf.d/cluster.conf", fmt.Sprintf("[realms]\n %s = {\n  kdc = %s\n }\n", testbed.Realm, must(c.secure.KDC.Address())))
	realms := writeIn(t, dir, "krb5.conf", fmt.Sprintf(`includedir %s/krb5.conf.d/
[logging]
    default = FILE:/var/log/krb5libs.log
[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 24h
    renew_lifetime = 7d
    forwardable = true
    rdns = false
    spake_preauth_groups = edwards25519
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    default_realm = CORP.TEST
[realms]
 CORP.TEST = {
    kdc = %s
    auth_to_local_names = {
        JDoe = jdoe
    }
 }
`, dir, must(c.corp.Address())))
	settings := siteconf.Settings{"hbase.master.kerberos.principal": "${server}", "hbase.regionserver.kerberos.principal": "${server}", "server": "hbase/_HOST@" + testbed.Realm}
	maps.Copy(settings, more)
	return command.with("--keytab", c.corp.Keytab("JDoe")).in("KRB5_CONFIG=" + realms).in(c.siteIncluding(settings)...).in(c.secure.Env()...)
}

const rhelCiphers = "aes256-cts-hmac-sha384-192 aes128-cts-hmac-sha256-128 aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96"

func fromAnotherRealm(t *testing.T, c twoClusters) {
	csv, want := orders(500, 0, "d")
	input := writeFile(t, "a.csv", csv)
	load := func(table string) call {
		return bulkload("run", input, "--table", table, "--key", "{id}", "--timestamp", "7")
	}
	site := must(siteconf.Load(func(string) string { return c.secure.ConfDir() }))
	renamed := siteconf.Settings{}
	for _, key := range []string{"dfs.namenode.rpc-address.pair.n0", "dfs.namenode.rpc-address.pair.n1"} {
		renamed[key] = strings.Replace(site[key], "localhost", "LocalHost", 1)
	}
	table := c.secure.Create(nil, "d")
	run := c.asJDoe(load(table), rhelCiphers, renamed)
	dir := run.report(t, 0).Dir
	if !strings.HasPrefix(dir, c.secure.HDFS+"/user/loader/") {
		t.Errorf("the job is in %s", dir)
	}
	released := strings.Replace(dir, "/user/loader/", "/user/JDoe/", 1) // where the first release put it
	if run.with("--dir", released).exits(t, 0); run.report(t, 0).Dir != released {
		t.Errorf("the job in %s is not found", released)
	}
	testbed.Equal(t, "scan", c.secure.Run("scan", table), want)

	c.asJDoe(load(table), rhelCiphers, siteconf.Settings{"hbase.unsafe.client.kerberos.hostname.disable.reversedns": "true"}).
		exits(t, 1, "does not know hbase/127.0.0.1@"+testbed.Realm)

	c.asJDoe(load(table), rhelCiphers, siteconf.Settings{"dfs.namenode.kerberos.principal": "nn/_HOST@" + testbed.Realm}).
		exits(t, 1, "does not know nn/localhost@"+testbed.Realm)

	const newest = "aes256-cts-hmac-sha384-192" // all that a strict policy leaves
	check(t, c.secure.KDC.Admin("setstr hbase/localhost session_enctypes aes256-sha1,aes256-sha2"))
	check(t, c.corp.Admin("setstr krbtgt/"+testbed.Realm+" session_enctypes aes256-sha1,aes256-sha2"))
	table = c.secure.Create(nil, "d")
	c.asJDoe(load(table), newest, siteconf.Settings{"hbase.rpc.protection": "privacy"}).exits(t, 0)
	testbed.Equal(t, "with SHA-2", c.secure.Run("scan", table), want)
}

func fallbackToPlain(t *testing.T, c twoClusters) {
	csv, want := orders(100, 0, "d")
	table := c.plain.Create(nil, "d")
	put := bulkload("run", writeFile(t, "a.csv", csv), "--table", table, "--key", "{id}", "--timestamp", "7", "--via", "put", "--zk", c.plain.ZK, "--dir", t.TempDir())
	const allowed = "hbase.ipc.client.fallback-to-simple-auth-allowed"
	c.secure.as(testbed.User, put).exits(t, 1, "does not use Kerberos", allowed)
	c.secure.as(testbed.User, put.in(c.siteIncluding(siteconf.Settings{allowed: "true"})...)).exits(t, 0)
	testbed.Equal(t, "scan", c.plain.Run("scan", table), want)
}

// filled returns a new table with some rows, and its cells.
func filled(cluster testbed.Session, rows int) (table string, cells []string) {
	table = cluster.Create([]string{"k5"}, "d")
	_, cells = orders(rows, 0, "d")
	cluster.Feed(cells, "mutate", table)
	return table, cells
}

// isBorrowed reports whether a job has a snapshot of a table.
func isBorrowed(cluster testbed.Session, table string) bool {
	return slices.ContainsFunc(cluster.Run("snapshots"), func(name string) bool { return strings.HasPrefix(name, "hbulk-"+table+"-") })
}

func noLoan(t *testing.T, cluster testbed.Session, table string) {
	t.Helper()
	if isBorrowed(cluster, table) {
		t.Error("the source still has the job's snapshot")
	}
}

func plainToSecure(t *testing.T, c twoClusters) {
	table, want := filled(c.plain, 500)
	fromPlain := func(args ...string) call {
		return c.secure.as(testbed.User, copytable(args...).with("--source-conf", c.plain.ConfDir()))
	}
	// The copy has the same name as its source.
	job := fromPlain("run", "--from-table", table, "--table", table, "--create", "--zk", c.secure.ZK).report(t, 0).Dir
	testbed.Equal(t, "loaded", c.secure.Run("scan", table), want)
	if c.secure.Run("has-file", job)[0] != "true" || c.plain.Run("has-file", job)[0] != "false" {
		t.Errorf("%s is not on the target alone", job)
	}
	byPuts := testbed.Name()
	fromPlain("run", "--from-table", table, "--table", byPuts, "--create", "--via", "put", "--dir", t.TempDir()).exits(t, 0)
	testbed.Equal(t, "put", c.secure.Run("scan", byPuts), want)

	before := snapshotOf(c.plain, table)
	c.plain.Feed([]string{put("z", "d:amount", "1")}, "mutate", table)
	want = append(want, put("z", "d:amount", "1"))
	fromPlain("diff", "--from-table", table, "--table", table).exits(t, 4)
	fromPlain("repair", "--from-table", table, "--table", table, "--apply").exits(t, 0)
	testbed.Equal(t, "repaired", c.secure.Run("scan", table), want)
	noLoan(t, c.plain, table)

	after, built, exported := snapshotOf(c.plain, table), c.secure.TempURL(), t.TempDir()
	fromPlain("diff", "--snapshot", after, "--target-snapshot", before).exits(t, 4)
	fromPlain("diff", "--snapshot", after, "--target-snapshot", snapshotOf(c.secure.Session, table), "--target-root", c.secure.HDFS+"/hbase").exits(t, 0)
	testbed.Equal(t, "cat", fromPlain("cat", "--snapshot", after).lines(t), want)
	fromPlain("build", "--snapshot", after, "--dir", built).exits(t, 0)
	fromPlain("export", "--snapshot", after, "--dir", exported).exits(t, 0)
	for _, load := range []call{bulkload("load", built, "--verify", "full"), bulkload("run", exported)} {
		loaded := c.secure.Create(nil, "d")
		c.secure.as(testbed.User, load.with("--table", loaded)).exits(t, 0)
		testbed.Equal(t, load[1], c.secure.Run("scan", loaded), want)
	}
	c.secure.as(testbed.User, copytable("cat", "--snapshot", after, "--source-conf", t.TempDir())).exits(t, 1, "has none of core-site.xml", "--source-conf")

	standby := testbed.Name()
	sync := fromPlain("sync", "--from-table", table, "--table", standby, "--create")
	sync.passes(t, "copy")
	c.plain.Feed([]string{put("zz", "d:amount", "2")}, "mutate", table)
	job = sync.passes(t, "changes").Dir
	testbed.Equal(t, "in step", c.secure.Run("scan", standby), append(slices.Clone(want), put("zz", "d:amount", "2")))
	c.plain.Feed([]string{marker("zz", "d:", 7, "DeleteFamily")}, "mutate", table)
	sync.passes(t, "changes")
	testbed.Equal(t, "in step after a delete", c.secure.Run("scan", standby), want)
	c.secure.as(testbed.User, copytable("clean", job)).exits(t, 0)
	noLoan(t, c.plain, table)
}

// stopped runs a copy until it has a plan, and has an engine fail it there.
func stopped(t *testing.T, copy call) {
	t.Helper()
	copy.with("--engine", "exec:false").exits(t, 1, "tasks are not done")
}

func resumeAndCleanTwo(t *testing.T, c twoClusters) {
	table, want := filled(c.plain, 200)
	conf, dir, target := filepath.Join(t.TempDir(), "conf"), c.secure.TempURL(), c.secure.Create(nil, "d")
	check(t, os.CopyFS(conf, os.DirFS(c.plain.ConfDir())))
	run := c.secure.as(testbed.User, copytable("run", "--from-table", table, "--table", target, "--dir", dir))
	copy, clean := run.with("--source-conf", conf), c.secure.as(testbed.User, bulkload("clean", dir))
	stopped(t, copy)
	if !isBorrowed(c.plain, table) {
		t.Fatal("the job has no snapshot")
	}
	run.exits(t, 1, "holds another job", "--source-conf was")
	clean.exits(t, 0)
	noLoan(t, c.plain, table)

	stopped(t, copy)
	check(t, os.Rename(conf, conf+".moved"))
	clean.exits(t, 1, conf, "--source-conf")
	clean.with("--source-conf", conf+".moved").exits(t, 0)
	noLoan(t, c.plain, table)

	check(t, os.Rename(conf+".moved", conf))
	stopped(t, copy)
	c.plain.Feed([]string{put("later", "d:amount", "1")}, "mutate", table)
	if !copy.report(t, 0).Resumed {
		t.Error("the job did not resume")
	}
	testbed.Equal(t, "scan", c.secure.Run("scan", target), want)
	noLoan(t, c.plain, table)
}

func secureToPlain(t *testing.T, c twoClusters) {
	table, want := filled(c.secure.Session, 200)
	conf, dir, target := t.TempDir(), t.TempDir(), c.plain.Create(nil, "d")
	check(t, os.CopyFS(conf, os.DirFS(c.secure.ConfDir())))
	writeIn(t, conf, "krb5.conf", "include "+filepath.Join(string(c.secure.KDC), "krb5.conf"))
	onPlain := func(command call) call {
		return command.in("KRB5_CONFIG="+dir+"/none", "KRB5CCNAME="+dir+"/none").in(c.plain.Env()...)
	}
	login := []string{"--source-keytab", c.secure.KDC.Keytab(testbed.User)}
	copy := onPlain(copytable("run", "--from-table", table, "--table", target, "--dir", dir, "--source-conf", conf))
	copy.exits(t, 1, "--source-keytab", "there is no ticket")
	copy.with(login...).with("--source-principal", "outsider").exits(t, 1, "no AES key for outsider")
	stopped(t, copy.with(login...))
	onPlain(copytable("clean", dir)).exits(t, 1, "--source-keytab")
	onPlain(copytable("clean", dir).with(login...)).exits(t, 0)
	noLoan(t, c.secure.Session, table)

	engine := writeFile(t, "engine", "#!/bin/sh\nexec "+binaries+`/copytable task --dir "$HBULK_DIR" --stage "$HBULK_STAGE"`+"\n")
	check(t, os.Chmod(engine, 0o700))
	copy.with(login...).with("--engine", "exec:"+engine).exits(t, 0)
	testbed.Equal(t, "scan", c.plain.Run("scan", target), want)
	noLoan(t, c.secure.Session, table)
}

func twoClustersOnEngines(t *testing.T, c twoClusters) {
	onYARN := func(table, conf string) call {
		return copytable("run", "--from-table", table, "--source-conf", conf, "--engine", "yarn", "--workers", "1", "--memory", "64MiB")
	}
	table, want := filled(c.plain, 200)
	target := c.secure.Create(nil, "d")
	// At this protection the containers log in as JDoe themselves, with the krb5.conf that we ship.
	c.asJDoe(onYARN(table, c.plain.ConfDir()).with("--table", target), rhelCiphers,
		siteconf.Settings{"hadoop.security.auth_to_local": corpRules, "hadoop.rpc.protection": "privacy"}).exits(t, 0, "run on YARN")
	testbed.Equal(t, "from the plain cluster", c.secure.Run("scan", target), want)
	if c.secure.Run("has-file", c.secure.HDFS+"/user/JDoe")[0] != "false" {
		t.Error("a home was made for the principal")
	}

	again, cache := c.secure.Create(nil, "d"), filepath.Join(t.TempDir(), "cache")
	check(t, c.secure.KDC.Kinit(testbed.User, cache))
	copy := onYARN(target, c.secure.ConfDir()).with("--table", again).in("KRB5CCNAME=" + cache).in(c.secure.Env()...)
	copy.exits(t, 1, "give --source-keytab")
	copy.with("--source-keytab", c.secure.KDC.Keytab(testbed.User)).exits(t, 0, "run on YARN")
	testbed.Equal(t, "from a secure one", c.secure.Run("scan", again), want)
}
