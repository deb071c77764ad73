package replace

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/sim/memory"
	"github.com/hbulk/hbulk/internal/sim/model"
	"github.com/hbulk/hbulk/internal/storage"
	"github.com/hbulk/hbulk/snapshot"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOldRowsAreTheSameFromASnapshotAndFromServers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rootURL = "hdfs://model:8020/hbase"
		files, schema := &memory.FS{}, hbase.Schema{Name: "t", Families: []hbase.Family{{Name: "d"}, {Name: "e"}, {Name: "other"}}}
		at := func(row, family string, timestamp int64, kind cell.Type) cell.Cell {
			return cell.Cell{Row: []byte(row), Family: []byte(family), Timestamp: timestamp, Type: kind}
		}
		servers := model.New(files, rootURL)
		check(t, servers.Create(schema, [][]byte{[]byte("m")}))
		check(t, servers.Write("t", at("a", "d", 1, cell.Put), at("a", "e", 1, cell.Put), at("deleted", "d", 1, cell.Put), at("e", "e", 6, cell.Put),
			at("later", "d", 8, cell.Put), at("other", "other", 1, cell.Put), at("z", "d", 1, cell.Put)))
		for _, row := range []string{"a", "ab", "ac"} { // skimming one must not pass over the next
			for _, qualifier := range []string{"b", "c", "d"} {
				c := at(row, "d", 1, cell.Put)
				c.Qualifier = []byte(qualifier)
				check(t, servers.Write("t", c))
			}
		}
		servers.Flush("t")
		check(t, servers.Write("t", at("deleted", "d", 2, cell.DeleteFamily), at("z", "d", 8, cell.Put)))
		check(t, servers.TakeSnapshot("t", "now"))

		root, err := storage.NewMounts(nil, map[string]storage.Driver{"hdfs": {Connect: func(string) (storage.FS, error) { return files, nil }}}).Resolve(rootURL)
		check(t, err)
		taken, err := snapshot.OpenAt(root, "now")
		check(t, err)
		account := hadoop.NewAccount(func(name string) string { return map[string]string{"HADOOP_USER_NAME": "user"}[name] })
		client, err := cluster.Over(t.Context(), servers, account, cluster.Config{ZK: "model"})
		check(t, err)
		read := func(what string, from *snapshot.Snapshot, asksServers bool) {
			old := Table{Client: client, Live: schema, Schema: newSchema()}.oldRows(t.Context(), cell.Range{}, families, from)
			defer old.Close()
			var rows []string
			for old.Next() {
				rows = append(rows, string(old.Cell().Row))
			}
			if got := strings.Join(slices.Compact(rows), " "); got != "a ab ac e z" || old.Err() != nil || (old.servers != nil) != asksServers {
				t.Errorf("%s: rows %q, %v, with the servers: %v", what, got, old.Err(), old.servers != nil)
			}
		}
		read("servers", nil, true)
		read("a snapshot", taken, false)
		for name := range files.Files("/hbase") {
			if strings.Contains(name, "/"+taken.Regions[1].Name+"/") {
				check(t, files.RemoveAll(name))
			}
		}
		read("a snapshot that has lost its second region", taken, true)
	})
}
