package wire

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

// Env returns a reader of c's variables that trims them, and that takes the
// first of several names to be set.
func Env(c model.Config) func(names ...string) string {
	getenv := c.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	return func(names ...string) string {
		for _, name := range names {
			if value := strings.TrimSpace(getenv(name)); value != "" {
				return value
			}
		}
		return ""
	}
}

// Within reports whether a URL's host is in one of the domains.
func Within(address string, domains ...string) bool {
	u, err := url.Parse(strings.TrimSpace(address))
	return err == nil && slices.ContainsFunc(domains, func(domain string) bool {
		return strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domain)
	})
}

// WantsAmbient reports whether a cloud's model is to use the credentials in its
// environment: it has none of its own, and no base URL outside the cloud's domains.
func WantsAmbient(c model.Config, domains ...string) bool {
	return Blank(c.APIKey) && c.Authorize == nil && (Blank(c.BaseURL) || Within(c.BaseURL, domains...))
}

// IsLabel reports whether s can be part of a host name, as a region must.
func IsLabel(s string) bool { return s != "" && !strings.ContainsFunc(s, unsafeRune) }

// Bearer is the header of a dialect that sends its key as a bearer token.
func Bearer(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

// authorize runs Authorize, and returns what it put in the headers.
func (e *endpoint) authorize(req *http.Request) (granted []string, err error) {
	if e.Authorize == nil {
		return nil, nil
	}
	err = e.Authorize(req)
	for name, values := range req.Header {
		for _, value := range values {
			if !slices.Contains(e.header[name], value) {
				granted = append(granted, value, credential(value))
			}
		}
	}
	if err == nil {
		err = checkHeader(req.Header)
	}
	return granted, authFailure(err)
}

// sentSecrets finds the credentials in the request as it left, for a transport may have added some.
func sentSecrets(res *http.Response) (secrets []string) {
	if res.Request == nil {
		return nil
	}
	for name := range res.Request.Header {
		if namesSecret(name) {
			secrets = append(secrets, credential(res.Request.Header.Get(name)))
		}
	}
	return secrets
}

// authFailure gives an error that has no kind the kind Auth.
func authFailure(err error) error {
	if _, known := errors.AsType[*model.Error](err); err == nil || known {
		return err
	}
	return &model.Error{Kind: model.Auth, Message: err.Error()}
}

// credential is a header's value less any scheme, such as "Bearer ".
func credential(value string) string { return value[strings.LastIndexByte(value, ' ')+1:] }
