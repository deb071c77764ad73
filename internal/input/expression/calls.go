package expression

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/ast"

	"github.com/hbulk/hbulk/internal/input/values"
	"github.com/hbulk/hbulk/internal/job/message"
)

// overload is what a function or an operator does with arguments of certain kinds.
type overload struct {
	takes    []Kind // a plain list stands for any
	gives    Kind
	run      func(arguments []Value) (Value, error)
	takesNil bool
	// into, if set, is run for a decimal result that has its memory already.
	into func(result decimal, arguments []Value) error
	// grows, if set, tells beforehand of work that may be far more than the size of the arguments.
	grows func(arguments []Value) int
	// prepare, if set, makes the overload from the arguments after the first, which must be text that is written out.
	prepare func(settings []string) (overload, error)
}

// table has the overloads of each function, operator and .Method. The first that fits is used.
type table map[string][]overload

var functions = func() table {
	all := table{}
	for _, part := range []table{comparisons(), numberFunctions, textFunctions, hashFunctions, timeFunctions} {
		for name, overloads := range part {
			all[name] = append(all[name], overloads...)
		}
	}
	return all
}()

// fileFunctions are given the URL of the row's file.
var fileFunctions = map[string]func(url string) string{"fileName": path.Base, "filePath": func(url string) string { return url }}

func one[A, R any](takes, gives Kind, f func(A) (R, error)) overload {
	return overload{takes: []Kind{takes}, gives: gives, run: func(a []Value) (Value, error) { return f(a[0].(A)) }}
}

func two[A, B, R any](first, second, gives Kind, f func(A, B) (R, error)) overload {
	return overload{takes: []Kind{first, second}, gives: gives, run: func(a []Value) (Value, error) { return f(a[0].(A), a[1].(B)) }}
}

func sure[A, R any](f func(A) R) func(A) (R, error) {
	return func(a A) (R, error) { return f(a), nil }
}

func sure2[A, B, R any](f func(A, B) R) func(A, B) (R, error) {
	return func(a A, b B) (R, error) { return f(a, b), nil }
}

func (o overload) growing(grows func([]Value) int) overload {
	o.grows = grows
	return o
}

func (o overload) fits(arguments []term) bool {
	return slices.EqualFunc(arguments, o.takes, func(argument term, kind Kind) bool {
		return argument.kind.widensTo(kind) || (kind == list && argument.kind.isList())
	})
}

// named translates the call of a function or a method.
func (t *translator) named(node ast.Node, name string, arguments []ast.Node) (term, error) {
	switch {
	case slices.Contains(loops, name):
		return t.loop(name, arguments)
	case fileFunctions[name] != nil && len(arguments) > 0:
		return term{}, fmt.Errorf("%s() takes no arguments", name)
	case fileFunctions[name] != nil:
		part, url := fileFunctions[name], t.scope.File
		return t.directly(Text, func() (Value, error) { return part(*url), nil }), nil
	case functions[name] != nil:
		return t.call(node, name, arguments...)
	case slices.Contains([]string{"now", "today", "rand", "random", "uuid"}, strings.ToLower(name)):
		return term{}, fmt.Errorf("there is no %s(), since a job that resumes must make the same cells: write the value into the expression", name)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(fileFunctions)), loops)
	if near := message.Nearest(name, known); near != "" {
		return term{}, fmt.Errorf("there is no function %.60s(); did you mean %s()?", name, near)
	}
	return term{}, fmt.Errorf("there is no function %.60s(); 'bulkload help expressions' lists them all", name)
}

// call picks the overload that fits the arguments.
func (t *translator) call(node ast.Node, name string, nodes ...ast.Node) (term, error) {
	arguments, err := t.translateAll(nodes...)
	if err != nil {
		return term{}, err
	}
	i := slices.IndexFunc(functions[name], func(o overload) bool { return o.fits(arguments) })
	if i < 0 {
		return term{}, mismatch(name, arguments, functions[name])
	}
	o := functions[name][i]
	if t.scope.Mark != values.Point && (name == "int" || name == "decimal" || name == "float") && o.takes[0] == Text && !arguments[0].constant {
		withPoint := values.Chain(decimalType.With(t.scope.Mark).From(values.Text), decimalType.Format)
		if arguments[0], err = t.apply(node, one(Text, Text, converting(withPoint)), arguments[0]); err != nil {
			return term{}, err
		}
	}
	for i := range arguments {
		if o.takes[i] == list {
			continue
		}
		if arguments[i], err = t.widen(arguments[i], o.takes[i]); err != nil {
			return term{}, err
		}
	}
	if o.prepare != nil {
		var settings []string
		for _, setting := range arguments[1:] {
			text, isText := setting.value.(string)
			if !setting.constant || !isText {
				return term{}, fmt.Errorf("%.80s: %s must be written out in quotes", node, setting)
			}
			settings = append(settings, text)
		}
		if o, err = o.prepare(settings); err != nil {
			return term{}, fmt.Errorf("%.80s: %w", node, err)
		}
		arguments = arguments[:1]
	}
	return t.apply(node, o, arguments...)
}

// apply returns the term that runs an overload. With constant arguments it is run at once, so its errors come before any work.
func (t *translator) apply(node ast.Node, o overload, arguments ...term) (term, error) {
	c := &callSite{overload: o, node: node, arguments: arguments, program: t.program, given: make([]Value, len(arguments))}
	needsMachine := false
	for i, argument := range arguments {
		if c.given[i] = argument.value; argument.constant {
			c.fixedWork += sizeOf(argument.value)
			continue
		}
		c.varying, needsMachine = append(c.varying, i), needsMachine || argument.direct == nil
	}
	// Only a loop runs a call twice for one row, so any other can reuse its result for the next.
	if inLoop := slices.ContainsFunc(t.variables, func(v variable) bool { return v.name == "#" }); o.into != nil && !inLoop {
		result := decimal{new(apd.Decimal)}
		c.run = func(given []Value) (Value, error) { return result, o.into(result, given) }
	}
	switch {
	case needsMachine:
		return term{code: t.define(c.runWith, arguments...), kind: o.gives}, nil
	case len(c.varying) > 0:
		return t.directly(o.gives, c.runDirectly), nil
	}
	value, err := c.runDirectly()
	return constant(o.gives, value), err
}

// callSite is one use of an overload.
type callSite struct {
	overload
	node      ast.Node
	arguments []term
	program   *Program

	varying   []int // the arguments that are not constant
	fixedWork int   // for the others
	given     []Value
}

func (c *callSite) runDirectly() (_ Value, err error) {
	for _, i := range c.varying {
		if c.given[i], err = c.arguments[i].direct(); err != nil {
			return nil, err
		}
	}
	return c.runWith(c.given...)
}

func (c *callSite) runWith(given ...Value) (Value, error) {
	for i := 0; i < len(given) && !c.takesNil; i++ {
		if given[i] == nil {
			return nil, nilError(c.node, c.arguments[i])
		}
	}
	work := c.fixedWork
	for _, i := range c.varying {
		work += sizeOf(given[i])
	}
	if c.grows != nil {
		work += c.grows(given)
	}
	if err := c.program.spend(work); err != nil {
		return nil, err
	}
	result, err := c.run(given)
	if err != nil {
		return nil, failure(c.node, given, err)
	}
	return result, nil
}

func nilError(node ast.Node, argument term) error {
	if node == argument.source {
		return fmt.Errorf("%s is nil: test it with != nil, or give it a default with ??", argument)
	}
	return fmt.Errorf("%.80s: %s is nil: test it with != nil, or give it a default with ??", node, argument)
}

func failure(node ast.Node, given []Value, cause error) error {
	var shown []string
	for _, value := range given {
		shown = append(shown, show(value))
	}
	return fmt.Errorf("%.80s, with %s: %w", node, strings.Join(shown, " and "), cause)
}
