package sources

import (
	"bytes"
	"fmt"
	"testing"

	thrifts "github.com/xitongsys/parquet-go/parquet"
	"github.com/xitongsys/parquet-go/types"
	"github.com/xitongsys/parquet-go/writer"
)

type otherPoint struct {
	X    *float64 `parquet:"name=x, type=DOUBLE"`
	Tags []string `parquet:"name=tags, type=LIST, valuetype=BYTE_ARRAY, valueconvertedtype=UTF8"`
}

type otherRow struct {
	ID     int64            `parquet:"name=id, type=INT64, encoding=DELTA_BINARY_PACKED"`
	Small  int32            `parquet:"name=small, type=INT32, convertedtype=INT_8"`
	Count  int32            `parquet:"name=count, type=INT32, encoding=DELTA_BINARY_PACKED"`
	Big    int32            `parquet:"name=big, type=INT32, convertedtype=UINT_32"`
	OK     bool             `parquet:"name=ok, type=BOOLEAN"`
	Ratio  float32          `parquet:"name=ratio, type=FLOAT, encoding=BYTE_STREAM_SPLIT"`
	City   *string          `parquet:"name=city, type=BYTE_ARRAY, convertedtype=UTF8, encoding=PLAIN_DICTIONARY"`
	Name   string           `parquet:"name=name, type=BYTE_ARRAY, convertedtype=UTF8, encoding=DELTA_BYTE_ARRAY"`
	Note   string           `parquet:"name=note, type=BYTE_ARRAY, convertedtype=UTF8, encoding=DELTA_LENGTH_BYTE_ARRAY"`
	Never  *int64           `parquet:"name=never, type=INT64, encoding=RLE_DICTIONARY"`
	Price  string           `parquet:"name=price, type=FIXED_LEN_BYTE_ARRAY, convertedtype=DECIMAL, scale=2, precision=20, length=12"`
	Day    int32            `parquet:"name=day, type=INT32, convertedtype=DATE"`
	At     int64            `parquet:"name=at, type=INT64, logicaltype=TIMESTAMP, logicaltype.isadjustedtoutc=true, logicaltype.unit=NANOS"`
	Bare   []int32          `parquet:"name=bare, type=INT32, repetitiontype=REPEATED"`
	Scores map[string]int32 `parquet:"name=scores, type=MAP, convertedtype=MAP, keytype=BYTE_ARRAY, keyconvertedtype=UTF8, valuetype=INT32"`
	Point  *otherPoint      `parquet:"name=point"`
}

// otherRowAt returns a row, and how it should be read.
func otherRowAt(i int32) (otherRow, string) {
	row := otherRow{
		ID: int64(i) << 40, Small: -i % 128, Count: i * i, Big: -1, OK: i%3 == 0, Ratio: float32(i) + 0.5, Name: fmt.Sprint("né-", i),
		Price: types.StrIntToBinary(fmt.Sprint(-100*i-125), "BigEndian", 12, true), Day: i % 9, At: 1,
	}
	city, nested := "", "bare=[] scores={}"
	if i%7 == 0 && i < 600 { // so the later pages have only nulls
		row.City, row.Note, row.Bare, row.Scores = new("Paris"), "x", []int32{i, 2}, map[string]int32{"k": i}
		row.Point = &otherPoint{Tags: []string{"a", ""}}
		city, nested = " city=Paris", fmt.Sprintf(`bare=[%d,2] scores={"k":%d} point={"x":null,"tags":["a",""]}`, i, i)
	}
	return row, fmt.Sprintf("id=%d small=%d count=%d big=4294967295 ok=%t ratio=%d.5%s name=né-%d note=%s price=-%d.25 day=1970-01-0%d at=1970-01-01T00:00:00.000000001Z %s",
		row.ID, row.Small, row.Count, row.OK, i, city, i, row.Note, i+1, i%9+1, nested)
}

// xitongsys/parquet-go shares no code with the library whose decoders we use. Its LZ4 is the frame format.
func TestParquetOfAnotherWriter(t *testing.T) {
	for _, codec := range []string{"UNCOMPRESSED", "SNAPPY", "GZIP", "LZ4", "ZSTD"} {
		var data bytes.Buffer
		var want []string
		w := must(writer.NewParquetWriterFromWriter(&data, new(otherRow), 1))
		w.CompressionType, w.PageSize = must(thrifts.CompressionCodecFromString(codec)), 2<<10
		for i := range int32(1500) {
			row, text := otherRowAt(i)
			must(0, w.Write(row))
			if want = append(want, text); i%1000 == 999 {
				must(0, w.Flush(true))
			}
		}
		must(0, w.WriteStop())
		expect(t, fileOf(codec, data.Bytes()), want...)
	}
}
