package expression

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/hbulk/hbulk/internal/input/values"
)

var (
	errOverflow = errors.New("the result does not fit in an int64: convert an operand with decimal()")
	errDivision = errors.New("division by zero")
)

var powers = []overload{
	two(Decimal, Int, Decimal, decimalPower),
	two(Float, Float, Float, finite(math.Pow)),
}

var numberFunctions = table{
	"+": {
		two(Int, Int, Int, addInts[int]),
		exactly((*apd.Context).Add),
		two(Float, Float, Float, finite(func(a, b float64) float64 { return a + b })),
		one(Int, Int, same[int]), one(Decimal, Decimal, same[decimal]), one(Float, Float, same[float64]),
	},
	"-": {
		two(Int, Int, Int, subtractInts[int]),
		exactly((*apd.Context).Sub),
		two(Float, Float, Float, finite(func(a, b float64) float64 { return a - b })),
		one(Int, Int, func(i int) (int, error) { return subtractInts(0, i) }),
		one(Decimal, Decimal, sure(func(d decimal) decimal { return decimal{new(apd.Decimal).Neg(d.Decimal)} })),
		one(Float, Float, sure(func(f float64) float64 { return -f })),
	},
	"*": {
		two(Int, Int, Int, multiplyInts),
		exactly(multiply),
		two(Float, Float, Float, finite(func(a, b float64) float64 { return a * b })),
	},
	"/": {
		two(Decimal, Decimal, Decimal, divideDecimals),
		two(Float, Float, Float, func(a, b float64) (float64, error) {
			if b == 0 {
				return 0, errDivision
			}
			return finite(func(a, b float64) float64 { return a / b })(a, b)
		}),
	},
	"%": {
		two(Int, Int, Int, func(a, b int) (int, error) {
			if b == 0 {
				return 0, errDivision
			}
			return a % b, nil
		}),
		exactly((*apd.Context).Rem),
	},
	"**": powers,
	"^":  powers,
	"abs": {
		one(Int, Int, func(i int) (int, error) { return subtractInts(max(i, 0), min(i, 0)) }),
		one(Decimal, Decimal, sure(func(d decimal) decimal { return decimal{new(apd.Decimal).Abs(d.Decimal)} })),
		one(Float, Float, sure(math.Abs)),
	},
	"ceil":  {wholeDecimal((*apd.Context).Ceil), one(Float, Float, sure(math.Ceil))},
	"floor": {wholeDecimal((*apd.Context).Floor), one(Float, Float, sure(math.Floor))},
	"round": {
		one(Decimal, Decimal, func(d decimal) (decimal, error) { return roundDecimal(d, 0) }),
		one(Float, Float, sure(math.Round)),
		two(Decimal, Int, Decimal, roundDecimal),
		two(Float, Int, Decimal, func(f float64, places int) (decimal, error) {
			d, err := parseDecimal(textOf(f))
			if err != nil {
				return d, err
			}
			return roundDecimal(d, places)
		}),
	},
	"bitand": {two(Int, Int, Int, sure2(func(a, b int) int { return a & b }))},
	"bitor":  {two(Int, Int, Int, sure2(func(a, b int) int { return a | b }))},
	"bitxor": {two(Int, Int, Int, sure2(func(a, b int) int { return a ^ b }))},

	"int": {
		one(Int, Int, same[int]),
		one(Decimal, Int, decimalToInt),
		one(Float, Int, func(f float64) (int, error) {
			if math.IsNaN(f) || f < math.MinInt64 || f >= math.MaxInt64 {
				return 0, errOverflow
			}
			return int(f), nil
		}),
		one(Text, Int, func(text string) (int, error) {
			i, err := values.ParseInt([]byte(text), 8)
			return int(i), err
		}),
	},
	"decimal": {
		one(Decimal, Decimal, same[decimal]),
		one(Float, Decimal, func(f float64) (decimal, error) { return parseDecimal(textOf(f)) }),
		textToDecimal,
	},
	"float": {
		one(Decimal, Float, nearestFloat),
		one(Float, Float, same[float64]),
		one(Text, Float, func(text string) (float64, error) {
			d, err := parseDecimal(text)
			if err != nil {
				return 0, err
			}
			return nearestFloat(d)
		}),
	},
}

func same[T any](value T) (T, error) { return value, nil }

func addInts[T ~int | ~int64](a, b T) (T, error) {
	if sum := a + b; (sum > a) == (b > 0) {
		return sum, nil
	}
	return 0, errOverflow
}

func subtractInts[T ~int | ~int64](a, b T) (T, error) {
	if difference := a - b; (difference < a) == (b > 0) {
		return difference, nil
	}
	return 0, errOverflow
}

func multiplyInts(a, b int) (int, error) {
	if product := a * b; a == 0 || (product/a == b && (a != -1 || b != math.MinInt)) {
		return product, nil
	}
	return 0, errOverflow
}

func roundDecimal(d decimal, places int) (decimal, error) { return rescale(d, places, apd.RoundHalfUp) }

// finite lets an operation give infinity or NaN only if it was given one.
func finite(operation func(a, b float64) float64) func(a, b float64) (float64, error) {
	isFinite := func(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }
	return func(a, b float64) (float64, error) {
		result := operation(a, b)
		if !isFinite(result) && isFinite(a) && isFinite(b) {
			return 0, errors.New("the result is no number that a float64 holds")
		}
		return result, nil
	}
}

func nearestFloat(d decimal) (float64, error) {
	f, err := strconv.ParseFloat(textOf(d), 64)
	if err != nil {
		return 0, errors.New("does not fit in a float64")
	}
	return f, nil
}

// widenValue makes decimals or floats of a number, or of those in a list, unless that would lose a digit.
func widenValue(value Value, to Kind) (_ Value, err error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case []Value:
		wide := make([]Value, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			wide[i], err = widenValue(v[i], to)
		}
		return wide, err
	case int:
		if to == Decimal {
			return intDecimal(v), nil
		}
		if v > -1<<53 && v < 1<<53 {
			return float64(v), nil
		}
	}
	stored, err := floatType.Parse(nil, appendText(nil, value))
	if err != nil {
		return nil, errors.New("it meets a float, which cannot keep its digits: convert the float with decimal(), or round this with float()")
	}
	return math.Float64frombits(binary.BigEndian.Uint64(stored)), nil
}
