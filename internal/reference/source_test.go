package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/hbulk/hbulk/"

// declaration is a type, with the file whose imports its names depend on.
type declaration struct {
	folder string
	file   *ast.File
	*ast.TypeSpec
}

// source finds the module's types by their folder and name, as in "jobs.Report".
type source struct {
	t     *testing.T
	types map[string]declaration
}

func parse(t *testing.T, name string) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func (s *source) find(name string) declaration {
	if _, known := s.types[name]; !known {
		folder, _, _ := strings.Cut(name, ".")
		names, _ := filepath.Glob(filepath.Join(moduleRoot(), folder, "*.go"))
		for _, fileName := range names {
			if strings.HasSuffix(fileName, "_test.go") {
				continue
			}
			file := parse(s.t, fileName)
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.TypeSpec); ok {
					s.types[folder+"."+spec.Name.Name] = declaration{folder, file, spec}
				}
			}
		}
	}
	found, known := s.types[name]
	if !known {
		s.t.Fatalf("there is no type %s", name)
	}
	return found
}

// nameOf returns the name of a type that is mentioned in a declaration. Those of other modules keep their import path.
func (d declaration) nameOf(mention ast.Expr) string {
	switch e := mention.(type) {
	case *ast.StarExpr:
		return d.nameOf(e.X)
	case *ast.Ident:
		return d.folder + "." + e.Name
	case *ast.SelectorExpr:
		for _, imported := range d.file.Imports {
			if folder, _ := strconv.Unquote(imported.Path.Value); path.Base(folder) == e.X.(*ast.Ident).Name {
				return strings.TrimPrefix(folder, module) + "." + e.Sel.Name
			}
		}
	}
	return ""
}
