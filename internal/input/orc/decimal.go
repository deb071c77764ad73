package orc

import (
	"encoding/binary"
	"math/big"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// maxScale is far above the 38 digits of Hive, and keeps a damaged scale from costing time.
	maxScale = 255
	// maxDecimalSize is the most bytes of 7 bits that a value may have. 38 digits take 19.
	maxDecimalSize = 37
)

// decimalBuffers are kept from one value to the next.
type decimalBuffers struct {
	stored                 [maxDecimalSize]byte
	out                    []byte
	value, operand, scaled big.Int
}

// Decimal returns a value's scale, and its digits as a big-endian two's complement that is valid until
// the next. Java's writer drops zeros at the end of each value. They are put back, so that all have the type's scale.
func (c *Column) Decimal() (scale int32, unscaled []byte) {
	d := c.decimal
	stored := d.stored[:0]
	for more := true; more; more = stored[len(stored)-1] >= 0x80 {
		if len(stored) == maxDecimalSize {
			c.data.damage("has a decimal with too many digits")
			return 0, nil
		}
		stored = append(stored, c.data.byte())
	}
	own, wanted := c.secondary.next(), c.Type.scale
	if own < -maxScale || own > maxScale {
		c.data.damage("has a decimal with an impossible scale")
		return 0, nil
	}
	if c.Type.precision == 0 { // Hive 0.11 had no scale for a column
		wanted = max(own, 0)
	}
	if zigzag, size := binary.Uvarint(stored); size > 0 {
		const roomForADigit = 1 << 59
		value, at := protowire.DecodeZigZag(zigzag), own
		for ; at < wanted && -roomForADigit < value && value < roomForADigit; at++ {
			value *= 10
		}
		if at == wanted {
			d.out = binary.BigEndian.AppendUint64(d.out[:0], uint64(value))
			return int32(wanted), d.out
		}
	}
	return d.large(stored, own, wanted)
}

// large is for what does not fit 64 bits. A value with more places than its type has keeps them.
func (d *decimalBuffers) large(stored []byte, scale, wanted int64) (int32, []byte) {
	value := d.value.SetInt64(0)
	for i := len(stored) - 1; i >= 0; i-- {
		value.Or(value.Lsh(value, 7), d.operand.SetInt64(int64(stored[i]&0x7F)))
	}
	if value.Rsh(value, 1); stored[0]&1 == 1 {
		value.Not(value)
	}
	ten := d.operand.SetInt64(10)
	for ; scale < wanted; scale++ {
		value.Mul(value, ten)
	}
	for ; scale > wanted && d.scaled.Rem(value, ten).Sign() == 0; scale-- {
		value.Quo(value, ten)
	}
	size := value.BitLen()/8 + 1
	if value.Sign() < 0 {
		value.Add(value, d.scaled.Lsh(d.operand.SetInt64(1), uint(8*size)))
	}
	d.out = value.FillBytes(append(d.out[:0], make([]byte, size)...))
	return int32(scale), d.out
}
