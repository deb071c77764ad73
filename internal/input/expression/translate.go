package expression

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
)

// translator turns the tree that was parsed into the one that is run. It leaves the first as it is.
type translator struct {
	text    []rune
	scope   Scope
	program *Program
	config  *conf.Config

	parts     int
	variables []variable // those in reach, the innermost last
}

// variable is a name that let gives, or # for the current item of a loop.
type variable struct {
	name string
	term
}

// term is a part of an expression, translated.
type term struct {
	source ast.Node
	code   ast.Node
	// direct does what the code does, if it has no variable, loop or choice. It spares the library's machine, which allocates their arguments.
	direct   func() (Value, error)
	kind     Kind
	field    string // if it is just a field
	maybeNil bool
	constant bool
	value    Value // of a constant
}

func (t term) String() string {
	if t.source == nil {
		return show(t.value)
	}
	return fmt.Sprintf("%.80s", t.source)
}

func (t term) describe() string { return fmt.Sprintf("%s is %s", t, t.kind) }

func constant(kind Kind, value Value) term {
	direct := func() (Value, error) { return value, nil }
	return term{code: &ast.ConstantNode{Value: value}, direct: direct, kind: kind, maybeNil: value == nil, constant: true, value: value}
}

// opaque is the type that the library is told of, so that it neither looks inside a value nor assumes that it is not nil.
var opaque = reflect.TypeFor[struct{}]()

func (t *translator) translate(node ast.Node) (term, error) {
	if t.parts++; t.parts > maxParts {
		return term{}, fmt.Errorf("the expression has more than the %d parts that it may have", maxParts)
	}
	result, err := t.translateByType(node)
	if err != nil {
		return result, err
	}
	result.source = node
	result.code.SetType(opaque)
	return result, nil
}

func (t *translator) translateByType(node ast.Node) (term, error) {
	if name, ok := t.path(node); ok {
		return t.field(name)
	}
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(Nil, nil), nil
	case *ast.BoolNode:
		return constant(Bool, n.Value), nil
	case *ast.IntegerNode:
		return constant(Int, n.Value), nil
	case *ast.FloatNode: // by its digits, which a float may not have kept
		value, err := parseDecimal(strings.ReplaceAll(string(t.text[n.Location().From:n.Location().To]), "_", ""))
		return constant(Decimal, value), err
	case *ast.StringNode:
		return constant(Text, n.Value), nil
	case *ast.BytesNode:
		return constant(Bytes, string(n.Value)), nil
	case *ast.IdentifierNode:
		return t.variable(n.Value, n)
	case *ast.PointerNode:
		return t.variable("#"+n.Name, n)
	case *ast.VariableDeclaratorNode:
		return t.let(n)
	case *ast.ChainNode:
		return t.translate(n.Node)
	case *ast.ConditionalNode:
		return t.conditional(n)
	case *ast.ArrayNode:
		return t.list(n.Nodes)
	case *ast.MemberNode:
		return t.member(n)
	case *ast.SliceNode:
		return t.call(n, "[:]", n.Node, orNumber(n.From, 0), orNumber(n.To, maxWork))
	case *ast.UnaryNode:
		return t.call(n, n.Operator, n.Node)
	case *ast.BinaryNode:
		return t.binary(n)
	case *ast.BuiltinNode:
		return t.named(n, n.Name, n.Arguments)
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			return t.named(n, "."+strings.Trim(method.Property.String(), `"`), append([]ast.Node{method.Node}, n.Arguments...))
		}
		return t.named(n, n.Callee.String(), n.Arguments)
	case *ast.MapNode:
		return term{}, errors.New(`a map can only be looked up where it stands, as in {"A": "air", "S": "sea"}[mode]`)
	}
	return term{}, errors.New("only let may be followed by a semicolon")
}

func orNumber(node ast.Node, number int) ast.Node {
	if node == nil {
		return &ast.IntegerNode{Value: number}
	}
	return node
}

func (t *translator) translateAll(nodes ...ast.Node) (terms []term, err error) {
	terms = make([]term, len(nodes))
	for i, node := range nodes {
		if terms[i], err = t.translate(node); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// allFields is the library's name for what holds the fields. It reaches those whose names are no identifiers.
const allFields = "$env"

// path returns the name of the field that a node such as after.id, items[0] or $env["unit price"] stands for.
func (t *translator) path(node ast.Node) (name string, ok bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, n.Value != allFields && !slices.ContainsFunc(t.variables, func(v variable) bool { return v.name == n.Value })
	case *ast.MemberNode:
		switch property := n.Property.(type) {
		case *ast.StringNode:
			name = property.Value
		case *ast.IntegerNode:
			name = strconv.Itoa(property.Value)
		default:
			return "", false
		}
		if root, isName := n.Node.(*ast.IdentifierNode); isName && root.Value == allFields {
			return name, true
		}
		parent, ok := t.path(n.Node)
		return parent + "." + name, ok
	case *ast.ChainNode:
		return t.path(n.Node)
	}
	return "", false
}

func (t *translator) field(name string) (term, error) {
	field, err := t.scope.Field(name)
	result := t.directly(field.Kind, field.Read)
	result.field, result.maybeNil = name, true
	return result, err
}

func (t *translator) directly(kind Kind, run func() (Value, error)) term {
	return term{code: t.define(func(...Value) (Value, error) { return run() }), direct: run, kind: kind}
}

// define returns code that calls a Go function.
func (t *translator) define(run func(...Value) (Value, error), arguments ...term) ast.Node {
	name := "$" + strconv.Itoa(len(t.config.Functions))
	t.config.Functions[name] = &builtin.Function{Name: name, Func: run}
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}}
	for _, argument := range arguments {
		call.Arguments = append(call.Arguments, argument.code)
	}
	call.SetType(opaque)
	return call
}

func (t *translator) variable(name string, node ast.Node) (term, error) {
	for _, v := range slices.Backward(t.variables) {
		if v.name == name {
			return v.term, nil
		}
	}
	if name == allFields {
		return term{}, errors.New(`$env takes the name of one field, as in $env["unit price"]`)
	}
	return term{}, fmt.Errorf("%s has no meaning here", node)
}

// within translates a node that can see one more variable.
func (t *translator) within(v variable, node ast.Node) (term, error) {
	t.variables = append(t.variables, v)
	defer func() { t.variables = t.variables[:len(t.variables)-1] }()
	return t.translate(node)
}

func (t *translator) let(n *ast.VariableDeclaratorNode) (term, error) {
	value, err := t.translate(n.Value)
	if err != nil {
		return value, err
	}
	name, use := "$v"+strconv.Itoa(t.parts), value
	use.code, use.direct = &ast.IdentifierNode{Value: name}, nil
	body, err := t.within(variable{n.Name, use}, n.Expr)
	return term{code: &ast.VariableDeclaratorNode{Name: name, Value: value.code, Expr: body.code}, kind: body.kind, maybeNil: body.maybeNil}, err
}

// condition returns a term that is true or false, and never nil.
func (t *translator) condition(c term) (term, error) {
	if c.kind != Bool {
		advice := "compare it with something"
		if c.field != "" && c.kind == Text {
			advice += fmt.Sprintf(", or give it --type %s=bool", c.field)
		}
		return c, fmt.Errorf("%s, where true or false is needed: %s", c.describe(), advice)
	}
	if !c.maybeNil {
		return c, nil
	}
	return t.apply(c.source, one(Bool, Bool, sure(func(b bool) bool { return b })), c)
}

func (t *translator) conditional(n *ast.ConditionalNode) (term, error) {
	terms, err := t.translateAll(n.Cond, n.Exp1, n.Exp2)
	if err != nil {
		return term{}, err
	}
	if terms[0], err = t.condition(terms[0]); err != nil {
		return term{}, err
	}
	kind, err := t.unify("?:", terms[1:])
	code := &ast.ConditionalNode{Cond: terms[0].code, Exp1: terms[1].code, Exp2: terms[2].code}
	return term{code: code, kind: kind, maybeNil: terms[1].maybeNil || terms[2].maybeNil}, err
}

func (t *translator) binary(n *ast.BinaryNode) (term, error) {
	switch n.Operator {
	case "in":
		return t.in(n)
	case "..":
		return term{}, errors.New("a range can only follow in, as in qty in 1..9")
	case "&&", "and", "||", "or", "??", "==", "!=":
	default:
		return t.call(n, n.Operator, n.Left, n.Right)
	}
	sides, err := t.translateAll(n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	result := term{kind: Bool}
	switch n.Operator {
	case "==", "!=":
		if _, err := t.unify(n.Operator, sides); err != nil {
			return term{}, err
		}
		wanted := n.Operator == "=="
		return t.apply(n, overload{gives: Bool, takesNil: true, run: func(a []Value) (Value, error) { return equal(a[0], a[1]) == wanted, nil }}, sides...)
	case "??":
		result.kind, err = t.unify(n.Operator, sides)
		result.maybeNil = sides[0].maybeNil && sides[1].maybeNil
	default:
		if sides[0], err = t.condition(sides[0]); err == nil {
			sides[1], err = t.condition(sides[1])
		}
	}
	result.code = &ast.BinaryNode{Operator: n.Operator, Left: sides[0].code, Right: sides[1].code}
	if left, right := sides[0].direct, sides[1].direct; left != nil && right != nil {
		goOn := map[string]Value{"&&": true, "and": true, "||": false, "or": false, "??": nil}[n.Operator]
		result.direct = func() (Value, error) {
			if value, err := left(); err != nil || value != goOn {
				return value, err
			}
			return right()
		}
	}
	return result, err
}

// unify widens terms to one kind, and returns it.
func (t *translator) unify(operator string, terms []term) (_ Kind, err error) {
	widest := term{}
	for _, other := range terms {
		switch {
		case widest.kind == Nil || widest.kind.widensTo(other.kind):
			widest = other
		case other.kind != Nil && !other.kind.widensTo(widest.kind):
			return Nil, mismatch(operator, []term{widest, other}, nil)
		}
	}
	for i := range terms {
		if terms[i], err = t.widen(terms[i], widest.kind); err != nil {
			return Nil, err
		}
	}
	return widest.kind, nil
}

// widen converts numbers to a kind that theirs widens to. Nil stays nil.
func (t *translator) widen(from term, to Kind) (term, error) {
	if from.kind.item() == to.item() || !from.kind.item().isNumber() {
		return from, nil
	}
	widening := overload{gives: to, takesNil: true, run: func(a []Value) (Value, error) { return widenValue(a[0], to.item()) }}
	if to == Decimal && !from.maybeNil {
		widening = intToDecimal
	}
	wide, err := t.apply(from.source, widening, from)
	wide.source, wide.maybeNil = from.source, from.maybeNil
	return wide, err
}
