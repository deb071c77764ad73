package message

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"set", "salt", "table", "key", "Compression", strings.Repeat("x", 101)}
	for name, want := range map[string]string{
		"slat": "salt", "tabel": "table", "kee": "key", "compress": "Compression", "TABLES": "table",
		"zk": "", "": "", "verify": "", strings.Repeat("x", 100): "",
	} {
		if got := Nearest(name, known); got != want {
			t.Errorf("%.20q: got %q, want %q", name, got, want)
		}
	}
}
