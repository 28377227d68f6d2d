// Gen writes docs/protocol.md and docs/protocol.schema.json from the protocol's source, comments included.
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	const root = "../.." // go generate runs this in internal/protocol
	files, err := generate(root)
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the files by their paths in the repository.
func generate(root string) (map[string][]byte, error) {
	a, err := readAPI(root)
	if err != nil {
		return nil, err
	}
	page, err := a.page()
	if err != nil {
		return nil, err
	}
	schema, err := a.schema()
	return map[string][]byte{"docs/protocol.md": page, "docs/protocol.schema.json": schema}, err
}
