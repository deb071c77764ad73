package expression

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/hbulk/hbulk/internal/input/values"
)

const (
	maxDigits = 1000
	// quotientDigits is how many digits a quotient that never ends is given, as in Java's MathContext.DECIMAL128.
	quotientDigits = 34
)

var (
	errDigits = fmt.Errorf("needs more than the %d digits that a decimal may have", maxDigits)
	// exact fails where it would have to round.
	exact          = apd.Context{Precision: maxDigits, MaxExponent: maxDigits, MinExponent: -maxDigits, Traps: apd.DefaultTraps | apd.Inexact}
	decimalType, _ = values.ParseType("decimal")
)

// decimal does not change while its row is the current one.
type decimal struct{ *apd.Decimal }

func intDecimal(i int) decimal { return decimal{apd.New(int64(i), 0)} }

func parseDecimal(text string) (decimal, error) {
	stored, err := decimalType.Parse(nil, []byte(text))
	if err != nil {
		return decimal{}, err
	}
	return storedDecimal(stored)
}

// storedDecimal reads a BigDecimal.
func storedDecimal(stored []byte) (decimal, error) {
	if len(stored) < 5 {
		return decimal{}, errors.New("is not a BigDecimal")
	}
	scale, digits := values.Int(stored[:4]), stored[4:]
	if max(scale, -scale) > maxDigits || len(digits) > maxDigits/2 {
		return decimal{}, errDigits
	}
	if len(digits) <= 8 {
		return decimal{apd.New(values.Int(digits), int32(-scale))}, nil
	}
	unscaled := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return decimal{apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(unscaled), int32(-scale))}, nil
}

func (d decimal) appendText(dst []byte) []byte {
	if d.IsZero() { // which has no sign, and no zeros before its point
		return apd.New(0, min(d.Exponent, 0)).Append(dst, 'f')
	}
	return d.Append(dst, 'f')
}

func compareDecimals(a, b decimal) int { return a.Cmp(b.Decimal) }

// decimalOverload returns an overload whose result is written into a decimal that it is given.
func decimalOverload(into func(result decimal, arguments []Value) error, takes ...Kind) overload {
	return overload{takes: takes, gives: Decimal, into: into, run: func(arguments []Value) (Value, error) {
		result := decimal{new(apd.Decimal)}
		return result, into(result, arguments)
	}}
}

// exactly returns an operation on two decimals that loses no digit.
func exactly(operation func(c *apd.Context, result, a, b *apd.Decimal) (apd.Condition, error)) overload {
	return decimalOverload(func(result decimal, a []Value) error {
		condition, err := operation(&exact, result.Decimal, a[0].(decimal).Decimal, a[1].(decimal).Decimal)
		if err == nil {
			return nil
		}
		if condition.InvalidOperation() || condition.DivisionUndefined() { // of a remainder
			return errDivision
		}
		return errDigits
	}, Decimal, Decimal)
}

// multiply is Context.Mul, without the costly checks where the product is far from any limit.
func multiply(c *apd.Context, result, a, b *apd.Decimal) (apd.Condition, error) {
	exponent, negative := a.Exponent+b.Exponent, a.Negative != b.Negative
	if !a.Coeff.IsInt64() || !b.Coeff.IsInt64() || max(exponent, -exponent) > maxDigits/2 {
		return c.Mul(result, a, b)
	}
	result.Coeff.Mul(&a.Coeff, &b.Coeff)
	result.Exponent, result.Negative = exponent, negative
	return 0, nil
}

func multiplyDecimals(a, b decimal) (decimal, error) {
	product := decimal{new(apd.Decimal)}
	if _, err := multiply(&exact, product.Decimal, a.Decimal, b.Decimal); err != nil {
		return product, errDigits
	}
	return product, nil
}

var (
	intToDecimal = decimalOverload(func(result decimal, a []Value) error {
		result.SetInt64(int64(a[0].(int)))
		return nil
	}, Int)
	textToDecimal = decimalOverload(func(result decimal, a []Value) error {
		if unscaled, scale, ok := values.SmallNumber(a[0].(string)); ok {
			result.SetFinite(unscaled, int32(-scale))
			return nil
		}
		parsed, err := parseDecimal(a[0].(string))
		if err == nil {
			result.Set(parsed.Decimal)
		}
		return err
	}, Text)
)

// divideDecimals is exact if the quotient ends.
func divideDecimals(a, b decimal) (decimal, error) {
	if b.IsZero() {
		return decimal{}, errDivision
	}
	result, context := new(apd.Decimal), exact
	// Each factor 2 of the divisor adds less than a digit to a quotient that ends.
	context.Precision, context.Rounding = uint32(min(int(a.NumDigits())+b.Coeff.BitLen(), maxDigits)), apd.RoundHalfEven
	_, err := context.Quo(result, a.Decimal, b.Decimal)
	if err != nil {
		context.Precision, context.Traps = uint32(max(quotientDigits, a.NumDigits())), apd.DefaultTraps
		_, err = context.Quo(result, a.Decimal, b.Decimal)
	}
	if err != nil {
		return decimal{}, errDigits
	}
	// As in Java, it keeps no more zeros at its end than the scales call for: 7.50 / 3 is 2.50.
	if result.Reduce(result); result.Exponent > a.Exponent-b.Exponent {
		return rescale(decimal{result}, int(b.Exponent-a.Exponent), apd.RoundDown)
	}
	return decimal{result}, nil
}

func decimalPower(base decimal, exponent int) (result decimal, err error) {
	if max(exponent, -exponent) > maxDigits || exponent < -maxDigits {
		return decimal{}, fmt.Errorf("the exponent is beyond %d", maxDigits)
	}
	result = intDecimal(1)
	for rest := max(exponent, -exponent); rest > 0 && err == nil; rest /= 2 {
		if rest%2 == 1 {
			result, err = multiplyDecimals(result, base)
		}
		if rest > 1 && err == nil {
			base, err = multiplyDecimals(base, base)
		}
	}
	if exponent < 0 && err == nil {
		return divideDecimals(intDecimal(1), result)
	}
	return result, err
}

// rescale gives a decimal so many places after its point.
func rescale(d decimal, places int, rounding apd.Rounder) (decimal, error) {
	if places > maxDigits || places < -maxDigits {
		return decimal{}, errDigits
	}
	result, context := new(apd.Decimal), exact
	context.Rounding, context.Traps = rounding, apd.DefaultTraps
	if _, err := context.Quantize(result, d.Decimal, int32(-places)); err != nil {
		return decimal{}, errDigits
	}
	return decimal{result}, nil
}

// wholeDecimal returns ceil or floor.
func wholeDecimal(operation func(c *apd.Context, result, d *apd.Decimal) (apd.Condition, error)) overload {
	return decimalOverload(func(result decimal, a []Value) error {
		if _, err := operation(&exact, result.Decimal, a[0].(decimal).Decimal); err != nil {
			return errDigits
		}
		return nil
	}, Decimal)
}

func decimalToInt(d decimal) (int, error) {
	var whole apd.Decimal
	d.Modf(&whole, nil)
	i, err := whole.Int64()
	if err != nil {
		return 0, errOverflow
	}
	return int(i), nil
}
