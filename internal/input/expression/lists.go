package expression

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// loops are the library's functions that run their second argument for each item of a list.
var loops = []string{"all", "any", "count", "filter", "map", "none", "one"}

func (t *translator) list(nodes []ast.Node) (term, error) {
	items, err := t.translateAll(nodes...)
	if err != nil {
		return term{}, err
	}
	kind, err := t.unify("one list", items)
	if err != nil {
		return term{}, err
	}
	if kind.isList() {
		return term{}, errors.New("a list cannot hold lists")
	}
	return t.apply(&ast.ArrayNode{Nodes: nodes}, overload{gives: list | kind, takesNil: true, run: func(a []Value) (Value, error) { return slices.Clone(a), nil }}, items...)
}

func (t *translator) in(n *ast.BinaryNode) (term, error) {
	if span, ok := n.Right.(*ast.BinaryNode); ok && span.Operator == ".." {
		return t.translate(&ast.BinaryNode{
			Operator: "&&",
			Left:     &ast.BinaryNode{Operator: ">=", Left: n.Left, Right: span.Left},
			Right:    &ast.BinaryNode{Operator: "<=", Left: n.Left, Right: span.Right},
		})
	}
	sides, err := t.translateAll(n.Left, n.Right)
	if err != nil {
		return term{}, err
	}
	needle, items := sides[0], sides[1]
	switch item := items.kind.item(); {
	case !items.kind.isList():
		return term{}, fmt.Errorf("%s, and in needs a list: use contains to search text, and items() for a JSON array", items.describe())
	case needle.kind == Nil || item == Nil || needle.kind.widensTo(item):
		needle, err = t.widen(needle, item)
	case item.widensTo(needle.kind):
		items, err = t.widen(items, list|needle.kind)
	default:
		err = mismatch("in", sides, nil)
	}
	if err != nil {
		return term{}, err
	}
	return t.apply(n, overload{gives: Bool, takesNil: true, run: func(a []Value) (Value, error) {
		all, _ := a[1].([]Value)
		return slices.ContainsFunc(all, func(item Value) bool { return equal(a[0], item) }), nil
	}}, needle, items)
}

// member is a[b] or a.b where that names no field.
func (t *translator) member(n *ast.MemberNode) (term, error) {
	if table, ok := n.Node.(*ast.MapNode); ok {
		return t.lookUp(n, table)
	}
	terms, err := t.translateAll(n.Node, n.Property)
	if err != nil {
		return term{}, err
	}
	if !terms[0].kind.isList() || terms[1].kind != Int {
		return term{}, fmt.Errorf("%.80s: %s; only a field has members, and only a list has items: "+
			"--set makes a field, items() makes a list of a JSON array, and text[0:1] takes a character", n, terms[0].describe())
	}
	item, err := t.apply(n, two(list, Int, terms[0].kind.item(), func(items []Value, i int) (Value, error) {
		if i < 0 {
			i += len(items)
		}
		if i < 0 || i >= len(items) {
			return nil, errors.New("the list has no such item")
		}
		return items[i], nil
	}), terms...)
	item.maybeNil = true
	return item, err
}

// lookUp finds text in a map that is written out. A missing key gives nil.
func (t *translator) lookUp(n *ast.MemberNode, table *ast.MapNode) (term, error) {
	var keys, results []ast.Node
	for _, pair := range table.Pairs {
		keys, results = append(keys, pair.(*ast.PairNode).Key), append(results, pair.(*ast.PairNode).Value)
	}
	terms, err := t.translateAll(n.Property, &ast.ArrayNode{Nodes: keys}, &ast.ArrayNode{Nodes: results})
	if err != nil {
		return term{}, err
	}
	if terms[0].kind != Text || terms[1].kind != list|Text {
		return term{}, fmt.Errorf("the keys of a map are text, and %s: convert it with string()", terms[0].describe())
	}
	found, err := t.apply(n, overload{gives: terms[2].kind.item(), takesNil: true, run: func(a []Value) (Value, error) {
		if i := slices.Index(a[1].([]Value), a[0]); i >= 0 {
			return a[2].([]Value)[i], nil
		}
		return nil, nil
	}}, terms...)
	found.maybeNil = true
	return found, err
}

func (t *translator) loop(name string, arguments []ast.Node) (term, error) {
	items, err := t.translate(arguments[0])
	if err != nil {
		return items, err
	}
	if !items.kind.isList() || len(arguments) != 2 {
		return items, fmt.Errorf(`%s() takes a list and an expression, as in %s(items(tags), # != "x"), and %s`, name, name, items.describe())
	}
	before := t.parts
	body, err := t.within(variable{"#", term{code: &ast.PointerNode{}, kind: items.kind.item(), maybeNil: true}}, arguments[1].(*ast.PredicateNode).Node)
	if err == nil && name != "map" {
		body, err = t.condition(body)
	} else if err == nil && body.kind.isList() {
		err = errors.New("a list cannot hold lists")
	}
	if err != nil {
		return body, err
	}
	// The loop is paid for before it starts, on every row.
	step, pay := stepWork*(t.parts-before), one(list, items.kind, sure(func(all []Value) []Value { return all }))
	items.constant = false
	paid, err := t.apply(items.source, pay.growing(func(a []Value) int { return step * len(a[0].([]Value)) }), items)
	kind, ok := map[string]Kind{"count": Int, "filter": items.kind, "map": list | body.kind}[name]
	if !ok {
		kind = Bool
	}
	return term{code: &ast.BuiltinNode{Name: name, Arguments: []ast.Node{paid.code, &ast.PredicateNode{Node: body.code}}}, kind: kind}, err
}
