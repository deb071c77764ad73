package ingest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/sources"
)

// typesLine returns the first line of the rejects of a typed file. Those are saved as JSON Lines,
// which people can edit, and the line makes their values load with their old types.
func typesLine(fields []sources.Field) []byte {
	types := map[string]sources.Type{}
	for _, field := range fields {
		types[field.Name] = cmp.Or(field.StoreAs, field.Type, "string")
	}
	line, _ := json.Marshal(map[string]map[string]sources.Type{sources.TypesKey: types}) // strings always encode
	return append(line, '\n')
}

// rawForm returns a bad row as a line of its file of rejects. With withNulls, those stay apart from absent fields.
func rawForm(layout *sources.Layout, record *sources.Record, withNulls bool) []byte {
	switch {
	case layout.Format == "json": // a line end inside a value is only ever white space
		return append(bytes.ReplaceAll(bytes.TrimSpace(record.Raw), []byte("\n"), []byte(" ")), '\n')
	case layout.IsText():
		return record.Raw
	}
	object := map[string]*string{}
	for i, value := range record.Values {
		field := layout.Fields[i]
		if textOf := values.TextOf(values.Form(field.Type)); value != nil && textOf != nil {
			value, _ = textOf(nil, value)
		} else if value != nil && field.Type == sources.Bytes {
			value = base64.StdEncoding.AppendEncode([]byte{}, value)
		}
		if value != nil {
			object[field.Name] = new(string(value))
		} else if withNulls && record.Has(i) {
			object[field.Name] = nil
		}
	}
	line, _ := json.Marshal(object)
	return append(line, '\n')
}
