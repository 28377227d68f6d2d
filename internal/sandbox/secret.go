package sandbox

import (
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/gitconfig"
)

// secretName reports whether a variable or setting is named like a credential.
func secretName(name string) bool {
	name = strings.ToUpper(name)
	if name == "PWD" {
		return false
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		switch word {
		case "KEY", "KEYS", "PASS", "PWD", "PW", "PAT", "AUTH", "OAUTH", "AUTHORIZATION", "CREDS", "DSN", "JWT", "BEARER", "WEBHOOK", "HEADERS":
			return true
		}
		for _, ending := range []string{
			"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "COOKIE",
			"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHKEY", "SSHPASS", "SMTPPASS", "EXTRAHEADER",
		} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return strings.HasPrefix(name, "OP_SESSION_") || name == "BW_SESSION"
}

// secretValue reports whether text holds a credential in a well-known form.
func secretValue(text string) bool {
	if strings.Contains(text, "PRIVATE KEY-----") {
		return true
	}
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n,;&?\"'", r) }) {
		// As in a query, a connection string or a flag: password=...
		name, value, assigns := strings.Cut(field, "=")
		if assigns && value != "" && !strings.Contains(name, "/") && len(name) > 2 && (secretName(name) || name == "sig") {
			return true
		}
		const shortest = 20
		for _, prefix := range []string{"sk-", "sk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "ASIA", "AIza", "ya29.", "hf_", "pypi-", "eyJ"} {
			if len(field) >= shortest && strings.HasPrefix(field, prefix) || len(value) >= shortest && strings.HasPrefix(value, prefix) {
				return true
			}
		}
	}
	return false
}

// withoutLogins removes the user and password from every URL in text. A bare
// user is often a token, so it stays only where it must be an account: in ssh.
func withoutLogins(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "://")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		out.WriteString("://")
		authority := rest[:strings.IndexAny(rest+" ", " \t\n")]
		if slash := strings.Index(authority, "/"); slash >= 0 && !slashInPassword(authority[:slash]) {
			authority = authority[:slash]
		}
		at := strings.LastIndex(authority, "@")
		if at >= 0 && (!strings.HasSuffix(before, "ssh") || strings.Contains(authority[:at], ":")) {
			rest = rest[at+1:]
		}
		text = rest
	}
}

// slashInPassword reports whether what precedes a URL's first slash is "user:part", not "host:port".
func slashInPassword(start string) bool {
	_, port, _ := strings.Cut(start, ":")
	return !strings.ContainsAny(start, "@[") && strings.Trim(port, "0123456789,|") != ""
}

// withoutSecrets returns git settings fit for commands to read.
func withoutSecrets(entries []gitconfig.Entry) (kept []gitconfig.Entry) {
	for _, e := range entries {
		e.Subsection, e.Value = withoutLogins(e.Subsection), withoutLogins(e.Value)
		if e.Section != "credential" && !secretName(e.Key) && !secretValue(e.Value) && !secretValue(e.Subsection) {
			kept = append(kept, e)
		}
	}
	return kept
}
