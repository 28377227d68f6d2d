package wire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

type recordedCall struct {
	Name      string
	Arguments map[string]any
}

func TestRecordedStreams(t *testing.T) {
	for folder, d := range map[string]dialect{"anthropic": modeltest.Anthropic, "responses": modeltest.Responses, "chat": modeltest.Chat, "gemini": modeltest.Gemini} {
		files, _ := filepath.Glob("../../../../shared/streams/" + folder + "/*.sse")
		if len(files) == 0 {
			t.Skip("the recordings are not in ../shared/streams, beside the repository")
		}
		for _, file := range files {
			t.Run(folder+"/"+filepath.Base(file), func(t *testing.T) { replay(t, d, file) })
		}
	}
}

func replay(t *testing.T, d dialect, file string) {
	var want struct {
		Text   string
		Calls  []recordedCall
		Opaque []string
		Output int64 `json:"output_tokens"`
	}
	raw, rawErr := os.ReadFile(file)
	expected, err := os.ReadFile(strings.TrimSuffix(file, ".sse") + ".json")
	equal(t, "reading", errors.Join(rawErr, err, json.Unmarshal(expected, &want)), nil)
	// Signatures are not listed for Chat or for Gemini's text, though those must return too.
	for _, m := range regexp.MustCompile(`"(?:signature|thoughtSignature)": ?"([^"]+)"`).FindAllSubmatch(raw, -1) {
		want.Opaque = append(want.Opaque, string(m[1]))
	}

	m, s := scripted(t, d, say{Raw: string(raw)}, say{}, say{})
	req := ask()
	reply := step(t, m, &req, model.Text("result"))
	calls := []recordedCall{}
	for _, c := range reply.Message.Calls() {
		call := recordedCall{Name: c.Name}
		equal(t, "arguments", json.Unmarshal(c.Args, &call.Arguments), nil)
		calls = append(calls, call)
	}
	equal(t, "text", reply.Message.Text(), want.Text)
	equal(t, "calls", calls, want.Calls)
	if u := reply.Usage; u == nil || u.Prompt() == 0 || u.Output == 0 || want.Output != 0 && u.Output != want.Output {
		t.Errorf("usage %+v, want %d output tokens", u, want.Output)
	}

	req.Messages = append(req.Messages, user("go on"))
	again := restarted(t, req)
	step(t, m, &req)
	warm := last(s).Body
	step(t, m, &again)
	equal(t, "the request after a restart", string(last(s).Body), string(warm))
	for _, opaque := range want.Opaque {
		if !bytes.Contains(warm, []byte(`"`+opaque+`"`)) {
			t.Errorf("the next request lacks %.30s…", opaque)
		}
	}
}
