package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

type diagnosis struct {
	Code   string
	Checks []struct{ Name, State, Detail, Advice string }
}

// diagnose runs the doctor, and holds the checks that did not pass to a list of "STATE NAME". It returns all of their text.
func (c call) diagnose(t testing.TB, exitCode int, code string, notPassed ...string) (said string) {
	t.Helper()
	found := decode[diagnosis](c.with("--json").exits(t, exitCode))
	var names, others []string
	for _, check := range found.Checks {
		if names, said = append(names, check.Name), said+check.Detail+"\n"+check.Advice+"\n"; check.State != "ok" {
			others = append(others, check.State+" "+check.Name)
		}
		if (check.Advice == "") != (check.State == "ok") {
			t.Errorf("a check must either pass or say what to do: %+v", check)
		}
	}
	testbed.Equal(t, "the order of the checks", slices.Compact(names), []string{
		"site files", "login", "registry", "master", "region server", "table", "file system", "staging folder", "job folder", "rights", "codec",
	})
	if !slices.Equal(others, notPassed) || found.Code != code {
		t.Fatalf("%q: code %q with %q, want %q with %q\n%s", c, found.Code, others, code, notPassed, said)
	}
	return said
}

// skippedFrom returns the checks from one on, as skipped.
func skippedFrom(first string) (checks []string) {
	all := []string{"login", "registry", "master", "region server", "table", "file system", "staging folder", "job folder", "rights", "codec"}
	for _, name := range all[slices.Index(all, first):] {
		checks = append(checks, "skipped "+name)
	}
	return checks
}

func failsAt(name, next string) []string {
	return append([]string{"failed " + name}, skippedFrom(next)...)
}

// siteOf returns the environment for a folder whose hbase-site.xml has some properties, given as names and values in turn.
func siteOf(t *testing.T, properties ...string) []string {
	var xml string
	for pair := range slices.Chunk(properties, 2) {
		xml += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", pair[0], pair[1])
	}
	dir := filepath.Dir(writeFile(t, "hbase-site.xml", "<configuration>"+xml+"</configuration>"))
	return []string{"HBASE_CONF_DIR=" + dir, "HADOOP_CONF_DIR=" + dir}
}

func TestTheDoctorWithoutACluster(t *testing.T) {
	t.Parallel()
	doctor := bulkload("doctor")
	doctor.in(siteOf(t)...).diagnose(t, 2, "usage", failsAt("registry", "master")...)
	holds(t, doctor.in(siteOf(t, "a", "<")...).diagnose(t, 1, "bad_input", failsAt("site files", "login")...), "hbase-site.xml")
	holds(t, copytable("doctor", "--zk", closedPort()).in(siteOf(t)...).diagnose(t, 1, "unreachable", failsAt("registry", "master")...), "refused")

	silent := must(net.Listen("tcp", "127.0.0.1:0")) // it takes connections, and never answers
	defer silent.Close()
	doctor.with("--bootstrap", silent.Addr().String(), "--rpc-timeout", "200ms").in(siteOf(t)...).diagnose(t, 1, "unreachable", failsAt("registry", "master")...)
}

func TestTheDoctorShowsNoSecret(t *testing.T) {
	t.Parallel()
	// Each secret has also been put where a message will quote it.
	site := siteOf(t, "hbase.zookeeper.quorum", closedPort(), "hbase.client.netty.tls.enabled", "true",
		"hbase.rpc.tls.truststore.password", "hunter2", "hbase.rpc.tls.truststore.location", "/none/${hbase.rpc.tls.truststore.password}/${env.AWS_SECRET_ACCESS_KEY}/s3a://id:a/b@c")
	for _, form := range [][]string{nil, {"--json"}, {"--log-format", "json"}} {
		o := bulkload("doctor").with(form...).in(site...).in("AWS_SECRET_ACCESS_KEY=wJalrXUtn").exits(t, 1)
		if said := o.stdout + o.stderr; strings.Contains(said, "hunter2") || strings.Contains(said, "wJalrXUtn") || !strings.Contains(said, "/none/***/***/s3a://***@c") {
			t.Errorf("with %q it says:\n%s", form, said)
		}
	}
}

func TestTheDoctorOnACluster(t *testing.T) {
	hbase := alongside(t)
	table, user := hbase.Create([]string{"m"}, "d,COMPRESSION=GZ"), testbed.Name()
	cells := []string{put("a", "d:x", "1")}
	hbase.Feed(cells, "mutate", table)
	doctor := bulkload("doctor").in("HADOOP_USER_NAME=" + user)
	withoutTable := []string{"skipped table", "skipped rights", "skipped codec"}

	said := doctor.with("--table", table).diagnose(t, 0, "")
	holds(t, said, hbase.ConfDir()+"/hbase-site.xml", user+", without Kerberos", "has 2 regions", "/hbase/staging", "/user/"+user+"/hbulk", "compression gz")
	if answers := strings.Count(said, " answers\n"); answers < 2 || !strings.Contains(said, fmt.Sprintf("with %d region servers", answers)) {
		t.Errorf("not every region server is asked:\n%s", said)
	}
	testbed.Equal(t, "the table afterwards", hbase.Run("scan", table, "raw"), cells)
	testbed.Equal(t, "the user's folder afterwards", hbase.Run("has-file", hbase.HDFS+"/user/"+user), []string{"false"})
	holds(t, doctor.exits(t, 0).stdout, "ok master localhost:", "skipped table no table is named: give --table")
	doctor.diagnose(t, 0, "", withoutTable...)

	holds(t, doctor.with("--table", table+"x").diagnose(t, 1, "missing_table", "failed table", "skipped rights", "skipped codec"), `did you mean "`+table+`"`)
	doctor.with("--table", table, "--via", "put").in("HOME="+t.TempDir()).diagnose(t, 0, "", "skipped file system", "skipped staging folder", "skipped codec")

	// The user's folder belongs to someone else.
	bulkload("build", "../examples/orders.csv", "--key", "{id}", "--dir", hbase.HDFS+"/user/"+user+"/job").exits(t, 0)
	holds(t, doctor.diagnose(t, 1, "denied", "skipped table", "failed job folder", "skipped rights", "skipped codec"), "give each job a --dir")

	doctor = bulkload("doctor", "--table", table)
	hbase.Run("alter", table, ",READONLY=true")
	holds(t, doctor.diagnose(t, 1, "refused", "failed table"), "READONLY")
	hbase.Run("disable", table)
	holds(t, doctor.diagnose(t, 1, "unreachable", "failed table", "skipped rights", "skipped codec"), "enable '"+table+"'")
}

func TestTheDoctorChecksCodecs(t *testing.T) {
	hbase := alongside(t)
	doctor := bulkload("doctor", "--table", hbase.Create(nil, "d,COMPRESSION=SNAPPY", "e,COMPRESSION=ZSTD"))
	holds(t, doctor.diagnose(t, 0, ""), "snappy", "zstd-hbase")
	holds(t, doctor.with("--zk", hbase.ZK).in(siteOf(t)...).diagnose(t, 0, "", "warning codec"), "--compression zstd-hadoop")
	holds(t, bulkload("doctor", "--table", hbase.Create(nil, "d,COMPRESSION=LZO")).diagnose(t, 1, "refused", "failed codec"), "--compression gz")
}

func TestTheDoctorOnAClusterWithoutAMaster(t *testing.T) {
	hbase := testbed.Use(t)
	table := hbase.Create(nil, "d")
	hbase.Run("stop-master")
	defer hbase.Run("start-master")
	said := bulkload("doctor", "--table", table).diagnose(t, 1, "unreachable", "failed master", "failed table", "skipped rights", "skipped codec")
	holds(t, said, "make sure that the master is running", " answers")
}

func doctorBehindKerberos(t *testing.T, p production) {
	table := p.Create(nil, "d")
	doctor := bulkload("doctor", "--table", table)
	holds(t, p.as(testbed.User, doctor).diagnose(t, 0, ""), "loader@"+testbed.Realm+", from the keytab", "READ, WRITE, CREATE, ADMIN")
	holds(t, doctor.in(p.Env()...).diagnose(t, 1, "denied", failsAt("login", "registry")...), "run kinit")
	holds(t, p.as(testbed.User, doctor.in(p.siteWith("hbase.regionserver.kerberos.principal", "outsider")...)).diagnose(t, 1, "denied",
		"failed region server", "failed region server", "failed table", "skipped staging folder", "skipped job folder", "skipped rights", "skipped codec"), "security settings")

	// The site files name NameNodes that are not there.
	wrong := t.TempDir()
	check(t, os.CopyFS(wrong, os.DirFS(p.ConfDir())))
	writeIn(t, wrong, "hdfs-site.xml", regexp.MustCompile(`<value>(localhost|127.0.0.1):\d+<`).ReplaceAllString(string(must(os.ReadFile(wrong+"/hdfs-site.xml"))), "<value>"+closedPort()+"<"))
	lost := doctor.with("--operation-timeout", "2s").in("HBASE_CONF_DIR="+wrong, "HADOOP_CONF_DIR="+wrong)
	holds(t, p.as(testbed.User, lost).diagnose(t, 1, "unreachable", "failed file system", "skipped staging folder", "skipped job folder"), "hdfs-site.xml", "--via put")

	other := p.as("outsider", doctor)
	denied := []string{"failed staging folder", "skipped job folder", "failed rights", "skipped codec"}
	holds(t, other.diagnose(t, 1, "denied", denied...), "grant 'outsider', 'RC', '"+table+"'")
	p.Run("grant", "outsider", table, "RW")
	holds(t, other.diagnose(t, 1, "denied", denied...), "grant 'outsider', 'RWC', '"+table+"'")
	other.with("--via", "put").in("HOME="+t.TempDir()).diagnose(t, 0, "", "skipped file system", "skipped staging folder", "skipped codec")
	p.Run("grant", "outsider", table, "RWC")
	holds(t, other.diagnose(t, 0, ""), "ADMIN, which a snapshot of the table needs, is refused")

	p.as("outsider", bulkload("doctor")).diagnose(t, 0, "", "skipped table", "skipped staging folder", "skipped job folder", "skipped rights", "skipped codec")
}
