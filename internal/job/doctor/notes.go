package doctor

import (
	"context"
	"log/slog"
	"strings"
	"sync"
)

// notes is a slog.Handler that keeps warnings, so that they reach the user only through a check, without secrets.
type notes struct {
	lock     sync.Mutex
	warnings []string
}

func (n *notes) String() string {
	n.lock.Lock()
	defer n.lock.Unlock()
	return strings.Join(n.warnings, "; ")
}

func (n *notes) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (n *notes) Handle(_ context.Context, record slog.Record) error {
	n.lock.Lock()
	defer n.lock.Unlock()
	n.warnings = append(n.warnings, record.Message)
	return nil
}

func (n *notes) WithAttrs([]slog.Attr) slog.Handler { return n }

func (n *notes) WithGroup(string) slog.Handler { return n }
