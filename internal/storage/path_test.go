package storage_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/internal/storage"
	"github.com/hbulk/hbulk/internal/storage/storagetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFileThatShrinksDoesNotEnd(t *testing.T) {
	path := storagetest.Resolve(t, filepath.Join(t.TempDir(), "shrinks"))
	check(t, path.PutOnce(make([]byte, 100)))
	file, err := path.Open()
	check(t, err)
	defer file.Close()
	check(t, os.Truncate(path.String(), 60))
	if _, err := io.ReadAll(storage.Stream(file)); err == nil || storage.IsEnd(err) || !strings.Contains(err.Error(), "byte 60 of 100") {
		t.Errorf("got %v", err)
	}
}

func TestResolve(t *testing.T) {
	for _, url := range []string{"/a/b", "file:/a/b", "file:///a/./b/"} {
		if p, err := storagetest.Mounts(t).Resolve(url); err != nil || p.URL() != "file:///a/b" || p.Join("../../c").String() != "/a/b/c" {
			t.Errorf("%s is %s, %v", url, p, err)
		}
	}
	if _, err := storagetest.Mounts(t).Resolve("hdfs://me:secret@localhost:1/x"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestOtherStoresAreRefusedByName(t *testing.T) {
	for scheme, url := range map[string]string{"abfs": "abfs://container@account/hbase", "gs": "gs://bucket/hbase"} {
		if _, err := storagetest.Mounts(t).Resolve(url); err == nil || !strings.Contains(err.Error(), scheme+":// is not a supported file system") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnEmptyPathIsNotTheCurrentFolder(t *testing.T) {
	if path, err := storagetest.Mounts(t).Resolve(""); err == nil {
		t.Errorf("it stood for %s", path)
	}
}
