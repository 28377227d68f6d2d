// Heddle is a coding agent whose sessions survive any crash and whose tools run in a jail.
package main

import (
	"os"

	"github.com/heddle-agent/heddle/internal/cli"
)

func main() {
	os.Exit(cli.Main(cli.System{Args: os.Args[1:], Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
