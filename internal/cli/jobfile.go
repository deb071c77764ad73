package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

const (
	maxJobFileSize = 1 << 20
	inputsKey      = "inputs"
)

// JobFlags add what a job needs to run from cron. Call it after the command's RunE is set.
func (a *App) JobFlags(command *cobra.Command) {
	command.Flags().StringVar(&a.jobFile, "job", "", "a YAML `file` of flags by their names; the command line wins over it")
	command.Flags().StringArray(varFlag, nil, "fill ${NAME} in the job file with this text, `NAME=VALUE`")
	Keyed(command.Flags(), varFlag)
	// App.foresee takes the values of these two.
	command.Flags().String("metrics-file", "", "write the outcome to this `file` for Prometheus's node exporter")
	command.Flags().StringArray("metrics-label", nil, "a label that tells this job's metrics from another's on the same table, `KEY=VALUE`")
	Keyed(command.Flags(), "metrics-label")
	run, checkArgs := command.RunE, command.Args
	command.Args = cobra.ArbitraryArgs
	command.RunE = func(command *cobra.Command, args []string) error {
		if a.jobFile != "" {
			inputs, notices, err := a.applyJobFile(command)
			if err != nil {
				return Usagef("%s: %w", a.jobFile, err)
			}
			if len(args) == 0 {
				args = inputs
			} else if len(inputs) > 0 && !slices.Equal(args, inputs) {
				notices = append(notices, "the arguments are used, and not the inputs in "+a.jobFile)
			}
			a.console.quiet = a.quiet
			for _, notice := range notices {
				slog.New(a.console).Info(notice)
			}
		} else if len(a.given[varFlag]) > 0 {
			return Usagef("--var fills a job file, and there is no --job")
		}
		if err := checkArgs(command, args); err != nil {
			return usageError{err}
		}
		if err := a.startMetrics(command); err != nil {
			return usageError{err}
		}
		return run(command, args)
	}
}

// isJob reports whether a command has JobFlags.
func isJob(command *cobra.Command) bool { return command.Flags().Lookup("job") != nil }

// applyJobFile sets the flags that the command line has not, and returns the file's inputs.
// Its notices have to wait, since the file may ask for quiet.
func (a *App) applyJobFile(command *cobra.Command) (inputs, notices []string, err error) {
	flags := command.Flags()
	text, err := a.jobFileText(a.jobFile)
	if err != nil {
		return nil, nil, err
	}
	settings, err := parseJobFile(text)
	if err != nil {
		return nil, nil, err
	}
	vars, err := newVariables(a.given[varFlag], settings)
	if err != nil {
		return nil, nil, err
	}
	seen := map[string]bool{}
	for i := 0; i < len(settings); i += 2 {
		key := settings[i]
		name, line := flagNameOf(key), key.Line
		flag := flags.Lookup(name)
		values, err := valuesOf(settings[i+1], func(item *yaml.Node) (string, error) {
			value, err := vars.fill(item.Value, name, flag != nil && strings.HasSuffix(flag.Value.Type(), "Slice"))
			if err != nil {
				line = item.Line
			}
			return value, err
		})
		switch {
		case err != nil:
		case seen[name]:
			err = errors.New("it is given twice")
		case name == varFlag:
		case name == inputsKey:
			inputs = values
		case flag == nil || name == "job" || name == "help":
			err = errors.New("this command has no such flag" + adviceOn(command, name, "", inputsKey))
		case len(values) != 1 && !TakesMany(flag):
			err = errors.New("it takes one value; text with braces needs quotes")
		case flag.Changed:
			if notice := a.checkOverride(flag, values); notice != "" {
				notices = append(notices, notice)
			}
		default:
			a.checkRepeats(flag, values)
			for _, value := range values {
				err = errors.Join(err, flags.Set(name, value))
			}
		}
		if seen[name] = true; err != nil {
			return nil, nil, fmt.Errorf("line %d: key %q: %w", line, key.Value, err)
		}
	}
	for _, warning := range vars.warnings {
		a.Warn("%s", warning)
	}
	return inputs, notices, vars.checkUsed()
}

func flagNameOf(key *yaml.Node) string { return strings.ReplaceAll(key.Value, "_", "-") }

func (a *App) jobFileText(path string) ([]byte, error) {
	if a.jobText == nil {
		a.jobText = sync.OnceValues(func() ([]byte, error) { return readJobFile(path) })
	}
	return a.jobText()
}

func readJobFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxJobFileSize+1))
	if err != nil || len(text) > maxJobFileSize {
		return nil, errors.Join(err, errors.New("a job file has at most 1 MiB"))
	}
	return text, nil
}

// parseJobFile returns keys and values in turn.
func parseJobFile(text []byte) ([]*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w%s", err, when(bytes.Contains(text, []byte("${")), "; inside [] or {}, text with ${name} needs quotes"))
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("a job file is one document with lines such as \"table: orders\"")
	}
	return document.Content[0].Content, nil
}

// valuesOf takes values as they are written, so YAML's own types cannot change them. A list repeats
// a flag, and so does a map, as KEY=VALUE. textOf gives each item's text.
func valuesOf(node *yaml.Node, textOf func(item *yaml.Node) (string, error)) (values []string, err error) {
	items := node.Content
	if node.Kind == yaml.ScalarNode || node.Kind == yaml.AliasNode {
		items = []*yaml.Node{node}
	}
	for i, item := range items {
		if item.Kind != yaml.ScalarNode || (item.Tag == "!!null" && item.Value == "") {
			return nil, errors.New("it needs text, a list of text or a map of text; text with braces needs quotes, as in '{id}'")
		}
		text, err := textOf(item)
		if err != nil {
			return nil, err
		}
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			values[len(values)-1] += "=" + text
		} else {
			values = append(values, text)
		}
	}
	return values, nil
}
