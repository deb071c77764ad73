package sources

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/pierrec/lz4/v4"
	thrifts "github.com/xitongsys/parquet-go/parquet"
)

func thriftBytes(t *testing.T, value thrift.TStruct) []byte {
	buffer := thrift.NewTMemoryBuffer()
	must(0, value.Write(t.Context(), thrift.NewTCompactProtocolConf(buffer, nil)))
	return buffer.Bytes()
}

func withFooter(pages, footer []byte) []byte {
	return slices.Concat(pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

// craftedPage is a data page as it is stored.
type craftedPage struct {
	values   int32
	encoding thrifts.Encoding
	body     string
}

// crafted returns the pages and the footer of a file with one optional column, v, of 32-bit numbers.
func crafted(t *testing.T, pages ...craftedPage) ([]byte, *thrifts.FileMetaData) {
	data, rows := []byte("PAR1"), int64(0)
	for _, page := range pages {
		size, rle := int32(len(page.body)), thrifts.Encoding_RLE
		data = append(data, thriftBytes(t, &thrifts.PageHeader{UncompressedPageSize: size, CompressedPageSize: size, DataPageHeader: &thrifts.DataPageHeader{
			NumValues: page.values, Encoding: page.encoding, DefinitionLevelEncoding: rle, RepetitionLevelEncoding: rle,
		}})...)
		data, rows = append(data, page.body...), rows+int64(page.values)
	}
	chunk := &thrifts.ColumnMetaData{Type: thrifts.Type_INT32, PathInSchema: []string{"v"}, NumValues: rows, DataPageOffset: 4, TotalCompressedSize: int64(len(data) - 4)}
	return data, &thrifts.FileMetaData{
		Version: 1, NumRows: rows, RowGroups: []*thrifts.RowGroup{{NumRows: rows, Columns: []*thrifts.ColumnChunk{{MetaData: chunk}}}},
		Schema: []*thrifts.SchemaElement{
			{Name: "root", NumChildren: new(int32(1))},
			{Name: "v", Type: new(thrifts.Type_INT32), RepetitionType: new(thrifts.FieldRepetitionType_OPTIONAL)},
		},
	}
}

// The levels of a page with one row.
const oneValue, oneNull = "\x02\x00\x00\x00\x02\x01", "\x02\x00\x00\x00\x02\x00"

var seven = craftedPage{1, thrifts.Encoding_PLAIN, oneValue + "\x07\x00\x00\x00"}

func TestParquetPagesWithoutValues(t *testing.T) {
	for _, encoding := range []thrifts.Encoding{thrifts.Encoding_PLAIN, thrifts.Encoding_DELTA_BINARY_PACKED, thrifts.Encoding_RLE_DICTIONARY} {
		none := craftedPage{0, encoding, ""}
		pages, footer := crafted(t, none, seven, none, craftedPage{1, encoding, oneNull}, seven, none)
		expect(t, fileOf(encoding.String(), withFooter(pages, thriftBytes(t, footer))), "v=7", "", "v=7")

		pages, footer = crafted(t, seven, craftedPage{1, encoding, oneValue})
		expectError(t, "a value is missing", withFooter(pages, thriftBytes(t, footer)), `column "v"`)
	}
	for _, name := range []string{"pyarrow-empty-v1.parquet", "pyarrow-empty-v2.parquet"} {
		expect(t, sample(name), "", "", "s= i=1 b=true l=[]")
	}
}

func TestParquetLogicalTypesThatAreUnknown(t *testing.T) {
	file := func(logical *thrifts.LogicalType, converted *thrifts.ConvertedType) []byte {
		pages, footer := crafted(t, seven)
		footer.Schema[1].LogicalType, footer.Schema[1].ConvertedType = logical, converted
		// In field 10, member 14 of the union becomes member 99.
		return withFooter(pages, bytes.Replace(thriftBytes(t, footer), []byte("\xec\x00\x00"), []byte("\x0c\xc6\x01\x00\x00"), 1))
	}
	future := &thrifts.LogicalType{UUID: &thrifts.UUIDType{}}
	expect(t, fileOf("unknown", file(future, nil)), "v=7")
	expect(t, fileOf("with an older type", file(future, new(thrifts.ConvertedType_DATE))), "v=1970-01-08")
	expect(t, fileOf("an unknown older type", file(nil, new(thrifts.ConvertedType(99)))), "v=7")
	expect(t, fileOf("unfitting", file(&thrifts.LogicalType{STRING: &thrifts.StringType{}}, nil)), "v=7")
	expectError(t, "a decimal", file(&thrifts.LogicalType{DECIMAL: &thrifts.DecimalType{Scale: 2, Precision: 30}}, nil), "Decimal(precision=30, scale=2) cannot be applied")
}

func TestParquetLZ4AndLZO(t *testing.T) {
	long := strings.Repeat("pear", 100_000) // Hadoop cuts it into several chunks
	expect(t, sample("spark-lz4.parquet"), "id=0 v="+long, "id=1 v="+long)

	bare := make([]byte, len(long))
	bare = bare[:must(lz4.CompressBlock([]byte(long), bare, nil))]
	body := make([]byte, len(long))
	if err := decompressPage(compress.Codecs.Lz4, body, bare); err != nil || string(body) != long {
		t.Errorf("a bare block: %v", err)
	}
	if decompressPage(compress.Codecs.Lz4, body, bare[:len(bare)-1]) == nil || decompressPage(compress.Codecs.Lz4, make([]byte, len(long)+1), bare) == nil {
		t.Error("a block of the wrong size is accepted")
	}

	// parquet-java stores what Hadoop's codec writes.
	text := must(readHead(sample("compressed/hadoop.gz"), &Options{}, &Layout{Compression: "gzip"}, 1<<24))
	body = make([]byte, len(text))
	if err := decompressPage(compress.Codecs.Lzo, body, must(os.ReadFile("testdata/compressed/hadoop.lzo_deflate"))); err != nil || !bytes.Equal(body, text) {
		t.Errorf("LZO: %v", err)
	}
}

func TestParquetDeltasOfOtherWriters(t *testing.T) {
	var wide, fixed []string
	for i := range 200 {
		wide = append(wide, fmt.Sprint("v=", []int{math.MaxInt32 - i, math.MinInt32 + i}[i%2]))
		if fixed = append(fixed, ""); i%3 != 0 && (i <= 50 || i >= 150) {
			fixed[i] = fmt.Sprintf("v=a%03d", i)
		}
	}
	expect(t, sample("duckdb-deltas.parquet"), wide...)
	expect(t, sample("pyarrow-deltas.parquet"), fixed...)
	expect(t, sample("spark-v2.parquet"), "v=-2.00 a=[0,null]", "a=[1,null]", "v=0.50 a=[2,null]")
}

// Spark has written what it means by each date and time into the want_ columns.
func TestParquetInSparksCalendars(t *testing.T) {
	for _, name := range []string{"legacy-int96", "legacy-micros", "legacy-millis", "legacy-dates-only", "corrected"} {
		rows, err := readInSplits(sample("spark-"+name+".parquet"), Options{}, 1<<20)
		if err != nil || len(rows) != 7 {
			t.Fatalf("%s: %d rows, %v", name, len(rows), err)
		}
		for _, row := range rows {
			got := map[string]string{}
			row, clock, _ := strings.Cut(row, " want_ntz=")
			for pair := range strings.SplitSeq(row, " ") {
				field, value, _ := strings.Cut(pair, "=")
				got[field] = value
			}
			for field, want := range map[string]string{
				"d": got["want_d"], "nested": `[{"d":"` + got["want_d"] + `"}]`, "ntz": strings.Replace(clock, " ", "T", 1) + "Z",
				"t": time.UnixMicro(must(strconv.ParseInt(got["want_t"], 10, 64))).UTC().Format(time.RFC3339Nano),
			} {
				if got[field] != want {
					t.Errorf("%s: %s is %s, want %s", name, field, got[field], want)
				}
			}
		}
	}
	elsewhere := bytes.Replace(must(os.ReadFile("testdata/spark-legacy-micros.parquet")), []byte("Asia/Kolkata"), []byte("Mars/Olympus"), 1)
	expectError(t, "an unknown zone", elsewhere, `zone "Mars/Olympus" is not known`)
}

func TestParquetFootersThatNameACalendar(t *testing.T) {
	const hybrid, proleptic = "v=0001-01-01", "v=0000-12-30"
	for keys, want := range map[string]string{
		"org.apache.spark.version=2.4.8": hybrid, "org.apache.spark.version=3.0.0": proleptic, "org.apache.spark.version=10.0.0": proleptic,
		"org.apache.spark.version=3.0.0 org.apache.spark.legacyDateTime=": hybrid, "org.apache.spark.sql.parquet.row.metadata={}": hybrid,
		"writer.date.proleptic=false": hybrid, "writer.date.proleptic=true": proleptic, "other=": proleptic,
	} {
		firstHybridDay := int32(-719164)
		pages, footer := crafted(t, craftedPage{1, thrifts.Encoding_PLAIN, string(binary.LittleEndian.AppendUint32([]byte(oneValue), uint32(firstHybridDay)))})
		footer.Schema[1].ConvertedType, footer.CreatedBy = new(thrifts.ConvertedType_DATE), new("parquet-mr version 1.10.1")
		for pair := range strings.SplitSeq(keys, " ") {
			key, value, _ := strings.Cut(pair, "=")
			footer.KeyValueMetadata = append(footer.KeyValueMetadata, &thrifts.KeyValue{Key: key, Value: &value})
		}
		expect(t, fileOf(keys, withFooter(pages, thriftBytes(t, footer))), want)
	}
}
