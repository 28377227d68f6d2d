// Package syntax splits source code into tokens.
//
// It uses chroma's engine but its own copy of the lexers, because chroma's registry is built at every start of a program.
package syntax

import (
	"archive/zip"
	_ "embed"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v2"
)

//go:generate go run ./gen

//go:embed lexers.zip
var packed string

type loader func() (chroma.Lexer, error)

var lexers = sync.OnceValue(index) //nolint:gochecknoglobals // A cache of embedded data.

func index() map[string]loader {
	archive, err := zip.NewReader(strings.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil
	}
	byName := map[string]loader{}
	for _, file := range archive.File {
		load := sync.OnceValues(func() (chroma.Lexer, error) {
			data, err := fs.ReadFile(archive, file.Name)
			if err != nil {
				return nil, err
			}
			lexer, err := chroma.Unmarshal(data)
			if err != nil {
				return nil, err
			}
			// With an empty registry, a language inside another is plain text.
			return lexer.SetRegistry(chroma.NewLexerRegistry()), nil
		})
		for name := range strings.FieldsSeq(file.Comment) {
			if byName[name] == nil || name == file.Name {
				byName[name] = load
			}
		}
	}
	return byName
}

// Tokens splits text, in the language of that name or of the file of that name. The tokens always add up to text.
// The time taken comes out of budget, and what is left when that runs out is one plain token.
func Tokens(language, text string, budget *time.Duration) []chroma.Token {
	var tokens []chroma.Token
	if next := start(language, text, *budget); next != nil {
		deadline := time.Now().Add(*budget)
		for text != "" && *budget > 0 {
			token := next()
			*budget = time.Until(deadline)
			token.Value = token.Value[:min(len(token.Value), len(text))] // Some lexers add a newline.
			if token == chroma.EOF || !strings.HasPrefix(text, token.Value) {
				break
			}
			tokens, text = append(tokens, token), text[len(token.Value):]
		}
	}
	return append(tokens, chroma.Token{Type: chroma.Text, Value: text})
}

func start(language, text string, budget time.Duration) chroma.Iterator {
	if language == "" || text == "" || budget <= 0 {
		return nil
	}
	name := strings.ToLower(path.Base(language))
	load, ok := lexers()[name]
	if !ok {
		if load, ok = lexers()[strings.TrimPrefix(path.Ext(name), ".")]; !ok {
			return nil
		}
	}
	lexer, err := load()
	if err != nil {
		return nil
	}
	next, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, text)
	if err != nil {
		return nil
	}
	return func() chroma.Token {
		// Chroma reports a fault in a lexer by panicking. That must cost only the colour.
		defer func() { _ = recover() }()
		return next()
	}
}
