package storage

import (
	"errors"
	"io"
	"io/fs"

	"github.com/hbulk/hbulk/internal/fault"
)

// Errors that file systems share.
var (
	// ErrWriteLost means that a file that was being written is lost, to a broken connection or a change
	// of NameNode. Writing another one may well work.
	ErrWriteLost = fault.Unreachable.Errorf("HDFS broke off the write")
	// ErrReplaced is for a file whose reader would go on with another file of its name.
	ErrReplaced = fault.Failed.Errorf("it has been replaced since it was opened")
)

// IsEnd reports whether an error is the end of a file or of a connection.
func IsEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// DraftPrefix begins the names of what PutOnce leaves behind when its process is killed.
const DraftPrefix = ".hbulk-"

// DraftName returns a new name with DraftPrefix.
func DraftName() string { return DraftPrefix + UniqueName() }

// InfoOf converts Go's own description of a file.
func InfoOf(info fs.FileInfo) Info {
	return Info{Name: info.Name(), Size: info.Size(), Modified: info.ModTime(), IsDir: info.IsDir()}
}

// ReadAll returns the content of a small file, for a file system's own use.
func ReadAll(files FS, path string) ([]byte, error) { return Path{fs: files, path: path}.ReadAll() }

// Uploader is a file system that keeps what is being written in memory.
type Uploader interface{ WriterMemory() int64 }

// Guarded is a file system that acts under a name, which its refusals should mention.
type Guarded interface{ ActingAs() string }

// Delegator is a file system whose servers can act for the user.
type Delegator interface{ Delegate() (*Delegation, error) }

// View is a file system whose paths lead to those of others.
type View interface {
	Target(path string) (Path, error)
}

// InView reports whether p's file system is a View.
func (p Path) InView() bool {
	_, is := p.fs.(View)
	return is
}

// Target returns the path that p leads to, which is p itself unless that is in a view. A path that
// leads nowhere stays as it is, and fails when it is used.
func (p Path) Target() Path {
	if view, ok := p.fs.(View); ok {
		if target, err := view.Target(p.path); err == nil {
			return target
		}
	}
	return p
}

// Delegation lets a server act as this user on a file system. Its password is a secret.
type Delegation struct {
	Identifier, Password []byte
	Kind, Service        string
	Cancel               func() error
}

// Delegate returns a new token for p's file system, or nil if that has no use for one.
func (p Path) Delegate() (*Delegation, error) {
	secure, ok := p.Target().fs.(Delegator)
	if !ok {
		return nil, nil
	}
	delegation, err := secure.Delegate()
	return delegation, p.wrap("getting a delegation token for", err)
}

// WriterMemory returns how much memory each file takes that is being written below p.
func (p Path) WriterMemory() int64 {
	if uploader, ok := p.Target().fs.(Uploader); ok {
		return uploader.WriterMemory()
	}
	return 0
}
