package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"

	"github.com/heddle-agent/heddle/internal/launch"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/rpc"
)

//go:embed page.md.tmpl
var pageTemplate string

func (a *api) page() ([]byte, error) {
	t, err := template.New("page").Option("missingkey=error").Funcs(template.FuncMap{
		"cell":  strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace,
		"size":  func(n int64) string { return humanize.IBytes(uint64(n)) },
		"int64": func(n int) int64 { return int64(n) },
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = t.Execute(&page, map[string]any{
		"API": a, "Version": protocol.Version,
		"Limits":         []rpc.Limits{launch.OwnerLimits(), launch.MemberLimits(), launch.InvitationLimits()},
		"MaxFrame":       int64(rpc.MaxFrame),
		"MaxID":          rpc.MaxID,
		"MaxConnections": rpc.MaxConnections,
		"MaxBacklog":     int64(rpc.MaxBacklog),
		"HandshakeTime":  rpc.HandshakeTime,
		"StallTime":      rpc.StallTime,
	})
	return page.Bytes(), err
}

// String is the shape in Markdown.
func (s shape) String() string {
	text := cmp.Or(s.format, s.json, "any JSON")
	switch {
	case s.named != "":
		text = fmt.Sprintf("[%s](#%s)", s.named, strings.ToLower(strings.ReplaceAll(s.named, ".", "")))
	case s.json == "array":
		text = "list of " + s.of.String()
	case s.json == "object":
		text = "map of " + s.of.String()
	}
	if s.nullable {
		text += ", or null"
	}
	return text
}
