package sources

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

// compressedSamples returns the files in testdata/compressed that match a pattern, without the scripts that made them.
func compressedSamples(pattern string) map[string][]byte {
	files := map[string][]byte{}
	for _, path := range must(filepath.Glob(filepath.Join("testdata", "compressed", pattern))) {
		if name := filepath.Base(path); !strings.HasPrefix(strings.ToLower(name), "make.") {
			files[name] = must(os.ReadFile(path))
		}
	}
	if len(files) == 0 {
		panic("no sample matches " + pattern)
	}
	return files
}

func compressedRows() (rows []string) {
	for i := 1; i <= 300; i++ {
		rows = append(rows, fmt.Sprintf("id=%d name=a pear and a plum", i))
	}
	return rows
}

func TestEveryCompressionIsFoundByContent(t *testing.T) {
	rows := compressedRows()
	for name, data := range compressedSamples("*") {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "empty") {
				expect(t, fileOf(name, data))
				return
			}
			expect(t, fileOf(name, data), rows...)
			expect(t, fileOf("000000_0", data), rows...)
			got, err := readInSplits(fileOf("joined.csv", slices.Concat(data, data)), Options{}, 1<<30)
			if err != nil || len(got) != 601 || !slices.Equal(got[301:], rows) { // the second header is a bad row
				t.Errorf("two files joined: %d records and %v", len(got), err)
			}
		})
	}
}

func TestNoCompressionIsCutUnnoticed(t *testing.T) {
	for name, data := range compressedSamples("[^e]*") {
		var unnoticed []int
		for size := 10; size < len(data); size++ {
			if size > 40 && size < len(data)-40 && size%7 != 0 {
				continue
			}
			if got, err := readInSplits(fileOf(name, data[:size]), Options{}, 1<<30); err == nil && len(got) < 300 {
				unnoticed = append(unnoticed, size)
			}
		}
		// These have no end mark, so a cut after their first group, or before their first chunk, leaves a sound file.
		if hasNoEnd := slices.Contains([]string{"hadoop.snappy", "hadoop.lz4", "framed.sz", "parallel.zst"}, name); len(unnoticed) > 1 || (len(unnoticed) > 0 && !hasNoEnd) {
			t.Errorf("%s of %d bytes can be cut at %v", name, len(data), unnoticed)
		}
	}
}

func TestLzopChecksumsAreChecked(t *testing.T) {
	for name, data := range compressedSamples("command*.lzo") {
		expectError(t, name, bytes.Replace(data, []byte("pear"), []byte("bear"), 1), "checksum")
	}
}

func TestADamagedBlockSizeTakesNoMemory(t *testing.T) {
	file := fileOf("a", append(compressedSamples("hadoop.lz4")["hadoop.lz4"], 0x7F, 0, 0, 0, 0x7F, 0, 0, 0))
	file.Memory = 8 << 20
	_, err := readInSplits(file, Options{}, 1<<30)
	if _, refused := errors.AsType[*MemoryError](err); !refused {
		t.Errorf("got %v", err)
	}
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	must(0, w.Close())
	return out.Bytes()
}

func TestBinaryFilesAreNamed(t *testing.T) {
	const text = "id,name\n1,pear\n"
	var zipped, tarred bytes.Buffer
	zipper, tarrer := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	must(must(zipper.Create("a.csv")).Write([]byte(text)))
	must(0, errors.Join(zipper.Close(), tarrer.WriteHeader(&tar.Header{Name: "a.csv"}), tarrer.Close()))
	for phrase, data := range map[string][]byte{
		"a zip archive": zipped.Bytes(), "it is a tar archive": tarred.Bytes(), "gzip data holds is a tar archive": gzipped(tarred.Bytes()),
		"has the format parquet": gzipped(threeBatches()["a.parquet"]), "compressed again, with gzip": gzipped(gzipped([]byte(text))),
		"--charset utf-16le": []byte("i\x00d\x00,\x00v\x00\n\x00"), "--charset utf-16be": []byte("\x00i\x00d\x00,\x00v\x00\n"),
		"binary data": make([]byte, 5000),
	} {
		expectError(t, "a.csv", data, phrase)
	}
	expectError(t, "raw.snappy", []byte("\x0f\x38"+text), "its name says Snappy")
	if _, err := Describe(fileOf("a", threeBatches()["a.parquet"]), Options{Format: "csv", Charset: "bytes"}, nil); !strings.Contains(fmt.Sprint(err), "its format is parquet") {
		t.Errorf("Parquet as CSV: %v", err)
	}
	noise := make([]byte, 1000)
	for seed := range 200 {
		must(rand.NewChaCha8([32]byte{byte(seed)}).Read(noise))
		if _, err := Describe(fileOf("a", noise), Options{Charset: "latin1", Fields: []string{"id"}}, nil); !strings.Contains(fmt.Sprint(err), "binary data") {
			t.Fatalf("noise of seed %d: %v", seed, err)
		}
	}
}

func TestOddTextIsStillText(t *testing.T) {
	names := []string{"a", "b"}
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"x\x01y\n1\x01p\x02q\x03r\n", Options{}, "x=1 y=p\x02q\x03r"},
		{"x^2,y\n1,2\n", Options{}, "x^2=1 y=2"},
		{"Obj\x01y\n1\x012\n", Options{}, "Obj=1 y=2"},
		{"SEQ\x01y\n1\x012\n", Options{}, "SEQ=1 y=2"},
		{"id,v\n1,a\x00\x00\x00\n", Options{}, "id=1 v=a\x00\x00\x00"},
		{"1\x002\n", Options{Separator: "\x00", Fields: names}, "a=1 b=2"},
		{"i\x00d\x00,\x00v\x00\n\x001\x00,\x002\x00", Options{Charset: "utf-16le"}, "id=1 v=2"},
		{"\x00\x00\x00\x09\x00\x00\x00\x02,\xff\x10\x11\n", Options{Charset: "bytes", Separator: ",", Fields: names}, "a=\x00\x00\x00\x09\x00\x00\x00\x02 b=\xff\x10\x11"},
	} {
		if got, err := readInSplits(fileOf("a", []byte(c.text)), c.options, 1<<30); err != nil || !slices.Equal(got, []string{c.want}) {
			t.Errorf("%q: got %q and %v", c.text, got, err)
		}
	}
}

// fuzzFiles checks that no file makes a reader panic or go on without end.
func fuzzFiles(f *testing.F, files map[string][]byte) {
	for _, data := range files {
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		file := fileOf("a", data)
		file.Memory = 16 << 20
		if layout, err := Describe(file, Options{}, nil); err == nil && len(layout.Fields) > 0 {
			for _, wanted := range [][]bool{nil, make([]bool, len(layout.Fields))} {
				_, _ = layout.Read(file, Options{}, Split{End: file.Size}, wanted, func(record *Record) error {
					if record.Line > 10_000 {
						return errors.New("enough")
					}
					return nil
				})
			}
		}
	})
}

func FuzzCompressions(f *testing.F) { fuzzFiles(f, compressedSamples("*")) }
