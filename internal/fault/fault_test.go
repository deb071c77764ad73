package fault

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"syscall"
	"testing"
)

func TestTheDeeperCauseDecides(t *testing.T) {
	for want, cause := range map[Code]error{
		BadInput:    errors.New("permission denied, no space left on device: words decide nothing"),
		Denied:      &fs.PathError{Op: "open", Err: syscall.EACCES},
		DiskFull:    errors.Join(io.EOF, syscall.ENOSPC),
		Unreachable: &net.OpError{Op: "read", Err: syscall.ECONNRESET},
		NotFound:    fs.ErrNotExist,
		DamagedJob:  DamagedJob.Mark(fs.ErrNotExist),
		Failed:      syscall.EIO,
	} {
		if err := BadInput.Errorf("reading a.gz: %w", cause); Of(err) != want || !errors.Is(err, cause) {
			t.Errorf("%v is %s, want %s", err, Of(err), want)
		}
	}
}
