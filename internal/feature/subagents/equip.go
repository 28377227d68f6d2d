package subagents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/feature/subagents/definition"
	"github.com/heddle-agent/heddle/internal/toolname"
)

// Models is those that a child may be given.
type Models struct {
	// Choices is all that the user has set up, so that a model reaches no other endpoint or credential.
	Choices []Choice
	// Default names the choice for a child that is given none. If it is empty, the child has its parent's.
	Default string
	// Ready is called before a child is given a model by name. An error refuses the child.
	Ready func(name string) error
}

// Choice is a role or a model.
type Choice struct {
	Name string
	// Use is its name in a strand's settings, where the session's own model has none.
	Use string
	// ID is the provider's name for it, if it is one model.
	ID string
}

const inherit = "inherit"

// find returns the name to use for a choice, or for a family such as "sonnet".
func (m Models) find(name, parents string) (string, error) {
	name = strings.ToLower(cmp.Or(strings.TrimSpace(name), m.Default, inherit))
	i := slices.IndexFunc(m.Choices, func(c Choice) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		family := slices.Contains([]string{"haiku", "sonnet", "opus"}, name)
		i = slices.IndexFunc(m.Choices, func(c Choice) bool { return c.ID == name || family && strings.Contains(c.ID, name) })
	}
	if i >= 0 {
		return m.Choices[i].Use, nil
	} else if name == inherit {
		return parents, nil
	}
	names := []string{inherit}
	for _, c := range m.Choices {
		names = append(names, c.Name)
	}
	return "", fmt.Errorf("the user has set up no model %.60q; leave model out, or use one of %s", name, strings.Join(names, ", "))
}

// choose prefers what was asked for to the definition's, which may have been written for other models and so gives way.
func (m Models) choose(asked, defined, parents string) (string, error) {
	if name, err := m.find(defined, parents); asked == "" && err == nil {
		return name, nil
	}
	return m.find(asked, parents)
}

// narrow returns a child's tools, which are among its parent's. Nil is all, for both.
func narrow(all, parents, asked []string, d definition.Agent) ([]string, error) {
	if parents == nil && len(asked)+len(d.Without) == 0 && d.Tools == nil {
		return nil, nil
	}
	has := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return name == resultTool || parents != nil && !slices.Contains(parents, name)
	})
	for _, name := range asked {
		if len(toolname.Match(name, has)) == 0 && name != resultTool {
			return nil, fmt.Errorf("you have no tool %.60q to give; choose among %s", name, strings.Join(has, ", "))
		}
	}
	among := func(names []string, tool string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return len(toolname.Match(name, []string{tool})) > 0 })
	}
	has = slices.DeleteFunc(has, func(tool string) bool {
		return len(asked) > 0 && !among(asked, tool) || d.Tools != nil && !among(d.Tools, tool) || among(d.Without, tool)
	})
	return append(has, resultTool), nil // which gives no right, and is offered only with a schema
}

// slug makes the start of a strand's name from the first of texts that has words for one.
func slug(texts ...string) string {
	const most = 20
	for _, text := range texts {
		name := ""
		for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
			if name != "" && len(name)+len(word) > most {
				break
			}
			name += word[:min(len(word), most)] + "-"
		}
		if name != "" {
			return strings.TrimSuffix(name, "-")
		}
	}
	return "agent"
}
