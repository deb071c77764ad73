package sources

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hbulk/hbulk/internal/hbase/codec"
)

// HBaseExport is the format of the SequenceFiles that HBase's Export writes. A record has two fields of
// bytes: the row key, and the row's cells as HBase serialises a Result.
const HBaseExport = "hbase-export"

// A SequenceFile has records, whose values may each be compressed, or else compressed blocks.
//
//	header   magic | version | key class | value class | compressed? | in blocks? | codec | metadata | mark
//	record   now and then, -1 and the mark | int32 size | int32 size of the key | key | value
//	block    -1 and the mark | count | sizes of the keys | keys | sizes of the values | values
//
// Each of a block's four parts is compressed, and follows its size. Those numbers are Hadoop's varints.

const (
	sequenceMagic   = "SEQ"
	sequenceVersion = 6
	sequenceEscape  = "\xff\xff\xff\xff"

	exportKeyClass   = "org.apache.hadoop.hbase.io.ImmutableBytesWritable"
	exportValueClass = "org.apache.hadoop.hbase.client.Result"
)

// sequenceCodecs go by the last part of a class's name, in lower case. HBase has classes of its own for Hadoop's framings.
var sequenceCodecs = map[string]func(*budget) expander{
	"defaultcodec": zlibExpander, "deflatecodec": zlibExpander, "gzipcodec": gzipExpander, "reusablestreamgzipcodec": gzipExpander,
	"bzip2codec": bzip2Expander, "zstandardcodec": zstdExpander, "zstdcodec": blockStreamExpander(codec.Zstd),
	"snappycodec": blockStreamExpander(codec.Snappy), "lz4codec": blockStreamExpander(codec.LZ4), "lzocodec": blockStreamExpander(codec.LZO),
}

var errSequenceSizes = errors.New("it is damaged: its sizes do not fit its data")

// isSequenceFile looks on to the name of the key's class, since Hive's text can begin with the magic.
func isSequenceFile(front []byte) bool {
	rest, found := bytes.CutPrefix(front, []byte(sequenceMagic))
	return found && len(rest) > 0 && rest[0] <= sequenceVersion && (rest[0] == sequenceVersion || !isPlainText(front))
}

// sequenceFile is a file whose header has been read.
type sequenceFile struct {
	*markedFile
	mark   []byte // with the escape before it
	blocks bool
	expand expander
	stored growingBuffer
	parts  [4]growingBuffer
}

func openSequenceFile(file File) (*sequenceFile, error) {
	const what = "one of its rows or blocks"
	f := &sequenceFile{markedFile: newMarkedFile(file), expand: noExpander(nil), stored: newGrowingBuffer(file.budget, what)}
	for i := range f.parts {
		f.parts[i] = newGrowingBuffer(file.budget, what)
	}
	switch front, _ := f.take(int64(len(sequenceMagic)+1), nil); {
	case !bytes.HasPrefix(front, []byte(sequenceMagic)):
		return nil, errors.New("it is not a SequenceFile, as the parts of HBase's Export are")
	case front[len(sequenceMagic)] != sequenceVersion:
		return nil, fmt.Errorf("it is a SequenceFile of version %d, and only version %d can be read", front[len(sequenceMagic)], sequenceVersion)
	}
	key, keyErr := f.readText()
	value, valueErr := f.readText()
	codecClass, restErr := f.readRestOfHeader()
	switch err := cmp.Or(keyErr, valueErr, restErr); {
	case err != nil:
		return nil, fmt.Errorf("its SequenceFile header cannot be read: %w", err)
	case key != exportKeyClass || value != exportValueClass:
		return nil, fmt.Errorf("it is a SequenceFile of %.100q and %.100q, and only those of HBase's Export can be read: "+
			"%s; hadoop fs -text prints it as text", key, value, saveAsText)
	case codecClass == "":
		return f, nil
	}
	newExpander := sequenceCodecs[strings.ToLower(codecClass[strings.LastIndexByte(codecClass, '.')+1:])]
	if newExpander == nil {
		return nil, fmt.Errorf("its codec %.100q cannot be read: export the table with another, such as SnappyCodec or DefaultCodec", codecClass)
	}
	f.expand = newExpander(file.budget)
	return f, nil
}

// readRestOfHeader returns the codec's class, if there is one.
func (f *sequenceFile) readRestOfHeader() (codecClass string, err error) {
	flags, err := f.take(2, nil)
	if err != nil {
		return "", err
	}
	if f.blocks = flags[1] != 0; flags[0] != 0 {
		if codecClass, err = f.readText(); err != nil {
			return "", err
		}
	}
	entries, err := f.readSize()
	for i := int64(0); i < 2*entries && err == nil; i++ {
		_, err = f.readText()
	}
	if err != nil {
		return "", err
	}
	mark, err := f.take(syncSize, nil)
	f.mark = append([]byte(sequenceEscape), mark...)
	return codecClass, err
}

func (f *sequenceFile) readSize() (int64, error) {
	word, err := f.take(4, nil)
	if err != nil {
		return 0, err
	}
	return int64(int32(binary.BigEndian.Uint32(word))), nil
}

// readSized returns bytes that follow their size. They are valid until the next read.
func (f *sequenceFile) readSized() ([]byte, error) {
	size, err := readHadoopCount(f)
	if err != nil {
		return nil, err
	}
	return f.take(size, &f.stored)
}

func (f *sequenceFile) readText() (string, error) {
	const longest = 1 << 10 // of a class's name
	text, err := f.readSized()
	return string(text[:min(len(text), longest)]), err
}

// readHadoopCount reads a varint that is not negative. Its first byte is the number, or says how many follow.
func readHadoopCount(from io.ByteReader) (count int64, err error) {
	first, err := from.ReadByte()
	if first < 0x80 {
		return int64(first), err
	}
	if first < 0x8c || first > 0x8f {
		return 0, errSequenceSizes
	}
	for i := first; i < 0x90 && err == nil; i++ {
		var next byte
		next, err = from.ReadByte()
		count = count<<8 | int64(next)
	}
	return count, err
}

// atMark reports whether a mark comes next.
func (f *sequenceFile) atMark() bool {
	next, _ := f.in.Peek(len(f.mark))
	return bytes.Equal(next, f.mark)
}

// visitRecord is given a record's key and value, and returns false to stop.
type visitRecord func(key, value []byte) bool

func (f *sequenceFile) readRecord(visit visitRecord) error {
	size, sizeErr := f.readSize()
	keySize, keyErr := f.readSize()
	switch {
	case sizeErr != nil || keyErr != nil:
		return cmp.Or(sizeErr, keyErr)
	case size == -1 && f.left() < syncSize:
		return errEndsInside
	case keySize < 0 || keySize > size:
		return errSequenceSizes
	}
	stored, err := f.take(size, &f.stored)
	if err != nil {
		return err
	}
	value, err := f.expand(&f.parts[0], stored[keySize:])
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	visit(stored[:keySize], value)
	return nil
}

func (f *sequenceFile) readBlock(visit visitRecord) error {
	count, err := readHadoopCount(f)
	if err != nil {
		return err
	}
	var parts [len(f.parts)]*bytes.Buffer
	for i := range parts {
		stored, err := f.readSized()
		if err != nil {
			return err
		}
		part, err := f.expand(&f.parts[i], stored)
		if err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		parts[i] = bytes.NewBuffer(part)
	}
	keySizes, keys, valueSizes, values := parts[0], parts[1], parts[2], parts[3]
	for range count {
		keySize, keyErr := readHadoopCount(keySizes)
		valueSize, valueErr := readHadoopCount(valueSizes)
		if keyErr != nil || valueErr != nil || keySize > int64(keys.Len()) || valueSize > int64(values.Len()) {
			return errSequenceSizes
		}
		if !visit(keys.Next(int(keySize)), values.Next(int(valueSize))) {
			return nil
		}
	}
	if keySizes.Len()+keys.Len()+valueSizes.Len()+values.Len() > 0 {
		return errSequenceSizes
	}
	return nil
}

// readNext reads a record or a block, and the mark before it.
func (f *sequenceFile) readNext(visit visitRecord) error {
	marked := f.atMark()
	if marked {
		f.seek(f.at + int64(len(f.mark)))
	}
	switch {
	case marked && (f.atMark() || (f.left() == 0 && !f.blocks)): // a writer can be asked for a mark at any time
		return nil
	case !f.blocks:
		return f.readRecord(visit)
	case marked:
		return f.readBlock(visit)
	case f.left() < int64(len(f.mark)):
		return errEndsInside
	}
	return errors.New("it is damaged: it does not begin with a sync mark")
}

func describeSequenceFile(file File, _ *Options, _ []string, layout *Layout) error {
	layout.Fields = []Field{{Name: "row", Type: Bytes}, {Name: "result", Type: Bytes}}
	_, err := openSequenceFile(file)
	return err
}

// readSequenceFile reads from the first mark in the split to the first beyond it. The header's end counts as one.
func readSequenceFile(r *request) (Extent, error) {
	f, err := openSequenceFile(r.file)
	if err != nil {
		return Extent{Start: r.split.Start}, err
	}
	if r.split.Start > f.at {
		f.find(f.mark, r.split.Start)
	}
	extent := Extent{Start: f.at, End: f.at}
	record, large := Record{Values: make([][]byte, 2)}, claim{budget: r.file.budget, what: "one of its rows"}
	var stopped error
	visit := func(key, value []byte) bool {
		extent.Lines++
		record.Line, record.Values[0], record.Values[1] = extent.Lines, key[min(len(key), 4):], value // a key follows its size
		if stopped = large.raise((copies - 1) * int64(len(value))); stopped == nil {
			stopped = r.emit(&record)
		}
		return stopped == nil
	}
	for ; f.left() > 0 && stopped == nil; extent.End = f.at {
		if f.at >= r.split.End && (f.at == extent.Start || f.atMark()) {
			break
		}
		if err := f.readNext(visit); err != nil {
			return extent, damageAt(extent, "record or block", extent.End, err)
		}
	}
	return extent, stopped
}
