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
	var line string
	if len(uses) > 0 {
		line = "- Use " + strings.Join(uses, ", and ") + ".\n"
	}
	return conditional(strings.Replace(systemPrompt, toolsLine, line, 1), func(name string) bool { return !off(name) })
}

// conditional drops the lines that end in "<!-- NEED -->" for a need that is not met.
func conditional(text string, met func(need string) bool) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if text, need, ok := strings.Cut(line, " <!-- "); !ok || met(strings.TrimSuffix(need, " -->\n")) {
			kept.WriteString(strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return kept.String()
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
