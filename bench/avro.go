package main

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/hbulk/hbulk/internal/input/typedfiles"
)

var avro = format{"avro", writeAvro}

// writeAvro writes text columns as Spark does: each may be null, and blocks of 64,000 bytes are compressed with Snappy.
func writeAvro(out *bufio.Writer, names []string, each func(func([]string))) error {
	const blockSize, firstBranch = 64_000, 0
	var fields []string
	for _, name := range names {
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":["string","null"]}`, name))
	}
	_, _ = out.Write(typedfiles.AvroHeader(`{"type":"record","name":"row","fields":[` + strings.Join(fields, ",") + "]}")) // Flush reports a failure
	var block []byte
	var count int64
	flush := func() {
		_, _ = out.Write(typedfiles.AppendAvroBlock(nil, count, block))
		block, count = block[:0], 0
	}
	each(func(row []string) {
		if len(block) >= blockSize {
			flush()
		}
		for _, value := range row {
			block = typedfiles.AppendAvroText(append(block, firstBranch), value)
		}
		count++
	})
	flush()
	return out.Flush()
}
