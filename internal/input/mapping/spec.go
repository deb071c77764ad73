// Package mapping turns input records into row keys and cells.
package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/partition"
	"github.com/hbulk/hbulk/sources"
)

// DefaultMaxCell is HBase's own default limit for a cell that a client writes.
const DefaultMaxCell = 10 << 20

// Spec is jobs.Mapping, which documents it.
type Spec struct {
	Key            string   `json:"key"`
	Salt           string   `json:"salt,omitempty"`
	SaltOn         string   `json:"salt_on,omitempty"`
	Family         string   `json:"family,omitempty"`
	Columns        []string `json:"columns,omitempty"`
	Types          []string `json:"types,omitempty"`
	Drop           []string `json:"drop,omitempty"`
	KeepEmpty      bool     `json:"keep_empty,omitempty"`
	TimestampField string   `json:"timestamp_field,omitempty"`
	TTLField       string   `json:"ttl_field,omitempty"`
	DeleteIf       string   `json:"delete_if,omitempty"`
	MaxCell        int      `json:"max_cell,omitempty"`
	MoreDeleteIfs  []string `json:"more_delete_ifs,omitempty"`
	Only           []string `json:"only,omitempty"`
	OrderBy        []string `json:"order_by,omitempty"`
	NullDeletes    bool     `json:"null_deletes,omitempty"`
	Where          []string `json:"where,omitempty"`
	Set            []string `json:"set,omitempty"`
	DecimalComma   bool     `json:"decimal_comma,omitempty"`
}

// Rules are a Spec that has been checked.
type Rules struct {
	Spec
	Salt *partition.Salt

	key, saltOn  template
	placements   []placement
	types        map[string]values.Type // by name key; "*" for all other fields
	deletes      []condition
	sets, wheres []formula
	spreads      []string    // the objects whose members --only stores
	named        [][2]string // each field that the spec names, with the flag that does
}

// condition is a value that a field may have.
type condition struct{ field, value string }

// placement puts a field in a column.
type placement struct {
	field     string
	family    string
	qualifier template
	ownName   bool // the qualifier is the field's name
}

// Parse checks everything that does not depend on the input.
func (s Spec) Parse() (*Rules, error) {
	s.Family, s.MaxCell = cmp.Or(s.Family, "d"), cmp.Or(s.MaxCell, DefaultMaxCell)
	r := &Rules{Spec: s, types: map[string]values.Type{}}
	if err := errors.Join(hbase.CheckFamilyName(s.Family), r.parseKey(), r.parseColumns(), r.parseTypes(), r.parseOnly(), r.parseFormulas()); err != nil {
		return nil, err
	}
	for _, text := range append([]string{s.DeleteIf}, s.MoreDeleteIfs...) {
		if field, value, _ := strings.Cut(text, "="); field != "" && value != "" {
			r.deletes = append(r.deletes, condition{field, value})
		} else if text != "" {
			return nil, fmt.Errorf("--delete-if %q: write FIELD=VALUE", text)
		}
	}
	if slices.Contains(s.OrderBy, "") {
		return nil, errors.New("--order-by takes the names of fields, as in --order-by file,pos")
	}
	r.name("--order-by", s.OrderBy...)
	r.name("--drop", s.Drop...)
	r.name("--timestamp-field", s.TimestampField)
	r.name("--ttl-field", s.TTLField)
	for _, c := range r.deletes {
		r.name("--delete-if", c.field)
	}
	return r, nil
}

func (r *Rules) name(flag string, fields ...string) {
	for _, field := range fields {
		if field != "" {
			r.named = append(r.named, [2]string{field, flag})
		}
	}
}

func (r *Rules) parseKey() (err error) {
	if r.Salt, err = partition.ParseSalt(r.Spec.Salt); err != nil {
		return err
	}
	if r.key, err = parseTemplate(r.Key); err != nil {
		return fmt.Errorf("--key: %w", err)
	}
	if len(r.key.fields()) == 0 {
		return fmt.Errorf("--key must name a field in braces, as in --key '{%s}'", cmp.Or(r.Key, "id"))
	}
	r.name("--key", r.key.fields()...)
	if r.saltOn, err = parseTemplate(r.SaltOn); err != nil {
		return fmt.Errorf("--salt-on: %w", err)
	}
	if r.SaltOn != "" && (r.Salt == nil || len(r.saltOn.fields()) == 0) {
		return errors.New("--salt-on needs --salt, and a field in braces")
	}
	for _, field := range r.saltOn.fields() {
		if !containsName(r.key.fields(), field) {
			return fmt.Errorf("--salt-on: field %q is not in the key, so one key could land in several buckets", field)
		}
	}
	return nil
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sources.NameKey(other) == sources.NameKey(name) })
}

func (r *Rules) parseColumns() error {
	for _, text := range r.Columns {
		field, column, found := strings.Cut(text, "=")
		if !found || field == "" {
			return fmt.Errorf("--column %q: write FIELD=FAMILY:QUALIFIER, or FIELD=FAMILY to keep the field's name", text)
		}
		family, qualifier, hasQualifier := strings.Cut(column, ":")
		p := placement{field: field, family: string(cell.Unescape(family)), ownName: !hasQualifier}
		var err error
		if p.qualifier, err = parseTemplate(qualifier); err == nil {
			err = hbase.CheckFamilyName(p.family)
		}
		if err != nil {
			return fmt.Errorf("--column %q: %w", text, err)
		}
		r.placements = append(r.placements, p)
		r.name("--column", append(p.qualifier.fields(), field)...)
	}
	return nil
}

func (r *Rules) parseTypes() error {
	for _, text := range r.Types {
		field, name, found := strings.Cut(text, "=")
		if !found || name == "" {
			return fmt.Errorf("--type %q: write FIELD=TYPE", text)
		}
		t, err := values.ParseType(name)
		if err != nil {
			return fmt.Errorf("--type %s: %w", field, err)
		}
		if r.types[sources.NameKey(field)] = t; field != "*" {
			r.name("--type", field)
		}
	}
	return nil
}

// Required returns the fields that every input must have.
func (r *Rules) Required() []string { return r.key.fields() }

// Named returns every field that the spec names.
func (r *Rules) Named() (fields []string) {
	for _, use := range r.named {
		fields = append(fields, use[0])
	}
	return fields
}

// givenType returns the type that the user gave this very field, or nil.
func (r *Rules) givenType(field string) *values.Type {
	if t, ok := r.types[sources.NameKey(field)]; ok {
		return &t
	}
	return nil
}

// storedType returns how a field's cells are stored.
func (r *Rules) storedType(field sources.Field) values.Type {
	for _, key := range []string{sources.NameKey(field.Name), "*"} {
		if t, ok := r.types[key]; ok {
			return t
		}
	}
	own, _ := values.ParseType(string(cmp.Or(field.StoreAs, field.Type)))
	return own
}
