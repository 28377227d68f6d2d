package config

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

//go:embed testdata/full.toml
var full string

func mustParse(t *testing.T, text string) Config {
	t.Helper()
	c, err := parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEveryTableIsReadInAnySpelling(t *testing.T) {
	want := mustParse(t, full)
	m := want.Models["gateway"]
	got := fmt.Sprintln(m.Images, *m.Prices.Input, m.Headers.Names(), m.IdleTimeout, want.Retry, want.Log, want.Profiles["cheap"].Summarize != nil)
	if got != "{8 {5000000} 2000} 1 [GATEWAY] 2m0s {3 500ms 8s 5m0s} {debug /home/u/heddle.log} true\n" {
		t.Error(got)
	}
	odd := strings.NewReplacer("\n", "\r\n", `"bedrock"`, `" Bedrock"`, "high", "HIGH", "500ms", "500 MS", "us-east", "US-East", `["cloud"]`, `[" cloud "]`, "[retry]", "[Retry]")
	if diff := cmp.Diff(want, mustParse(t, odd.Replace(full))); diff != "" {
		t.Error(diff)
	}
}

func TestC1EachFaultInAModelOrTableHasItsLineAndNoSecret(t *testing.T) {
	const key = "sk-hunter2hunter2hunter2"
	for _, c := range [][3]string{
		{`dialect = "openai-chat"`, "", "1: a model needs a provider"},
		{"/v1", "/v1?api-key=hunter2", "4: base_url must not hold a credential"},
		{`"WORK_KEY"`, `"gsk_hunter2hunter2hunter2"`, "5: api_key_env is the name"},
		{"32768", "0", "6: context_window must be a positive"},
		{"high", "max", `8: models.gateway.thinking cannot be "max"; use one of default, off`},
		{"vision = true", `vision = "yes"`, "9: models.gateway.vision takes true or false"},
		{"count = 8", "count = -1", "10: count must be a positive"},
		{"input = 1, ", "", "11: prices needs both"},
		{"4.5", "nan", "11: a price cannot be NaN"},
		{"cache_read", "cached", `11: unknown key "cached" in [models.gateway.prices]`},
		{"${GATEWAY}", "hunter2", "12: the header X-Gateway-Token seems to hold a credential"},
		{`"core"`, `"` + key + `"`, "12: the header X-Team seems to hold"},
		{`"core"`, `"Basic hunter2"`, "12: the header X-Team seems to hold"},
		{`"core"`, `"a\nb"`, "12: a header holds a character"},
		{`"core"`, `"${oops"`, "12: the header X-Team has a reference"},
		{`"core"`, `"a", x-team = "b"`, "12: the header x-team is given twice"},
		{"top_k = 20", `k = "` + key + `"`, "13: extra_body seems to hold"},
		{"top_k = 20", "top_k = inf", "13: extra_body must be"},
		{`"stream_options"`, `"top_k"`, `14: "top_k" is in both`},
		{`["max_tokens"]`, `["old"]`, `15: models.gateway.compat cannot be "old"; use one of no_stream_options, `},
		{`"2m"`, `"2"`, `16: "2" is not a length of time`},
		{`"2m"`, `120`, `16: "120" is not a length of time`},
		{"models.cloud", "models.main", `18: "main" is a role`},
		{`"bedrock"`, `"bedrok"`, `19: there is no provider "bedrok"; did you mean "bedrock"?`},
		{`"bedrock"`, `"anthropic"`, "21: region is only for the provider bedrock or vertex"},
		{`"bedrock"`, "'chatgpt'\nbase_url = 'http://127.0.0.1'", "19: a chatgpt model is reached through"},
		{"us-east-1", "example.com/", "21: region must look like"},
		{"anthropic/", "antropic/", `25: there is no provider "antropic"`},
		{`["cloud"]`, `["clod"]`, `28: there is no model "clod"; did you mean "cloud"?`},
		{`["op", "read", "op://work/llm/key"]`, `"hunter2"`, "32: secrets.WORK_KEY takes a list"},
		{`["op", "read", "op://work/llm/key"]`, `[]`, "32: secrets.WORK_KEY needs a command"},
		{`"op",`, `"./key.sh",`, "32: secrets.WORK_KEY must name its program"},
		{`"read"`, `"` + key + `"`, "32: secrets.WORK_KEY seems to hold"},
		{"attempts = 3", "attempts = 0", "35: attempts must be a positive"},
		{"500ms", "9s", "36: retry.first is longer"},
		{"20000", "-1", "41: compaction.at is in tokens"},
		{"debug", "loud", `44: log.level cannot be "loud"`},
		{"~/heddle.log", "heddle.log", "45: log.file needs a path"},
		{`endpoint = "http://127.0.0.1:4318"`, "", "47: [telemetry] needs an endpoint"},
		{"$OTEL", "hunter2", "50: the header Authorization seems to hold"},
		{"1455", "70000", "55: login.port must be"},
	} {
		_, err := parse(t, strings.Replace(full, c[0], c[1], 1))
		if err == nil || !strings.Contains(err.Error(), "config.toml:"+c[2]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %s:\n got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func TestANewAddressInheritsNoCredential(t *testing.T) {
	got := mustParse(t, full).Over(mustParse(t, `
models.gateway = { dialect = "openai", id = "x", base_url = "http://127.0.0.2" }
telemetry.endpoint = "http://127.0.0.2"
roles.summarize = []
retry.attempts = 5`))
	if m := got.Models["gateway"]; m.APIKeyEnv != "" || m.Headers != nil || got.Telemetry.Headers != nil || got.Telemetry.Content {
		t.Errorf("inherited: %+v, %+v", m, got.Telemetry)
	}
	if len(got.Roles.Main) != 2 || len(got.Roles.Summarize) != 0 || got.Retry.Attempts != 5 || got.Retry.Longest.Duration != 8*time.Second || got.Login.Port != 1455 {
		t.Errorf("merged badly: %+v", got)
	}
}

func TestAValueIsNeverExpandedAgain(t *testing.T) {
	got := Headers{"X": "$$5 $A-${B}c $"}.Expand(func(name string) string { return "$" + name + name })
	if got["X"] != "$5 $AA-$BBc $" {
		t.Error(got)
	}
}
