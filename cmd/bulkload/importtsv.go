package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/internal/cli"
	"github.com/hbulk/hbulk/internal/hadoop"
	"github.com/hbulk/hbulk/internal/job/jobdir"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/sources"
)

func importTsvCommand(app *cli.App) *cobra.Command {
	rt := app.Runtime()
	var definitions []string
	var maxCell, maxRecord int
	command := &cobra.Command{
		Use:   "importtsv -Dimporttsv.columns=COLUMNS TABLE INPUT",
		Short: "Run a command line of HBase's ImportTsv",
		Long: "Read delimited text exactly as ImportTsv does, and load it. With -Dimporttsv.bulk.output=DIR, write\n" +
			"HFiles to DIR/<family>/ for 'bulkload load' or completebulkload. Bad lines are kept, and the exit\ncode is then 3.",
		Example: "  bulkload importtsv -Dimporttsv.columns=HBASE_ROW_KEY,d:name,d:city people /data/people",
		Args:    cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			settings, err := parseDefinitions(definitions)
			if err != nil {
				return err
			}
			spec := jobs.BulkLoadSpec{Target: jobs.Target{Table: args[0]}}
			dir, quorum := rt.Dir, settings["hbase.zookeeper.quorum"]
			if quorum != "" && rt.Cluster.ZK != "" && rt.Cluster.ZK != quorum {
				app.Warn("--zk %q is used, and not -Dhbase.zookeeper.quorum", rt.Cluster.ZK)
			}
			if err := settings.apply(&spec, rt, args[1]); err != nil {
				return cli.Usagef("%w", err)
			}
			spec.Mapping.MaxCell, spec.Source.MaxRecord = maxCell, maxRecord
			if dir != "" && dir != rt.Dir {
				app.Warn("-Dimporttsv.bulk.output puts the job in %s, so --dir is not used", rt.Dir)
			}
			return app.Finish(jobs.BulkLoad(command.Context(), spec, *rt))
		},
	}
	command.Flags().StringArrayVarP(&definitions, "define", "D", nil, "one of ImportTsv's options, `NAME=VALUE`")
	cli.Keyed(command.Flags(), "define")
	command.Flags().StringVar(&rt.Dir, "dir", "", "the job directory, a path or `URL`")
	command.Flags().BoolVar(&rt.AllFiles, "all-files", false, "also read unfinished files such as *.tmp, and the folders of table formats")
	command.Flags().BoolVar(&rt.DryRun, "dry-run", false, "show the first cells and the regions, and write nothing, as -Dimporttsv.dry.run=true does")
	command.Flags().Var(cli.Size(&maxCell), "max-cell-size", "the largest cell to accept (default 10MiB)")
	command.Flags().Var(cli.Size(&maxRecord), "max-record-size", "the longest line to accept (default 64MiB)")
	cli.LoadFlags(command, rt)
	cli.WorkFlags(command, rt)
	cli.ClusterFlags(command, &rt.Cluster)
	app.JobFlags(command)
	cli.Lead(command, "define", "zk", "dry-run")
	return command
}

// definitions are -D options. Each is removed as it is used, so that those left can be refused.
type definitions map[string]string

func parseDefinitions(texts []string) (definitions, error) {
	all := definitions{}
	for _, text := range texts {
		name, value, found := strings.Cut(text, "=")
		if all[name] = value; !found {
			return nil, cli.Usagef("-D%s has no value: write -DNAME=VALUE", name)
		}
	}
	return all, nil
}

func (d definitions) take(name string) string {
	defer delete(d, name)
	return d[name]
}

// flag reads a switch as Hadoop does, where any other text means the default.
func (d definitions) flag(name string, fallback bool) bool {
	value := strings.TrimSpace(d.take(name))
	return strings.EqualFold(value, "true") || (fallback && !strings.EqualFold(value, "false"))
}

func (d definitions) apply(spec *jobs.BulkLoadSpec, rt *jobs.Runtime, inputs string) error {
	spec.Source = sources.Options{Format: "tsv", Verbatim: true, Separator: separator(cmp.Or(d.take("importtsv.separator"), "\t"))}
	if len(spec.Source.Separator) != 1 {
		return fmt.Errorf("importtsv.separator is one byte; 'bulkload run --separator' takes longer ones")
	}
	if err := placeColumns(spec, d.take("importtsv.columns")); err != nil {
		return err
	}
	if text := d.take("importtsv.timestamp"); text != "" {
		timestamp, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if spec.Timestamp = &timestamp; err != nil {
			return fmt.Errorf("importtsv.timestamp %q is not a whole number", text)
		}
	}
	if d.flag("importtsv.skip.bad.lines", true) {
		spec.MaxErrors = "100%"
	}
	spec.Mapping.KeepEmpty, rt.DryRun = !d.flag("importtsv.skip.empty.columns", false), d.flag("importtsv.dry.run", false) || rt.DryRun
	d.takeCluster(rt)
	hadoopURL, err := hadoopPaths(rt.Environment.Account, d.take("fs.defaultFS"))
	if err != nil {
		return err
	}
	for input := range strings.SplitSeq(inputs, ",") {
		spec.Inputs = append(spec.Inputs, hadoopURL(input))
	}
	create := strings.EqualFold(cmp.Or(d.take("create.table"), "yes"), "yes")
	if output := d.take("importtsv.bulk.output"); output != "" {
		spec.Target.BuildOnly, rt.Dir, rt.Create = true, hadoopURL(output)+"/"+jobdir.Tucked, rt.Create || create
	}
	return d.refuseRest()
}

func (d definitions) takeCluster(rt *jobs.Runtime) {
	quorum, port, znode := d.take("hbase.zookeeper.quorum"), d["hbase.zookeeper.property.clientPort"], d["zookeeper.znode.parent"]
	if quorum == "" {
		return
	}
	if port != "" && !strings.Contains(quorum, ":") {
		quorum += ":" + port
	}
	delete(d, "hbase.zookeeper.property.clientPort")
	delete(d, "zookeeper.znode.parent")
	rt.Cluster.ZK = cmp.Or(rt.Cluster.ZK, quorum+znode)
}

// hadoopPaths returns what makes a URL of a path. As in Hadoop, one without a scheme is on the
// default file system, and one without a leading slash is in the user's home there.
func hadoopPaths(account *hadoop.Account, defaultFS string) (func(string) string, error) {
	site, err := account.Site()
	if err != nil {
		return nil, err
	}
	user, err := account.User()
	defaultFS = strings.TrimSuffix(cmp.Or(defaultFS, site["fs.defaultFS"], "file:"), "/")
	return func(path string) string {
		switch {
		case strings.Contains(path, ":/") || strings.HasPrefix(defaultFS, "file:"):
			return path
		case strings.HasPrefix(path, "/"):
			return defaultFS + path
		}
		return defaultFS + "/user/" + user + "/" + path
	}, err
}

// refuseRest accepts only options that cannot change the result.
func (d definitions) refuseRest() error {
	const stockMappers = "org.apache.hadoop.hbase.mapreduce."
	d.take("importtsv.log.bad.lines") // they are always kept, with their reasons
	for _, name := range slices.Sorted(maps.Keys(d)) {
		switch value := d[name]; {
		case name == "importtsv.mapper.class" && (value == stockMappers+"TsvImporterMapper" || value == stockMappers+"TsvImporterTextMapper"):
		case name == "no.strict" && !strings.EqualFold(value, "true"):
		case (strings.HasPrefix(name, "mapreduce.") || strings.HasPrefix(name, "mapred.") || strings.HasPrefix(name, "yarn.")) &&
			!strings.Contains(name, ".input."):
		default:
			return fmt.Errorf("-D%s cannot be honoured: leave it out, or see the flags of 'bulkload run'", name)
		}
	}
	return nil
}

// placeColumns names the fields after the columns, and maps them.
func placeColumns(spec *jobs.BulkLoadSpec, columns string) error {
	m := &spec.Mapping
	for i, column := range strings.FieldsFunc(columns, func(r rune) bool { return r == ',' }) {
		field := fmt.Sprintf("%d (%s)", i+1, strings.NewReplacer("=", "", "{", "", "}", "", "|", "").Replace(column))
		spec.Source.Fields = append(spec.Source.Fields, field)
		once := map[string]*string{"HBASE_ROW_KEY": &m.Key, "HBASE_TS_KEY": &m.TimestampField, "HBASE_CELL_TTL": &m.TTLField}[column]
		switch {
		case once != nil && *once != "":
			return fmt.Errorf("importtsv.columns has %s twice", column)
		case once != nil:
			*once, spec.Source.MinFields = field, i+1
		case column == "HBASE_ATTRIBUTES_KEY": // the stock mapper needs the field, and ignores it
			m.Drop, spec.Source.MinFields = append(m.Drop, field), i+1
		case column == "HBASE_CELL_VISIBILITY":
			return fmt.Errorf("%s cannot be honoured: visibility labels are not written", column)
		default:
			family, qualifier, _ := strings.Cut(column, ":")
			literal := strings.NewReplacer("{", `\x7B`, "}", `\x7D`).Replace(cell.Escape([]byte(qualifier)))
			m.Columns = append(m.Columns, field+"="+family+":"+literal)
		}
	}
	if m.Key == "" || len(m.Columns) == 0 {
		return fmt.Errorf("-Dimporttsv.columns needs HBASE_ROW_KEY and at least one column, as in HBASE_ROW_KEY,d:name")
	}
	m.Key = "{" + m.Key + "}"
	return nil
}
