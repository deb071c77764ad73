package orc

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// The tests in sources read the files of real writers. These have what no writer makes.

// smallMemory refuses any large piece.
type smallMemory struct{}

func (smallMemory) GiveBack(int64) {}
func (smallMemory) Room() int64    { return 1 << 20 }
func (smallMemory) Take(size int64, _ string) error {
	if size > 1<<20 {
		return errors.New("it lacks memory")
	}
	return nil
}

// integers returns a message whose fields are numbered from 1.
func integers(values ...uint64) (message []byte) {
	for i, value := range values {
		message = append(message, integer(i+1, value)...)
	}
	return message
}

func integer(number int, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, protowire.Number(number), protowire.VarintType), value)
}

func nested(number int, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, protowire.Number(number), protowire.BytesType), slices.Concat(parts...))
}

func fileWith(stripes, footer, postscript []byte) []byte {
	postscript = slices.Concat(integer(1, uint64(len(footer))), postscript, nested(8000, []byte(Magic)))
	return slices.Concat([]byte(Magic), stripes, footer, postscript, []byte{byte(len(postscript))})
}

// oneColumn returns a file of bare values, given its data and length streams in hex.
func oneColumn(kind Kind, encoding []byte, rows uint64, dataHex, lengthsHex string) []byte {
	data, _ := hex.DecodeString(dataHex)
	lengths, _ := hex.DecodeString(lengthsHex)
	footer := slices.Concat(nested(1, integers(uint64(dataStream), 0, uint64(len(data)))),
		nested(1, integers(uint64(lengthStream), 0, uint64(len(lengths)))), nested(2, encoding))
	entry := integers(uint64(len(Magic)), 0, uint64(len(data)+len(lengths)), uint64(len(footer)), rows)
	return fileWith(slices.Concat(data, lengths, footer), slices.Concat(nested(3, entry), nested(4, integers(uint64(kind))), integer(6, rows)), nil)
}

// readAll takes each value of a file of oneColumn.
func readAll(data []byte) error {
	file, err := Open(Input{Data: bytes.NewReader(data), Size: int64(len(data)), Memory: smallMemory{}})
	if err != nil {
		return err
	}
	part := file.Parts(0, int64(len(data)))[0]
	rows, err := file.Read(part, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	for row := int64(0); row < part.Rows && rows.Err() == nil; row++ {
		switch column := rows.Root; file.Root.Kind {
		case String:
			column.Bytes()
		case Decimal:
			column.Decimal()
		default:
			column.Int16()
		}
	}
	return rows.Finish()
}

func TestDamageIsNamed(t *testing.T) {
	v1, v2 := integers(directV1), integers(directV2)
	const fiveOnes, huge = "0202", "ff" + "8080808080808001"
	if err := readAll(oneColumn(Short, v2, 5, fiveOnes, "")); err != nil {
		t.Fatal(err)
	}
	var deep []byte
	for id := range uint64(MaxDepth + 2) {
		deep = append(deep, nested(4, integers(uint64(List), id+1))...)
	}
	anInt := nested(4, integers(uint64(Int)))
	for _, c := range []struct {
		phrase string
		file   []byte
	}{
		{"more values than its stripe has rows", oneColumn(Short, v2, 4, fiveOnes, "")},
		{"ends early", oneColumn(Short, v2, 1<<50, fiveOnes, "")},
		{"ends early", oneColumn(String, v1, 1, "41", huge)},
		{"ends early", oneColumn(String, integers(dictionaryV1, 1<<50), 1, "ff00", "ff00")},
		{"outside its dictionary", oneColumn(String, integers(dictionaryV1, 1), 1, "ff01", "ff00")},
		{"its type cannot hold", oneColumn(Short, v1, 1, huge, "")},
		{"its type cannot have", oneColumn(Short, integers(dictionaryV2), 5, fiveOnes, "")},
		{"more than 64 bits", oneColumn(Short, v1, 1, strings.Repeat("ff", 12), "")},
		{"too short", oneColumn(Short, v2, 1, "c2000202", "")},
		{"patches of more than 64 bits", oneColumn(Short, v2, 1, "80001f01", "")},
		{"patch outside its run", oneColumn(Short, v2, 1, "800000010000c0", "")},
		{"too many digits", oneColumn(Decimal, v1, 1, strings.Repeat("ff", 50), "")},
		{"has no types", fileWith(nil, integer(6, 0), nil)},
		{"do not form a tree", fileWith(nil, nested(4, integers(uint64(List), 0)), nil)},
		{"more than 256 levels", fileWith(nil, append(deep, anInt...), nil)},
		{"type number 19", fileWith(nil, nested(4, integers(19)), nil)},
		{"counts 7 rows", fileWith(nil, slices.Concat(anInt, integer(6, 7)), nil)},
		{"stripe 1 is not where", fileWith(nil, slices.Concat(anInt, nested(3, integers(3, 0, 1<<62, 1, 0))), nil)},
		{"Brotli", fileWith(nil, anInt, integer(2, 6))},
		{"the limit is 64 MiB", fileWith(nil, anInt, slices.Concat(integer(2, 1), integer(3, 1<<40)))},
	} {
		if err := readAll(c.file); !strings.Contains(fmt.Sprint(err), c.phrase) {
			t.Errorf("got %v, want %q", err, c.phrase)
		}
	}
}
