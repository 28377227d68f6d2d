package bedrock

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model/internal/wire"
)

// events reads AWS's framing, in which each chunk holds one of Anthropic's events.
func events(stream io.Reader) wire.Events {
	in, decoder := bufio.NewReader(stream), eventstream.NewDecoder()
	return func() (string, error) {
		// A frame starts with its length, so any text would be one of over 128 MiB.
		if start, _ := in.Peek(1); len(start) == 1 && start[0] >= '\t' {
			text, _ := in.Peek(in.Buffered())
			return "", wire.NotAStream(string(text))
		}
		for {
			frame, err := decoder.Decode(io.LimitReader(in, wire.EventLimit), nil)
			if errors.Is(err, io.EOF) {
				return "", io.EOF
			} else if err != nil {
				return "", fmt.Errorf("the stream held a broken frame: %w", err)
			}
			if field(frame, ":message-type") != "event" {
				return "", exception(frame)
			}
			if field(frame, ":event-type") == "chunk" {
				event, err := base64.StdEncoding.DecodeString(gjson.GetBytes(frame.Payload, "bytes").Str)
				return string(event), err
			}
		}
	}
}

func field(frame eventstream.Message, name string) string {
	if value := frame.Headers.Get(name); value != nil {
		return value.String()
	}
	return ""
}

// exception is the failure that a frame reports, under the status that it stands for.
func exception(frame eventstream.Message) error {
	kind := cmp.Or(field(frame, ":exception-type"), field(frame, ":error-code"))
	return wire.Failure(gjson.ParseBytes(wire.Opaque(wire.Object{
		"message": cmp.Or(gjson.GetBytes(frame.Payload, "message").Str, field(frame, ":error-message"), kind),
		"code": cmp.Or(map[string]int{
			"validationException": http.StatusBadRequest, "accessDeniedException": http.StatusForbidden, "throttlingException": http.StatusTooManyRequests,
		}[kind], http.StatusInternalServerError),
	})))
}
