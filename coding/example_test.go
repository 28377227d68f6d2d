package coding_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/workspace"
)

func Example() {
	ctx := context.Background()
	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)
	root, _ := os.MkdirTemp(home, "project")

	project, err := workspace.Open(workspace.Config{Root: root, Environ: []string{"HOME=" + home}})
	if err != nil {
		log.Fatal(err)
	}
	defer project.Close()
	coder, err := coding.New(coding.Config{Workspace: project})
	if err != nil {
		log.Fatal(err)
	}
	session, err := heddle.Open(ctx, filepath.Join(home, "session.db"), heddle.Agent{
		Model:    scripted.New(scripted.Call("fs_write", `{"path":"README","content":"Hello."}`), scripted.Say("Written.")),
		Features: []heddle.Feature{coder},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	answer, err := session.Ask(ctx, heddle.Text("Add a README."))
	readme, _ := os.ReadFile(filepath.Join(root, "README"))
	fmt.Println(answer, string(readme), err)
	// Output: Written. Hello. <nil>
}
