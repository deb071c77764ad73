package reference

import (
	"bytes"
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestReference(t *testing.T) {
	page := jsonPage{source: &source{t, map[string]declaration{}}}
	keep(t, "json.md", page.text())
	keep(t, "metrics.md", metricsPage(t))
}

// metricsPage has a table for each group of gauges, below that group's comment.
func metricsPage(t *testing.T) string {
	text := "# Metrics\n\n`--metrics-file FILE` writes these gauges for the textfile collector of Prometheus's node exporter. Every sample has the labels `command` and\n" +
		"`table`, and those of `--metrics-label`. [Scripting](../scripting.md#metrics) says when the file is written.\n"
	others, _ := filepath.Glob(filepath.Join(moduleRoot(), "internal/cli/*.go"))
	for _, name := range others {
		if code, _ := os.ReadFile(name); bytes.Contains(code, []byte("gauge{")) && filepath.Base(name) != "gauges.go" {
			t.Errorf("%s makes a gauge, which the reference would lack: move it to gauges.go", name)
		}
	}
	for _, declared := range parse(t, filepath.Join(moduleRoot(), "internal/cli/gauges.go")).Decls {
		group, ok := declared.(*ast.GenDecl)
		if !ok || group.Tok != token.VAR {
			continue
		}
		text += "\n" + prose(group.Doc.Text()) + "\n" + header("Metric", "Meaning")
		for _, spec := range group.Specs {
			var parts []string
			for _, part := range spec.(*ast.ValueSpec).Values[0].(*ast.CompositeLit).Elts {
				unquoted, _ := strconv.Unquote(part.(*ast.BasicLit).Value)
				parts = append(parts, unquoted)
			}
			name, label, help := "hbulk_"+parts[0], parts[1], parts[2]
			if label != "" {
				name += "{" + label + "}"
			}
			text += row(code(name), prose(help))
		}
	}
	return text
}
