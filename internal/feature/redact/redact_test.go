package redact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/tool"
)

const key = "sk-test-Zq81LmW4xT0vB7nC2dF5gH9jK3pR6sU8yA1eI4oQ7wX"

func TestAStreamIsRedactedHoweverItIsDivided(t *testing.T) {
	secrets := []string{"a1a1a1a1", "a1a1a1a1b2", "b2é2b2a1"}
	r, whole := New(secrets...), strings.NewReplacer(secrets[1], Placeholder, secrets[0], Placeholder, secrets[2], Placeholder)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append([]string{"a1", "b2", "a", " "}, secrets...))).Draw(t, "text"), "")
		var got strings.Builder
		w := r.Writer(&got)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			fmt.Fprint(w, rest[:n])
			rest = rest[n:]
		}
		if w.Close(); got.String() != whole.Replace(text) || r.Text(text) != got.String() {
			t.Fatalf("got %q and %q, want %q", &got, r.Text(text), whole.Replace(text))
		}
	})
}

func TestMostOfASecretIsASecret(t *testing.T) {
	r := New(key)
	for from := range len(key) {
		for to := from; to <= len(key); to++ {
			text := "<" + key[from:to] + ">"
			want := text
			if to-from >= len(key)/2 {
				want = "<" + Placeholder + ">"
			}
			if got := r.Text(text + text); got != want+want {
				t.Fatalf("%q gave %q", text, got)
			}
		}
	}
}

func TestDummyKeysLeaveTextAlone(t *testing.T) {
	dummies := []string{"", "x", "none", "ollama", "EMPTY", "sk-1234", "lm-studio", "not-needed", "password", "12345678"}
	if text := strings.Join(dummies, " "); New(dummies...).Text(text) != text {
		t.Error(New(dummies...).Text(text))
	}
}

func TestAllThatAToolGivesBackIsRedacted(t *testing.T) {
	const awkward = `Pa55"<word>\&`
	r, live := New(key), ""
	r.Add(awkward)
	call := tool.Call{Progress: func(text string) { live += text }}
	result, err := r.Feature().AroundTool(t.Context(), call, func(_ context.Context, call tool.Call) (tool.Result, error) {
		for _, piece := range []string{key[:9], key[9:], " sk"} {
			call.Progress(piece)
		}
		result := tool.Text(awkward)
		result.Notes = []string{key}
		result.Details, _ = json.Marshal([]string{awkward, key})
		return result, errors.New(key)
	})
	got := fmt.Sprintf("%s|%s|%s|%s|%v", live, result.Parts[0].Text, result.Notes, result.Details, err)
	if want := strings.ReplaceAll(`# sk|#|[#]|["#","#"]|#`, "#", Placeholder); got != want {
		t.Errorf("got %s", got)
	}
}

func TestThePlaceholderIsNeverWrittenBack(t *testing.T) {
	for _, text := range []string{Placeholder, `\u005b` + Placeholder[1:]} {
		call := tool.Call{Name: "fs_write", Args: json.RawMessage(`{"content":"KEY=` + text + `"}`)}
		// The secret may be one that only an earlier run knew.
		result, err := New().Feature().AroundTool(t.Context(), call, func(context.Context, tool.Call) (tool.Result, error) { return tool.Text("ran"), nil })
		if err != nil || !result.IsError {
			t.Errorf("%s: %v, %v", text, result, err)
		}
	}
}

func BenchmarkWriter(b *testing.B) {
	w, chunk := New(key).Writer(io.Discard), []byte(strings.Repeat("some ordinary output of a task\n", 1024))
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}
