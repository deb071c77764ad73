package sources

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// maxListedFields bounds the work for each record when objects use their names as data.
const maxListedFields = 1000

// isJSON knows an array of objects, and objects that are spread over lines.
func isJSON(c clues) bool {
	if rest, isArray := bytes.CutPrefix(c.head, []byte("[")); isArray {
		return c.extension == ".json" || bytes.HasPrefix(bytes.TrimSpace(rest), []byte("{"))
	}
	return bytes.HasPrefix(c.head, []byte("{\n")) || bytes.HasPrefix(c.head, []byte("{\r"))
}

// startsWithNulls knows a dump of a Kafka topic whose first messages have no value.
var startsWithNulls = regexp.MustCompile(`^(null\s*\n\s*)*(null$|null\s*\n\s*\{)`)

func isJSONLines(c clues) bool {
	return (bytes.HasPrefix(c.head, []byte("{")) || (!c.delimited && startsWithNulls.Match(c.head)) || slices.Contains([]string{".json", ".jsonl", ".ndjson"}, c.extension)) && !isJSON(c)
}

// describeJSON lists the fields of the records at the top. Later ones may bring more.
func describeJSON(file File, options *Options, _ []string, layout *Layout) error {
	head, lineEnd, err := readLines(file, options, layout)
	if err != nil {
		return err
	}
	layout.OpenEnded, layout.Dialect.LineEnd = true, lineEnd
	if first, _, _ := bytes.Cut(head, []byte{lineEnd}); bytes.HasPrefix(first, []byte(`{"`+TypesKey)) {
		layout.Header = append(bytes.Clone(first), lineEnd)
		layout.DataStart, layout.LinesBefore = layout.DataStart+int64(len(layout.Header)), layout.LinesBefore+1
		if layout.Fields, err = parseTypesLine(first); err != nil {
			return fmt.Errorf("line %d: %w", layout.LinesBefore, err)
		}
	}
	top := *layout
	listed, size := map[string]bool{}, 0
	wrapper, wrapped, records := "", 0, 0
	errEnough := errors.New("enough")
	_, err = top.Read(file, *options, Split{End: file.Size}, nil, func(record *Record) error {
		for _, extra := range record.Extra {
			if key := NameKey(string(extra.Name)); key != "" && !listed[key] && len(listed) < maxListedFields {
				listed[key], layout.Fields = true, append(slices.Clip(layout.Fields), fieldsNamed([]string{string(extra.Name)})...)
			}
		}
		if !record.Blank && options.Dialect == "" {
			if match := mongoWrapper.FindSubmatch(record.Raw[min(1, len(record.Raw)):]); match != nil {
				wrapper, wrapped = cmp.Or(wrapper, string(match[1])), wrapped+1
			}
			records++
		}
		if size += len(record.Raw); size > headSize {
			return errEnough
		}
		return nil
	})
	if _, later := errors.AsType[*SyntaxError](err); later || err == nil || errors.Is(err, errEnough) {
		return noticeMongo(wrapper, wrapped, records, layout) // the sort meets a syntax error again, and names its line
	}
	if refusal, ok := errors.AsType[*MemoryError](err); ok && refusal.Line > 0 {
		return fmt.Errorf("line %d: %w", layout.LinesBefore+refusal.Line, err)
	}
	return err
}

func parseTypesLine(line []byte) (fields []Field, err error) {
	var header struct {
		Types map[string]Type `json:"hbulk:types"`
	}
	if err := json.Unmarshal(line, &header); err != nil {
		return nil, fmt.Errorf("%s is not a map of names to types: %w", TypesKey, err)
	}
	for _, name := range slices.Sorted(maps.Keys(header.Types)) {
		switch t := header.Types[name]; t {
		case Bytes:
			fields = append(fields, Field{Name: name, Type: t})
		case "string", Bool, Int16, Int32, Int64, Float32, Float64, Decimal, Date, Time:
			fields = append(fields, Field{Name: name, StoreAs: t})
		default:
			return nil, fmt.Errorf("field %q has type %q, which is not known", name, t)
		}
	}
	return fields, nil
}

func readJSONLines(r *request) (Extent, error) {
	parser := newObjectParser(r.layout.Fields, r.file.budget)
	parser.mongo = r.options.dialect() == mongo
	return readEachLine(r, func(w *window, record *Record) error { return w.emitObject(parser, record, w.sound) })
}

func (w *window) emitObject(parser *objectParser, record *Record, sound bool) error {
	if parser.parse(record.Raw, record); record.Problem != "" && w.file.budget.refusal != nil {
		return w.refuse(record.Line)
	}
	if !sound {
		if problem := w.encodingProblem(record.Raw); problem != "" {
			record.Values, record.Extra, record.Problem = nil, nil, problem
		}
	}
	return w.emit(record)
}

// readJSON reads objects that are laid out freely, in an array or one after another.
func readJSON(r *request) (extent Extent, err error) {
	w, _, err := openWindow(r, r.layout.Dialect.LineEnd)
	if err != nil {
		return extent, err
	}
	defer w.text.Close()
	parser := newObjectParser(r.layout.Fields, r.file.budget)
	parser.mongo = r.options.dialect() == mongo
	var record Record
	inArray, last := false, byte(0) // the last bracket or comma, or '}' after an element
	for at := 0; err == nil; {
		start := skipSpace(w.data, at)
		extent.Lines += int64(bytes.Count(w.data[at:start], []byte{w.lineEnd}))
		line, next := extent.Lines+1, byteAt(w.data, start)
		switch at = start; {
		case at == len(w.data) && !w.atEnd:
			at, err = 0, w.slide(at, line)
		case at == len(w.data) && inArray:
			return extent, &SyntaxError{max(line-1, 1), "the file ends before its array is closed, so it may be cut short"}
		case at == len(w.data):
			return extent, nil
		case (next == '[' && !inArray) || (next == ']' && inArray && last != ',') || (next == ',' && inArray && last == '}'):
			inArray, last, at = next != ']', next, at+1
		case next != '{' || (inArray && last == '}'):
			return extent, &SyntaxError{line, fmt.Sprintf("it is not an array of JSON objects: %.20q is out of place", bytes.TrimSpace(w.data[at:]))}
		default:
			end, cause := nestedEnd(w.data, at, maxDepth+1)
			switch {
			case errors.Is(cause, errCutShort) && !w.atEnd:
				at, err = 0, w.slide(at, line)
			case cause != nil:
				err = &SyntaxError{line, "the record that starts here cannot be read: " + cause.Error()}
			case end-at > r.options.maxRecord():
				err = w.tooLong(line)
			default:
				record.Raw, record.Line, last, at = w.data[at:end], line, '}', end
				extent.Lines += int64(bytes.Count(record.Raw, []byte{w.lineEnd}))
				err = w.emitObject(parser, &record, false)
			}
		}
	}
	return extent, err
}
