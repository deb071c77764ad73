package sources

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The layout of a Block, as File.fbs has it.
const arrowBlockSize, blockMetadataSizeAt, blockBodySizeAt = 24, 8, 16

// arrowFooter lists the messages of an Arrow file.
type arrowFooter struct {
	flatTable
	file  File
	check *arrowCheck
}

// readArrowFooter checks the schema and the dictionaries.
func readArrowFooter(file File) (f arrowFooter, err error) {
	size := footerSize(file, arrowMagic)
	start := file.Size - size - int64(4+len(arrowMagic))
	if size == 0 || start < 0 {
		return f, errors.New("it is not a whole Arrow file, and may be cut short: it has no footer")
	}
	if err := file.budget.take(2*size, "its footer"); err != nil { // the library has a copy of its own
		return f, err
	}
	data := make([]byte, size)
	if _, err := file.Data.ReadAt(data, start); err != nil {
		return f, err
	}
	f = arrowFooter{flatTable: rootTable(data), file: file, check: &arrowCheck{}}
	if err := cmp.Or(f.checkList(footerPairsAt), f.checkList(footerDictionariesAt), f.checkList(footerBatchesAt)); err != nil {
		return f, err
	}
	err = f.check.schema(f.child(footerSchemaAt))
	first, count := f.list(footerDictionariesAt)
	for i := flatbuffers.UOffsetT(0); i < count && err == nil; i++ {
		err = f.checkBlock(first + i*arrowBlockSize)
	}
	return f, err
}

func (f arrowFooter) checkBatch(number int) error {
	first, _ := f.list(footerBatchesAt)
	return f.checkBlock(first + flatbuffers.UOffsetT(number*arrowBlockSize))
}

// checkBlock spares a second read of the metadata where there are no views, whose counts the library trusts.
func (f arrowFooter) checkBlock(block flatbuffers.UOffsetT) error {
	if len(f.check.views) == 0 {
		return nil
	}
	size := int64(f.GetUint32(block + blockMetadataSizeAt))
	data, err := io.ReadAll(io.NewSectionReader(f.file.Data, max(f.GetInt64(block), 0), min(size, maxArrowMetadata)))
	if err != nil {
		return err
	}
	return f.check.message(rootTable(bytes.TrimPrefix(data, []byte(arrowContinuation))[4:])) // after its size
}

// checkComplete fails if a message follows the last one that the footer lists. An Arrow file has
// no count of its rows, so that is the only sign of a list that has lost its end.
func (f arrowFooter) checkComplete() error {
	file, footerStart := f.file, f.file.Size-int64(len(f.Bytes)+4+len(arrowMagic))
	var end int64
	for _, list := range []flatbuffers.VOffsetT{footerDictionariesAt, footerBatchesAt} {
		first, count := f.list(list)
		for i := range count {
			block := first + i*arrowBlockSize
			end = max(end, f.GetInt64(block)+int64(f.GetInt32(block+blockMetadataSizeAt))+f.GetInt64(block+blockBodySizeAt))
		}
	}
	if end == 0 { // the schema is all that there should be
		end = arrowMessageEnd(file, 8, footerStart)
	}
	if end > 0 && arrowMessageEnd(file, end, footerStart) > 0 {
		return errors.New("its footer is damaged, and lists fewer batches than the file holds")
	}
	return refuseJoined(file, "Arrow", arrowMagic, end, footerStart)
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
