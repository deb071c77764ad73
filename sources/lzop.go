package sources

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"io"

	"github.com/hbulk/hbulk/internal/hbase/codec"
)

// The lzop command and Hadoop's LzopCodec write a header, blocks, and a zero.
//
//	block   size of its text | stored size | checksums | bytes, which are compressed if that made them fewer

const (
	lzopMagic    = "\x89LZO\x00\r\n\x1a\n"
	maxLzopBlock = 64 << 20
)

// The flags of a header.
const (
	lzopTextAdler   = 0x1
	lzopStoredAdler = 0x2
	lzopExtraField  = 0x40
	lzopTextCRC     = 0x100
	lzopStoredCRC   = 0x200
	lzopFilter      = 0x800
)

type lzopText struct {
	stored      *bufio.Reader
	flags       uint32
	block, text growingBuffer
	unread      []byte
}

func openLzop(stored *bufio.Reader, memory *budget) (io.ReadCloser, error) {
	const what = "one of its compressed blocks"
	z := &lzopText{stored: stored, block: newGrowingBuffer(memory, what), text: newGrowingBuffer(memory, what)}
	return z, z.readHeader()
}

func (z *lzopText) readHeader() error {
	// After the magic come three versions, the method, the level, the flags, a mode, a time, a name and a checksum.
	var header struct {
		Magic                     [len(lzopMagic)]byte
		Version, Library, Needs   uint16
		Method, Level             byte
		Flags, Mode, Time, Period uint32
		NameSize                  byte
	}
	switch err := binary.Read(z.stored, binary.BigEndian, &header); {
	case err != nil:
		return noEOF(err)
	case string(header.Magic[:]) != lzopMagic:
		return errors.New("other data follows its end")
	case header.Version < 0x0940 || header.Method < 1 || header.Method > 3 || header.Flags&(lzopFilter|lzopExtraField) != 0:
		return errors.New("it has a version, a method or a filter that cannot be read: decompress it with lzop -d")
	}
	z.flags = header.Flags
	_, err := z.stored.Discard(int(header.NameSize) + 4)
	return noEOF(err)
}

func (z *lzopText) Read(buffer []byte) (int, error) {
	for len(z.unread) == 0 {
		size, err := readUint32(z.stored)
		if err != nil {
			return 0, noEOF(err)
		}
		if size > 0 {
			err = z.readBlock(size)
		} else if _, err = z.stored.Peek(1); err == nil { // files have been joined
			err = z.readHeader()
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(buffer, z.unread)
	z.unread = z.unread[n:]
	return n, nil
}

func (z *lzopText) readBlock(size int64) error {
	storedSize, err := readUint32(z.stored)
	if err != nil {
		return noEOF(err)
	}
	if size > maxLzopBlock || storedSize > size {
		return errBlockSizes
	}
	sums := map[uint32]int64{}
	for _, flag := range []uint32{lzopTextAdler, lzopTextCRC, lzopStoredAdler, lzopStoredCRC} {
		if z.flags&flag != 0 && (storedSize < size || flag == lzopTextAdler || flag == lzopTextCRC) {
			if sums[flag], err = readUint32(z.stored); err != nil {
				return noEOF(err)
			}
		}
	}
	block, err := z.block.read(z.stored, storedSize)
	if err != nil {
		return err
	}
	text := block
	if storedSize < size {
		if text, err = z.text.resize(size); err != nil {
			return err
		}
		if n, err := codec.LZO.DecompressChunk(text, block); err != nil || n != len(text) {
			return errBlockSizes
		}
	}
	for flag, stated := range sums {
		data, sum := text, adler32.Checksum
		if flag == lzopStoredAdler || flag == lzopStoredCRC {
			data = block
		}
		if flag == lzopTextCRC || flag == lzopStoredCRC {
			sum = crc32.ChecksumIEEE
		}
		if int64(sum(data)) != stated {
			return errors.New("one of its blocks does not match its checksum, so it is damaged")
		}
	}
	z.unread = text
	return nil
}

func (z *lzopText) Close() error {
	z.block.release()
	z.text.release()
	return nil
}
