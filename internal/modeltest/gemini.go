package modeltest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
)

const skipSignature = "skip_thought_signature_validator"

var geminiName = regexp.MustCompile(`^[a-zA-Z_]`)

func checkGemini(c *checker) {
	for key := range c.root.ForEach {
		c.require(strings.Contains(" contents tools toolConfig systemInstruction generationConfig safetySettings cachedContent labels ", " "+key.Str+" "),
			"Invalid JSON payload received. Unknown name %q: Cannot find field.", key.Str)
	}
	for _, tool := range c.root.Get("tools").Array() {
		for _, t := range tool.Get("functionDeclarations").Array() {
			c.require(geminiName.MatchString(t.Get("name").Str), "Invalid function name. Must start with a letter or an underscore.")
			c.require(!t.Get("parameters").Exists(), "this server takes only parametersJsonSchema")
			c.tool(t, t.Get("parametersJsonSchema"))
			c.geminiSchema(t.Get("parametersJsonSchema"))
		}
	}
	c.extend("tools", c.root.Get("tools").Raw)
	system := c.root.Get("systemInstruction")
	if system.Exists() {
		c.System = c.geminiContent(system.Get("parts").Array()).Text
	}
	c.extend("system", system.Raw)

	// unsigned is whether a step since the last thing the user said lacks its signature.
	previous, unsigned := "model", false
	var calls []gjson.Result
	for i, content := range c.root.Get("contents").Array() {
		role, parts := content.Get("role").Str, content.Get("parts").Array()
		c.require(len(parts) > 0, "contents[%d].parts: contents.parts must not be empty.", i)
		switch {
		case role == "model":
			c.require(previous == "user", "Please ensure that a model turn comes immediately after a user turn or after a function response turn.")
			calls = c.geminiReply(parts)
			unsigned = unsigned || len(calls) > 0 && calls[0].Get("thoughtSignature").Str == ""
		case role != "user":
			c.require(false, "Please use a valid role: user, model.")
		case content.Get("parts.0.functionResponse").Exists():
			c.geminiResults(parts, calls)
			calls = nil
		default:
			c.user(c.geminiContent(parts))
			unsigned = false
		}
		c.extend("content", content.Raw)
		previous = role
	}
	c.require(previous == "user", "Please ensure that the request ends with a user role.")
	c.require(!unsigned, "Function call is missing a thought_signature in functionCall parts.")
}

func (c *checker) geminiSchema(schema gjson.Result) {
	c.require(schema.Get("$ref").Type != gjson.String, "a schema's references must be inlined")
	c.require(schema.Get("type").Str != "array" || schema.Get("items").Exists(), "a schema's items: missing field")
	for _, value := range schema.ForEach {
		if value.Type == gjson.JSON {
			c.geminiSchema(value)
		}
	}
}

func (c *checker) geminiContent(parts []gjson.Result) (t Turn) {
	var texts []string
	for _, part := range parts {
		if data := part.Get("inlineData"); data.Exists() {
			c.require(data.Get("mimeType").Str != "image/gif", "Unsupported MIME type: image/gif")
			c.imageData(data.Get("mimeType").Str, data.Get("data").Str)
			t.Images++
		} else {
			texts = append(texts, c.text(part.Get("text")))
		}
	}
	t.Text = strings.Join(texts, "\n\n")
	return t
}

// geminiReply reads a model turn, and returns the parts that are calls.
func (c *checker) geminiReply(parts []gjson.Result) (calls []gjson.Result) {
	turn := c.reply()
	for _, part := range parts {
		if signature := part.Get("thoughtSignature").Str; signature != "" && signature != skipSignature && !c.issued.inRaw(signature) {
			decoded, _ := base64.StdEncoding.DecodeString(signature) // what is not base64 fails below
			seal, reasoning, _ := strings.Cut(string(decoded), ".")
			c.require(seal == digest(c.Model, c.sofar(), reasoning), "Corrupted thought signature.")
			if reasoning != "" {
				turn.Reasoning = append(turn.Reasoning, reasoning)
			}
		}
		if call := part.Get("functionCall"); call.Exists() {
			// A call with no id is paired by its place.
			id := cmp.Or(call.Get("id").Str, fmt.Sprint("#", len(c.seen)))
			c.require(geminiName.MatchString(call.Get("name").Str), "the called name must start with a letter or an underscore")
			c.call(Call{ID: id, Name: call.Get("name").Str, Args: cmp.Or(call.Get("args").Raw, "{}")}, len(id))
			calls = append(calls, part)
		} else if !part.Get("thought").Bool() {
			turn.Text += c.text(part.Get("text"))
		}
	}
	return calls
}

func (c *checker) geminiResults(parts, calls []gjson.Result) {
	c.require(len(parts) == len(calls), "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
	for i := range min(len(parts), len(calls)) {
		result, call := parts[i].Get("functionResponse"), calls[i].Get("functionCall")
		c.require(result.Get("name").Str == call.Get("name").Str && result.Get("id").Str == call.Get("id").Str, "a function response's name and id answer no open call")
		response := result.Get("response")
		c.require(response.IsObject(), "a function response must be an object")
		if len(c.open) > 0 {
			c.result(c.open[0], Turn{Text: c.text(response.Get("@values.0"))})
		}
	}
}

func renderGemini(a answer) []string {
	var parts []object
	for _, piece := range pieces(a.Reasoning) {
		parts = append(parts, object{"text": piece, "thought": true})
	}
	for _, piece := range pieces(a.Text) {
		parts = append(parts, object{"text": piece})
	}
	signed := len(parts) // the first call, or else the empty text that ends the reply
	for _, call := range a.Calls {
		function := object{"id": call.ID, "name": call.Name}
		if json.Valid([]byte(call.Args)) {
			function["args"] = json.RawMessage(call.Args)
		} else if call.Args != "" { // as a gateway passes on what its model wrote
			function["args"] = call.Args
		}
		parts = append(parts, object{"functionCall": function})
	}
	parts = append(parts, object{"text": ""})
	// Like the real one, a signature holds the reasoning.
	parts[signed]["thoughtSignature"] = []byte(digest(a.request.Model, a.request.sofar(), a.Reasoning) + "." + a.Reasoning)

	var s stream
	for i, part := range parts {
		candidate := object{"content": object{"role": "model", "parts": []object{part}}, "index": 0}
		usage := object{"promptTokenCount": a.Usage.Prompt(), "cachedContentTokenCount": a.Usage.CacheRead}
		if i == len(parts)-1 {
			candidate["finishReason"] = cmp.Or(map[model.Stop]string{model.StopLength: "MAX_TOKENS", model.StopRefusal: "SAFETY"}[a.Stop], "STOP")
			usage["thoughtsTokenCount"], usage["candidatesTokenCount"] = a.Usage.Output/2, a.Usage.Output-a.Usage.Output/2
		}
		s = append(s, "data: "+encode(object{"candidates": []object{candidate}, "usageMetadata": usage, "modelVersion": a.request.Model})+"\r\n\r\n")
	}
	return s
}

func geminiError(r Reply) string {
	detail := object{"code": r.Status, "message": cmp.Or(r.Text, http.StatusText(r.Status), "Overloaded"), "status": cmp.Or(map[int]string{
		400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE",
	}[r.Status], "UNKNOWN")}
	if r.Code != "" {
		detail["details"] = []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": r.Code}}
	}
	return encode(object{"error": detail})
}
