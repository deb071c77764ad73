package cli

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/jobs"
)

// The metrics file of many tables has a set of samples for the command, whose label "table" is the pattern, and
// then the usual set for each table. Each set is worked on as the file of one table would be.

// wholeMetrics are those that the command has. With any count among them, a sum over the file would be twice too large.
var wholeMetrics = []string{
	successGauge.name, exitCodeGauge.name, failureGauge.name, lastRun.name, durationGauge.name, lastSuccess.name, lastStart.name, lastHeld.name,
}

// tablesMetrics is the file at the end of a command that was given a pattern.
func (a *App) tablesMetrics(command *cobra.Command, result outcome, labels string, whole metricsText, before map[string]metricsText) metricsText {
	many := cmp.Or(a.tables, &manyTables{})
	a.report = &jobs.Report{Seconds: cmp.Or(many.report, &jobs.TablesReport{}).Seconds}
	if many.dry() {
		a.report.Preview = &jobs.Preview{}
	}
	sets := []metricsText{a.endMetrics(command, result, labels, whole).only(wholeMetrics)}
	a.report = nil
	add := func(own *App, result outcome, labels string) {
		text := before[labels]
		if result.ExitCode != exitHeld && a.metrics.started != 0 {
			text = text.withValue(lastStart, labels, a.metrics.started)
		}
		sets = append(sets, own.endMetrics(command, result, labels, text))
	}
	for _, t := range many.each {
		file := a.metrics
		file.table = t.Table
		own, _ := file.labelText(command.Root().Name())
		add(t.app, t.result, own)
	}
	if many.report == nil { // the tables were never found, so this is the failure of all those that there were
		for _, own := range slices.Sorted(maps.Keys(before)) {
			add(&App{}, result, own)
		}
	}
	return joinMetrics(sets...)
}

var sampleLabels = regexp.MustCompile(`^hbulk_\w+\{(.*?)(?:,(?:state|stage|code)="[^"]*")?\} \S+\n$`)

// split returns the command's samples, and those of each table by their labels. Each sample has its metric's comments before it.
func (t metricsText) split() (whole metricsText, tables map[string]metricsText) {
	tables = map[string]metricsText{}
	comments, described := map[string]string{}, map[[2]string]bool{}
	for line := range strings.Lines(string(t)) {
		metric := metricOf(line)
		if strings.HasPrefix(line, "#") {
			comments[metric] += line
		} else if found := sampleLabels.FindStringSubmatch(line); found != nil {
			key := [2]string{found[1], metric}
			tables[found[1]] += metricsText(when(!described[key], comments[metric]) + line)
			described[key] = true
		}
	}
	whole = tables[t.labels()]
	if delete(tables, t.labels()); len(tables) == 0 || whole == "" {
		return t, nil
	}
	return whole, tables
}

func (t metricsText) only(metrics []string) metricsText {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(t))), func(line string) bool { return !slices.Contains(metrics, metricOf(line)) })
	return metricsText(strings.Join(lines, ""))
}

// joinMetrics puts the samples of each metric together, under one pair of comments, as the exporter needs them.
func joinMetrics(sets ...metricsText) metricsText {
	var metrics []string
	lines, seen := map[string][]string{}, map[string]bool{}
	for _, set := range sets {
		for line := range strings.Lines(string(set)) {
			metric := metricOf(line)
			if lines[metric] == nil {
				metrics = append(metrics, metric)
			}
			if strings.HasPrefix(line, "#") {
				comment := line[:len("# HELP ")] + metric
				if seen[comment] {
					continue
				}
				seen[comment] = true
			}
			lines[metric] = append(lines[metric], line)
		}
	}
	var text strings.Builder
	for _, metric := range metrics {
		text.WriteString(strings.Join(lines[metric], ""))
	}
	return metricsText(text.String())
}

// changeWhole changes the command's samples, and keeps those of its tables.
func changeWhole(change func(metricsText) metricsText) func(metricsText) metricsText {
	return func(text metricsText) metricsText {
		whole, tables := text.split()
		sets := []metricsText{change(whole)}
		for _, labels := range slices.Sorted(maps.Keys(tables)) {
			sets = append(sets, tables[labels])
		}
		return joinMetrics(sets...)
	}
}
