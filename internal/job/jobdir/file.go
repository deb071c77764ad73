package jobdir

import (
	"fmt"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/storage"
)

// File is an HFile and where it is.
type File struct {
	HFile
	Path storage.Path
	// Fresh says that this process wrote the file, so its checksum need not be read back from a file
	// system that keeps checksums of its own.
	Fresh bool
}

// FileError says that a file is gone or is not as it was written.
type FileError struct {
	File  *File
	Cause string
}

func (e *FileError) Error() string { return fmt.Sprintf("%s %s", e.File.Path, e.Cause) }

// Is gives the error its fault.Code.
func (*FileError) Is(code error) bool { return code == fault.DamagedJob }

// Place returns the job's own files with their paths.
func (d *Dir) Place(files []HFile) []File {
	placed := make([]File, len(files))
	for i, f := range files {
		placed[i] = File{HFile: f, Path: d.HFilePath(&f)}
	}
	return placed
}
