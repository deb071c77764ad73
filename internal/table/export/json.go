package export

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/hbulk/hbulk/cell"
)

// Record is a cell in JSON.
type Record struct {
	Row       cell.Key `json:"row"`            // The cell's row
	Family    cell.Key `json:"family"`         // Its family
	Qualifier cell.Key `json:"qualifier"`      // Its qualifier
	Timestamp int64    `json:"timestamp"`      // Its timestamp
	Type      string   `json:"type"`           // "Put", or the kind of delete marker
	Value     cell.Key `json:"value"`          // Its value
	Tags      cell.Key `json:"tags,omitempty"` // Its tags, as they are stored
}

// RecordOf returns a record that points into the cell.
func RecordOf(c *cell.Cell) Record {
	return Record{c.Row, c.Family, c.Qualifier, c.Timestamp, c.Type.String(), c.Value, c.Tags}
}

type jsonWriter struct {
	out     *bufio.Writer
	encoder *json.Encoder
}

// NewJSONWriter writes a Record on each line.
func NewJSONWriter(to io.Writer) Writer {
	out := bufio.NewWriterSize(to, 256<<10)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return jsonWriter{out, encoder}
}

func (w jsonWriter) Add(c *cell.Cell) error { return w.encoder.Encode(RecordOf(c)) }

func (w jsonWriter) Close() error { return w.out.Flush() }
