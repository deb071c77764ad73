package hbase

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/pb"
)

// Schema is a table's settings and families.
type Schema struct {
	Name          TableName         `json:"name"`                    // The table's name
	Attributes    map[string]string `json:"attributes,omitempty"`    // Its attributes, such as MAX_FILESIZE
	Configuration map[string]string `json:"configuration,omitempty"` // Its own values for keys of hbase-site.xml
	Families      []Family          `json:"families"`                // Its families
}

// Family is a column family's settings.
type Family struct {
	Name          string            `json:"name"`                    // The family's name
	Attributes    map[string]string `json:"attributes,omitempty"`    // Its attributes, such as TTL
	Configuration map[string]string `json:"configuration,omitempty"` // Its own values for keys of hbase-site.xml
}

// UnmarshalSchema decodes a TableSchema message.
func UnmarshalSchema(data []byte) (Schema, error) {
	var m pb.TableSchema
	if err := proto.Unmarshal(data, &m); err != nil {
		return Schema{}, err
	}
	return SchemaOf(&m)
}

// SchemaOf returns the schema that a message describes, with its families in order.
func SchemaOf(m *pb.TableSchema) (s Schema, err error) {
	s = Schema{Attributes: settingsOf(m.GetAttributes()), Configuration: settingsOf(m.GetConfiguration())}
	for _, f := range m.GetFamilies() {
		s.Families = append(s.Families, Family{f.GetName(), settingsOf(f.GetAttributes()), settingsOf(f.GetConfiguration())})
	}
	slices.SortFunc(s.Families, func(a, b Family) int { return strings.Compare(a.Name, b.Name) })
	s.Name, err = tableNameOf(m.GetTable())
	return s, err
}

func settingsOf(pairs []*pb.Pair) map[string]string {
	settings := map[string]string{}
	for _, pair := range pairs {
		settings[pair.GetName()] = string(pair.GetValue())
	}
	return settings
}

// Message returns the schema as HBase sends it.
func (s Schema) Message() *pb.TableSchema {
	m := &pb.TableSchema{Table: s.Name.Message(), Attributes: pb.Pairs(s.Attributes), Configuration: pb.Pairs(s.Configuration)}
	for _, f := range s.Families {
		m.Families = append(m.Families, &pb.FamilySchema{Name: &f.Name, Attributes: pb.Pairs(f.Attributes), Configuration: pb.Pairs(f.Configuration)})
	}
	return m
}

// Family returns the family of that name.
func (s Schema) Family(name string) (Family, bool) {
	i := slices.IndexFunc(s.Families, func(f Family) bool { return f.Name == name })
	if i < 0 {
		return Family{}, false
	}
	return s.Families[i], true
}

// Clone returns a schema that shares no map with s.
func (s Schema) Clone() Schema {
	s.Attributes, s.Configuration, s.Families = maps.Clone(s.Attributes), maps.Clone(s.Configuration), slices.Clone(s.Families)
	for i, f := range s.Families {
		s.Families[i] = Family{f.Name, maps.Clone(f.Attributes), maps.Clone(f.Configuration)}
	}
	return s
}

// Setting returns a value from the attributes or, failing that, the configuration.
func (s Schema) Setting(key string) string { return cmp.Or(s.Attributes[key], s.Configuration[key]) }

// ReadOnly reports whether the table refuses writes.
func (s Schema) ReadOnly() bool { return strings.EqualFold(s.Attributes["READONLY"], "true") }

// FamilyNames returns the names of all families.
func (s Schema) FamilyNames() []string {
	names := make([]string, len(s.Families))
	for i, f := range s.Families {
		names[i] = f.Name
	}
	return names
}

// CheckFamilyName fails for a name that HBase would refuse. The name also becomes a folder.
func CheckFamilyName(name string) error {
	illegal := func(r rune) bool { return r < ' ' || r == 0x7F || r == ':' || r == '/' || r == '\\' }
	if name == "" || len(name) > cell.MaxFamilyLen || name[0] == '.' || name == "recovered.edits" || strings.ContainsFunc(name, illegal) {
		return fmt.Errorf(`%q is not a family name: it needs 1 to 127 bytes, no leading dot, and no control character, :, / or \`, name)
	}
	return nil
}

// Setting returns a value from the attributes or, failing that, the configuration.
func (f Family) Setting(key string) string { return cmp.Or(f.Attributes[key], f.Configuration[key]) }

// Int returns a numeric setting, or fallback when it is not set.
func (f Family) Int(key string, fallback int) int {
	if value, err := strconv.Atoi(f.Setting(key)); err == nil {
		return value
	}
	return fallback
}

// Is reports whether a setting is true.
func (f Family) Is(key string) bool { return strings.EqualFold(f.Setting(key), "true") }

// Versions returns how many versions of a cell the family keeps.
func (f Family) Versions() int { return f.Int("VERSIONS", 1) }

// ExpiredBefore returns the timestamp below which the family's TTL has passed at the time now.
func (f Family) ExpiredBefore(now int64) int64 {
	seconds := f.Int("TTL", math.MaxInt32)
	if seconds == math.MaxInt32 || seconds == -1 {
		return math.MinInt64
	}
	return now - int64(seconds)*1000
}
