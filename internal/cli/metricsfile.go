package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hbulk/hbulk/internal/job/message"
)

var (
	labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	labelName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	// takenLabels are ours, and those that Prometheus sets when it scrapes.
	takenLabels = []string{"command", "table", "state", "stage", "code", "job", "instance"}
)

// metricsFile is where a job's outcome goes, and the labels that it has there.
type metricsFile struct {
	path, table string
	labels      []string // KEY=VALUE
	// started is what this run has written as its start, and startedBefore what stood there.
	started, startedBefore float64
	successBefore          *float64 // the last success, before this run told its outcome
}

// labelText returns the labels of every sample. Those with a fault are left out of it.
func (m *metricsFile) labelText(program string) (text string, err error) {
	own := map[string]string{}
	var names []string
	for _, label := range m.labels {
		name, value, _ := strings.Cut(label, "=")
		if value == "" || !labelName.MatchString(name) || slices.Contains(takenLabels, name) {
			err = errors.Join(err, fmt.Errorf("--metrics-label %q: write KEY=VALUE, with a key of letters, digits and _ that is none of %s",
				label, strings.Join(takenLabels, ", ")))
			continue
		}
		own[name], names = value, append(names, name)
	}
	pair := func(name, value string) string {
		return name + `="` + labelEscapes.Replace(message.Printable(value)) + `"`
	}
	text = pair("command", program) + "," + pair("table", m.table)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		text += "," + pair(name, own[name])
	}
	return text, err
}

// update replaces the file in one step, so that the exporter never reads half of it. Two runs of a job take
// turns, by a lock on the folder. Where that cannot be had, the later one wins.
func (m *metricsFile) update(change func(earlier metricsText) metricsText) error {
	if folder, err := os.Open(filepath.Dir(m.path)); err == nil {
		defer folder.Close()
		for tries := 0; tries < 400 && errors.Is(syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK); tries++ {
			time.Sleep(5 * time.Millisecond)
		}
	}
	draft := fmt.Sprintf("%s.%d.tmp", m.path, os.Getpid())
	err := os.WriteFile(draft, []byte(change(readMetrics(m.path))), 0o644)
	if err == nil {
		err = os.Rename(draft, m.path)
	}
	if err != nil {
		_ = os.Remove(draft) // it may never have been made
		return fmt.Errorf("writing --metrics-file: %w", err)
	}
	return nil
}

// twin returns another file of the exporter's folder that has these labels, or "".
func (m *metricsFile) twin(labels string) string {
	entries, _ := os.ReadDir(filepath.Dir(m.path)) // writing the file tells of trouble with its folder
	for _, entry := range entries {
		other := filepath.Join(filepath.Dir(m.path), entry.Name())
		if filepath.Ext(m.path) == ".prom" && filepath.Ext(other) == ".prom" && other != filepath.Clean(m.path) && readMetrics(other).labels() == labels {
			return other
		}
	}
	return ""
}

// metricsText is the content of a metrics file.
type metricsText string

// readMetrics returns only what hbulk may have written, and nothing for a file that cannot be read.
func readMetrics(path string) metricsText {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 64<<20))
	var own strings.Builder
	for line := range strings.Lines(string(text)) {
		if metricOf(line) != "" && strings.HasSuffix(line, "\n") {
			own.WriteString(line)
		}
	}
	return metricsText(own.String())
}

var metricLine = regexp.MustCompile(`^(?:# HELP |# TYPE )?hbulk_(\w+)[ {]`)

// metricOf returns the name, without its prefix, of the metric that a line belongs to.
func metricOf(line string) string {
	if found := metricLine.FindStringSubmatch(line); found != nil {
		return found[1]
	}
	return ""
}

// sample returns the labels and the value of a metric that has one sample, or else zero values.
func (t metricsText) sample(name string) (labels string, value float64) {
	for line := range strings.Lines(string(t)) {
		rest, found := strings.CutPrefix(line, "hbulk_"+name+"{")
		if end := strings.LastIndex(rest, "} "); found && end >= 0 {
			value, _ = strconv.ParseFloat(strings.TrimSpace(rest[end+2:]), 64)
			return rest[:end], value
		}
	}
	return "", 0
}

func (t metricsText) value(name string) float64 {
	_, value := t.sample(name)
	return value
}

// labels returns those that all samples have.
func (t metricsText) labels() string {
	if labels, _ := t.sample(successGauge.name); labels != "" {
		return labels
	}
	labels, _ := t.sample(lastSuccess.name)
	return labels
}

// with returns the text with these samples of a gauge, by the value of its label, in place of any others.
func (t metricsText) with(g gauge, labels string, samples map[string]float64) metricsText {
	var text strings.Builder
	for line := range strings.Lines(string(t)) {
		if metricOf(line) != g.name {
			text.WriteString(line)
		}
	}
	fmt.Fprintf(&text, "# HELP hbulk_%s %s\n# TYPE hbulk_%[1]s gauge\n", g.name, g.help)
	for _, key := range slices.Sorted(maps.Keys(samples)) {
		own := when(g.label != "", fmt.Sprintf(`,%s="%s"`, g.label, key))
		fmt.Fprintf(&text, "hbulk_%s{%s%s} %s\n", g.name, labels, own, strconv.FormatFloat(samples[key], 'f', -1, 64))
	}
	return metricsText(text.String())
}

func (t metricsText) withValue(g gauge, labels string, value float64) metricsText {
	return t.with(g, labels, map[string]float64{"": value})
}
