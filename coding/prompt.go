package coding

import (
	_ "embed"
	"slices"
	"strings"
)

// In systemPrompt, a line that ends in "<!-- NAME -->" needs that tool, and
// toolsLine stands for the line that says which tool is for what.
//
//go:embed system.md
var systemPrompt string

const toolsLine = "<!-- tools -->\n"

// builtInPrompt speaks only of the tools that the model has.
func builtInPrompt(disabled []string) string {
	off := func(name string) bool { return slices.Contains(disabled, name) }
	var uses []string
	if files := slices.DeleteFunc([]string{"grep", "glob", "fs_read", "fs_edit", "fs_write"}, off); len(files) > 0 {
		uses = append(uses, strings.Join(files, ", ")+" for files")
	}
	if !off("bash") {
		uses = append(uses, "bash to run things")
	}
	var prompt strings.Builder
	for line := range strings.Lines(systemPrompt) {
		text, needs, conditional := strings.Cut(line, " <!-- ")
		switch {
		case line == toolsLine && len(uses) > 0:
			prompt.WriteString("- Use " + strings.Join(uses, ", and ") + ".\n")
		case line == toolsLine || conditional && off(strings.TrimSuffix(needs, " -->\n")):
		default:
			prompt.WriteString(strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return prompt.String()
}

// withoutMentions drops the sentences of a tool's description that name a disabled tool.
func withoutMentions(description string, disabled []string) string {
	paragraphs := strings.Split(description, "\n\n")
	for i, paragraph := range paragraphs {
		sentences := slices.DeleteFunc(strings.SplitAfter(paragraph, ". "), func(sentence string) bool {
			return slices.ContainsFunc(disabled, func(name string) bool { return strings.Contains(sentence, " "+name+" ") })
		})
		paragraphs[i] = strings.TrimSpace(strings.Join(sentences, ""))
	}
	return strings.Join(paragraphs, "\n\n")
}
