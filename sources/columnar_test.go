package sources

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"testing"
)

// readWithinBounds reads what it can of a damaged file, and fails if that allocates far more than the file is given.
func readWithinBounds(t *testing.T, data []byte) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	file := File{Data: bytes.NewReader(data), Size: int64(len(data)), Memory: 8 << 20}
	layout, err := Describe(file, Options{}, nil)
	if err == nil {
		_, err = layout.Read(file, Options{}, Split{End: file.Size}, nil, func(record *Record) error {
			if record.Line > 100 { // a few bytes can hold any number of nulls
				return errors.New("enough")
			}
			return nil
		})
	}
	if metrics.Read(allocated); allocated[0].Value.Uint64()-before > 256<<20 {
		t.Errorf("%d bytes were allocated, and the result is %v", allocated[0].Value.Uint64()-before, err)
	}
}

func TestAFlippedBitInParquetOrArrowNeitherHangsNorTakesGreatMemory(t *testing.T) {
	for _, name := range []string{"arrow-deltas-file.arrow", "arrow-twins.arrow", "arrow-views.arrow", "spark-v2.parquet", "pyarrow-empty-v2.parquet"} {
		t.Run(name, func(t *testing.T) {
			data := must(os.ReadFile("testdata/" + name))
			for i := range data {
				data[i] ^= 0x40
				readWithinBounds(t, data)
				data[i] ^= 0x40
			}
		})
	}
}

func FuzzParquetAndArrow(f *testing.F) {
	for _, name := range slices.Concat(must(filepath.Glob("testdata/*.parquet")), must(filepath.Glob("testdata/*.arrow"))) {
		f.Add(must(os.ReadFile(name)))
	}
	f.Fuzz(readWithinBounds)
}
