package sources

import (
	"bytes"
	"encoding/binary"
	"errors"

	flatbuffers "github.com/google/flatbuffers/go"
)

// checkArrowFooter fails if a message follows the last one that the footer lists. An Arrow file has
// no count of its rows, so that is the only sign of a list that has lost its end.
func checkArrowFooter(file File) error {
	// The places of the two lists in Footer, and the layout of a Block, as File.fbs has them.
	const dictionaries, batches, blockSize, metadataSizeAt, bodySizeAt = 8, 10, 24, 8, 16
	footer := make([]byte, footerSize(file, arrowMagic))
	footerStart := file.Size - int64(len(footer)+4+len(arrowMagic))
	if _, err := file.Data.ReadAt(footer, footerStart); err != nil {
		return err
	}
	table := flatbuffers.Table{Bytes: footer, Pos: flatbuffers.GetUOffsetT(footer)}
	var end int64
	for _, list := range []flatbuffers.VOffsetT{dictionaries, batches} {
		field := flatbuffers.UOffsetT(table.Offset(list))
		for i := 0; field != 0 && i < table.VectorLen(field); i++ {
			block := table.Vector(field) + flatbuffers.UOffsetT(i*blockSize)
			end = max(end, table.GetInt64(block)+int64(table.GetInt32(block+metadataSizeAt))+table.GetInt64(block+bodySizeAt))
		}
	}
	if end == 0 { // the schema is all that there should be
		end = arrowMessageEnd(file, 8, footerStart)
	}
	if end > 0 && arrowMessageEnd(file, end, footerStart) > 0 {
		return errors.New("its footer is damaged, and lists fewer batches than the file holds")
	}
	return nil
}

// arrowMessageEnd returns the end of the metadata of the message that follows an offset, after any
// padding and before the limit. It returns 0 if there is none.
func arrowMessageEnd(file File, offset, limit int64) int64 {
	front := make([]byte, max(min(limit-offset, 128), 0))
	n, _ := file.Data.ReadAt(front, offset) // File.use reports a failure
	rest := front[:n]
	for bytes.HasPrefix(rest, []byte{0, 0, 0, 0}) {
		rest = rest[4:]
	}
	if rest = bytes.TrimPrefix(rest, []byte(arrowContinuation)); len(rest) < 4 || binary.LittleEndian.Uint32(rest) == 0 {
		return 0
	}
	return offset + int64(n-len(rest)) + 4 + int64(binary.LittleEndian.Uint32(rest))
}
