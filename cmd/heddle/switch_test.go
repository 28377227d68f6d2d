package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// turnAbout makes the given calls after each prompt, and then answers.
func turnAbout(calls modeltest.Reply) modeltest.Script {
	return func(r *modeltest.Request) modeltest.Reply {
		if len(r.Results()) > 0 {
			return modeltest.Reply{Reasoning: "that will do", Text: "ok"}
		}
		return calls
	}
}

func TestH2H4ASessionMovesBetweenAnyTwoProviders(t *testing.T) {
	odd := bash("true", "true", "true", "true")
	for i, id := range []string{"ns.bash:0", strings.Repeat("x", 83), "call_0", "call_0"} {
		odd.Calls[i].ID = id
	}
	inEachDialect(t, func(t *testing.T, from string) {
		u := newUser(t, turnAbout(odd))
		for _, to := range modeltest.Dialects() {
			u.heddle(0, "run", "--model", from, "first")
			u.heddle(0, "run", "--continue", "--model", string(to)+"/other", "second")
			u.is([]any{u.lastRequest().Dialect, len(u.lastRequest().Results()), u.lastRequest().Step()}, []any{to, 4, 3})
			u.heddle(0, "run", "--continue", "--model", from, "third")
		}
	})
}

func TestH2RefusedReasoningIsDroppedAndTheRunGoesOn(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if r.Prompt() == "second" && strings.Contains(string(r.Body), `"encrypted_content":`) {
			return modeltest.Reply{Status: 400, Code: "invalid_encrypted_content", Text: "The encrypted content could not be verified."}
		}
		return modeltest.Reply{Reasoning: "hm", Text: "ok"}
	})
	u.heddle(0, "run", "--model", "openai/test", "first")
	u.has(&u.heddle(0, "run", "--continue", "second").stderr, "without earlier reasoning")
	u.is(len(u.server.Requests()), 3)
}

func TestH3NewsIsAppendedAndAChangeOfPrefixDropsItsThinking(t *testing.T) {
	inEachDialect(t, func(t *testing.T, name string) {
		u := newUser(t, summarising(turnAbout(bash("seq 2000"))))
		u.env = append(u.env, "TZ=Etc/GMT+12")
		u.heddle(0, "run", "--model", name, "--thinking", "high", "first")
		before := u.lastRequest()

		u.env = append(u.env, "TZ=Etc/GMT-14") // always another date
		u.write("AGENTS.md", "Use tabs.")
		u.heddle(0, "run", "--continue", "second")
		u.is(u.lastRequest().Extends(before), true)
		u.has(u.lastRequest().Turns, "Use tabs.", "Today is")

		// The server refuses thinking whose prefix has changed.
		u.write("~/.heddle/config.toml", "[tools]\ndisable = ['todo', 'notes']")
		u.heddle(0, "run", "--continue", "third")
		u.heddle(0, "run", "--continue", "--thinking", "low", "fourth")
		u.heddle(0, "run", "--continue", "--compact", "fifth")
		u.has(u.lastRequest().Turns, "The summary.", "first", "fifth")
	})
}

func TestChainsProfilesAndPins(t *testing.T) {
	var down bool
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if down = r.Dialect == modeltest.Anthropic && !down; down {
			return modeltest.Reply{Status: 529, Text: "Overloaded"}
		}
		return steps(bash("true"), bash("true"), modeltest.Reply{Reasoning: "hm", Text: string(r.Dialect)})(r)
	})
	u.define("[roles]\nmain = ['anthropic', 'openai']\n[profiles.cheap]\nmain = ['openai-chat']", each("prices = { input = 1, output = 2 }"))
	p := u.heddle(0, "run", "go")
	u.has(&p.stderr, "trying again on openai", "Overloaded")
	_, _, charges := u.exported()
	var ledger []string
	for _, c := range charges[:4] {
		ledger = append(ledger, c.Model+" "+string(c.Attempt))
	}
	u.is(ledger, []string{"anthropic failed", "openai answered", "anthropic failed", "openai answered"})

	for _, c := range [][]string{{"openai-chat", "--profile", "cheap"}, {"openai-chat"}, {"gemini", "--model", "gemini"}, {"gemini"}, {"openai", "--profile", ""}} {
		u.is(&u.heddle(0, append([]string{"run", "--continue", "more"}, c[1:]...)...).stdout, c[0]+"\n")
	}
}

func TestMaxCost(t *testing.T) {
	costly := bash("echo x >> ledger")
	costly.Usage = &model.Usage{Input: 100_000, CacheRead: 1000, CacheWrite: 2000, Output: 1000}
	u := newUser(t, steps(costly))
	u.define("", each("context_window = 1000000\nprices = { input = 3, output = 15, cache_read = 0.3, cache_write = 3.75 }"))
	var result struct {
		Status string
		Usage  record.Totals
	}
	lines := strings.Split(strings.TrimSpace(u.heddle(1, "run", "--json", "--model", "anthropic", "--max-cost", "0.5", "go").stdout.String()), "\n")
	u.is(json.Unmarshal([]byte(lines[len(lines)-1]), &result), nil)
	u.is([]any{result.Status, result.Usage.Usage, fmt.Sprintf("%.4f", result.Usage.CostUSD)}, []any{"limited", costly.Usage.Plus(*costly.Usage), "0.6456"})
	u.has(&u.heddle(2, "run", "--model", "anthropic/unheard-of", "--max-cost", "1", "go").stderr, "needs a price")
}

func TestRecordedReasoningReturnsAfterARestart(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/streams/*/*.sse")
	if files == nil {
		t.Skip("the recorded streams are not in ../shared/streams")
	}
	dialects := map[string]string{"anthropic": "anthropic", "responses": "openai", "chat": "openai-chat", "gemini": "gemini"}
	for _, file := range files {
		var want struct{ Opaque []string }
		stream, _ := os.ReadFile(file)
		if text, err := os.ReadFile(strings.TrimSuffix(file, "sse") + "json"); err != nil || json.Unmarshal(text, &want) != nil {
			t.Fatal(file, err)
		} else if len(want.Opaque) == 0 {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			u := newUser(t, steps(modeltest.Reply{Raw: string(stream)}, say("ok")))
			u.heddle(0, "run", "--model", dialects[filepath.Base(filepath.Dir(file))]+"/test", "go")
			u.heddle(0, "run", "--continue", "more")
			for _, r := range u.server.Requests()[1:] {
				u.has(string(r.Body), want.Opaque...)
			}
		})
	}
}
