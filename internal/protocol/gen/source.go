package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// source is the declarations of the packages that the protocol is made of. Names
// are as package protocol would write them: Session, but record.Entry.
type source struct {
	types map[string]declared
	// constants is in the order of the source.
	constants []constant
	// marshals is the types that have a JSON form of their own.
	marshals map[string]bool
}

type declared struct {
	pkg, doc string
	expr     ast.Expr
}

type constant struct {
	declared
	Name, Value string
	// group is the comment on its block.
	group string
}

func qualify(pkg, name string) string { return strings.TrimPrefix(pkg+"."+name, "protocol.") }

func readSource(root string, dirs ...string) (*source, error) {
	s := &source{types: map[string]declared{}, marshals: map[string]bool{}}
	for _, dir := range dirs {
		paths, err := filepath.Glob(filepath.Join(root, dir, "*.go"))
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			for _, decl := range file.Decls {
				s.add(file.Name.Name, decl)
			}
		}
	}
	return s, nil
}

func (s *source) add(pkg string, decl ast.Decl) {
	if method, ok := decl.(*ast.FuncDecl); ok && method.Recv != nil && strings.HasPrefix(method.Name.Name, "Marshal") {
		s.marshals[qualify(pkg, strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*"))] = true
	}
	block, ok := decl.(*ast.GenDecl)
	if !ok {
		return
	}
	for _, spec := range block.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			s.types[qualify(pkg, spec.Name.Name)] = declared{pkg, prose(spec.Doc, block.Doc), spec.Type}
		case *ast.ValueSpec:
			if block.Tok == token.CONST && spec.Type != nil && len(spec.Values) == 1 {
				value := types.ExprString(spec.Values[0])
				if text, err := strconv.Unquote(value); err == nil {
					value = text
				}
				s.constants = append(s.constants, constant{declared{pkg, prose(spec.Doc, spec.Comment), spec.Type}, spec.Names[0].Name, value, prose(block.Doc)})
			}
		}
	}
}

// valuesOf returns the constants of a type.
func (s *source) valuesOf(name string) (values []constant) {
	for _, c := range s.constants {
		if c.typeName() == name {
			values = append(values, c)
		}
	}
	return values
}

// typeName is the qualified name of an identifier, or else the text of the expression.
func (d declared) typeName() string {
	if name, ok := d.expr.(*ast.Ident); ok && types.Universe.Lookup(name.Name) == nil {
		return qualify(d.pkg, name.Name)
	}
	return types.ExprString(d.expr)
}

var docLink = regexp.MustCompile(`\[\*?([\w.]+)\]`)

// prose is the first of these comments that exists, on one line.
func prose(comments ...*ast.CommentGroup) string {
	return docLink.ReplaceAllString(strings.Join(strings.Fields(cmp.Or(comments...).Text()), " "), "$1")
}

// Doc is a constant's comment, without the Go name that it starts with.
func (c constant) Doc() string {
	text := strings.TrimPrefix(strings.TrimPrefix(c.doc, c.Name+" "), "is ")
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}
