package sources

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// avroKind says how a value is encoded.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroBytes
	avroString
	avroFixed
	avroEnum
	avroArray
	avroMap
	avroRecord
	avroUnion
)

var avroPrimitives = map[string]avroKind{
	"null": avroNull, "boolean": avroBoolean, "int": avroInt, "long": avroLong,
	"float": avroFloat, "double": avroDouble, "bytes": avroBytes, "string": avroString,
}

// avroType is a part of a schema. A recursive schema makes a cycle of them.
type avroType struct {
	kind     avroKind
	empty    bool         // its values take no bytes
	size     int64        // of a fixed
	symbols  [][]byte     // of an enum
	element  *avroType    // of an array or a map
	members  []avroMember // of a record
	branches []*avroType  // of a union
	avroForm
}

type avroMember struct {
	name string
	key  []byte // the name as JSON has it before a value
	of   *avroType
}

func (t *avroType) nests() bool {
	return t.kind == avroArray || t.kind == avroMap || t.kind == avroRecord
}

// sole returns the type itself, or the only branch of a union that is not null. It returns nil for any other union.
func (t *avroType) sole() *avroType {
	if t.kind != avroUnion {
		return t
	}
	others := slices.DeleteFunc(slices.Clone(t.branches), func(branch *avroType) bool { return branch.kind == avroNull })
	if len(others) != 1 {
		return nil
	}
	return others[0]
}

// field says how a column of this type is carried.
func (t *avroType) field() Field {
	if sole := t.sole(); sole != nil {
		return Field{Type: sole.carried, AlwaysNull: sole.kind == avroNull}
	}
	return Field{AlwaysNull: len(t.branches) == 1} // a union of null alone
}

// columns returns the fields of a file with this schema. A file that holds no records has one.
func (t *avroType) columns() (_ []avroMember, ofRecord bool) {
	if sole := t.sole(); sole != nil && sole.kind == avroRecord {
		return sole.members, true
	}
	return []avroMember{{name: "value", of: t}}, false
}

// avroObject is a JSON object of a schema, where a type can be a name, a list or another object.
type avroObject map[string]any

func (o avroObject) text(name string) string {
	text, _ := o[name].(string)
	return text
}

// count returns a whole number that is not negative, or else -1.
func (o avroObject) count(name string) int64 {
	if number, ok := o[name].(float64); ok && number >= 0 && number <= math.MaxInt32 && number == math.Trunc(number) {
		return int64(number)
	}
	return -1
}

type avroParser struct {
	named    map[string]*avroType
	calendar avroCalendar
}

func parseAvroSchema(text string, metadata map[string]string) (*avroType, error) {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, fmt.Errorf("it is missing or damaged: %w", err)
	}
	calendar, err := avroCalendarOf(metadata)
	if err != nil {
		return nil, err
	}
	p := avroParser{map[string]*avroType{}, calendar}
	return p.parse(tree, "", 0)
}

// parse takes the namespace of the enclosing type, and how many records, arrays and maps lie around this one.
func (p *avroParser) parse(node any, space string, depth int) (*avroType, error) {
	switch node := node.(type) {
	case string:
		return p.lookUp(node, nil, space)
	case []any:
		return p.parseUnion(node, space, depth)
	case map[string]any:
		return p.parseObject(node, space, depth)
	}
	return nil, errors.New("a type is missing")
}

func (p *avroParser) lookUp(name string, attributes avroObject, space string) (*avroType, error) {
	if kind, ok := avroPrimitives[name]; ok {
		t := &avroType{kind: kind, empty: kind == avroNull}
		t.avroForm = formOfAvro(t, attributes, p.calendar)
		return t, nil
	}
	for _, full := range []string{space + "." + name, name} {
		if t := p.named[full]; t != nil {
			return t, nil
		}
	}
	return nil, fmt.Errorf("type %.80q is not defined", name)
}

func (p *avroParser) parseUnion(nodes []any, space string, depth int) (*avroType, error) {
	t := &avroType{kind: avroUnion}
	for _, node := range nodes {
		branch, err := p.parse(node, space, depth)
		if err != nil {
			return nil, err
		}
		if branch.kind == avroUnion {
			return nil, errors.New("a union holds another union")
		}
		t.branches = append(t.branches, branch)
	}
	return t, nil
}

func (p *avroParser) parseObject(o avroObject, space string, depth int) (t *avroType, err error) {
	name, isName := o["type"].(string)
	if depth > maxDepth+1 { // the row itself is one level
		return nil, errTooDeep
	}
	switch t = new(avroType); name {
	case "array":
		t.kind = avroArray
		t.element, err = p.parse(o["items"], space, depth+1)
	case "map":
		t.kind = avroMap
		t.element, err = p.parse(o["values"], space, depth+1)
	case "record", "error":
		t.kind = avroRecord
		err = p.parseMembers(t, o, p.define(t, o, space), depth+1)
	case "enum":
		t.kind = avroEnum
		p.define(t, o, space)
		symbols, _ := o["symbols"].([]any)
		for _, symbol := range symbols {
			t.symbols = append(t.symbols, fmt.Append([]byte{}, symbol))
		}
	case "fixed":
		t.kind, t.size = avroFixed, o.count("size")
		t.empty, t.avroForm = t.size == 0, formOfAvro(t, o, p.calendar)
		if p.define(t, o, space); t.size < 0 {
			err = fmt.Errorf("fixed type %.80q has no size", o.text("name"))
		}
	default:
		if isName {
			return p.lookUp(name, o, space)
		}
		return p.parse(o["type"], space, depth)
	}
	return t, err
}

// define makes a type known by its full name, and returns its namespace.
func (p *avroParser) define(t *avroType, o avroObject, space string) string {
	name := o.text("name")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		space, name = name[:dot], name[dot+1:]
	} else if own, ok := o["namespace"].(string); ok {
		space = own
	}
	p.named[strings.TrimPrefix(space+"."+name, ".")] = t
	return space
}

func (p *avroParser) parseMembers(t *avroType, o avroObject, space string, depth int) error {
	fields, ok := o["fields"].([]any)
	if !ok {
		return fmt.Errorf("record %.80q has no list of fields", o.text("name"))
	}
	for _, node := range fields {
		field, _ := node.(map[string]any)
		name := avroObject(field).text("name")
		of, err := p.parse(field["type"], space, depth)
		if err != nil && depth == 1 {
			err = fmt.Errorf("field %.80q: %w", name, err)
		}
		if err != nil {
			return err
		}
		t.members = append(t.members, avroMember{name, append(appendQuoted(nil, []byte(name)), ':'), of})
	}
	t.empty = !slices.ContainsFunc(t.members, func(m avroMember) bool { return !m.of.empty })
	return nil
}
