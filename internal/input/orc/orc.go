// Package orc reads the columns of ORC files of versions 0.11 and 0.12, a value at a time.
//
//	file    "ORC" | stripe | stripe | ... | statistics | footer | postscript | its size in 1 byte
//	stripe  index streams | data streams | stripe footer
//	stream  chunk | chunk | ...            or just its bytes, if the file is not compressed
//	chunk   3 bytes: size<<1, +1 if it is stored as it is | its bytes
//
// The postscript, the footers and the indexes are protobuf messages, and all but the postscript are
// compressed like streams. The footer lists the stripes and a tree of types. Each type is a column,
// which has a few streams in each stripe. An index says where these stand at every so many rows.
package orc

import (
	"fmt"
	"io"

	"github.com/hbulk/hbulk/internal/fault"
)

// Magic is how a file begins.
const Magic = "ORC"

// Input is a file, and what reading it may cost.
type Input struct {
	Data   io.ReaderAt
	Size   int64
	Memory Memory
	// Remote says that a read is slow unless it follows on from the last.
	Remote bool
}

// Memory is asked before anything is allocated whose size the file decides.
type Memory interface {
	Take(size int64, what string) error
	GiveBack(size int64)
	Room() int64
}

// account is memory that is given back all at once.
type account struct {
	memory Memory
	held   int64
}

func (a *account) take(size int64, what string) error {
	err := a.memory.Take(size, what)
	if err == nil {
		a.held += size
	}
	return err
}

func (a *account) giveBack(size int64) {
	a.memory.GiveBack(size)
	a.held -= size
}

func (a *account) close() { a.giveBack(a.held) }

func damaged(format string, args ...any) error {
	return fault.BadInput.Errorf("its ORC data is damaged: %s", fmt.Sprintf(format, args...))
}
