package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestPeersWithNoDaemon(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if _, to, ok := strings.Cut(r.Prompt(), "tell "); ok && len(r.Results()) == 0 {
			return call("peer_send", fmt.Sprintf(`{"to":%q,"text":"the schema has changed"}`, to[:10]))
		}
		return say("Done.")
	})
	start := func() string {
		lines := strings.Split(strings.TrimSpace(u.heddle(0, "run", "--model", "anthropic/test", "--json", "hello").stdout.String()), "\n")
		var result struct{ Session string }
		u.is(json.Unmarshal([]byte(lines[len(lines)-1]), &result), nil)
		return result.Session
	}
	a, b := start(), start()
	u.lacks(string(u.lastRequest().Body), "peer_send")
	u.has(&u.heddle(2, "peer", "send", a, b, "hi").stderr, "heddle peer link")
	u.has(&u.heddle(2, "peer", "link", a, b+"/nobody").stderr, "no strand")

	u.heddle(0, "peer", "link", a[:6], b[:6], "--wake")
	u.has(&u.heddle(0, "run", "--session", a, "tell "+b).stderr, "only a daemon wakes it")
	u.has(&u.heddle(0, "peer", "inspect", b).stdout, a+"/main", "wakes, 1 message waiting")
	u.lacks(&u.heddle(0, "sessions", "list").stdout, "interrupted")

	u.heddle(0, "run", "--session", b, "any news?")
	u.is(strings.Count(string(u.lastRequest().Body), "the schema has changed"), 1)
	u.heddle(0, "peer", "link", a, b)
	u.has(&u.heddle(0, "peer", "send", a, b, "and", "again").stderr, "delivered")
	u.heddle(0, "run", "--session", b, "and now?")
	u.is(strings.Count(string(u.lastRequest().Body), "the schema has changed"), 1)
	u.has(string(u.lastRequest().Body), "and again")

	u.heddle(0, "peer", "unlink", a, b)
	u.is(u.heddle(0, "peer", "inspect", a, "--json").stdout.String(), "[]\n")
}
