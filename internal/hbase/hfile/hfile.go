// Package hfile holds the pieces of the HFile format that reading and writing share, and the reader.
//
// A file of version 3, all integers big-endian:
//
//	scanned       data blocks, with leaf index blocks and bloom chunks between them
//	not scanned   intermediate index blocks
//	load-on-open  root index | meta index | file info | [bloom meta] | [delete-family bloom meta]
//	trailer       magic | protobuf | padding | version             4096 bytes, not a block
//
//	block   magic(8) | size after header(4) | plain size(4) | previous block of this kind(8) |
//	        checksum type(1) | bytes per checksum(4) | size before checksums(4) |
//	        compressed payload | one checksum for each 16 KiB of header and payload
//	cell    key size(4) | value size(4) | key | value | [tags size(2) | tags] | [sequence id(vint)]
//	key     row size(2) | row | family size(1) | family | qualifier | timestamp(8) | type(1)
//
// The file info says whether cells carry tags and sequence ids.
package hfile

import (
	"fmt"

	"github.com/hbulk/hbulk/internal/fault"
)

// ErrCorrupt is wrapped by every error that means that a file's bytes are not a valid HFile.
var ErrCorrupt = fault.BadInput.Errorf("corrupt HFile")

// ErrNotHFile marks a file that does not end in a trailer. It may be a truncated HFile.
var ErrNotHFile = fmt.Errorf("%w: it has no trailer, so it is cut short or is another kind of file", ErrCorrupt)

func corrupt(what string, offset int64, cause error) error {
	return fmt.Errorf("%w: %s at offset %d: %w", ErrCorrupt, what, offset, cause)
}
