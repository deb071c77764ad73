package siteconf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// The environment variables that name the folders of site files.
const (
	HadoopVariable = "HADOOP_CONF_DIR"
	HBaseVariable  = "HBASE_CONF_DIR"
)

// FileNames returns the names of the site files, in the order of reading.
func FileNames() []string { return []string{"core-site.xml", "hdfs-site.xml", "hbase-site.xml"} }

// folder is where Hadoop's or HBase's site files are.
type folder struct {
	path  string
	named bool // by the environment; otherwise it is the usual one
}

func (f folder) has(name string) bool {
	_, err := os.Stat(filepath.Join(f.path, name))
	return err == nil
}

// Load reads the site files in Hadoop's folder, and then those in HBase's, as Hadoop's Configuration
// class would. Any file may be missing, but not a folder that a variable names.
func Load(getenv func(string) string) (Settings, error) { return loadWith(getenv, "/etc") }

// FilesRead returns the files that Load reads, with their includes, in order.
func FilesRead(getenv func(string) string) ([]string, error) {
	var r reader
	_, err := r.load(getenv, "/etc")
	return r.paths, err
}

func loadWith(getenv func(string) string, etc string) (Settings, error) {
	return new(reader).load(getenv, etc)
}

func (r *reader) load(getenv func(string) string, etc string) (Settings, error) {
	hadoop, hadoopErr := findFolder(getenv, HadoopVariable, "HADOOP_HOME", "etc/hadoop", filepath.Join(etc, "hadoop/conf"))
	hbase, hbaseErr := findFolder(getenv, HBaseVariable, "HBASE_HOME", "conf", filepath.Join(etc, "hbase/conf"))
	if err := errors.Join(hadoopErr, hbaseErr); err != nil {
		return nil, err
	}
	r.folders = []string{hbase.path, hadoop.path}
	raw, final := Settings{}, map[string]bool{}
	for _, file := range chooseFiles(hadoop, hbase) {
		entries, err := r.readSiteFile(file.path)
		if err != nil {
			return nil, errors.New(err.Error()) // see package hadoop
		}
		for _, e := range entries {
			name := currentName(e.name)
			if e.hasValue && !final[name] {
				raw[name] = e.value
			}
			final[name] = final[name] || (e.final && !file.hidden)
		}
	}
	return expandAll(raw, getenv)
}

func findFolder(getenv func(string) string, variable, homeVariable, belowHome, usual string) (folder, error) {
	if dir := getenv(variable); dir != "" {
		if _, err := os.ReadDir(dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return folder{}, fmt.Errorf("%s is %q, which is no folder: set it to the folder of the cluster's site files, or unset it", variable, dir)
		}
		return folder{filepath.Clean(dir), true}, nil
	}
	if home := getenv(homeVariable); home != "" {
		return folder{filepath.Join(home, belowHome), true}, nil
	}
	return folder{usual, false}, nil
}

type siteFile struct {
	path string
	// hidden says that HBase's folder has a file of this name. HBase itself would read only that one, so
	// nothing in this one is final.
	hidden bool
}

// chooseFiles takes from a usual folder only what a named one lacks, since the two may be of different clusters.
func chooseFiles(hadoop, hbase folder) (files []siteFile) {
	for _, name := range FileNames() {
		twice := hbase.has(name)
		if hadoop.path != hbase.path && (hadoop.named || !hbase.named || !twice) {
			files = append(files, siteFile{filepath.Join(hadoop.path, name), twice && (hbase.named || !hadoop.named)})
		}
	}
	for _, name := range FileNames() {
		if hadoop.path == hbase.path || hbase.named || !hadoop.named || !hadoop.has(name) {
			files = append(files, siteFile{path: filepath.Join(hbase.path, name)})
		}
	}
	return slices.DeleteFunc(files, func(file siteFile) bool {
		_, err := os.Stat(file.path)
		return errors.Is(err, fs.ErrNotExist)
	})
}

// currentName returns the key that has replaced an old one, for the keys that matter to a client.
func currentName(key string) string {
	switch key {
	case "fs.default.name":
		return "fs.defaultFS"
	case "dfs.umaskmode":
		return "fs.permissions.umask-mode"
	case "dfs.block.size":
		return "dfs.blocksize"
	case "dfs.federation.nameservices":
		return "dfs.nameservices"
	case "dfs.http.address":
		return "dfs.namenode.http-address"
	case "dfs.https.address":
		return "dfs.namenode.https-address"
	case "dfs.socket.timeout":
		return "dfs.client.socket-timeout"
	case "dfs.write.packet.size":
		return "dfs.client-write-packet-size"
	case "io.bytes.per.checksum":
		return "dfs.bytes-per-checksum"
	case "dfs.encryption.key.provider.uri":
		return "hadoop.security.key.provider.path"
	}
	return key
}
