package target

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/partition"
	"github.com/hbulk/hbulk/sources"
)

// The table attributes that record how a table is salted.
const (
	saltAttribute   = "hbulk.salt"
	saltOnAttribute = "hbulk.salt.on"
)

// Salting is a salt and, if it hashes only part of the key, the template of that part.
type Salting struct {
	Salt *partition.Salt
	On   string
}

// RecordedSalting returns how a table says that it is salted, and whether it says.
func RecordedSalting(table hbase.Schema) (s Salting, recorded bool, err error) {
	text, recorded := table.Attributes[saltAttribute]
	if s.Salt, err = partition.ParseSalt(text); err != nil {
		return s, recorded, fault.Refused.Errorf("attribute %s of table %s: %w", saltAttribute, table.Name, err)
	}
	s.On = table.Attributes[saltOnAttribute]
	return s, recorded, nil
}

// Record writes the salting into the attributes of a table to create.
func (s Salting) Record(table *hbase.Schema) {
	if table.Attributes == nil {
		table.Attributes = map[string]string{}
	}
	table.Attributes[saltAttribute] = s.Salt.String()
	if delete(table.Attributes, saltOnAttribute); s.On != "" {
		table.Attributes[saltOnAttribute] = s.On
	}
}

// Equal reports whether two saltings put every key in the same bucket.
func (s Salting) Equal(other Salting) bool {
	return s.Salt.String() == other.Salt.String() && sources.NameKey(s.On) == sources.NameKey(other.On)
}

func (s Salting) String() string {
	if s.On != "" {
		return fmt.Sprintf("--salt %s --salt-on '%s'", s.Salt, s.On)
	}
	return "--salt " + s.Salt.String()
}

// Strip returns a row without its salt, and whether the row is salted this way as far as can be told.
func (s Salting) Strip(row []byte) ([]byte, bool) {
	if s.On != "" {
		return s.Salt.Cut(row)
	}
	return s.Salt.Strip(row)
}

// CheckSalting fails if the table records another salting. For a table that records none, it looks
// at some rows and returns a warning if they do not fit.
func CheckSalting(ctx context.Context, client *cluster.Client, table hbase.Schema, s Salting) (warning string, err error) {
	own, recorded, err := RecordedSalting(table)
	if err != nil || (recorded && own.Equal(s)) {
		return "", err
	}
	if recorded {
		return "", fault.Refused.Errorf("table %s was created with %s, and this job has %s: its readers would not find the rows", table.Name, own, s)
	}
	rows, regions, err := someRows(ctx, client, table.Name)
	if err != nil {
		return "", err
	}
	misfit := func(s Salting) int {
		return slices.IndexFunc(rows, func(row []byte) bool { _, fits := s.Strip(row); return !fits })
	}
	if i := misfit(s); i >= 0 {
		return fmt.Sprintf("table %s has rows such as %.80q that do not fit %s: check that its readers expect this salt",
			table.Name, cell.Escape(rows[i]), s), nil
	}
	likely, _ := partition.ParseSalt(strconv.Itoa(regions))
	if s.Salt == nil && regions > 1 && len(rows) >= 4 && likely != nil && misfit(Salting{Salt: likely}) < 0 {
		return fmt.Sprintf("the rows of table %s fit --salt %s, and this job has no salt", table.Name, likely), nil
	}
	return "", nil
}

// sampledRegions is how many regions someRows asks.
const sampledRegions = 8

// someRows returns the first rows of a few regions, and how many regions there are.
func someRows(ctx context.Context, client *cluster.Client, table hbase.TableName) (rows [][]byte, count int, err error) {
	const rowsEach = 3
	regions, err := client.Regions(ctx, table)
	for i := 0; i < len(regions) && err == nil; i += (len(regions) + sampledRegions - 1) / sampledRegions {
		scanner := client.Scan(ctx, table, cluster.Query{Rows: regions[i].Rows, Versions: 1, Batch: rowsEach})
		for found, cells := 0, 0; found < rowsEach && cells < 10_000 && scanner.Next(); cells++ {
			if row := scanner.Cell().Row; found == 0 || !bytes.Equal(row, rows[len(rows)-1]) {
				rows, found = append(rows, bytes.Clone(row)), found+1
			}
		}
		err = scanner.Err()
		scanner.Close()
	}
	return rows, len(regions), err
}
