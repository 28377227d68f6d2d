package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"reflect"
	"strings"

	"github.com/heddle-agent/heddle/internal/daemon"
	"github.com/heddle-agent/heddle/internal/protocol"
)

// api is the protocol as it appears on the wire.
type api struct {
	Groups []group
	Codes  []constant
	// Types is those that the methods reach.
	Types map[string]*namedType

	source *source
	err    error
}

type group struct {
	Doc     string
	Methods []method
}

type method struct {
	constant
	Role   protocol.Role
	Stream bool
	// Result is an item, in a stream.
	Params, Result shape
}

// namedType is an object with Fields, or else a Base that may have known Values.
type namedType struct {
	Doc    string
	Fields []field
	Base   *shape
	Values []constant
}

type field struct {
	Name, Doc string
	Shape     shape
	Optional  bool
}

// shape is a type where it is used: a named one, or else a JSON type. The zero value is any JSON.
type shape struct {
	named string
	json  string
	// format narrows a string.
	format string
	// of is the elements of an array or a map.
	of       *shape
	nullable bool
}

func readAPI(root string) (*api, error) {
	s, err := readSource(root, "internal/protocol", "internal/rpc", "record", "model")
	if err != nil {
		return nil, err
	}
	a := &api{source: s, Types: map[string]*namedType{}, Codes: append(s.valuesOf("Code"), s.valuesOf("protocol.Code")...)}
	a.define("Error")
	roles := daemon.Methods()
	for _, c := range s.constants {
		generic, ok := c.expr.(*ast.IndexListExpr)
		if !ok {
			continue
		}
		role, ok := roles[c.Value]
		if !ok {
			a.failf("the daemon has no role for %s", c.Value)
		}
		if len(a.Groups) == 0 || a.Groups[len(a.Groups)-1].Doc != c.group {
			a.Groups = append(a.Groups, group{Doc: c.group})
		}
		last := &a.Groups[len(a.Groups)-1]
		last.Methods = append(last.Methods, method{
			constant: c, Role: role, Stream: fmt.Sprint(generic.X) == "Stream",
			Params: a.shapeOf(c.pkg, generic.Indices[0]), Result: a.shapeOf(c.pkg, generic.Indices[1]),
		})
	}
	return a, a.err
}

func (a *api) failf(format string, args ...any) {
	a.err = errors.Join(a.err, fmt.Errorf(format, args...))
}

func (a *api) shapeOf(pkg string, expr ast.Expr) shape {
	name := declared{pkg: pkg, expr: expr}.typeName()
	switch name {
	case "string":
		return shape{json: "string"}
	case "bool":
		return shape{json: "boolean"}
	case "int", "int32", "int64", "uint32", "uint64", "time.Duration":
		return shape{json: "integer"}
	case "float64":
		return shape{json: "number"}
	case "time.Time":
		return shape{json: "string", format: "date-time"}
	case "[]byte":
		return shape{json: "string", format: "base64", nullable: true}
	case "json.RawMessage":
		return shape{}
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		s := a.shapeOf(pkg, expr.X)
		s.nullable = true
		return s
	case *ast.ArrayType:
		return shape{json: "array", of: new(a.shapeOf(pkg, expr.Elt)), nullable: true}
	case *ast.MapType:
		return shape{json: "object", of: new(a.shapeOf(pkg, expr.Value)), nullable: true}
	}
	a.define(name)
	return shape{named: name}
}

func (a *api) define(name string) {
	if a.Types[name] != nil {
		return
	}
	d := a.source.types[name]
	t := &namedType{Doc: d.doc}
	a.Types[name] = t
	if a.source.marshals[name] {
		// By convention, Totals is written as the fields of totalsJSON.
		bare := strings.TrimPrefix(name, d.pkg+".")
		d = a.source.types[qualify(d.pkg, strings.ToLower(bare[:1])+bare[1:]+"JSON")]
	}
	if d.expr == nil {
		a.failf("the JSON form of %s is not known", name)
	} else if _, object := d.expr.(*ast.StructType); object {
		t.Fields = a.fields(d)
	} else if t.Base = new(a.shapeOf(d.pkg, d.expr)); t.Base.json == "string" {
		t.Values = a.source.valuesOf(name)
	}
}

// fields follows encoding/json, and so flattens embedded structs.
func (a *api) fields(d declared) (fields []field) {
	object, ok := d.expr.(*ast.StructType)
	if !ok {
		a.failf("something other than a known struct is embedded")
		return nil
	}
	for _, f := range object.Fields.List {
		tag := reflect.StructTag(strings.Trim(cmp.Or(f.Tag, &ast.BasicLit{}).Value, "`")).Get("json")
		name, options, _ := strings.Cut(tag, ",")
		if len(f.Names) == 0 {
			fields = append(fields, a.fields(a.source.types[declared{pkg: d.pkg, expr: f.Type}.typeName()])...)
		}
		for _, goName := range f.Names {
			if name == "-" || !goName.IsExported() {
				continue
			}
			s, optional := a.shapeOf(d.pkg, f.Type), strings.Contains(options, "omit")
			s.nullable = s.nullable && !optional
			fields = append(fields, field{cmp.Or(name, goName.Name), prose(f.Doc, f.Comment), s, optional})
		}
	}
	return fields
}
