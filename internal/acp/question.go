package acp

import (
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// The options of a permission request.
const (
	once   sdk.PermissionOptionId = "once"
	always sdk.PermissionOptionId = "always"
	reject sdk.PermissionOptionId = "reject"
)

// permission shows all that a person is asked to decide, whatever the card showed before.
func permission(id sdk.SessionId, card sdk.ToolCallId, q record.Question) sdk.RequestPermissionRequest {
	req := sdk.RequestPermissionRequest{SessionId: id, ToolCall: sdk.ToolCallUpdate{
		ToolCallId: card, Title: sdk.PatchSet(heading(q)), Kind: sdk.PatchSet(kind(q.Tool)), Status: sdk.PatchSet(sdk.ToolCallStatusPending),
	}}
	var action []sdk.ToolCallContent
	if path := quoted(q.Text); q.Form == record.FormDiff && path != "" {
		var locations []sdk.ToolCallLocation
		action, locations = changes(path, transcript.Safe(q.Action))
		req.ToolCall.Locations = sdk.PatchSet(locations)
		// An editor's own diff would not show what cannot be seen, so such a one is also spelled out.
		if seen := strings.NewReplacer("\n", "", "\t", "", " ", "").Replace(q.Action); transcript.Exact(seen) == seen {
			q.Action = ""
		}
	}
	// The line-mode client's words, so that a right reads the same everywhere.
	lines := transcript.Question(record.Pending{Question: q})
	_, lines[0], _ = strings.Cut(lines[0], ": ")
	for i := 1; i < len(lines); i++ {
		lines[i] = strings.TrimPrefix(lines[i], "? ")
	}
	req.ToolCall.Content = sdk.PatchSet(slices.Insert(action, 0, verbatim("", strings.Join(lines, "\n"))))

	req.Options = []sdk.PermissionOption{{OptionId: once, Kind: sdk.PermissionOptionKindAllowOnce, Name: "Allow once"}}
	if q.Keeps != "" {
		req.Options = append(req.Options, sdk.PermissionOption{OptionId: always, Kind: sdk.PermissionOptionKindAllowAlways, Name: "Allow always, in this session"})
	}
	req.Options = append(req.Options, sdk.PermissionOption{OptionId: reject, Kind: sdk.PermissionOptionKindRejectOnce, Name: "Deny"})
	return req
}

// heading has a command whole, for editors that show nothing else.
func heading(q record.Question) string {
	if q.Form == record.FormCommand {
		return transcript.Exact(q.Text + " " + q.Action)
	}
	return transcript.Exact(q.Text)
}

// quoted returns the first string that a question quotes. That of a diff is its file.
func quoted(text string) string {
	prefix, _ := strconv.QuotedPrefix(text[max(0, strings.IndexByte(text, '"')):])
	path, _ := strconv.Unquote(prefix)
	return path
}

func chosen(r sdk.RequestPermissionResponse, q record.Question) record.Answer {
	if r.Outcome.Selected == nil {
		return record.Answer{}
	}
	remember := r.Outcome.Selected.OptionId == always && q.Keeps != ""
	return record.Answer{Allow: remember || r.Outcome.Selected.OptionId == once, Remember: remember}
}

// The fields of a form.
const (
	fieldChoice = "choice"
	fieldWords  = "words"
)

// form asks for words. Choices are only suggestions, so they never replace the free field.
func form(id sdk.SessionId, q record.Question) sdk.CreateElicitationRequest {
	words := &sdk.ElicitationPropertySchemaString{Title: new("Your answer")}
	schema := sdk.ElicitationSchema{Type: "object", Properties: map[string]sdk.ElicitationPropertySchema{fieldWords: {String: words}}}
	var choices []string
	for _, choice := range q.Choices {
		if choice = transcript.Safe(choice); !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	if len(choices) == 0 {
		schema.Required = []string{fieldWords}
	} else {
		words.Title = new("Or in your own words")
		schema.Properties[fieldChoice] = sdk.ElicitationPropertySchema{String: &sdk.ElicitationPropertySchemaString{Title: new("Your answer"), Enum: choices}}
	}
	return sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Message: transcript.Safe(q.Text), RequestedSchema: schema, Session: &sdk.ElicitationSessionScope{SessionId: id},
	}}
}

// filled takes an empty form as no answer, since the model would read consent with no words as "Yes".
func filled(r sdk.CreateElicitationResponse) record.Answer {
	var text string
	for _, field := range []string{fieldChoice, fieldWords} {
		if r.Accept != nil && r.Accept.Content[field].String != nil {
			text = strings.TrimSpace(text + "\n" + string(*r.Accept.Content[field].String))
		}
	}
	return record.Answer{Allow: text != "", Text: text}
}

// inWords is a question as a message, for the next prompt to answer.
func inWords(q record.Question) string {
	lines := []string{transcript.Safe(q.Text), ""}
	for _, choice := range q.Choices {
		lines = append(lines, "- "+transcript.Line(choice, len(choice)+1))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
