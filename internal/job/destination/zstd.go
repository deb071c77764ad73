package destination

import (
	"context"
	"strings"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/hbase"
	"github.com/hbulk/hbulk/internal/hbase/codec"
	"github.com/hbulk/hbulk/internal/hbase/hfile"
)

const zstdCodecKey = "hbase.io.compress.zstd.codec"

// UnknownZstd says what a job does if FindZstd finds nothing, and AdviceOnZstd how to avoid that.
const (
	UnknownZstd = "neither " + zstdCodecKey + " in hbase-site.xml nor a readable file of the table shows which framing of ZSTD the servers read, " +
		"so the files get gz until their first compaction"
	AdviceOnZstd = "give --compression zstd-hadoop if the servers do not set that key, or zstd-hbase if they name one of HBase's modules in it"
)

func (t *Table) chooseZstd(ctx context.Context, tables ...hbase.TableName) codec.Codec {
	if framing := t.FindZstd(ctx, tables...); framing != "" {
		return framing
	}
	t.attempt.Warn("%s; to avoid that %s", UnknownZstd, AdviceOnZstd)
	return codec.Gzip
}

// FindZstd returns the framing of ZSTD that the servers read, as the site files or the files of some of the
// cluster's tables show it, or else "". No call tells it, and a wrong guess would fail only after the build.
func (t *Table) FindZstd(ctx context.Context, tables ...hbase.TableName) codec.Codec {
	switch class := t.site()[zstdCodecKey]; {
	case strings.HasPrefix(class, "org.apache.hadoop.io."):
		return codec.ZstdHadoop
	case class != "":
		return codec.Zstd
	}
	for _, table := range tables {
		if framing := t.zstdIn(ctx, table); framing != "" {
			return framing
		}
	}
	return ""
}

// zstdIn returns the framing of a ZSTD file in a table's first regions, or "". Errors only mean that there is
// none to go by: the table may be missing, and its files are often closed to users.
func (t *Table) zstdIn(ctx context.Context, table hbase.TableName) (framing codec.Codec) {
	const mostRegions = 8
	var row cell.Key
	for region := 0; table != "" && region < mostRegions && (region == 0 || len(row) > 0); region++ {
		var urls []string
		urls, row, _ = t.Client.Files(ctx, table, row)
		for _, url := range urls {
			if path, err := t.attempt.Storage.Resolve(url); err == nil {
				_ = hfile.With(path, func(reader *hfile.Reader) error { framing = reader.Codec; return nil })
			}
			if framing.Algorithm() == codec.Zstd {
				return framing
			}
		}
	}
	return ""
}
