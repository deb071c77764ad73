// Package fault sorts errors into the few codes that a script can act on. A code comes from an
// error's type or its mark, and never from its text. Any package may mark its errors.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"runtime/debug"
	"syscall"
)

// Code is a sort of failure. It is an error so that errors.Is can look for it, and an error type can
// claim it in an Is method.
type Code string

// The codes. docs/scripting.md explains them, and they do not change.
const (
	Usage        Code = "usage"
	Interrupted  Code = "interrupted"
	Held         Code = "held"
	Differs      Code = "differs"
	Internal     Code = "internal"
	DiskFull     Code = "disk_full"
	Denied       Code = "denied"
	MissingTable Code = "missing_table"
	Unreachable  Code = "unreachable"
	DamagedJob   Code = "damaged_job"
	Refused      Code = "refused"
	OutputLost   Code = "output_lost"
	NotFound     Code = "not_found"
	BadInput     Code = "bad_input"
	Failed       Code = "failed"
)

func (c Code) Error() string { return string(c) }

// Retry reports whether the same command may succeed later, with nobody mending anything.
func (c Code) Retry() bool {
	return c == Interrupted || c == Held || c == Unreachable || c == NotFound || c == Failed
}

type marked struct {
	error
	code Code
}

func (m *marked) Is(target error) bool { return target == m.code }

func (m *marked) Unwrap() error { return m.error }

// Mark gives an error the code, and leaves its text as it is. Nil stays nil.
func (c Code) Mark(err error) error {
	if err == nil {
		return nil
	}
	return &marked{err, c}
}

// Errorf is fmt.Errorf for an error with the code.
func (c Code) Errorf(format string, args ...any) error { return c.Mark(fmt.Errorf(format, args...)) }

// Of returns an error's code. If it has several, the deeper cause wins: an input that cannot be read
// for want of a right is no bad input. The codes that have an exit code of their own go by that.
func Of(err error) Code {
	_, broken := errors.AsType[*net.OpError](err)
	_, nameless := errors.AsType[*net.DNSError](err)
	system := map[Code]bool{
		DiskFull:    errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT),
		Denied:      errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS),
		Unreachable: broken || nameless,
		NotFound:    errors.Is(err, fs.ErrNotExist),
		Failed:      errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ESTALE) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENOMEM),
	}
	for _, code := range []Code{Internal, DiskFull, Denied, MissingTable, Unreachable, DamagedJob, Refused, OutputLost, NotFound, Failed, BadInput} {
		if system[code] || errors.Is(err, code) {
			return code
		}
	}
	return Failed
}

// Catch turns a panic in work into an Internal error with the stack, so that the command can still tell its outcome.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Internal.Errorf("a fault in hbulk itself, which is worth reporting: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
