package ingest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

const spoolChunk = 64 << 10

// spool keeps an input that can be read only once, so that workers can share it. What does not fit
// its memory goes to a file without a name, so a kill leaves nothing behind.
type spool struct {
	memory int64    // that it may take
	chunks [][]byte // of spoolChunk bytes, but for the last
	held   int64    // in the chunks
	rest   *os.File
	size   int64
}

func (s *spool) Write(data []byte) (n int, err error) {
	for len(data) > 0 && s.rest == nil && s.held < s.memory {
		if s.held%spoolChunk == 0 {
			s.chunks = append(s.chunks, make([]byte, 0, spoolChunk))
		}
		last := &s.chunks[len(s.chunks)-1]
		part := data[:min(len(data), spoolChunk-len(*last))]
		*last, data = append(*last, part...), data[len(part):]
		s.held, s.size, n = s.held+int64(len(part)), s.size+int64(len(part)), n+len(part)
	}
	if len(data) == 0 {
		return n, nil
	}
	if s.rest == nil {
		if s.rest, err = os.CreateTemp("", "hbulk-input-"); err == nil {
			err = os.Remove(s.rest.Name())
		}
	}
	if err == nil {
		_, err = s.rest.Write(data)
	}
	if err != nil {
		return n, fmt.Errorf("keeping it in %s (see TMPDIR): %w", os.TempDir(), err)
	}
	s.size += int64(len(data))
	return n + len(data), nil
}

func (s *spool) ReadAt(buffer []byte, offset int64) (n int, err error) {
	for len(buffer) > 0 && offset < s.held {
		copied := copy(buffer, s.chunks[offset/spoolChunk][offset%spoolChunk:])
		buffer, offset, n = buffer[copied:], offset+int64(copied), n+copied
	}
	switch {
	case len(buffer) == 0:
		return n, nil
	case s.rest == nil:
		return n, io.EOF
	}
	more, err := s.rest.ReadAt(buffer, offset-s.held)
	return n + more, err
}

func (s *spool) Size() int64 { return s.size }

// Close does nothing, since each reader calls it. Inputs.Close discards the spool.
func (s *spool) Close() error { return nil }

func (s *spool) discard() {
	if s.rest != nil {
		_ = s.rest.Close()
	}
}

// keep adds an input whose content comes from fill.
func (in *Inputs) keep(name string, memory int64, fill func(io.Writer) error) error {
	kept, hash := &spool{memory: memory}, sha256.New()
	in.spools[name] = kept
	if err := fill(io.MultiWriter(kept, hash)); err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	in.Files = append(in.Files, File{URL: name, Size: kept.size, SHA256: fmt.Sprintf("%x", hash.Sum(nil))})
	return nil
}
