package orc

import (
	"fmt"
	"slices"
)

// MaxDepth is how deeply types may be nested.
const MaxDepth = 256

// Kind is a kind of type, with the number that it has in a file.
type Kind int64

// The kinds of type.
const (
	Boolean Kind = iota
	Byte
	Short
	Int
	Long
	Float
	Double
	String
	Binary
	Timestamp // what a clock showed
	List
	Map
	Struct
	Union
	Decimal
	Date
	Varchar
	Char
	Instant
)

// Type is a column's type.
type Type struct {
	Kind     Kind
	Children []*Type
	Names    []string // of a struct's children
	// SparkType is what Spark keeps in a column for which ORC has no type, such as timestamp_ntz.
	SparkType string

	id               int
	childIDs         []int64
	precision, scale int64
	encrypted        bool
}

// Encrypted reports whether a column or a part of it is. Its streams then hold masked values.
func (t *Type) Encrypted() bool {
	return t.encrypted || slices.ContainsFunc(t.Children, (*Type).Encrypted)
}

func (t *Type) read(message []byte) error {
	return eachField(message, func(f field) error {
		switch f.number {
		case 1:
			t.Kind = Kind(f.value)
		case 2:
			return f.appendTo(&t.childIDs)
		case 3:
			t.Names = append(t.Names, string(f.bytes))
		case 5:
			t.precision = f.value
		case 6:
			t.scale = f.value
		case 7:
			key, value, err := readPair(f.bytes)
			if key == "spark.sql.catalyst.type" {
				t.SparkType = string(value)
			}
			return err
		}
		return nil
	})
}

// linkTypes makes a tree of the footer's list, in which each type is followed by those below it.
func linkTypes(types []*Type) (*Type, error) {
	if len(types) == 0 {
		return nil, damaged("the footer has no types")
	}
	next := 1
	var link func(t *Type, depth int) error
	link = func(t *Type, depth int) error {
		if depth > MaxDepth && len(t.childIDs) > 0 {
			return fmt.Errorf("its types are nested more than %d levels deep", MaxDepth)
		}
		for _, id := range t.childIDs {
			if id != int64(next) || next == len(types) {
				return damaged("the footer's types do not form a tree")
			}
			t.Children, next = append(t.Children, types[id]), next+1
			if err := link(types[id], depth+1); err != nil {
				return err
			}
		}
		return t.check()
	}
	if err := link(types[0], 0); err != nil {
		return nil, err
	}
	if next < len(types) {
		return nil, damaged("the footer's types do not form a tree")
	}
	return types[0], nil
}

func (t *Type) check() error {
	children := 0
	switch t.Kind {
	case List:
		children = 1
	case Map:
		children = 2
	case Struct:
		children = len(t.Names)
	case Union:
		children = max(len(t.Children), 1)
	}
	switch {
	case t.Kind > Instant:
		return fmt.Errorf("it has a column of ORC type number %d, which is not known: write the file without it, or with it as binary", t.Kind)
	case len(t.Children) != children || t.scale > maxScale:
		return damaged("type %d of the footer is impossible", t.id)
	}
	return nil
}

// markEncrypted reads the footer's list of variants, each of which names an encrypted column.
func markEncrypted(encryption []byte, types []*Type) error {
	return eachField(encryption, func(f field) error {
		if f.number != 3 {
			return nil
		}
		var id int64
		if err := readIntegers(f.bytes, &id); err != nil || id >= int64(len(types)) {
			return errMessage
		}
		types[id].encrypted = true
		return nil
	})
}
