package orc

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxRun is the most values that a run of any encoding has.
const maxRun = 512

// encoding is a way to store integers in runs.
type encoding int

const (
	byteRuns encoding = iota
	version1
	version2
)

// runs decodes a stream of integers, a run at a time.
type runs struct {
	ready    []int64
	stream   *stream
	encoding encoding
	signed   bool
	skip     int64 // values to pass over before the first that is taken
	buffer   [maxRun]int64
}

func (r *runs) next() int64 {
	if len(r.ready) == 0 {
		r.refill()
	}
	value := r.ready[0]
	r.ready = r.ready[1:]
	return value
}

// refill leaves at least one value ready.
func (r *runs) refill() {
	for len(r.ready) == 0 {
		if r.encoding == version2 {
			r.ready = r.readVersion2()
		} else {
			r.ready = r.readVersion1()
		}
		if r.stream.failure != nil {
			r.ready, r.skip = append(r.buffer[:0], 0), 0
		}
		skipped := min(r.skip, int64(len(r.ready)))
		r.ready, r.skip = r.ready[skipped:], r.skip-skipped
	}
}

func (r *runs) more() bool { return r.skip == 0 && (len(r.ready) > 0 || r.stream.more()) }

func (r *runs) seek(at *positions) {
	r.stream.seek(at)
	r.skip = at.next()
}

func (r *runs) withSign(stored uint64) int64 {
	if r.signed {
		return protowire.DecodeZigZag(stored)
	}
	return int64(stored)
}

// single reads a value that is not packed with others.
func (r *runs) single() int64 {
	if r.encoding == byteRuns {
		return int64(r.stream.byte())
	}
	return r.withSign(r.stream.varint())
}

// sequence returns a run of values that are a fixed step apart.
func (r *runs) sequence(count int, value, step int64) []int64 {
	run := r.buffer[:count]
	for i := range run {
		run[i], value = value, value+step
	}
	return run
}

// readVersion1 also reads runs of bytes, which differ only in having no step.
func (r *runs) readVersion1() []int64 {
	header := int(int8(r.stream.byte()))
	if header >= 0 {
		var step int8
		if r.encoding == version1 {
			step = int8(r.stream.byte())
		}
		return r.sequence(header+3, r.single(), int64(step))
	}
	run := r.buffer[:-header]
	for i := range run {
		run[i] = r.single()
	}
	return run
}

func (r *runs) readVersion2() []int64 {
	const shortRepeat, direct, patchedBase = 0, 1, 2
	header := int(r.stream.byte())
	if header>>6 == shortRepeat {
		return r.sequence(header&7+3, r.withSign(r.stream.bigEndian(header>>3+1)), 0)
	}
	widthCode, run := header>>1&31, r.buffer[:(header&1)<<8+int(r.stream.byte())+1]
	switch header >> 6 {
	case direct:
		if r.unpack(run, widthOf(widthCode)); r.signed {
			for i, stored := range run {
				run[i] = protowire.DecodeZigZag(uint64(stored))
			}
		}
	case patchedBase:
		r.readPatched(run, widthOf(widthCode))
	default:
		r.readDeltas(run, widthCode)
	}
	return run
}

// readDeltas reads a run that only rises or only falls, as its first step says.
func (r *runs) readDeltas(run []int64, widthCode int) {
	first, step := r.single(), protowire.DecodeZigZag(r.stream.varint())
	if widthCode == 0 {
		r.sequence(len(run), first, step)
		return
	}
	if len(run) < 2 {
		r.stream.damage("has a run of differences that is too short")
		return
	}
	run[0], run[1] = first, first+step
	r.unpack(run[2:], widthOf(widthCode))
	direction := step>>63 | 1
	for i := 2; i < len(run); i++ {
		run[i] = run[i-1] + direction*run[i]
	}
}

// readPatched reads distances from a base, of which a few have further high bits in a list of patches.
func (r *runs) readPatched(run []int64, width int) {
	third, fourth := int(r.stream.byte()), int(r.stream.byte())
	baseSize, patchWidth, gapWidth := third>>5+1, widthOf(third&31), fourth>>5+1
	if patchWidth+gapWidth > 64 {
		r.stream.damage("has patches of more than 64 bits")
		return
	}
	stored, sign := r.stream.bigEndian(baseSize), uint64(1)<<(8*baseSize-1)
	base := int64(stored &^ sign)
	if stored&sign != 0 {
		base = -base
	}
	r.unpack(run, width)
	var list [31]int64
	patches, code := list[:fourth&31], 0
	for widthOf(code) < patchWidth+gapWidth {
		code++
	}
	r.unpack(patches, widthOf(code))
	at := uint64(0)
	for _, patch := range patches {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(run)) {
			r.stream.damage("has a patch outside its run")
			return
		}
		run[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range run {
		run[i] += base
	}
}

// widthOf returns the number of bits that a code of 5 bits stands for.
func widthOf(code int) int {
	switch {
	case code < 24:
		return code + 1
	case code < 28:
		return 26 + 2*(code-24)
	}
	return 40 + 8*(code-28)
}

// unpack reads values of so many bits each, the highest first. Wide ones are whole bytes, so that
// each value lies within 8 bytes.
func (r *runs) unpack(values []int64, width int) {
	packed := r.stream.take(int64(len(values)*width+7) / 8)
	if r.stream.failure != nil {
		return
	}
	for i := range values {
		bit := i * width
		from := packed[bit>>3:]
		if len(from) < 8 {
			var padded [8]byte
			copy(padded[:], from)
			from = padded[:]
		}
		values[i] = int64(binary.BigEndian.Uint64(from) << (bit & 7) >> ((64 - width) & 63))
	}
}

// bits decodes booleans, eight to each value of a stream of bytes.
type bits struct {
	bytes   *runs
	current int64
	left    int64
	skip    int64 // of the first byte
}

func (b *bits) next() bool {
	if b.left == 0 {
		b.current, b.left, b.skip = b.bytes.next(), 8-b.skip, 0
	}
	b.left--
	return b.current>>(b.left&7)&1 == 1
}

func (b *bits) seek(at *positions) {
	b.bytes.seek(at)
	count := at.next()
	b.bytes.skip, b.skip = b.bytes.skip+count/8, count%8
}
