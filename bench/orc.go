package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/hbulk/hbulk/testbed"
)

var orc = format{"orc", writeORC}

// writeORC has Apache's Java library write text columns. It takes only a path, so its file is then copied.
func writeORC(out *bufio.Writer, fields []string, each func(func([]string))) error {
	draft, err := os.CreateTemp("", "hbulk-bench-*.orc")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(draft.Close(), os.Remove(draft.Name())) }()
	writer, err := testbed.Java([]string{"-Xmx2g"}, "", "hbulk.testbed.TsvToOrc", append([]string{draft.Name()}, fields...)...)
	if err != nil {
		return err
	}
	writer.Stderr = os.Stderr
	pipe, err := writer.StdinPipe()
	if err == nil {
		err = writer.Start()
	}
	if err != nil {
		return err
	}
	lines := bufio.NewWriterSize(pipe, mebibyte)
	if err := errors.Join(tsv.write(lines, fields, each), lines.Flush(), pipe.Close(), writer.Wait()); err != nil {
		return fmt.Errorf("writing ORC: %w", err)
	}
	_, err = out.ReadFrom(draft)
	return err
}
