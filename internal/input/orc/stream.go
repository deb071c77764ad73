package orc

import "encoding/binary"

// valueCopies is how many times a large value is in memory at once on its way to the sort.
const valueCopies = 4

// reading is what the streams that are open together share. After its first failure they give
// zeros, so that the failure need only be looked for once in a row.
type reading struct {
	file    *File
	memory  account
	failure error
}

func (r *reading) fail(err error) {
	if r.failure == nil {
		r.failure = err
	}
}

// span is a part of the file.
type span struct{ offset, size int64 }

// stream gives the bytes of a stream, and holds only a piece of them at a time.
type stream struct {
	data []byte // decompressed, and not yet taken
	*reading
	what     string
	unread   span
	readSize int64
	stored   []byte // read, and not yet decompressed
	skip     int64  // bytes to pass over before the first that is taken

	readBuffer, chunkBuffer, valueBuffer []byte
}

func newStream(r *reading, at span, what string) *stream {
	return &stream{data: []byte{}, reading: r, unread: at, what: what}
}

func (s *stream) damage(how string) { s.fail(damaged("%s %s", s.what, how)) }

func (s *stream) claim(size int64) bool {
	if s.failure == nil {
		s.fail(s.memory.take(size, s.what))
	}
	return s.failure == nil
}

// grow replaces a buffer that has less than a size. Each of its bytes counts so many times.
func (s *stream) grow(buffer *[]byte, size, copies int64) bool {
	if old := int64(len(*buffer)); old < size {
		if s.memory.giveBack(copies * old); !s.claim(copies * size) {
			*buffer = nil
			return false
		}
		*buffer = make([]byte, size)
	}
	return s.failure == nil
}

// fetch reads from the file, unless so many bytes are stored already.
func (s *stream) fetch(size int64) bool {
	kept := int64(len(s.stored))
	if kept >= size {
		return true
	}
	if size > kept+s.unread.size {
		s.damage("ends early")
		return false
	}
	// A chunk's header is read with the chunk before it.
	size = min(max(size+chunkHeaderSize, s.readSize), kept+s.unread.size)
	room := size
	if size > int64(len(s.readBuffer)) && size > s.readSize {
		room += size / 8 // for the next chunk, which may be a little larger
	}
	if !s.grow(&s.readBuffer, room, 1) {
		return false
	}
	copy(s.readBuffer, s.stored)
	s.stored = s.readBuffer[:size]
	s.fail(s.file.readAt(s.stored[kept:], s.unread.offset))
	s.unread = span{s.unread.offset + size - kept, s.unread.size - (size - kept)}
	return s.failure == nil
}

// more reports whether there is data, and fetches some if none is at hand.
func (s *stream) more() bool {
	for len(s.data) == 0 && s.failure == nil && int64(len(s.stored))+s.unread.size > 0 {
		if s.file.codec != nil {
			s.nextChunk()
		} else if s.fetch(1) {
			s.data, s.stored = s.stored, nil
		}
		skipped := min(s.skip, int64(len(s.data)))
		s.data, s.skip = s.data[skipped:], s.skip-skipped
	}
	return len(s.data) > 0
}

const chunkHeaderSize = 3

func (s *stream) nextChunk() {
	if !s.fetch(chunkHeaderSize) {
		return
	}
	header := int64(s.stored[0]) | int64(s.stored[1])<<8 | int64(s.stored[2])<<16
	if s.stored = s.stored[chunkHeaderSize:]; !s.fetch(header >> 1) {
		return
	}
	chunk := s.stored[:header>>1]
	if s.stored = s.stored[len(chunk):]; header&1 == 1 {
		s.data = chunk
		return
	}
	codec := s.file.codec
	out, hasRoom := codec.spare, len(s.chunkBuffer) == len(codec.spare)
	if hasRoom {
		out = s.chunkBuffer
	}
	size, err := codec.expand(out, chunk)
	if err != nil {
		s.damage("has a chunk that cannot be decompressed: " + err.Error())
		return
	}
	if !hasRoom {
		if size > len(s.chunkBuffer) && !s.grow(&s.chunkBuffer, int64(min(2*size, len(out))), 1) {
			return
		}
		copy(s.chunkBuffer, out[:size])
	}
	if size > 0 {
		s.data = s.chunkBuffer[:size]
	}
}

// take returns the next bytes, which are valid until the next call. After a failure there are none.
func (s *stream) take(size int64) []byte {
	if uint64(size) > uint64(len(s.data)) {
		return s.takeAcross(size)
	}
	taken := s.data[:size:size]
	s.data = s.data[size:]
	return taken
}

// takeAcross joins bytes that lie in several pieces.
func (s *stream) takeAcross(size int64) []byte {
	if !s.mayHold(size) {
		return nil
	}
	if s.more() && size <= int64(len(s.data)) {
		return s.take(size)
	}
	if !s.grow(&s.valueBuffer, size, valueCopies) || !s.fill(s.valueBuffer[:size]) {
		return nil
	}
	return s.valueBuffer[:size:size]
}

// mayHold keeps a size that is plainly wrong from being taken for a lack of memory.
func (s *stream) mayHold(size int64) bool {
	most := int64(len(s.stored)) + s.unread.size
	if s.file.codec != nil {
		most = max(most, min(most/chunkHeaderSize, 1<<30)*int64(len(s.file.codec.spare)))
	}
	if size < 0 || size > most+int64(len(s.data)) {
		s.damage("ends early")
	}
	return s.failure == nil
}

func (s *stream) fill(buffer []byte) bool {
	for len(buffer) > 0 && s.more() {
		n := copy(buffer, s.data)
		buffer, s.data = buffer[n:], s.data[n:]
	}
	if len(buffer) > 0 {
		s.damage("ends early")
	}
	return len(buffer) == 0
}

func (s *stream) byte() byte {
	if len(s.data) == 0 && !s.more() {
		s.damage("ends early")
		return 0
	}
	b := s.data[0]
	s.data = s.data[1:]
	return b
}

func (s *stream) bigEndian(size int) (value uint64) {
	for range size {
		value = value<<8 | uint64(s.byte())
	}
	return value
}

func (s *stream) varint() (value uint64) {
	for i := range binary.MaxVarintLen64 {
		b := s.byte()
		if value |= uint64(b&0x7F) << (7 * i); b < 0x80 {
			return value
		}
	}
	s.damage("has an integer of more than 64 bits")
	return 0
}

// seek is called before the first read.
func (s *stream) seek(at *positions) {
	offset := at.next()
	if offset > s.unread.size {
		s.damage("is shorter than its index says")
		return
	}
	s.unread = span{s.unread.offset + offset, s.unread.size - offset}
	if s.file.codec != nil {
		s.skip = at.next()
	}
}
