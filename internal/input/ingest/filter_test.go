package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/internal/storage/storagetest"
)

func TestFiltersLeaveFilesOut(t *testing.T) {
	const tree = "a.csv b.log old/c.csv x/old/d.csv x/e.csv"
	for _, c := range []struct {
		files, name   string
		filter        Filter
		want, waiting string
	}{
		{tree, ".", Filter{Exclude: []string{"*.log", "old"}}, "a.csv x/e.csv", ""},
		{tree, ".", Filter{Exclude: []string{"x/*.csv", "x/old/"}}, "a.csv b.log old/c.csv", ""},
		{tree, "*/*.csv", Filter{Exclude: []string{"old"}}, "x/e.csv", ""},
		{tree, "x/old/*", Filter{Exclude: []string{"x"}}, "x/old/d.csv", ""}, // it was typed
		{tree, "b.log", Filter{Exclude: []string{"*.log"}}, "", ""},
		{"a.csv young.csv", ".", Filter{MinAge: time.Hour}, "a.csv", "young.csv"},
		{"a/_SUCCESS a/1 a/deeper/2 b/3 4", ".", Filter{Require: "_SUCCESS"}, "a/1", "4 a/deeper/2 b/3"},
		{"a/DONE a/1 b/2", "*/*", Filter{Require: "DONE"}, "a/1", "b/2"},
		{"a/DONE a/1", "a/1", Filter{Require: "DONE"}, "a/1", ""},
		{"a/_SUCCESS a/d=1/h=1/1 b/d=1/2", ".", Filter{Require: "_SUCCESS"}, "a/d=1/h=1/1", "b/d=1/2"},
		{"_SUCCESS d=1/1 d=2/2 d=2/_SUCCESS", ".", Filter{Require: "_SUCCESS"}, "d=2/2", "d=1/1"},
	} {
		dir, now := folderOf(t, c.files), time.Now().Add(2*time.Hour)
		_ = os.Chtimes(filepath.Join(dir, "young.csv"), now, now) // where there is one
		in, err := Find(t.Context(), Search{Storage: storagetest.Mounts(t), Names: []string{filepath.Join(dir, c.name)}, Filter: c.filter, Now: now, MayBeEmpty: true})
		if err != nil {
			t.Fatal(err)
		}
		names := func(files []File) (text string) {
			for _, f := range files {
				text += " " + strings.TrimPrefix(f.URL, dir+"/")
			}
			return strings.TrimSpace(text)
		}
		if names(in.Files) != c.want || names(in.Waiting) != c.waiting {
			t.Errorf("%+v: found %q, and %q waiting", c, names(in.Files), names(in.Waiting))
		}
	}
}
