// Package expression runs the expressions of --where and --set, in the language of expr-lang/expr.
//
// That library parses and runs them. In between, this package gives every part a kind, so that a wrong expression
// fails before any row is read, and points each operator and function at a table of its own. The library's
// integers wrap around, it has no decimals, and some of its functions read the clock or the machine's zone.
package expression

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/vm"

	"github.com/hbulk/hbulk/internal/input/values"
)

const (
	maxLength = 16 << 10
	maxParts  = 5000
	// maxWork bounds what one expression does for one row. It counts the bytes that functions read and write.
	maxWork = 64 << 20
	// stepWork is what one item of a list, or one part of a loop's body, counts as.
	stepWork = 16
)

var errTooMuchWork = fmt.Errorf("the expression handles more than the %d MiB that one row allows", maxWork>>20)

// Expression is one whose syntax has been checked. It is safe for concurrent use.
type Expression struct {
	text string
	tree *parser.Tree
}

// Parse checks all that does not depend on the fields.
func Parse(text string) (*Expression, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the expression is empty")
	}
	if len(text) > maxLength {
		return nil, fmt.Errorf("the expression has %d bytes, over the limit of %d", len(text), maxLength)
	}
	tree, err := parser.Parse(text)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("at character %d: %s%s", min(syntax.From, len(text)-1)+1, syntax.Message, syntaxAdvice(text, syntax))
	}
	return &Expression{text, tree}, err
}

// syntaxAdvice helps those who have written SQL.
func syntaxAdvice(text string, syntax *file.Error) string {
	characters := []rune(text)
	switch word := string(characters[min(syntax.From, len(characters)):min(max(syntax.From, syntax.To), len(characters))]); strings.ToLower(word) {
	case "=":
		return "; compare with =="
	case ">":
		return "; write != for unequal"
	case "is":
		return "; write == nil or != nil"
	case "like":
		return "; use contains, startsWith, endsWith or matches"
	case "and", "or", "not", "in":
		if word != strings.ToLower(word) {
			return "; write it in lower case"
		}
	}
	return ""
}

// Words returns the names and the quoted texts in the expression. Any field that it reads starts with one of them.
func (e *Expression) Words() (words []string) {
	tokens, _ := lexer.Lex(e.tree.Source) // it has been parsed
	for _, token := range tokens {
		if token.Kind == lexer.Identifier || token.Kind == lexer.String {
			words = append(words, token.Value)
		}
	}
	return words
}

// Scope is all that an expression can see.
type Scope struct {
	// Field finds a field by its name or dotted path.
	Field func(name string) (Field, error)
	// File points at the URL of the file that the rows come from.
	File *string
	// Mark is that of the numbers in text that comes from the row.
	Mark values.Mark
}

// Field gives a field's value in the current row.
type Field struct {
	Kind Kind
	Read func() (Value, error)
}

// Program is an expression that is bound to the fields of one file. It runs for one row at a time.
type Program struct {
	Kind Kind // of its result

	direct  func() (Value, error) // if it needs no machine
	code    *vm.Program
	machine vm.VM
	work    int
}

// Condition compiles an expression that must give true or false.
func (e *Expression) Condition(scope Scope) (*Program, error) {
	return e.compile(scope, (*translator).condition)
}

// Formula compiles an expression that must give what a field can hold.
func (e *Expression) Formula(scope Scope) (*Program, error) {
	return e.compile(scope, func(_ *translator, result term) (term, error) {
		if result.kind.isList() {
			return result, fmt.Errorf("%s, and a field cannot hold a list: take one item, or join() them", result.describe())
		}
		return result, nil
	})
}

func (e *Expression) compile(scope Scope, finish func(*translator, term) (term, error)) (*Program, error) {
	p := &Program{machine: vm.VM{MemoryBudget: maxWork}} // the work runs out first
	t := &translator{text: []rune(e.text), scope: scope, program: p, config: &conf.Config{ShortCircuit: true, Functions: conf.FunctionsTable{}}}
	result, err := t.translate(e.tree.Node)
	if err == nil {
		result, err = finish(t, result)
	}
	if err != nil {
		return nil, err
	}
	p.Kind, p.direct = result.kind, result.direct
	p.code, err = compiler.Compile(&parser.Tree{Node: result.code}, t.config)
	return p, err
}

// Run returns the result for the current row. An error means that the row is bad.
func (p *Program) Run() (Value, error) {
	if p.work = 0; p.direct != nil {
		return p.direct()
	}
	result, err := p.machine.Run(p.code, nil)
	if err == nil {
		return result, nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		return nil, cause
	}
	return nil, err
}

func (p *Program) spend(work int) error {
	if p.work += min(work, maxWork+1); p.work > maxWork {
		return errTooMuchWork
	}
	return nil
}
