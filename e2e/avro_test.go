package e2e

import (
	"testing"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
	"github.com/hbulk/hbulk/testbed"
)

const avroSamples = "../sources/testdata/avro/"

func TestAvroGivesTheCellsOfParquet(t *testing.T) {
	t.Parallel()
	want := built(t, avroSamples+"spark.parquet", "--key", "{id}", "--type", "at=time-us")
	if len(want) < 30 {
		t.Fatalf("Parquet gives only %q", want)
	}
	testbed.Equal(t, "cells", built(t, avroSamples+"spark-snappy.avro", "--key", "{id}", "--type", "at=time-us"), want)
}

func TestDebeziumInAvro(t *testing.T) {
	t.Parallel()
	flags := []string{"--set", "id=after.id ?? before.id", "--key", "{id}", "--type", "source.lsn=int64", "--set", `lsn=op == "r" ? 0 : source.lsn`,
		"--order-by", "lsn", "--only", "after.*", "--null-deletes", "--keep-empty", "--delete-if", "op=d"}
	testbed.Equal(t, "cells", built(t, append(flags, avroSamples+"debezium.avro")...),
		[]string{put("1", "d:email", "b@example.com"), put("1", "d:id", "1"), "2\td:email\t7\tDeleteColumn\t", put("2", "d:id", "2"), "3\td:\t7\tDeleteFamily\t"})
	bulkload("build", "--dir", t.TempDir(), avroSamples+"truncation.avro").with(flags...).exits(t, 1, "row 1: it says that the source table was truncated")
}

func TestAvroPartsWithDifferentSchemas(t *testing.T) {
	t.Parallel()
	part := func(name, fields, row string) string {
		header := typedfiles.AvroHeader(`{"type":"record","name":"r","fields":[` + fields + `]}`)
		return writeFile(t, name, string(typedfiles.AppendAvroBlock(header, 1, []byte(row))))
	}
	const id = `{"name":"id","type":"string"}`
	old := part("old", id+`,{"name":"n","type":"int"}`, "\x02a\x02")
	added := part("added", `{"name":"note","type":["null","string"]},`+id, "\x00\x02b")
	widened := part("widened", id+`,{"name":"n","type":"long"}`, "\x02c\x04")
	// Only the null that is written deletes, and the fields that a part lacks do not.
	testbed.Equal(t, "cells", built(t, old, added, "--key", "{id}", "--null-deletes"), []string{put("a", "d:n", `\x00\x00\x00\x01`), "b\td:note\t7\tDeleteColumn\t"})
	bulkload("build", "--dir", t.TempDir(), old, widened, "--key", "{id}").exits(t, 1, "int32", "int64", "--type")
	testbed.Equal(t, "cells", built(t, old, widened, "--key", "{id}", "--type", "n=string"), []string{put("a", "d:n", "1"), put("c", "d:n", "2")})
}
