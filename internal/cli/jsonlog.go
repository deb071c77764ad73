package cli

import (
	"bufio"
	"context"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/hbulk/hbulk/jobs"
)

// logFormat is the value of --log-format. App.foresee has put it into effect before it is set.
type logFormat string

func (f *logFormat) Set(text string) error {
	if *f = logFormat(text); text != "text" && text != "json" {
		return Usagef("use text or json")
	}
	return nil
}

func (f *logFormat) String() string { return string(*f) }
func (f *logFormat) Type() string   { return "string" }

// useJSON makes each line of the console a JSON object. What a library or its child process writes to
// standard error becomes a warning.
func (c *console) useJSON() {
	c.json, c.terminal = slog.New(slog.NewJSONHandler(c.file, nil)), false
	reader, writer, err := os.Pipe()
	if err != nil {
		return // with no file to spare, the job is about to fail
	}
	before, drained := os.Stderr, make(chan struct{})
	os.Stderr = writer
	log.SetOutput(writer)
	go func() {
		defer close(drained)
		defer reader.Close()
		for lines := bufio.NewReader(reader); ; {
			line, _, err := lines.ReadLine() // a very long one comes in parts
			if err != nil {
				return
			}
			if text := strings.TrimSpace(string(line)); text != "" {
				c.warn(text)
			}
		}
	}()
	c.drain = func() {
		log.SetOutput(before)
		os.Stderr = before
		_ = writer.Close()
		select {
		case <-drained:
		case <-time.After(time.Second / 10): // a child process still has the pipe
		}
	}
}

func (c *console) event(level slog.Level, event, text string, more ...slog.Attr) {
	c.json.LogAttrs(context.Background(), level, text, append([]slog.Attr{slog.String("event", event)}, more...)...)
}

func (c *console) progressEvent(text string, p jobs.Progress) {
	c.event(slog.LevelInfo, "progress", strings.Join(strings.Fields(text), " "), slog.String("stage", p.Stage),
		slog.Int64("done_bytes", p.Done), slog.Int64("total_bytes", p.Total), slog.Float64("seconds", float64(p.Elapsed.Milliseconds())/1000))
}

func (c *console) errorEvent(o outcome) {
	c.event(slog.LevelError, "error", o.Error, slog.Int("exit_code", o.ExitCode), slog.String("code", string(o.Code)), slog.Bool("retry", o.Code.Retry()))
}
