package expression

import (
	"cmp"
	"slices"
	"time"
)

// equal compares two values of one kind.
func equal(a, b Value) bool {
	switch first := a.(type) {
	case decimal:
		second, ok := b.(decimal)
		return ok && compareDecimals(first, second) == 0
	case time.Time:
		second, ok := b.(time.Time)
		return ok && first.Equal(second)
	case []Value:
		second, ok := b.([]Value)
		return ok && slices.EqualFunc(first, second, equal)
	}
	return a == b
}

func comparisons() table {
	not := []overload{one(Bool, Bool, sure(func(b bool) bool { return !b }))}
	all := table{"!": not, "not": not}
	addOrder(all, Int, cmp.Compare[int])
	addOrder(all, Decimal, compareDecimals)
	addOrder(all, Float, cmp.Compare[float64])
	addOrder(all, Text, cmp.Compare[string])
	addOrder(all, Bytes, cmp.Compare[string])
	addOrder(all, Time, time.Time.Compare)
	addOrder(all, Duration, cmp.Compare[time.Duration])
	return all
}

func addOrder[T comparable](all table, kind Kind, compare func(a, b T) int) {
	isNaN := func(value T) bool { return kind == Float && !equal(value, value) }
	for operator, accepted := range map[string][2]int{"<": {-1, -1}, "<=": {-1, 0}, ">": {1, 1}, ">=": {0, 1}} {
		all[operator] = append(all[operator], two(kind, kind, Bool, func(a, b T) (bool, error) {
			order := compare(a, b)
			return order >= accepted[0] && order <= accepted[1] && !isNaN(a) && !isNaN(b), nil
		}))
	}
	for name, sign := range map[string]int{"min": -1, "max": 1} {
		all[name] = append(all[name], two(kind, kind, kind, func(a, b T) (T, error) {
			if isNaN(b) || (!isNaN(a) && compare(b, a) == sign) {
				return b, nil
			}
			return a, nil
		}))
	}
}
