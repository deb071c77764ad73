package sources

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbulk/hbulk/internal/input/orc"
)

// The programs in testdata/orc say how the files there were written.

func orcSample(name string) []byte { return must(os.ReadFile("testdata/orc/" + name + ".orc")) }

// orcTables returns one table as each writer, codec and version stores it.
func orcTables(t *testing.T) map[string][]byte {
	tables := map[string][]byte{}
	for _, path := range must(filepath.Glob("testdata/orc/table-*.orc")) {
		tables[filepath.Base(path)] = must(os.ReadFile(path))
	}
	if len(tables) != 11 {
		t.Fatalf("there are %d tables", len(tables))
	}
	return tables
}

// carried returns the exact bytes of the wanted fields of each record, and how many splits had any.
func carried(file File, splits int64, wanted []bool) (records []string, busy int, err error) {
	layout, err := Describe(file, Options{}, nil)
	for n := int64(0); n < splits && err == nil; n++ {
		var extent Extent
		split := Split{Start: file.Size * n / splits, End: file.Size * (n + 1) / splits}
		extent, err = layout.Read(file, Options{}, split, wanted, func(record *Record) error {
			var text []byte
			for i, value := range record.Values {
				if value != nil && (wanted == nil || wanted[i]) {
					text = fmt.Appendf(text, "%s:%s=%q ", layout.Fields[i].Name, layout.Fields[i].Type, value)
				}
			}
			records = append(records, string(text))
			return nil
		})
		busy += int(min(extent.Lines, 1))
	}
	return records, busy, err
}

func TestORCCarriesWhatParquetDoes(t *testing.T) {
	parquet := fileOf("a", must(os.ReadFile("testdata/orc/table.parquet")))
	some := make([]bool, len(must(Describe(parquet, Options{}, nil)).Fields))
	for i := range some {
		some[i] = i%3 == 1
	}
	for _, c := range []struct {
		splits int64
		wanted []bool
	}{{1, nil}, {2, some}, {23, nil}} {
		want, _, err := carried(parquet, 1, c.wanted)
		if err != nil || len(want) < 3000 {
			t.Fatal(len(want), err)
		}
		for name, data := range orcTables(t) {
			file := fileOf("000000_0", data)
			file.Remote = c.wanted != nil
			got, busy, err := carried(file, c.splits, c.wanted)
			if err != nil || len(got) != len(want) || busy < int(min(c.splits, 2)) {
				t.Errorf("%s: %d rows in %d of %d splits: %v", name, len(got), busy, c.splits, err)
				continue
			}
			for i := range got {
				if got[i] != want[i] {
					t.Errorf("%s in %d splits: row %d\n got %s\nwant %s", name, c.splits, i, got[i], want[i])
					break
				}
			}
		}
	}
}

func TestORCTimestampsKeepTheWritersClock(t *testing.T) {
	for _, zone := range []string{"Los_Angeles", "Shanghai", "Sydney", "Dublin", "GMT0530", "PST"} {
		t.Run(zone, func(t *testing.T) {
			expect(t, fileOf(zone, orcSample("zone-"+zone)),
				"at=2026-07-01T12:00:00.123456789Z", "at=2026-01-01T00:00:00Z", "at=1969-06-30T23:59:58.5Z", "at=1960-01-01T00:00:00.000001Z",
				"at=1900-06-01T00:00:00Z", "at=1890-06-01T00:00:00Z", "at=1500-03-01T10:00:00Z", "at=2400-07-01T00:00:00Z")
		})
	}
}

func TestORCOfOldHive(t *testing.T) {
	for version, price := range map[string]string{"0.11.0": "-12.5", "1.2.1": "-12.500000000000000000"} {
		want := make([]string, 3000)
		for n := range want {
			if want[n] = fmt.Sprint("_col0=", n); n%3 == 1 {
				want[n] += fmt.Sprintf(` _col1=name%d _col2=%s _col3=1960-01-01T10:00:00.25Z _col4=[true,%t] _col5={"k":0.5}`, n%7, price, n%2 == 0)
			}
		}
		expect(t, fileOf(version, orcSample("hive-"+version)), want...)
	}
}

func TestORCSamples(t *testing.T) {
	old := []string{"day=1000-01-01 at=1000-01-01T10:00:00Z", "day=1582-10-15 at=1582-10-04T23:59:59Z"}
	for name, want := range map[string][]string{
		"instant":    {"at=2026-07-01T00:00:00.5Z"},
		"hybrid":     old,
		"proleptic":  old,
		"hive":       {"_col0=1 _col1=ab _col2=cd ", "_col0=2 _col1= _col2=abcde"},
		"union":      {`u=7 l=["x",1]`, "u=seven l=[null]", "u=[1,2]", "l=[]", "l=[]"},
		"bare":       {"_col0=5", ""},
		"no-rows":    nil,
		"no-columns": nil,
		"like-text":  {"id=" + strings.Repeat("ID,name\n", 600)},
	} {
		t.Run(name, func(t *testing.T) { expect(t, fileOf(name, orcSample(name)), want...) })
	}
	expect(t, fileOf("part-0.orc", nil))
	expect(t, fileOf("people", []byte("ORCID,name\n1,A\x00nn\n")), "ORCID=1 name=A\x00nn")
	if got, err := readInSplits(fileOf("a", nil), Options{Format: "orc"}, 1); got != nil || err != nil {
		t.Errorf("0 bytes: %q, %v", got, err)
	}
}

func TestORCThatWouldMisleadIsRefused(t *testing.T) {
	expectError(t, "bucket_00000", orcSample("acid"), "Hive ACID")
	expectError(t, "a", orcSample("version-2"), "only 0.11 and 0.12")
	expectError(t, "a", orcSample("encrypted"), `column "card" is encrypted`)
	got, _, err := carried(fileOf("a", orcSample("encrypted")), 1, []bool{true, false})
	if err != nil || !slices.Equal(got, []string{`id:int32="\x00\x00\x00\x01" `}) {
		t.Errorf("without the encrypted column: %q, %v", got, err)
	}
}

func TestORCFilesEndToEndAreRefused(t *testing.T) {
	for name, data := range orcTables(t) {
		for _, last := range [][]byte{data, orcSample("no-rows"), orcSample("hive-0.11.0"), orcSample("encrypted")} {
			expectError(t, name, slices.Concat(data, last), "end to end")
		}
	}
}

func TestORCKeepsWithinItsMemory(t *testing.T) {
	if records, allocated, err := countRecords("a", orcSample("large-stripe"), 2*mib); records != 1000 || allocated > 4*mib || err != nil {
		t.Errorf("a stripe of 20 MB: %d records, %d MiB allocated: %v", records, allocated/mib, err)
	}
	for _, name := range []string{"large-dictionary", "large-value", "large-list"} {
		_, allocated, err := countRecords(name, orcSample(name), 4*mib)
		if _, refused := errors.AsType[*MemoryError](err); !refused || !strings.Contains(err.Error(), `column "v"`) || allocated > 8*mib {
			t.Errorf("%s: %d MiB allocated: %v", name, allocated/mib, err)
		}
		if records, _, err := countRecords(name, orcSample(name), 128*mib); records == 0 || err != nil {
			t.Errorf("%s with more memory: %v", name, err)
		}
		file := fileOf(name, orcSample(name))
		file.Memory = 4 * mib
		if records, _, err := carried(file, 1, []bool{true, false}); len(records) == 0 || err != nil {
			t.Errorf("%s without that column: %v", name, err)
		}
	}
}

func TestORCThatIsCutFails(t *testing.T) {
	for name, data := range orcTables(t) {
		for _, size := range []int{len(orc.Magic), 100, 5000, len(data) - 30, len(data) - 1} {
			expectError(t, strings.TrimSuffix(name, ".orc"), data[:size], "cut short")
		}
	}
	expectError(t, "a.orc", orcSample("like-text")[:4500], "cut short")
}

// readAnyORC fails only by a panic, or by taking more memory than it may.
func readAnyORC(t interface{ Fatalf(string, ...any) }, data []byte) {
	file, enough := fileOf("a", data), errors.New("a few bytes can hold any number of rows")
	file.Memory = 4 * mib
	layout, err := Describe(file, Options{Format: "orc"}, nil)
	if err != nil {
		return
	}
	for _, split := range []Split{{End: file.Size / 3}, {Start: file.Size / 3, End: file.Size}} {
		_, _ = layout.Read(file, Options{}, split, nil, func(record *Record) error {
			if size := len(slices.Concat(record.Values...)); size > 4*mib {
				t.Fatalf("a row has %d bytes", size)
			}
			if record.Line > 5000 {
				return enough
			}
			return nil
		})
	}
}

func TestORCWithFlippedBits(t *testing.T) {
	names := []string{"table-cpp-uncompressed-0.12", "table-java-none-0.11", "table-java-lzo-0.12", "table-cpp-zstd-0.12", "union"}
	rapid.Check(t, func(t *rapid.T) {
		data := orcSample(rapid.SampledFrom(names).Draw(t, "file"))
		for range 3 {
			data[len(data)-1-rapid.IntRange(0, len(data)-1).Draw(t, "from the end")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		readAnyORC(t, data)
	})
}

func FuzzORC(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/orc/*.orc")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { readAnyORC(t, data) })
}
