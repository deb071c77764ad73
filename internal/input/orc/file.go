package orc

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// tailSize is read at once from a file's end. It holds most footers, and all of a small file.
	tailSize = 64 << 10
	// A remote file is read straight through a gap of up to this size, which is quicker than a new request.
	maxGap = 512 << 10
	// A parsed footer takes up to so many times its size, and each type or stripe so many bytes more.
	footerGrowth, entrySize = 8, 256

	javaWriter                       = 0
	unstatedCalendar, hybridCalendar = 0, 1
)

// File is an open file. It is for one goroutine.
type File struct {
	Root *Type
	// Hybrid says that days before 15 October 1582 are counted in the Julian calendar.
	Hybrid bool
	// ByJava says that Apache's Java library wrote the file, with the time zones of java.util.
	ByJava bool
	// BySpark says that Spark wrote the file. It stores instants in the columns of kind Timestamp.
	BySpark bool

	input     Input
	tail      []byte
	lastRead  int64  // where it ended
	codec     *codec // nil if the file is not compressed
	types     []*Type
	stripes   []stripe
	groupRows int64 // between the entries of an index; 0 if there is none
}

// stripe is a stripe's entry in the footer.
type stripe struct{ offset, indexSize, dataSize, footerSize, rows int64 }

func (s stripe) size() int64 { return s.indexSize + s.dataSize + s.footerSize }

type postscript struct {
	size, footerSize, compression, chunkSize int64
	statisticsSize                           int64 // between the last stripe and the footer
	version                                  []int64
}

// readPostscript reports whether a file's last bytes are a postscript.
func readPostscript(tail []byte) (p postscript, ok bool) {
	if len(tail) == 0 || int(tail[len(tail)-1]) >= len(tail) {
		return p, false
	}
	p.size = int64(tail[len(tail)-1]) + 1
	magic := ""
	err := eachField(tail[int64(len(tail))-p.size:len(tail)-1], func(f field) error {
		switch f.number {
		case 1:
			p.footerSize = f.value
		case 2:
			p.compression = f.value
		case 3:
			p.chunkSize = f.value
		case 4:
			return f.appendTo(&p.version)
		case 5, 7:
			p.statisticsSize = bounded(uint64(p.statisticsSize + f.value))
		case 8000:
			magic = string(f.bytes)
		}
		return nil
	})
	// The first writers put no magic here, and began with the footer's size, which is no text.
	return p, err == nil && (magic == Magic || (magic == "" && p.footerSize > 0 && tail[int64(len(tail))-p.size] == 1<<3))
}

// HasEnd reports whether a file ends as an ORC file does. Its first bytes could as well be text.
func HasEnd(data io.ReaderAt, size int64) bool {
	tail := make([]byte, min(size, 256))
	n, _ := data.ReadAt(tail, size-int64(len(tail)))
	_, ok := readPostscript(tail)
	return ok && n == len(tail)
}

// Open reads a file's footer. The memory for that is not given back.
func Open(input Input) (*File, error) {
	file, tail := &File{input: input}, make([]byte, min(input.Size, tailSize))
	if err := file.readAt(tail, input.Size-int64(len(tail))); err != nil {
		return nil, err
	}
	file.tail = tail
	p, ok := readPostscript(tail)
	footerStart := input.Size - p.size - p.footerSize
	if !ok || footerStart < 0 {
		return nil, errors.New("it is not a whole ORC file, and may be cut short or still being written: it has no footer")
	}
	if v := p.version; len(v) > 1 && !slices.Equal(v[:2], []int64{0, 11}) && !slices.Equal(v[:2], []int64{0, 12}) {
		return nil, fmt.Errorf("it has version %d.%d of ORC, and only 0.11 and 0.12 can be read: write it with orc.write.format=0.12", v[0], v[1])
	}
	var err error
	if file.codec, err = newCodec(p.compression, p.chunkSize, input.Memory); err != nil {
		return nil, err
	}
	err = file.withMessage(span{footerStart, p.footerSize}, "its footer", func(footer []byte) error {
		return file.readFooter(footer, footerStart)
	})
	if err != nil {
		return nil, err
	}
	return file, file.refuseJoined(footerStart - p.statisticsSize)
}

// refuseJoined finds files that were put end to end. The last one's footer could fit the first one's
// stripes, and the other rows would be lost.
func (file *File) refuseJoined(stripesEnd int64) error {
	statedEnd := int64(len(Magic))
	for _, s := range file.stripes {
		statedEnd = s.offset + s.size()
	}
	if stripesEnd <= statedEnd {
		return nil
	}
	start := make([]byte, len(Magic))
	if err := file.readAt(start, stripesEnd-statedEnd); err != nil || string(start) != Magic {
		return err
	}
	return errors.New("it is several ORC files end to end, as cat or getmerge leaves them: load the files that it was made of")
}

func (file *File) readFooter(footer []byte, footerStart int64) error {
	memory := file.input.Memory
	if err := memory.Take(footerGrowth*int64(len(footer)), "its footer"); err != nil {
		return err
	}
	var rows, writer, calendar int64
	var encryption []byte
	err := eachField(footer, func(f field) (err error) {
		switch f.number {
		case 3:
			var s stripe
			err = errors.Join(readIntegers(f.bytes, &s.offset, &s.indexSize, &s.dataSize, &s.footerSize, &s.rows), memory.Take(entrySize, "its footer"))
			file.stripes = append(file.stripes, s)
		case 4:
			t := &Type{id: len(file.types)}
			err = errors.Join(t.read(f.bytes), memory.Take(entrySize, "its footer"))
			file.types = append(file.types, t)
		case 5:
			key, _, pairErr := readPair(f.bytes)
			file.BySpark, err = file.BySpark || key == "org.apache.spark.version", pairErr
		case 6:
			rows = f.value
		case 8:
			file.groupRows = f.value
		case 9:
			writer = f.value
		case 10:
			encryption = f.bytes
		case 11:
			calendar = f.value
		}
		return err
	})
	if err != nil {
		return err
	}
	file.ByJava = writer == javaWriter
	file.Hybrid = calendar == hybridCalendar || (calendar == unstatedCalendar && file.ByJava)
	if file.Root, err = linkTypes(file.types); err != nil {
		return err
	}
	if err := markEncrypted(encryption, file.types); err != nil {
		return err
	}
	return checkStripes(file.stripes, rows, footerStart)
}

func checkStripes(stripes []stripe, statedRows, footerStart int64) error {
	rows, end := int64(0), int64(len(Magic))
	for i, s := range stripes {
		if s.offset < end || s.size() == 0 || s.offset+s.size() > footerStart {
			return damaged("stripe %d is not where the footer says", i+1)
		}
		if rows, end = rows+s.rows, s.offset+s.size(); rows > statedRows {
			break
		}
	}
	if rows != statedRows {
		return damaged("the footer counts %d rows, and its stripes hold another number", statedRows)
	}
	return nil
}

func (file *File) readAt(buffer []byte, offset int64) error {
	if inTail := offset - (file.input.Size - int64(len(file.tail))); inTail >= 0 {
		copy(buffer, file.tail[inTail:])
		return nil
	}
	if gap := offset - file.lastRead; file.input.Remote && file.lastRead > 0 && gap > 0 && gap <= maxGap {
		if _, err := io.Copy(io.Discard, io.NewSectionReader(file.input.Data, file.lastRead, gap)); err != nil {
			return err
		}
	}
	file.lastRead = offset + int64(len(buffer))
	if n, err := file.input.Data.ReadAt(buffer, offset); n < len(buffer) {
		return err
	}
	return nil
}

// withMessage reads a footer or an index, which is valid only during the call.
func (file *File) withMessage(at span, what string, use func([]byte) error) error {
	work := &reading{file: file, memory: account{memory: file.input.Memory}}
	defer work.memory.close()
	s := newStream(work, at, what)
	s.readSize = at.size
	var message []byte
	for s.more() && s.claim(2*int64(len(s.data))) {
		message = append(message, s.take(int64(len(s.data)))...)
	}
	if work.failure != nil {
		return work.failure
	}
	err := use(message)
	if errors.Is(err, errMessage) {
		return damaged("%s cannot be parsed", what)
	}
	return err
}
