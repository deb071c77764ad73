package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/table/export"
	"github.com/hbulk/hbulk/jobs"
)

// shownCell is a cell in JSON. Its value stays as it is stored, for the scripts that decode it themselves.
type shownCell struct {
	export.Record
	Decoded   string `json:"decoded,omitempty"`    // The value as text, by the type that the table records
	DecodedAs string `json:"decoded_as,omitempty"` // That type
}

// PrintCells calls produce with a function that prints a cell as cell text or, with --json, as a line of JSON.
func (a *App) PrintCells(ctx context.Context, produce func(print func(*cell.Cell) error) error) error {
	return a.PrintValues(ctx, func(print func(*cell.Cell, jobs.Value) error) error {
		return produce(func(c *cell.Cell) error { return print(c, jobs.Value{}) })
	})
}

// PrintValues is PrintCells for cells whose values may have been decoded.
func (a *App) PrintValues(ctx context.Context, produce func(print func(*cell.Cell, jobs.Value) error) error) error {
	a.lock.Lock()
	a.streams = true
	a.lock.Unlock()
	out := bufio.NewWriterSize(a.stdout, 256<<10)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var line []byte
	err := produce(func(c *cell.Cell, v jobs.Value) error {
		decoded := len(v.Text) > 0
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case a.json:
			return encoder.Encode(shownCell{export.RecordOf(c), string(v.Text), when(decoded, v.Type)})
		}
		shown := *c
		if decoded {
			shown.Value = v.Text
		}
		line = append(shown.AppendText(line[:0]), '\n')
		_, err := out.Write(line)
		return err
	})
	// The cells before a failure are whole lines, so that the failure's own line can follow them.
	return cmp.Or(err, out.Flush())
}
