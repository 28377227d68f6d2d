package command

import "strings"

// Advice rewrites the shell commands that a message recommends as what does the same in a terminal that shows session.
func Advice(message, session string) string {
	parts := strings.Split(message, "`")
	text := parts[0]
	for i := 1; i < len(parts); i++ {
		if i%2 == 0 || i+1 == len(parts) || slashFor(parts[i], session) == "" {
			text += "`" + parts[i]
		} else {
			text, i = text+slashFor(parts[i], session)+parts[i+1], i+1
		}
	}
	return text
}

func slashFor(line, session string) string {
	if _, strand, ok := strings.Cut(line, "heddle sessions abort "+session+" --strand "); ok {
		return "Esc, after /strands " + strand
	}
	return map[string]string{
		"sessions abort ID": "Esc", "sessions stop ID": "/stop", "sessions jobs kill ID JOB": "/jobs",
		"sessions strands ID": "/strands", "sessions rules": "/rules", "sessions list": "/sessions all",
		"memory list": "/memory", "memory forget": "/memory forget",
		"peer link": "/peers", "peer unlink": "/peers", "peer inspect ID": "/peers",
	}[strings.Replace(strings.TrimPrefix(line, "heddle "), " "+session, " ID", min(1, len(session)))]
}
