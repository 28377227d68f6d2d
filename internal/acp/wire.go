package acp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

const (
	// maxLine is the length of a message at which the SDK would hang up.
	maxLine = 10 << 20
	// lastWords is how long the requests in flight have to be answered, once the input has ended.
	lastWords = 2 * time.Second
)

// wire stands between the editor and the SDK, which leaves a bad line unanswered and ends at a long one.
type wire struct {
	mu  sync.Mutex
	out io.Writer
	// owed counts the requests that have no response yet, and paid is signalled at each response.
	owed atomic.Int64
	paid chan struct{}
	// made is told of each new session, once the response that names it has been written.
	made func(sdk.SessionId)
}

// pass copies the lines that the SDK can take, and answers the others.
func (w *wire) pass(in io.Reader, to io.Writer) error {
	r := bufio.NewReader(in)
	for {
		line, err := readLine(r)
		id, fault := gjson.GetBytes(line, "id"), (*sdk.RequestError)(nil)
		request := id.Type != gjson.Null && gjson.GetBytes(line, "method").Str != ""
		switch {
		case len(line) >= maxLine:
			fault = sdk.NewInvalidRequest(nil)
			fault.Message = fmt.Sprintf("a message may have up to %d MB; attach fewer or smaller files, or name them in the prompt", maxLine>>20)
		case len(bytes.TrimSpace(line)) == 0:
		case !json.Valid(line):
			fault, request = sdk.NewParseError(nil), false
		default:
			if request {
				w.owed.Add(1)
			}
			_, _ = to.Write(line) // the SDK reads until the pipe is closed
		}
		if fault != nil && request {
			w.refuse(json.RawMessage(id.Raw), fault)
		} else if fault != nil {
			w.refuse(nil, fault)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine keeps only the start of a line that is too long.
func readLine(r *bufio.Reader) (line []byte, _ error) {
	for {
		piece, err := r.ReadSlice('\n')
		if len(line) < maxLine {
			line = append(line, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func (w *wire) refuse(id json.RawMessage, fault *sdk.RequestError) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// If the editor has gone, its input ends next.
	_ = json.NewEncoder(w.out).Encode(struct {
		Version string            `json:"jsonrpc"`
		ID      json.RawMessage   `json:"id"`
		Error   *sdk.RequestError `json:"error"`
	}{"2.0", id, fault})
}

// Write takes one message from the SDK.
func (w *wire) Write(message []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !gjson.GetBytes(message, "method").Exists() {
		defer signal(w.paid)
		defer w.owed.Add(-1)
		if id := gjson.GetBytes(message, "result.sessionId").Str; id != "" {
			defer w.made(sdk.SessionId(id))
		}
	}
	return w.out.Write(message)
}

func (w *wire) drain() {
	for deadline := time.After(lastWords); w.owed.Load() > 0; {
		select {
		case <-w.paid:
		case <-deadline:
			return
		}
	}
}

// signal wakes the one who waits on a channel with room for one, now or when it next looks.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
