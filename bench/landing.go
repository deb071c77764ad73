package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// compareLanding times a run that finds nothing new. The listing asks for each file's size and time, as the run must.
func compareLanding(b *bench) error {
	folder := b.output("landing")
	if err := errors.Join(os.MkdirAll(folder, 0o777), b.freshTable("landing", nil, "d")); err != nil {
		return err
	}
	for i := range int(100_000 * b.scale) {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("orders-%07d.csv", i)), fmt.Appendf(nil, "id,v\n%d,1\n", i), 0o666); err != nil {
			return err
		}
	}
	args := []string{"run", folder, "--new-files-only", "--table", "landing", "--key", "{id}", "--dir", b.output("job"), "--quiet"}
	if output, err := exec.Command("bin/bulkload", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("the first run: %w: %s", err, output)
	}
	m, err := b.race(contender{name: "bulkload run --new-files-only", commands: one("bin/bulkload", args...)},
		contender{name: "ls -ln", commands: one("ls", "-ln", folder)})
	if err == nil {
		b.atMost("times the listing", m[0].wall/m[1].wall, 2)
	}
	return err
}
