package command

import (
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func TestParseAim(t *testing.T) {
	for typed, want := range map[string]record.Aim{
		"tests pass":                                 {Objective: "tests pass"},
		`"tests pass" --check 'go test ./...'`:       {Objective: "tests pass", Check: "go test ./..."},
		"tidy --tokens=500\n--check gofmt --check .": {Objective: "tidy", Budget: 500, Check: "gofmt --check ."},
		`no --checked flag --check "a" && "b"`:       {Objective: "no --checked flag", Check: `"a" && "b"`},
		"tidy --check":                               {},
		"tidy --tokens":                              {},
		"tidy --tokens -1":                           {},
	} {
		if got, err := parseAim(typed); (err != nil) != (want == record.Aim{}) || err == nil && got != want {
			t.Errorf("%q: got %+v, %v", typed, got, err)
		}
	}
}
