package e2e

import (
	"path/filepath"
	"testing"

	"github.com/hbulk/hbulk/testbed"
)

// The table has each type at its limits, by itself and inside nested values. "expected" has the values of make.py as text.
func TestOneTableGivesTheSameCellsInEveryTypedFormat(t *testing.T) {
	const folder = "testdata/table"
	cells := func(name string, flags ...string) []string {
		dir := t.TempDir()
		bulkload("build", filepath.Join(folder, name), "--dir", dir, "--key", "{id}", "--timestamp", "1", "--keep-empty").with(flags...).exits(t, 0)
		return bulkload("cat", dir).lines(t)
	}
	testbed.Equal(t, "as text", cells("pyarrow.parquet", "--type", "*=string"), linesOf(t, folder, "expected"))
	want := cells("pyarrow.parquet")
	for _, name := range []string{"spark.parquet", "pyarrow.orc", "spark.orc", "pyarrow.arrow"} {
		testbed.Equal(t, name, cells(name), want)
	}
	narrow := []string{"--type", "tiny=int16", "--type", "short=int16"} // Avro has no integer below 32 bits
	testbed.Equal(t, "fastavro.avro", cells("fastavro.avro", narrow...), want)

	testbed.Equal(t, "all at once", cells("*.*", append(narrow, "--exclude", "make.py")...), want)
	bulkload("build", folder+"/*.orc", folder+"/*.avro", "--dir", t.TempDir(), "--key", "{id}").
		exits(t, 1, "give --type short=int32 --type tiny=int32:", "int16 in 2 files such as", "fastavro.avro")
}
