// Package target knows what a table's settings mean for the files that are written for it.
package target

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/hbulk/hbulk/hfilewriter"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hadoop/siteconf"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/codec"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
)

const prefixLengthKey = "RowPrefixBloomFilter.prefix_length"

// FileOptions returns the settings of a family's files: the chosen ones, and else the family's own.
func FileOptions(family hbase.Family, chosen hfilewriter.Options) (hfilewriter.Options, error) {
	if err := CheckNotEncrypted(family); err != nil {
		return chosen, err
	}
	own := hfilewriter.Options{
		Compression: family.Setting("COMPRESSION"), Encoding: family.Setting("DATA_BLOCK_ENCODING"),
		Bloom: family.Setting("BLOOMFILTER"), BlockSize: family.Int("BLOCKSIZE", 0),
	}
	if strings.EqualFold(own.Bloom, string(hfile.BloomRowPrefix)) {
		own.Bloom += ":" + family.Setting(prefixLengthKey)
	}
	if _, err := codec.Parse(own.Compression); err != nil && chosen.Compression == "" {
		return chosen, fault.Refused.Errorf("family %s has COMPRESSION %s, which cannot be written: give --compression gz, "+
			"which every server reads, and the next compaction converts the files", family.Name, own.Compression)
	}
	chosen.Compression, chosen.Encoding = cmp.Or(chosen.Compression, own.Compression), cmp.Or(chosen.Encoding, own.Encoding)
	chosen.Bloom, chosen.BlockSize = cmp.Or(chosen.Bloom, own.Bloom), cmp.Or(chosen.BlockSize, own.BlockSize)
	if err := chosen.Check(); err != nil {
		return chosen, fault.Refused.Errorf("family %s: %w (see --encoding, --bloom and --block-size)", family.Name, err)
	}
	return chosen, nil
}

// CheckNotEncrypted fails for a family that must not get plain files.
func CheckNotEncrypted(family hbase.Family) error {
	if cipher := family.Setting("ENCRYPTION"); cipher != "" {
		return fault.Refused.Errorf("family %s has ENCRYPTION %s, and loaded files would lie unencrypted until a compaction: use --via put", family.Name, cipher)
	}
	return nil
}

// CheckWritable fails for a table that is READONLY. A server would take files for it all the same,
// and their cells would lose every tie.
func CheckWritable(table hbase.Schema) error {
	if table.ReadOnly() {
		return fault.Refused.Errorf("table %s is READONLY: if it is meant to change, run alter '%[1]s', READONLY => 'false' in the HBase shell", table.Name)
	}
	return nil
}

// NewFamily returns a family to create: base, with the chosen settings, which must be valid.
func NewFamily(base hbase.Family, chosen hfilewriter.Options, versions int) hbase.Family {
	f := hbase.Family{Name: base.Name, Attributes: map[string]string{"BLOOMFILTER": "ROW"}, Configuration: map[string]string{}}
	maps.Copy(f.Attributes, base.Attributes)
	maps.Copy(f.Configuration, base.Configuration)
	if c, _ := codec.Parse(chosen.Compression); chosen.Compression != "" {
		f.Attributes["COMPRESSION"] = strings.ToUpper(string(c.Algorithm()))
	}
	if e, _ := hfile.ParseEncoding(chosen.Encoding); chosen.Encoding != "" {
		f.Attributes["DATA_BLOCK_ENCODING"] = e.String()
	}
	if b, _ := hfile.ParseBloom(chosen.Bloom); chosen.Bloom != "" {
		if f.Attributes["BLOOMFILTER"] = string(b.Type); b.PrefixLen > 0 {
			f.Configuration[prefixLengthKey] = strconv.Itoa(b.PrefixLen)
		}
	}
	if chosen.BlockSize > 0 {
		f.Attributes["BLOCKSIZE"] = strconv.Itoa(chosen.BlockSize)
	}
	if versions > 0 {
		f.Attributes["VERSIONS"] = strconv.Itoa(versions)
	}
	return f
}

// CheckFamilies fails unless the table has all the families.
func CheckFamilies(table hbase.Schema, families []string) error {
	for _, name := range families {
		if _, ok := table.Family(name); !ok {
			return fault.Refused.Errorf("table %s has no family %q, only %s: choose one of those, or add it to the table",
				table.Name, name, strings.Join(table.FamilyNames(), ", "))
		}
	}
	return nil
}

// KeepsLess returns a warning if a table's family would hide cells that a source's family of that name shows.
func KeepsLess(table hbase.Schema, source hbase.Family) string {
	family, ok := table.Family(source.Name)
	if ok && (family.Versions() < source.Versions() || family.ExpiredBefore(0) > source.ExpiredBefore(0)) {
		return fmt.Sprintf("family %s of %s has fewer VERSIONS or a shorter TTL than the source's, so it may not show all that is copied",
			family.Name, table.Name)
	}
	return ""
}

// CheckNotPhoenix fails for a table that Phoenix manages.
func CheckNotPhoenix(table hbase.Schema) error {
	for key, value := range table.Attributes {
		if isCoprocessor(key) && strings.Contains(value, "org.apache.phoenix.") {
			return fault.Refused.Errorf("table %s is managed by Phoenix, and hbulk writes neither its value encodings, its column names nor its indexes: "+
				"use Phoenix's own loader, or give --allow-phoenix if the cells are in Phoenix's form already, and rebuild the indexes", table.Name)
		}
	}
	return nil
}

// MaxRegionSize returns the size beyond which HBase splits a region of the table.
func MaxRegionSize(table hbase.Schema, site siteconf.Settings) int64 {
	const key = "hbase.hregion.max.filesize"
	size, err := strconv.ParseInt(cmp.Or(table.Attributes["MAX_FILESIZE"], table.Attributes[key], site[key]), 10, 64)
	if err != nil {
		return 10 << 30
	}
	return size
}
