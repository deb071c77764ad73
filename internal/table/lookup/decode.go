package lookup

import (
	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase/target"
	"github.com/hbulk/hbulk/internal/input/values"
)

// Types are those that a table records, by family.
type Types map[string]*values.Decoder

// TypesOf gets ready to decode the cells of a table of that shape.
func TypesOf(shape target.Shape) Types {
	types := Types{}
	for family, columns := range shape.Types {
		types[family] = columns.Decoder()
	}
	return types
}

// Of returns the type of a cell's value, or nil if there is nothing to decode.
func (t Types) Of(c *cell.Cell) *values.Type {
	if family := t[string(c.Family)]; family != nil && len(c.Value) > 0 {
		if found := family.TypeOf(c.Qualifier); found != nil && !found.IsText() {
			return found
		}
	}
	return nil
}
