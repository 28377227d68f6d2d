package models

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
)

// cloudVariables names the credentials that a cloud's library finds by itself,
// and the variables that decide where they go.
func cloudVariables(provider string) (credentials, place []string) {
	switch provider {
	case config.Azure:
		return []string{"AZURE_OPENAI_AD_TOKEN", "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "IDENTITY_HEADER", "MSI_SECRET"},
			[]string{"AZURE_OPENAI_ENDPOINT", "AZURE_AUTHORITY_HOST", "AZURE_TENANT_ID", "AZURE_CLIENT_ID"}
	case config.Bedrock:
		return []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
			[]string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS",
				"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_CONFIG_FILE"}
	case config.Vertex:
		return nil, []string{"GOOGLE_VERTEX_BASE_URL", "GOOGLE_APPLICATION_CREDENTIALS"}
	}
	return nil, nil
}

// reads lists the variables that decide where a model is and how it is let in.
func (r resolver) reads(s spec) []string {
	credentials, place := cloudVariables(s.Provider)
	names := slices.Concat(s.names(), credentials, place, []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"})
	if i := slices.IndexFunc(r.providers, func(p provider) bool { return p.Name == s.Provider }); i >= 0 {
		names = append(names, r.providers[i].urlEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || r.Config.Secrets[name] != nil })
}

// Reads names, in order, the variables that the set's roles depend on, and the models or roles that are named.
func (s *Set) Reads(named ...string) []string {
	all := slices.Clone(s.reads)
	for _, name := range named {
		chain, isRole := s.resolver.roles.Chain(name)
		if !isRole {
			chain = []string{name}
		}
		for _, name := range chain {
			if spec, err := s.resolver.describe(name); err == nil {
				all = append(all, s.resolver.reads(spec)...)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// destinations maps the name of each credential to all the places that it may be sent.
func destinations(c config.Config, env config.Env) map[string][]string {
	r := resolver{Request: Request{Config: c, Env: env}, providers: providers()}
	to := map[string][]string{}
	add := func(p provider, table config.Model) {
		s := spec{Model: table}
		if s.route(p, !p.owns(s.BaseURL), env) != nil {
			return
		}
		credentials, place := cloudVariables(p.Name)
		address := []string{strings.TrimRight(s.BaseURL, "/")}
		for _, name := range place {
			address = append(address, strings.TrimSpace(env.Get(name)))
		}
		for _, name := range append(s.names(), credentials...) {
			to[name] = append(to[name], strings.Join(address, " "))
		}
	}
	for _, p := range r.providers {
		add(p, config.Model{})
		for _, table := range c.Models {
			if p.serves(table) {
				add(p, table)
			}
		}
	}
	for _, name := range c.Telemetry.Headers.Names() {
		to[name] = append(to[name], c.Telemetry.Endpoint)
	}
	return to
}

// Lend returns those of a server's own credentials that a session may have: the
// ones that its configuration sends nowhere but where the server's does.
func Lend(own config.Config, ownEnv config.Env, session config.Config, sessionEnv config.Env) config.Env {
	allowed, wanted := destinations(own, ownEnv), destinations(session, sessionEnv)
	var lent config.Env
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		strays := slices.ContainsFunc(wanted[name], func(address string) bool { return !slices.Contains(allowed[name], address) })
		if value := ownEnv.Get(name); value != "" && !strays && sessionEnv.Get(name) == "" {
			lent = append(lent, name+"="+value)
		}
	}
	return lent
}
