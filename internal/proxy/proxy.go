// Package proxy finds the HTTP proxy in a user's environment, which need not be the process's.
package proxy

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// From is [http.ProxyFromEnvironment] for the environment that getenv reads.
func From(getenv func(string) string) func(*http.Request) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	find := (&httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}).ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return find(r.URL) }
}
