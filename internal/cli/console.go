package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/internal/job/progress"
	"github.com/hbulk/hbulk/jobs"
)

// plainInterval is the time between lines of progress in a log.
const plainInterval = 10 * time.Second

// console is standard error. It keeps messages and the progress bar out of each other's way.
type console struct {
	file     *os.File
	terminal bool
	quiet    bool
	json     *slog.Logger // nil unless the lines are JSON
	drain    func()       // passes on what others have written, before the last line

	lock      sync.Mutex
	barShown  bool
	lastStage string
	lastLine  time.Time
}

func newConsole(file *os.File) *console {
	return &console{file: file, drain: func() {}, terminal: term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

// line writes text as one line, whatever it holds.
func (c *console) line(text string) {
	if c.json != nil {
		c.event(slog.LevelInfo, "notice", message.Printable(text))
		return
	}
	c.clear()
	fmt.Fprintln(c.file, message.Printable(text))
}

func (c *console) warn(text string) {
	if c.json != nil {
		c.event(slog.LevelWarn, "warning", message.Printable(text))
		return
	}
	c.line("warning: " + text)
}

func (c *console) clear() {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.barShown {
		fmt.Fprint(c.file, "\r\x1b[K")
		c.barShown = false
	}
}

func (c *console) progress(p jobs.Progress) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.quiet || (!c.terminal && p.Stage == c.lastStage && time.Since(c.lastLine) < plainInterval) {
		return
	}
	c.lastStage, c.lastLine = p.Stage, time.Now()
	text := fmt.Sprintf("%-8s ", p.Stage)
	if p.Total > 0 {
		if filled := int(20 * p.Done / p.Total); c.terminal {
			text += "[" + strings.Repeat("=", filled) + strings.Repeat(" ", 20-filled) + "] "
		}
		text += fmt.Sprintf("%3d%% of %s", 100*p.Done/p.Total, progress.Size(p.Total))
	} else {
		text += p.Elapsed.Round(time.Second).String()
	}
	if rate := float64(p.Done) / p.Elapsed.Seconds(); p.Done > 0 {
		left := time.Duration(float64(p.Total-p.Done) / rate * float64(time.Second))
		text += fmt.Sprintf(", %s/s, %s left", progress.Size(int64(rate)), left.Round(time.Second))
	}
	if c.json != nil {
		c.progressEvent(text, p)
		return
	}
	if !c.terminal {
		fmt.Fprintln(c.file, text)
		return
	}
	if width, _, err := term.GetSize(int(c.file.Fd())); err == nil && width > 1 {
		text = text[:min(len(text), width-1)]
	}
	fmt.Fprint(c.file, "\r"+text+"\x1b[K")
	c.barShown = true
}

// Enabled, Handle, WithAttrs and WithGroup make the console a slog.Handler for plain sentences.
func (c *console) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn || !c.quiet
}

func (c *console) Handle(_ context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		c.warn(record.Message)
	} else {
		c.line(record.Message)
	}
	return nil
}

func (c *console) WithAttrs([]slog.Attr) slog.Handler { return c }

func (c *console) WithGroup(string) slog.Handler { return c }
