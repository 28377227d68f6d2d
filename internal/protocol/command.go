package protocol

import (
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// CommandList lists the slash commands that the caller may use, in order of name. Members do not get the owner's personal ones.
// To use one, send an input whose command is the line as typed. The server puts its expansion ahead of any other text in the input.
const CommandList Method[Ref, []Command] = "command/list"

// Command is a slash command that the server expands: a skill, a Markdown command or a prompt.
type Command struct {
	// Name has no slash.
	Name string `json:"name"`
	// Alias is another name that may reach it.
	Alias string `json:"alias,omitempty"`
	// Scope says where it is from. SCOPE:NAME also reaches it, as when a front end has its own use for the name.
	Scope string `json:"scope"`
	// Hint shows its arguments.
	Hint        string `json:"hint,omitempty"`
	Description string `json:"description,omitempty"`
}

// IsCommand reports whether a text starts with a slash and a name, and not with a path such as /etc/hosts.
func IsCommand(text string) bool {
	name, slash := strings.CutPrefix(text, "/")
	end := strings.IndexFunc(name+" ", func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) && !strings.ContainsRune("_.:?-", r)
	})
	return slash && end > 0 && strings.IndexFunc(name[end:]+" ", unicode.IsSpace) == 0
}

// Typed makes an input of what a person typed, which may be a command. A second slash keeps it from being one.
func Typed(text string, images ...model.Part) record.Input {
	if IsCommand(text) {
		return record.Input{Command: text, Parts: images}
	} else if rest, slash := strings.CutPrefix(text, "/"); slash && IsCommand(rest) {
		text = rest
	}
	return record.Input{Parts: append(slices.Clip(images), model.Text(text))}
}
