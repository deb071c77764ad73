package reference

import (
	"go/ast"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// printed lists what each command prints, by the type that it encodes.
var printed = [][3]string{
	{"A job that came to its end: `run`, `build`, `load`, `importtsv`, `undo`, `verify`, `sync`, `diff`, `repair`, `export` and `stats`", "", "internal/cli.jobResult"},
	{"Any other failure", "", "internal/cli.jobFailure"},
	{"A command for many tables", "", "internal/cli.tablesResult"},
	{"`status`", "", "jobs.Status"},
	{"`jobs`", "", "jobs.Listing"},
	{"`clean --older-than`", "", "jobs.Sweep"},
	{"`cat`, `get` and `scan`", "on each line, a ", "internal/cli.shownCell"},
	{"The file of `--list`, whose lines also have `table` if there are many", "on each line, a ", "jobs.Difference"},
	{"`doctor`", "", "internal/cli.diagnosis"},
	{"`bulkload init`", "", "cmd/bulkload.proposal"},
	{"`bulkload inspect`", "list of ", "cmd/bulkload.hfileDetails"},
	{"`copytable inspect`", "list of ", "snapshot.Info"},
	{"`copytable inspect --snapshot`", "", "cmd/copytable.snapshotDetails"},
}

// plainTypes are those that are no struct in JSON, whatever they are in Go.
var plainTypes = map[string]string{
	"string": "string", "bool": "boolean", "int": "integer", "int64": "integer", "float64": "number",
	"time.Time": "time", "cell.Key": "bytes", "encoding/json.RawMessage": "object",
}

// titles are for the types whose own name would say too little.
var titles = map[string]string{
	"snapshot.Info": "Snapshot", "internal/table/export.Record": "Cell", "internal/input/guess.Job": "Guesses",
	"cmd/bulkload.hfileDetails": "HFile details", "jobs.Summary": "Job summary", "jobs.Kept": "Kept job",
}

var innerCapital = regexp.MustCompile(`\B[A-Z]`)

func titleOf(name string) string {
	if title := titles[name]; title != "" {
		return title
	}
	_, name, _ = strings.Cut(name, ".")
	return capitalized(strings.ToLower(innerCapital.ReplaceAllString(name, " $0")))
}

// jsonPage has a section for each struct that a command can print, in the order in which they are first named.
type jsonPage struct {
	*source
	sections []string
}

func (p *jsonPage) text() string {
	text := "# JSON reports\n\nWith `--json`, a command prints one of these objects. [Scripting](../scripting.md#json) says what holds for all of them.\n" +
		"A field that is marked as optional is left out when it is empty or does not apply. A *time* is a string as RFC 3339 has it.\n" +
		"*Bytes* are a string in which a byte that does not print is written `\\xNN`, as in HBase's shell. Timestamps of cells are milliseconds since 1970.\n" +
		header("Command", "Prints")
	for _, entry := range printed {
		text += row(entry[0], entry[1]+p.link(entry[2]))
	}
	for i := 0; i < len(p.sections); i++ { // each may add more
		text += p.section(p.sections[i])
	}
	return text
}

func (p *jsonPage) link(name string) string {
	if !slices.Contains(p.sections, name) {
		p.sections = append(p.sections, name)
	}
	title := titleOf(name)
	return "[" + title + "](#" + strings.ToLower(strings.ReplaceAll(title, " ", "-")) + ")"
}

func (p *jsonPage) section(name string) string {
	d := p.find(name)
	var embedded []string
	var rows string
	for _, field := range d.Type.(*ast.StructType).Fields.List {
		if len(field.Names) == 0 {
			embedded = append(embedded, p.link(d.nameOf(field.Type)))
			continue
		}
		if !field.Names[0].IsExported() {
			continue
		}
		var key, options string
		if field.Tag != nil {
			tag, _ := strconv.Unquote(field.Tag.Value)
			key, options, _ = strings.Cut(reflect.StructTag(tag).Get("json"), ",")
		}
		if key == "-" {
			continue
		}
		meaning, kind := prose(field.Doc.Text()+field.Comment.Text()), p.kindOf(d, field.Type)
		if key == "" || meaning == "" {
			p.t.Errorf("%s.%s needs a JSON name, and a comment for the reference", name, field.Names[0])
		}
		if options != "" {
			kind += ", optional"
		}
		rows += row(code(key), kind, meaning)
	}
	text := "\n## " + titleOf(name) + "\n"
	switch all := "\nIt has all fields of " + strings.Join(embedded, " and of "); {
	case rows == "":
		return text + all + ".\n"
	case len(embedded) > 0:
		text += all + ", and these.\n"
	}
	return text + header("Field", "Type", "Meaning") + rows
}

func (p *jsonPage) kindOf(d declaration, mention ast.Expr) string {
	switch e := mention.(type) {
	case *ast.StarExpr:
		return p.kindOf(d, e.X)
	case *ast.ArrayType:
		return "list of " + p.kindOf(d, e.Elt)
	case *ast.MapType:
		return "map of " + p.kindOf(d, e.Value)
	case *ast.Ident:
		if kind := plainTypes[e.Name]; kind != "" {
			return kind
		}
	}
	name := d.nameOf(mention)
	if kind := plainTypes[name]; kind != "" {
		return kind
	}
	named := p.find(name)
	if _, isStruct := named.Type.(*ast.StructType); isStruct {
		return p.link(name)
	}
	return p.kindOf(named, named.Type)
}
