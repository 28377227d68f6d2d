package mcp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/mcp"
	"github.com/heddle-agent/heddle/model/anthropic"
	"github.com/heddle-agent/heddle/workspace"
)

func Example() {
	ctx := context.Background()
	files, err := workspace.Open(workspace.Config{Root: "."})
	if err != nil {
		log.Panic(err)
	}
	defer files.Close()
	servers := mcp.New(mcp.Config{Workspace: files, Servers: []mcp.Server{
		{Name: "docs", Command: []string{"docs-server", "--stdio"}},
		{Name: "tracker", URL: "https://tracker.example.com/mcp"},
	}})

	session, err := heddle.Open(ctx, "work.db", heddle.Agent{
		Model:    anthropic.New(anthropic.Config{Model: "claude-sonnet-4-6"}),
		Features: []heddle.Feature{servers.Feature()},
	})
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()
	fmt.Println(session.Ask(ctx, heddle.Text("Which open tickets do the docs already answer?")))
}
