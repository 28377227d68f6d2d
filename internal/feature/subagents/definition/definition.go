// Package definition reads named agents, in the format of Claude Code's.
package definition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/frontmatter"
	"github.com/heddle-agent/heddle/internal/toolname"
	"github.com/heddle-agent/heddle/workspace"
)

// Agent is one definition. Nothing in it can give a child more than its parent has.
type Agent struct {
	Name, Description, Instructions string
	// Model may be an alias, such as "sonnet", or "inherit".
	Model string
	// Tools is nil for all. It and Without have names as they were written.
	Tools, Without []string
	// Steps is the most replies in one run, if it is not zero.
	Steps    int
	Worktree bool
	// Refusal says why it must not be started, if it must not.
	Refusal string
}

// Check says what would not work as a file has it, or why it would be skipped.
func Check(file workspace.Document) (remarks []string, _ error) {
	if a, remarks, err := parse(file); !isReadme(a, err) {
		return remarks, err
	}
	return nil, nil
}

func isReadme(a Agent, err error) bool {
	return errors.Is(err, frontmatter.ErrNone) && a.Name == "readme"
}

// Read returns the agents in order of name, and what is wrong with each file. Of two with one name, the later wins.
func Read(files []workspace.Document) (agents []Agent, problems []string) {
	byName := map[string]Agent{}
	for _, file := range files {
		a, remarks, err := parse(file)
		if isReadme(a, err) {
			continue
		} else if err != nil {
			problems = append(problems, fmt.Sprintf("skipped the agent in %s: %v", file.Path, err))
			continue
		}
		for _, remark := range remarks {
			problems = append(problems, file.Path+": "+remark)
		}
		byName[a.Name] = a
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Agent) int { return cmp.Compare(a.Name, b.Name) }), problems
}

// Fold returns a name as definitions have it.
func Fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), "-")) }

func parse(file workspace.Document) (a Agent, remarks []string, err error) {
	if file.Problem != "" {
		return a, nil, errors.New(file.Problem)
	}
	d, err := frontmatter.Parse(file.Text)
	a = Agent{
		Name:        Fold(cmp.Or(d.Text("name"), strings.TrimSuffix(path.Base(file.Path), path.Ext(file.Path)))),
		Description: strings.Join(strings.Fields(strings.ReplaceAll(d.Text("description"), `\n`, " ")), " "), Instructions: d.Body,
		Model: d.Text("model"), Worktree: strings.EqualFold(d.Text("isolation"), "worktree"),
	}
	switch turns := d.Text("maxTurns"); {
	case err != nil:
		return a, nil, err
	case !regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.:-]*$`).MatchString(a.Name) || len(a.Name) > 100:
		return a, nil, fmt.Errorf("%.40q is not a name; use up to 100 letters, digits and hyphens", a.Name)
	case a.Description == "":
		return a, nil, errors.New("it has no description; add one that says when to use the agent")
	case turns != "":
		if a.Steps, err = strconv.Atoi(turns); err != nil || a.Steps < 1 {
			return a, nil, fmt.Errorf("maxTurns is %.40q; give a number above zero", turns)
		}
	}
	rules := d.Words("tools")
	if rules == nil {
		rules = d.Words("allowed-tools") // a skill's field, but its writer means a limit
	}
	if rules != nil {
		a.Tools = []string{}
	}
	for _, rule := range rules {
		if name, only := toolname.Split(rule); only == "" {
			a.Tools = append(a.Tools, name)
		} else {
			remarks = append(remarks, fmt.Sprintf("left out %.60q, since an agent has the whole of a tool or none of it; write %s for the whole", rule, name))
		}
	}
	for _, rule := range d.Words("disallowedTools") {
		name, _ := toolname.Split(rule)
		a.Without = append(a.Without, name)
	}
	if strings.EqualFold(d.Text("permissionMode"), "plan") {
		a.Without = append(a.Without, "Write", "Edit", "Bash", "agent_patch")
	}
	const remedy = "; move them to .claude/settings.json, where a hook can tell the agent by agent_type"
	if hooks := d.Text("hooks"); strings.Contains(strings.ToLower(hooks), "pretooluse") || d.Text("PreToolUse") != "" {
		a.Refusal = "the agent " + a.Name + " cannot be started, since Heddle does not run the PreToolUse hooks that guard it" + remedy
		remarks = append(remarks, a.Refusal)
	} else if strings.Trim(hooks, "{}[] ") != "" {
		remarks = append(remarks, "Heddle does not run an agent's own hooks"+remedy)
	}
	return a, remarks, nil
}
