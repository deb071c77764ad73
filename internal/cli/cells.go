package cli

import (
	"bufio"
	"cmp"
	"context"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/table/export"
)

type textWriter struct {
	out  *bufio.Writer
	line []byte
}

func (w *textWriter) Add(c *cell.Cell) error {
	w.line = append(c.AppendText(w.line[:0]), '\n')
	_, err := w.out.Write(w.line)
	return err
}

func (w *textWriter) Close() error { return w.out.Flush() }

// PrintCells calls produce with a function that prints a cell as cell text or, with --json, as a line of JSON.
func (a *App) PrintCells(ctx context.Context, produce func(print func(*cell.Cell) error) error) error {
	a.lock.Lock()
	a.streams = true
	a.lock.Unlock()
	var out export.Writer = &textWriter{out: bufio.NewWriterSize(a.stdout, 256<<10)}
	if a.json {
		out = export.NewJSONWriter(a.stdout)
	}
	err := produce(func(c *cell.Cell) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return out.Add(c)
	})
	return cmp.Or(err, out.Close())
}
