package sim

import "strings"

// mayStayInHistory reports whether a clean may leave a file of a table's history.
func (w *world) mayStayInHistory(name string) bool {
	return w.faults.seen[flippedBit] || strings.HasSuffix(name, "-replace.json")
}
