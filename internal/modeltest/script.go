package modeltest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

// Dialect is a provider's API, by the name that Heddle gives it.
type Dialect string

// The dialects.
const (
	Anthropic Dialect = "anthropic"
	Responses Dialect = "openai"
	Chat      Dialect = "openai-chat"
	Gemini    Dialect = "gemini"
)

// Dialects lists them all.
func Dialects() []Dialect { return []Dialect{Anthropic, Responses, Chat, Gemini} }

// A Script answers a request that the server has accepted. Calls never overlap,
// so a script that has to wait returns a Reply with Hang instead of blocking.
type Script func(*Request) Reply

// Sequence gives the replies in order, and then refuses every request.
func Sequence(replies ...Reply) Script {
	return func(r *Request) Reply {
		if r.Index >= len(replies) {
			return Reply{Status: http.StatusBadRequest, Text: "modeltest: the script has no more replies"}
		}
		return replies[r.Index]
	}
}

// Reply is what the model says, or how it fails.
type Reply struct {
	Text      string
	Reasoning string // signed or encrypted where the dialect does so
	Calls     []Call
	Stop      model.Stop   // the zero value is an ordinary end
	Usage     *model.Usage // nil reports 100 tokens in and 10 out, unless there is a [Window]

	// Status, if set, answers with that HTTP error. Text is its message.
	Status int
	Code   string // the error's code, in the dialects that have one
	Header map[string]string

	// Cut sends the first half of the events, which hold some of the content,
	// and drops the connection.
	Cut bool
	// Hang sends that same half, and the rest once the channel is closed. It
	// gives up when the client does.
	Hang <-chan struct{}
	// Linger keeps the stream open after its last event.
	Linger bool

	// Raw, if set, is the whole body, in the request's dialect. The server
	// then accepts any signature found in it.
	Raw string
}

// Call is a tool call. In a Reply, an empty ID is made up, and Args is sent as
// it is, whether or not it is JSON.
type Call struct{ ID, Name, Args string }

// Request is an accepted request, the same in every dialect.
type Request struct {
	Index   int // how many were accepted before it
	Dialect Dialect
	Model   string
	System  string
	Tools   []model.ToolSpec
	// Turns has one entry per piece of user content, tool result and reply.
	Turns []Turn
	// Tokens is one for every four bytes of content, and [ImageTokens] for an image.
	Tokens int
	// Usage is what the reply reported. It is nil in the script, and after an error or a Raw reply.
	Usage *model.Usage

	Body   []byte
	Header http.Header
	Peer   string // the client's address, which tells connections apart

	// prefix holds a running hash after the tools, the system prompt and each
	// piece of history, without their cache markers.
	prefix []string
}

// Turn is one entry of a request's history.
type Turn struct {
	Role      model.Role
	Text      string
	Images    int
	Reasoning []string // what came back of an Assistant turn's reasoning
	Calls     []Call
	CallID    string // that a Tool turn answers
}

// Results returns the tool results since the last reply.
func (r *Request) Results() []Turn { return r.latest(model.Tool) }

// Prompt returns what the user has said since the last reply.
func (r *Request) Prompt() string {
	var texts []string
	for _, t := range r.latest(model.User) {
		texts = append(texts, t.Text)
	}
	return strings.Join(texts, "\n\n")
}

// Step counts the replies in the history. A script that goes by it, unlike a
// [Sequence], gives the same answer to a request that is repeated.
func (r *Request) Step() (n int) {
	for _, t := range r.Turns {
		if t.Role == model.Assistant {
			n++
		}
	}
	return n
}

// Extends reports whether r starts with the whole of earlier, byte for byte
// apart from cache markers.
func (r *Request) Extends(earlier *Request) bool {
	n := len(earlier.prefix)
	return n <= len(r.prefix) && r.prefix[n-1] == earlier.prefix[n-1]
}

func (r *Request) latest(role model.Role) (turns []Turn) {
	for _, t := range slices.Backward(r.Turns) {
		if t.Role == model.Assistant {
			break
		}
		if t.Role == role {
			turns = append(turns, t)
		}
	}
	slices.Reverse(turns)
	return turns
}
