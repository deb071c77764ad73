package target

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/input/values"
)

// The types are an attribute of each family, so that they follow it when it is renamed or left out.
const (
	keyAttribute   = "hbulk.key"
	typesAttribute = "hbulk.types"
	// maxTypesSize bounds what a family adds to the table's descriptor, which every region loads.
	maxTypesSize = 64 << 10
)

// OpenTSDBKey stands for the key of OpenTSDB's rows. It is no template, since it has no field.
const OpenTSDBKey = "opentsdb"

// Shape is what a table's keys and values mean. Any part of it may be unknown.
type Shape struct {
	Key   string                    `json:"key,omitempty"`   // as mapping.Rules.KeyTemplate spells it
	Types map[string]values.Columns `json:"types,omitempty"` // by family
}

// RecordedShape returns what a table says of itself. With an error, that lacks the families that cannot be read.
func RecordedShape(table hbase.Schema) (s Shape, err error) {
	s.Key = table.Attributes[keyAttribute]
	for _, family := range table.Families {
		text := family.Attributes[typesAttribute]
		if text == "" {
			continue
		}
		var columns values.Columns
		if cause := json.Unmarshal([]byte(text), &columns); cause != nil {
			err = fmt.Errorf("attribute %s of family %s of table %s cannot be read: %w", typesAttribute, family.Name, table.Name, cause)
			continue
		}
		if s.Types == nil {
			s.Types = map[string]values.Columns{}
		}
		s.Types[family.Name] = columns
	}
	return s, err
}

// Record writes the shape into the attributes of a table to create, whose maps are its own. It returns the
// families that have too many columns for that.
func (s Shape) Record(table *hbase.Schema) (tooWide []string) {
	if s.Key != "" {
		set(&table.Attributes, nil, keyAttribute, s.Key)
	}
	for i := range table.Families {
		f := &table.Families[i]
		switch text, _ := json.Marshal(s.Types[f.Name]); { // it holds only strings
		case len(s.Types[f.Name]) == 0:
		case len(text) > maxTypesSize:
			tooWide = append(tooWide, f.Name)
		default:
			set(&f.Attributes, nil, typesAttribute, string(text))
		}
	}
	return tooWide
}

// sameBytes spells alike the steps of a key that store a value alike.
var sameBytes = strings.NewReplacer("|date|", "|time|", "|date}", "|time}", "|base64|", "|hex|", "|base64}", "|hex}")

// Compare says where a job's shape disagrees with the recorded one, and where that depends on the job's records.
func (s Shape) Compare(job Shape) (disagreements, doubts []string) {
	if s.Key != "" && job.Key != "" && sameBytes.Replace(s.Key) != sameBytes.Replace(job.Key) {
		disagreements = append(disagreements, fmt.Sprintf("the key is '%s' in the table, and '%s' in this job", s.Key, job.Key))
	}
	for _, family := range slices.Sorted(maps.Keys(job.Types)) {
		recorded, given := s.Types[family], job.Types[family]
		differ := func(list *[]string, shown, inTable, inJob string) {
			if !values.Agree(recorded[inTable], given[inJob]) {
				*list = append(*list, fmt.Sprintf("column %s:%s is %s in the table, and %s in this job", family, shown, recorded[inTable], given[inJob]))
			}
		}
		recordedPatterns, givenPatterns := patternsOf(recorded), patternsOf(given)
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if recorded[name] != "" {
				differ(&disagreements, name, name, name)
				continue
			}
			// A new column is free, unless readers would decode it as one of those that a template makes.
			covering := slices.DeleteFunc(slices.Clone(recordedPatterns), func(pattern string) bool { return !values.Covers(pattern, name) })
			if len(covering) > 0 && !slices.ContainsFunc(covering, func(pattern string) bool {
				return recorded[pattern] == "string" || values.Agree(recorded[pattern], given[name])
			}) {
				differ(&disagreements, name+", as one of "+family+":"+covering[0]+",", covering[0], name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(recorded)) {
			for _, pattern := range givenPatterns {
				if given[name] == "" && values.Covers(pattern, name) {
					differ(&doubts, name, name, pattern)
				}
			}
		}
	}
	return disagreements, doubts
}

func patternsOf(columns values.Columns) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(columns)), func(name string) bool { return !strings.Contains(name, values.Varying) })
}
