package permissions

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

//go:embed ask.md
var askDescription string

const (
	maxQuestion = 8 << 10
	maxChoices  = 20
)

type askArgs struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty"`
}

func (p *Permissions) askTool() tool.Tool {
	return tool.Func("ask", strings.TrimSpace(askDescription), func(ctx context.Context, in askArgs) (string, error) {
		text := strings.TrimSpace(in.Question)
		if text == "" || len(text)+len(strings.Join(in.Choices, "")) > maxQuestion || len(in.Choices) > maxChoices {
			return "", fmt.Errorf("give a question and at most %d choices, in %d bytes or fewer", maxChoices, maxQuestion)
		}
		answer, err := p.put(ctx, &need{question: &record.Question{Text: text, Words: true, Choices: in.Choices}})
		switch {
		case strings.TrimSpace(answer.Text) != "":
			return answer.Text, err
		case answer.Allow:
			return "Yes.", err
		}
		return "The user declined to answer.", err
	}, tool.ReplaySafe)
}
