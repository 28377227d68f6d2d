package models

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/catalog"
	"github.com/heddle-agent/heddle/internal/config"
)

// provider is the catalogue's provider, with what Heddle knows of it besides.
type provider struct {
	catalog.Provider
	// urlEnv names the variable that moves it.
	urlEnv string
	// cloud is the domain of a provider whose address differs by customer or region.
	cloud string
	// facts is the name that its models have in the catalogue.
	facts  string
	quirks []config.Quirk
	// chooses says that its key is set for no other purpose than to use its default model.
	chooses bool
}

// providers are in the order in which a key that is set chooses one.
func providers() []provider {
	var all []provider
	for _, listed := range catalog.Providers() {
		p := complete(listed)
		if all = append(all, p); p.Name == "openai" {
			chat := p
			chat.Name, chat.Dialect, chat.chooses = string(config.OpenAIChat), string(config.OpenAIChat), false
			subscription := catalog.Provider{Name: config.ChatGPT, Dialect: p.Dialect, DefaultModel: p.DefaultModel}
			all = append(all, chat, provider{Provider: subscription, facts: p.facts, chooses: true})
		}
	}
	all = append(all, provider{
		Provider: catalog.Provider{Name: config.Ollama, Dialect: string(config.OpenAIChat)},
		quirks:   []config.Quirk{config.MaxTokens},
	})
	first := []string{"openrouter", config.ChatGPT, "gemini", "openai", "anthropic"} // the last is first
	slices.SortFunc(all, func(a, b provider) int {
		return cmp.Or(slices.Index(first, b.Name)-slices.Index(first, a.Name), strings.Compare(a.Name, b.Name))
	})
	return all
}

func complete(listed catalog.Provider) provider {
	p := provider{Provider: listed, facts: listed.Name, chooses: listed.DefaultModel != ""}
	switch p.Name {
	case "anthropic":
		p.URL, p.urlEnv = "https://api.anthropic.com", "ANTHROPIC_BASE_URL"
	case "openai":
		p.URL, p.urlEnv = "https://api.openai.com/v1", "OPENAI_BASE_URL"
	case "gemini":
		p.URL, p.urlEnv = "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL"
	case "copilot":
		p.KeyEnv, p.chooses = "COPILOT_GITHUB_TOKEN", false
	case config.Azure:
		p.cloud, p.chooses = "azure.com", false
	case config.Bedrock:
		p.cloud, p.chooses = "amazonaws.com", false
	case config.Vertex:
		p.cloud, p.chooses = "googleapis.com", false
	case "huggingface", "scaleway", "vercel":
		p.chooses = false
	case "deepseek", "moonshot":
		p.quirks = []config.Quirk{config.ReasoningContent}
	}
	// Every server knows the older name, but OpenAI's models refuse it, and these relay to them.
	if p.Dialect == string(config.OpenAIChat) && !slices.Contains([]string{"aihubmix", "copilot", "cortecs", "opencode-zen"}, p.Name) {
		p.quirks = append(p.quirks, config.MaxTokens)
	}
	return p
}

// serves reports whether a model's table means this provider.
func (p provider) serves(table config.Model) bool {
	return p.Name == cmp.Or(table.Provider, string(table.Dialect))
}

// owns reports whether an address is the provider's own.
func (p provider) owns(address string) bool {
	return address == "" || strings.TrimRight(address, "/") == p.URL || p.cloud != "" && strings.HasSuffix(host(address), "."+p.cloud)
}

// Providers lists what PROVIDER may be.
func Providers() []string {
	var names []string
	for _, p := range providers() {
		names = append(names, p.Name)
	}
	return names
}

// ollamaURL reads OLLAMA_HOST, which may lack a scheme, a host or a port. What
// does not parse is passed on, for the request to report.
func ollamaURL(host string) string {
	host, port := strings.Trim(host, " \"'"), ""
	if net.ParseIP(host) != nil {
		host = net.JoinHostPort(host, "")
	}
	if !strings.Contains(host, "://") {
		host, port = "http://"+host, "11434"
	}
	u, err := url.Parse(host)
	if err != nil {
		return host
	}
	name := u.Hostname()
	if name == "" || net.ParseIP(name).IsUnspecified() {
		name = "127.0.0.1"
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(name, cmp.Or(u.Port(), port)), ":")
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1") + "/v1"
	return u.String()
}
