package sources

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An Avro container file is a header and blocks. Its numbers are zigzag varints.
//
//	header   magic | a map of names to bytes, with the schema and the codec | mark
//	block    count of rows | size | the rows, compressed together | mark

const (
	avroMagic = "Obj\x01"
	// A parsed schema takes up to so many times the size of its text.
	avroSchemaGrowth = 32
	// mostEmptyRows bounds a block of rows that take no bytes, since its size does not.
	mostEmptyRows = 1 << 20
)

var avroCodecs = map[string]func(*budget) expander{
	"null": noExpander, "deflate": flateExpander, "snappy": checkedSnappyExpander,
	"bzip2": bzip2Expander, "xz": xzExpander, "zstandard": zstdExpander,
}

var errNoSyncMark = errors.New("it is damaged: no sync marker follows it")

// isAvro tells a header from Hive's text, which can begin with the magic. The header's first number counts its entries.
func isAvro(front []byte) bool {
	rest, found := bytes.CutPrefix(front, []byte(avroMagic))
	return found && (len(rest) == 0 || (rest[0] > 1 && rest[0] < '\t') || bytes.Contains(rest, []byte("\x16avro.schema")) || !isPlainText(rest))
}

// avroFile is a file whose header has been read.
type avroFile struct {
	*markedFile
	schema        *avroType
	mark          []byte
	expand        expander
	stored, plain growingBuffer
}

func openAvro(file File) (*avroFile, error) {
	const what = "one of its blocks"
	f := &avroFile{markedFile: newMarkedFile(file), stored: newGrowingBuffer(file.budget, what), plain: newGrowingBuffer(file.budget, what)}
	if magic, _ := f.take(int64(len(avroMagic)), nil); string(magic) != avroMagic {
		return nil, errors.New("it is not an Avro container file, which begins with Obj and holds its schema: " +
			"single messages, as Kafka has them, must be written to such a file first")
	}
	metadata, err := f.readHeader()
	if err != nil {
		return nil, fmt.Errorf("its Avro header cannot be read: %w", err)
	}
	name := cmp.Or(metadata["avro.codec"], "null")
	if avroCodecs[name] == nil {
		return nil, fmt.Errorf("its Avro codec %.40q cannot be read: write it with %s", name, oneOf(slices.Sorted(maps.Keys(avroCodecs))))
	}
	f.expand = avroCodecs[name](file.budget)
	text := metadata["avro.schema"]
	if err := file.budget.take(avroSchemaGrowth*int64(len(text)), "its schema"); err != nil {
		return nil, err
	}
	if f.schema, err = parseAvroSchema(text, metadata); err != nil {
		return nil, fmt.Errorf("its Avro schema cannot be read: %w", err)
	}
	return f, nil
}

// readHeader returns the entries that Avro, Spark and Hive have made.
func (f *avroFile) readHeader() (map[string]string, error) {
	const entrySize = 64
	metadata := map[string]string{}
	for {
		count, err := binary.ReadVarint(f)
		if count < 0 && err == nil { // the entries' size follows
			count = -count
			_, err = binary.ReadVarint(f)
		}
		if err != nil {
			return nil, err
		}
		if count == 0 {
			mark, err := f.take(syncSize, nil)
			f.mark = bytes.Clone(mark)
			return metadata, err
		}
		for range count {
			name, nameErr := f.readText()
			value, valueErr := f.readText()
			if err := cmp.Or(nameErr, valueErr); err != nil {
				return nil, err
			}
			if strings.HasPrefix(name, "avro.") || strings.HasPrefix(name, "org.apache.spark.") || strings.HasPrefix(name, "writer.") {
				if err := f.file.budget.take(int64(entrySize+len(name)+len(value)), "its header"); err != nil {
					return nil, err
				}
				metadata[name] = value
			}
		}
	}
}

func (f *avroFile) readText() (string, error) {
	size, err := binary.ReadVarint(f)
	if err != nil {
		return "", err
	}
	text, err := f.take(size, &f.stored)
	return string(text), err
}

// nextBlock returns a block's rows and their number.
func (f *avroFile) nextBlock() (rows []byte, count int64, err error) {
	count, countErr := binary.ReadVarint(f)
	size, sizeErr := binary.ReadVarint(f)
	switch {
	case countErr != nil || sizeErr != nil:
		return nil, 0, cmp.Or(countErr, sizeErr)
	case size > f.left()-syncSize:
		return nil, 0, errEndsInside
	case size < 0, size > max(int64(cap(f.stored.data)), markedBuffer) && !f.hasAt(f.at+size, f.mark): // before it costs memory
		return nil, 0, errNoSyncMark
	}
	stored, err := f.take(size+syncSize, &f.stored)
	if err != nil {
		return nil, 0, err
	}
	if !bytes.Equal(stored[size:], f.mark) {
		return nil, 0, errNoSyncMark
	}
	if rows, err = f.expand(&f.plain, stored[:size]); err != nil {
		return nil, 0, fmt.Errorf("it is damaged: %w", err)
	}
	if count < 0 || (count > int64(len(rows)) && (!f.schema.empty || count > mostEmptyRows)) || (count == 0 && len(rows) > 0) {
		return nil, 0, fmt.Errorf("it is damaged: it counts %d rows in %d bytes", count, len(rows))
	}
	return rows, count, nil
}

func describeAvro(file File, _ *Options, _ []string, layout *Layout) error {
	f, err := openAvro(file)
	if err != nil {
		return err
	}
	members, _ := f.schema.columns()
	if len(members) == 0 {
		return errors.New("its Avro schema is a record without fields")
	}
	for _, member := range members {
		field := member.of.field()
		field.Name = member.name
		layout.Fields = append(layout.Fields, field)
	}
	return nil
}

// readAvro reads the blocks that begin in the split.
func readAvro(r *request) (Extent, error) {
	extent := Extent{Start: r.split.Start}
	f, err := openAvro(r.file)
	if err != nil {
		return extent, err
	}
	switch {
	case r.split.Aligned && r.split.Start > f.at:
		f.seek(r.split.Start)
	case r.split.Start > f.at:
		f.find(f.mark, r.split.Start-syncSize)
		f.seek(min(f.at+syncSize, r.file.Size))
	}
	extent.Start = f.at
	rows, err := newAvroRows(f.schema, r)
	if err != nil {
		return extent, err
	}
	for extent.End = f.at; f.at < r.split.End; extent.End = f.at {
		block, count, err := f.nextBlock()
		rows.start(block)
		for ; count > 0 && err == nil; count-- {
			if err = rows.next(count == 1); err == nil {
				extent.Lines++
				rows.record.Line = extent.Lines
				if err := r.emit(&rows.record); err != nil {
					return extent, err
				}
			}
		}
		if err != nil {
			return extent, damageAt(extent, "Avro block", extent.End, err)
		}
	}
	return extent, nil
}
