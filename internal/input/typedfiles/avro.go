package typedfiles

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/snappy"
)

// AvroMark is the sync marker of the files that are made here.
const AvroMark = "\x9b\x17\xe2\x40\x7c\xa5\x03\xd8\x61\xfe\x2a\xb4\x55\xc9\x0d\x86"

// AppendAvroText appends a string or bytes. A number is as binary.AppendVarint has it.
func AppendAvroText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// AvroHeader returns the start of a container file whose blocks come from AppendAvroBlock.
func AvroHeader(schema string) []byte {
	header := []byte("Obj\x01\x04")
	for _, text := range []string{"avro.schema", schema, "avro.codec", "snappy", ""} {
		header = AppendAvroText(header, text)
	}
	return append(header, AvroMark...)
}

// AppendAvroBlock appends encoded rows, compressed with Snappy.
func AppendAvroBlock(dst []byte, count int64, rows []byte) []byte {
	stored := binary.BigEndian.AppendUint32(snappy.Encode(nil, rows), crc32.ChecksumIEEE(rows))
	return append(AppendAvroText(binary.AppendVarint(dst, count), string(stored)), AvroMark...)
}
