package sources

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A file that is followed by itself has a footer which fits its first half.
func TestJoinedFilesLoseNoRows(t *testing.T) {
	files := threeBatches()
	for _, pattern := range []string{"testdata/*.*", "testdata/*/*.*"} {
		for _, path := range must(filepath.Glob(pattern)) {
			if slices.Contains([]string{".parquet", ".arrow", ".avro", ".orc", ".seq"}, filepath.Ext(path)) {
				files[path] = must(os.ReadFile(path))
			}
		}
	}
	for name, data := range files {
		once, err := readInSplits(fileOf("part-0", data), Options{}, 1<<30)
		if err != nil || len(once) == 0 {
			continue
		}
		twice, err := readInSplits(fileOf("part-0", slices.Concat(data, data)), Options{}, int64(len(data)))
		if err == nil && len(twice) != 2*len(once) {
			t.Errorf("%s gave %d records, and %d when it was followed by itself", name, len(once), len(twice))
		}
	}
	for name, data := range threeBatches() {
		if bytes.HasPrefix(data, []byte("PAR1")) || bytes.HasPrefix(data, []byte(arrowMagic)) {
			expectError(t, name, slices.Concat(data, data), "files end to end")
		}
	}
}

func TestASeamIsFoundAtAnyOffset(t *testing.T) {
	for offset := 64<<10 - 10; offset < 64<<10+2; offset++ {
		file := fileOf("part-0", []byte(strings.Repeat("x", offset)+"PAR1PAR1"))
		if refuseJoined(file, "Parquet", "PAR1", 0, file.Size) == nil || refuseJoined(file, "Parquet", "PAR1", 0, file.Size-1) != nil {
			t.Errorf("the seam at %d was missed, or found outside the range", offset)
		}
	}
}
