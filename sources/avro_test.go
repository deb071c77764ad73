package sources

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
)

func avroSample(name string) File {
	return fileOf(name, must(os.ReadFile(filepath.Join("testdata", "avro", name))))
}

func contentOf(file File) []byte {
	data := make([]byte, file.Size)
	must(file.Data.ReadAt(data, 0))
	return data
}

// avroOf returns a file with one block.
func avroOf(schema string, count int64, rows string) File {
	return fileOf("a", typedfiles.AppendAvroBlock(typedfiles.AvroHeader(schema), count, []byte(rows)))
}

func avroLongs(numbers ...int64) string {
	var data []byte
	for _, number := range numbers {
		data = binary.AppendVarint(data, number)
	}
	return string(data)
}

func avroRecordOf(types ...string) string {
	for i := range types {
		types[i] = fmt.Sprintf(`{"name":"%c","type":%s}`, 'a'+i, types[i])
	}
	return `{"type":"record","name":"r","fields":[` + strings.Join(types, ",") + "]}"
}

func sixtyRows() (rows []string) {
	for i := range 60 {
		if rows = append(rows, fmt.Sprint("id=", i)); i%3 > 0 {
			rows[i] += fmt.Sprint(" v=value ", i)
		}
	}
	return rows
}

func TestAvroInEveryCodecAndSplit(t *testing.T) {
	for name := range avroCodecs {
		file := avroSample("fastavro-" + name + ".avro")
		expect(t, file, sixtyRows()...)
		for size := int64(1); size < 200 && name == "null"; size++ {
			if got, err := readInSplits(file, Options{}, size); err != nil || !slices.Equal(got, sixtyRows()) {
				t.Fatalf("in splits of %d: %v %q", size, err, got)
			}
		}
	}
}

func TestAvroSplitsNeedNoSecondRead(t *testing.T) {
	file := avroSample("fastavro-snappy.avro")
	layout, ignore := must(Describe(file, Options{}, nil)), func(*Record) error { return nil }
	first := must(layout.Read(file, Options{}, Split{End: file.Size / 2}, nil, ignore))
	second := must(layout.Read(file, Options{}, Split{Start: file.Size / 2, End: file.Size}, nil, ignore))
	if !layout.Splittable() || first.End != second.Start || first.Lines == 0 || second.Lines == 0 || first.Lines+second.Lines != 60 {
		t.Errorf("the halves are %+v and %+v", first, second)
	}
}

func TestAvroValueThatHoldsTheSyncMarker(t *testing.T) {
	inner := string(typedfiles.AppendAvroBlock([]byte(typedfiles.AvroMark), 1, []byte("\x0aghost")))
	data := bytes.Replace(typedfiles.AvroHeader(`"bytes"`), []byte("\x0csnappy"), []byte("\x08null"), 1)
	for range 3 {
		data = append(typedfiles.AppendAvroText(append(data, 2), string(typedfiles.AppendAvroText(nil, inner))), typedfiles.AvroMark...)
	}
	for size := int64(1); size < 100; size++ {
		if got, err := readInSplits(fileOf("a", data), Options{}, size); err != nil || !slices.Equal(got, slices.Repeat([]string{"value=" + inner}, 3)) {
			t.Fatalf("in splits of %d: %v %q", size, err, got)
		}
	}
}

func TestAvroCarriesWhatParquetDoes(t *testing.T) {
	carried := func(name string) (fields []Field, rows []string) {
		file := avroSample(name)
		layout := must(Describe(file, Options{}, nil))
		must(layout.Read(file, Options{}, Split{End: file.Size}, nil, func(record *Record) error {
			rows = append(rows, fmt.Sprintf("%q %s", record.Values, describeRecord(&layout, record)))
			return nil
		}))
		return layout.Fields, rows
	}
	wantFields, want := carried("spark.parquet")
	for _, name := range []string{"uncompressed", "deflate", "snappy", "bzip2", "xz", "zstandard"} {
		if fields, got := carried("spark-" + name + ".avro"); len(got) != 3 || !slices.Equal(got, want) || !slices.Equal(fields, wantFields) {
			t.Errorf("%s:\n got %v %s\nwant %v %s", name, fields, got, wantFields, want)
		}
	}
}

func TestAvroTypes(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	expect(t, avroSample("types.avro"), "fixed_decimal=-1.280 bytes_decimal=128 big_decimal=12.34 millis=1969-12-31T23:59:59.999Z "+
		"nanos=1970-01-01T00:00:01.000000001Z local_millis=2026-01-31T08:30:00Z clock_millis=08:30:00.25 clock_micros=23:59:59.000001 "+
		"text_uuid="+id+" fixed_uuid="+id+` duration=mmmmddddssss unknown=-40 misplaced=soon enum=GREEN again=["RED"] list={"v":1,"next":{"v":2,"next":null}}`)
	expect(t, avroSample("unions.avro"), "", "v=7", "v=", `v=a"b`, "v=true", "v=AP8=", `v=[1,"x",null]`)
	expect(t, avroSample("longs.avro"), "value=1", "value=2")
	expect(t, avroSample("tombstones.avro"), "id=1", "id=2")
	expect(t, avroSample("spark-legacy.avro"), `day=1001-01-01 at=1001-01-01T01:02:03.123456Z days=["0001-01-01"] wall=1001-01-01T00:00:00Z`)
	const julianYearOne = -719164
	hive := bytes.Replace(contentOf(avroOf(`{"type":"int","logicalType":"date"}`, 1, avroLongs(julianYearOne))), []byte("\x04"), []byte("\x06\x20writer.proleptic\x0afalse"), 1)
	expect(t, fileOf("hive", hive), "value=0001-01-01")
	// Java's blocking encoder states the size of each run of elements.
	expect(t, avroOf(avroRecordOf(`{"type":"array","items":"int"}`), 1, avroLongs(-2, 2, 5, 6, 1, 7, 0)), "a=[5,6,7]")
}

func TestAvroPassesOverUnwantedFields(t *testing.T) {
	blocked := avroOf(avroRecordOf(`{"type":"map","values":"int"}`, `"int"`), 1, avroLongs(-1, 2, 0, 6, 0, 9))
	for _, file := range []File{avroSample("spark-snappy.avro"), avroSample("types.avro"), blocked} {
		layout := must(Describe(file, Options{}, nil))
		column := func(field int, wanted []bool) (values []string) {
			must(layout.Read(file, Options{}, Split{End: file.Size}, wanted, func(record *Record) error {
				for i, value := range record.Values {
					if !record.Has(i) || (wanted != nil && i != field && value != nil) {
						t.Errorf("%s: field %d is absent, or is read though it is not wanted", file.Name, i)
					}
				}
				values = append(values, string(record.Values[field]))
				return nil
			}))
			return values
		}
		for field := range layout.Fields {
			wanted := make([]bool, len(layout.Fields))
			wanted[field] = true
			if got, want := column(field, wanted), column(field, nil); !slices.Equal(got, want) {
				t.Errorf("%s: field %d alone is %q, and not %q", file.Name, field, got, want)
			}
		}
	}
}

func TestAvroCutShortOrFlipped(t *testing.T) {
	for _, name := range []string{"null", "snappy"} {
		data := contentOf(avroSample("fastavro-" + name + ".avro"))
		for size := len(avroMagic); size < len(data); size++ {
			if _, err := readInSplits(fileOf("a", data[:size]), Options{}, 300); !bytes.HasSuffix(data[:size], data[len(data)-syncSize:]) &&
				!strings.Contains(fmt.Sprint(err), "cut short") {
				t.Fatalf("%d bytes of %s: %v", size, name, err)
			}
		}
	}
	data := contentOf(avroSample("fastavro-snappy.avro"))
	for bit := 8 * bytes.Index(data, data[len(data)-syncSize:]); bit < 8*len(data); bit++ {
		data[bit/8] ^= 1 << (bit % 8)
		if got, err := readInSplits(fileOf("a", data), Options{}, 300); err == nil && !slices.Equal(got, sixtyRows()) {
			t.Fatalf("bit %d changes the rows to %q", bit, got)
		}
		data[bit/8] ^= 1 << (bit % 8)
	}
}

func TestAvroRefusals(t *testing.T) {
	doubling := `{"type":"record","name":"t0","fields":[]}`
	for i := range 60 {
		doubling = fmt.Sprintf(`{"type":"record","name":"t%d","fields":[{"name":"a","type":%s},{"name":"b","type":"t%d"}]}`, i+1, doubling, i)
	}
	nulls, deep := avroRecordOf(`{"type":"array","items":"null"}`), strings.Repeat(`{"type":"array","items":`, 300)+`"int"`+strings.Repeat("}", 300)
	for want, file := range map[string]File{
		`field "a": type "money" is not defined`: avroOf(avroRecordOf(`"money"`), 0, ""),
		"schema cannot be read: it is missing":   avroOf(`{"type":`, 0, ""),
		"a record without fields":                avroOf(avroRecordOf(), 0, ""),
		`codec "brotli" cannot be read`:          fileOf("a", bytes.Replace(typedfiles.AvroHeader(`"int"`), []byte("snappy"), []byte("brotli"), 1)),
		`"a": it is nested more than 256`:        avroOf(avroRecordOf(deep), 0, ""),
		"read: it is nested more than 256":       avroOf(avroRecordOf(`["null","r"]`), 1, strings.Repeat("\x02", 300)+"\x00"),
		"levels deep":                            avroOf(avroRecordOf(`"r"`, `"int"`), 1, "\x00"),
		"line 2: the Avro block at byte":         avroOf(`"string"`, 2, "\x00"+avroLongs(1<<50)),
		"of 2 has the index 2":                   avroOf(`["null","int"]`, 1, avroLongs(2)),
		"an int has the value 4294967296":        avroOf(`"int"`, 1, avroLongs(1<<32)),
		"1 bytes follow its last row":            avroOf(`"int"`, 1, avroLongs(1, 2)),
		"it counts 1099511627776 rows":           avroOf(`"null"`, 1<<40, ""),
		"a boolean is neither":                   avroOf(`"boolean"`, 1, "\x02"),
		"takes more than 1000 bytes":             avroOf(`{"type":"bytes","logicalType":"decimal","precision":9}`, 1, avroLongs(2000)+strings.Repeat("1", 2000)),
		`a nested value of column "a"`:           avroOf(nulls, 1, avroLongs(1<<60, 0)),
		"raise --memory":                         avroOf(doubling, 1, ""),
		"one of its blocks takes":                avroOf(`"string"`, 1, avroLongs(2<<20)+strings.Repeat("x", 2<<20)),
		"one of its rows takes":                  avroOf(`"string"`, 1, avroLongs(1<<19)+strings.Repeat("x", 1<<19)),
		"0 bytes, which no avro file has":        fileOf("a.avro", nil),
	} {
		file.Memory = 1 << 20
		if _, err := readInSplits(file, Options{}, file.Size); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, file := range []File{avroOf(nulls, 1, avroLongs(1<<60, 0)), avroOf(doubling, 1, "")} { // these take no time to pass over
		layout := must(Describe(file, Options{}, nil))
		if extent := must(layout.Read(file, Options{}, Split{End: file.Size}, make([]bool, 2), func(*Record) error { return nil })); extent.Lines != 1 {
			t.Errorf("%d rows", extent.Lines)
		}
	}
}

func TestHiveTextCanBeginLikeAvro(t *testing.T) {
	expect(t, fileOf("a", []byte("Obj\x01size\nchair\x012\n")), "Obj=chair size=2")
}

// FuzzAvro changes a schema and the rows inside a block, and also whole files.
func FuzzAvro(f *testing.F) {
	for _, name := range []string{"types.avro", "unions.avro", "spark-uncompressed.avro", "fastavro-xz.avro", "fastavro-zstandard.avro", "debezium.avro"} {
		f.Add(contentOf(avroSample(name)), uint16(100))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint16) {
		file := fileOf("a", data)
		file.Memory = 16 << 20
		whole, wholeErr := readInSplits(file, Options{Format: "avro"}, file.Size)
		parts, partsErr := readInSplits(file, Options{Format: "avro"}, int64(size)+50)
		if _, lacking := errors.AsType[*MemoryError](errors.Join(wholeErr, partsErr)); !lacking && ((wholeErr == nil) != (partsErr == nil) || !slices.Equal(whole, parts)) {
			t.Fatalf("whole: %q %v\nin splits: %q %v", whole, wholeErr, parts, partsErr)
		}
	})
}
