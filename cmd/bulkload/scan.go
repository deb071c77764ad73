package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/sources"
)

func scanCommand(app *cli.App) *cobra.Command {
	var spec jobs.ScanSpec
	var prefix, start, stop string
	command := &cobra.Command{
		Use:   "scan --table TABLE",
		Short: "Print rows in key order, from all buckets of a salted table",
		Long:  "Keys are given and shown without their salt. Write any byte as \\xNN.",
		Example: `  bulkload scan --table shop:orders --prefix 2026- --limit 10
  bulkload scan --table shop:orders --start 1000 --stop 2000 --type amount=decimal --json`,
		Args: cobra.NoArgs,
	}
	f := command.Flags()
	f.StringVar(&prefix, "prefix", "", "only keys that begin with this `text`")
	f.StringVar(&start, "start", "", "the first `key`")
	f.StringVar(&stop, "stop", "", "the `key` to stop before")
	f.Int64Var(&spec.Limit, "limit", 0, "the most `rows` to print")
	defineRead(app, command, &spec, func([]string) cell.Range {
		return cell.PrefixRange(cell.Unescape(prefix)).Intersect(cell.Range{Start: cell.Unescape(start), Stop: cell.Unescape(stop)})
	})
	return command
}

// defineRead makes a command print the rows with the keys that its arguments select.
func defineRead(app *cli.App, command *cobra.Command, spec *jobs.ScanSpec, keys func(args []string) cell.Range) {
	rt := app.Runtime()
	var types []string
	var raw bool
	f := command.Flags()
	f.StringVar(&spec.Table, "table", "", "the table, `[NAMESPACE:]NAME`")
	f.StringVar(&spec.Salt, "salt", "", "the table's salt, `[SCHEME:]N` (default: the one recorded on it)")
	f.BoolVar(&spec.KeepSalt, "with-salt", false, "show row keys as they are stored")
	f.IntVar(&spec.Versions, "versions", 1, "the most versions of a cell to print")
	f.StringArrayVar(&types, "type", nil, "show a column's values as text, `[FAMILY:]QUALIFIER=TYPE`; * is every other column (default: as the table records)")
	f.BoolVar(&raw, "raw", false, "show values as they are stored, whatever types the table records")
	cli.KeyedByField(f, "type")
	cli.Lead(command, "table", "prefix", "start", "stop", "limit", "zk")
	cli.ClusterFlags(command, &rt.Cluster)
	command.RunE = func(command *cobra.Command, args []string) error {
		formats, err := parseFormats(types)
		if err != nil {
			return err
		}
		spec.Keys = keys(args)
		found, warned := false, map[string]bool{}
		err = app.PrintValues(command.Context(), func(show func(*cell.Cell, jobs.Value) error) error {
			return jobs.ScanValues(command.Context(), *spec, *rt, func(c *cell.Cell, v jobs.Value) error {
				if found = true; raw {
					v = jobs.Value{}
				}
				if t := formats.of(c); t != nil {
					v = jobs.Value{Type: t.String(), Err: format(c, t)}
				}
				if v.Err != nil && len(warned) < 20 && !warned[string(c.Qualifier)] {
					warned[string(c.Qualifier)] = true
					rt.Log.Warn(fmt.Sprintf("row %.200s, column %.200s is shown as it is stored, and not as %s: it %v",
						cell.Escape(c.Row), string(c.Family)+":"+string(c.Qualifier), v.Type, v.Err))
				}
				return show(c, v)
			})
		})
		if err == nil && !found {
			rt.Log.Info("no row was found")
		}
		return err
	}
}

// formats say how to show values, by the name key of their column.
type formats map[string]*values.Type

func parseFormats(types []string) (formats, error) {
	all := formats{}
	for _, text := range types {
		column, name, found := strings.Cut(text, "=")
		if !found {
			return nil, cli.Usagef("--type %q: write QUALIFIER=TYPE", text)
		}
		t, err := values.ParseType(name)
		if err != nil {
			return nil, cli.Usagef("--type %s: %w", column, err)
		}
		all[sources.NameKey(column)] = &t
	}
	return all, nil
}

// of returns the type that the user has given a cell's column, or nil.
func (f formats) of(c *cell.Cell) *values.Type {
	if len(f) == 0 {
		return nil
	}
	return cmp.Or(f[sources.NameKey(string(c.Family)+":"+string(c.Qualifier))], f[sources.NameKey(string(c.Qualifier))], f["*"])
}

// format turns a cell's value into text. One that is not of the type stays as it is.
func format(c *cell.Cell, t *values.Type) error {
	if t.Format == nil || len(c.Value) == 0 {
		return nil
	}
	text, err := t.Format(nil, c.Value)
	if err == nil {
		c.Value = text
	}
	return err
}
