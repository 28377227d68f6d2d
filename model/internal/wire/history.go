package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

// An Encoder writes a request body one turn at a time, and never goes back.
// No turn that it is given is empty, no text is blank, ids and names suit every
// provider, and two assistant turns never meet.
type Encoder interface {
	// User takes text and images.
	User(parts []model.Part)
	// Assistant takes text, calls and, never last, reasoning. Only a turn from
	// this origin has reasoning or Opaque values. Unless bound is set, those
	// that are signed or encrypted must be left out.
	Assistant(parts []model.Part, bound bool)
	// Results takes the answers to all the calls of the last turn.
	Results(results []Result)
	// Body returns the whole request, in pieces that share the encoder's memory.
	Body() [][]byte
}

// Result answers one call with text and images.
type Result struct {
	CallID  string
	Parts   []model.Part
	IsError bool
}

// What stands in for content that a provider would refuse.
const (
	noMessage = "(empty message)"
	noOutput  = "(no output)"
	noReason  = "(failed with no output)"
	noImage   = "(an image was left out: it is empty, or not PNG, JPEG, GIF or WebP)"
	noSight   = "(an image was left out: this model cannot see images)"
	noGIF     = "(an image was left out: this model takes no GIF; convert it to PNG)"
	// nudge follows a reply that nobody answered, as a request must not end on one.
	nudge = "Continue."
)

const idLimit, shortID, nameLimit = 40, 9, 64

// rules is what the model that a history is for asks of it.
type rules struct {
	origin   string
	textOnly bool
	noGIF    bool
	shortIDs bool
}

// history is a conversation as far as it has been encoded. What it writes for
// a message depends only on that message and earlier ones, which makes each
// request a prefix of the next, with or without a restart between them.
type history struct {
	rules
	encoder    Encoder
	maxOutput  int             // the request's, which the encoder has written
	done       int             // messages encoded
	ids        map[string]bool // call ids in use
	images     bool
	unanswered bool // the last turn written is the assistant's
	nudged     bool // the last request ended on a nudge
}

// update encodes the messages that are new.
func (h *history) update(req model.Request, start func() (Encoder, error)) error {
	messages := req.Messages
	if len(messages) == 0 || messages[0].Role != model.User {
		return errors.New("the conversation does not start with a user message")
	}
	nudgeIsMoot := h.nudged && h.done < len(messages) && messages[h.done].Role != model.Assistant
	if h.encoder == nil || h.done > len(messages) || nudgeIsMoot || h.maxOutput != req.MaxOutput {
		encoder, err := start()
		if err != nil {
			return err
		}
		*h = history{rules: h.rules, encoder: encoder, maxOutput: req.MaxOutput, ids: map[string]bool{}}
	}
	for h.done < len(messages) {
		m, answers := messages[h.done], 0
		switch m.Role {
		case model.User:
			h.user(h.content(m, noMessage))
		case model.Assistant:
			answers = len(m.Calls())
			rest := messages[h.done+1:]
			if len(rest) < answers || slices.ContainsFunc(rest[:answers], func(m model.Message) bool { return m.Role != model.Tool }) {
				return fmt.Errorf("message %d is not followed by a result for each of its %d calls", h.done, answers)
			}
			h.assistant(m, rest[:answers], m.Origin == h.origin, h.done >= req.Unbound)
		default:
			return fmt.Errorf("message %d has the role %q but answers no call", h.done, m.Role)
		}
		h.done += 1 + answers
		h.nudged = false
	}
	if h.unanswered {
		h.user([]model.Part{model.Text(nudge)})
		h.nudged = true
	}
	return nil
}

func (h *history) user(parts []model.Part) {
	h.encoder.User(parts)
	h.unanswered = false
}

func (h *history) assistant(m model.Message, answers []model.Message, ours, bound bool) {
	if h.unanswered {
		h.user([]model.Part{model.Text(nudge)})
	}
	var parts []model.Part
	var results []Result
	for _, p := range m.Parts {
		if !ours {
			p.Opaque = nil
		}
		switch {
		case p.Kind == model.PartCall:
			p.Call = &model.Call{ID: h.callID(p.Call.ID), Name: safeName(p.Call.Name), Args: p.Call.Args}
			results = append(results, h.result(p.Call.ID, answers[len(results)]))
		case p.Kind == model.PartText && !Blank(p.Text):
		case p.Kind == model.PartReasoning && len(p.Opaque) > 0:
		default:
			continue
		}
		parts = append(parts, p)
	}
	// Providers refuse reasoning that led to nothing.
	for len(parts) > 0 && parts[len(parts)-1].Kind == model.PartReasoning {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return
	}
	h.encoder.Assistant(parts, ours && bound)
	if h.unanswered = len(results) == 0; !h.unanswered {
		h.encoder.Results(results)
	}
}

func (h *history) result(id string, m model.Message) Result {
	standIn := noOutput
	if m.IsError {
		standIn = noReason
	}
	return Result{CallID: id, Parts: h.content(m, standIn), IsError: m.IsError}
}

// content is the text and images of m that can be sent, or else standIn.
func (h *history) content(m model.Message, standIn string) []model.Part {
	var parts []model.Part
	for _, p := range m.Parts {
		switch {
		case p.Kind == model.PartText && !Blank(p.Text):
			parts = append(parts, p)
		case p.Kind == model.PartImage && h.textOnly:
			parts = append(parts, model.Text(noSight))
		case p.Kind == model.PartImage && !sendable(p.Image):
			parts = append(parts, model.Text(noImage))
		case p.Kind == model.PartImage && h.noGIF && p.Image.MediaType == "image/gif":
			parts = append(parts, model.Text(noGIF))
		case p.Kind == model.PartImage:
			parts, h.images = append(parts, p), true
		}
	}
	if len(parts) == 0 {
		return []model.Part{model.Text(standIn)}
	}
	return parts
}

func sendable(image *model.Image) bool {
	return image != nil && len(image.Data) > 0 &&
		slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MediaType)
}

// callID keeps an id that is safe and unused, and otherwise numbers the call.
func (h *history) callID(id string) string {
	for n := len(h.ids); !h.safeID(id) || h.ids[id]; n++ {
		id = fmt.Sprintf("call%05d", n)
	}
	h.ids[id] = true
	return id
}

func (r rules) safeID(id string) bool {
	if r.shortIDs && (len(id) != shortID || strings.ContainsAny(id, "_-")) {
		return false
	}
	return id != "" && len(id) <= idLimit && !strings.ContainsFunc(id, unsafeRune)
}

// safeName mends the name of a tool that a model made up.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unsafeRune(r) {
			return '_'
		}
		return r
	}, name)
	if name == "" {
		return "_"
	}
	return name[:min(len(name), nameLimit)]
}

func unsafeRune(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}
