package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// callback takes the browser's return, from a loopback port or pasted in.
type callback struct {
	redirect, state string
	answer          chan url.Values
	server          *http.Server
}

// listen takes the port, or if that is zero the usual one or else any that is free.
func listen(port, usual int) (*callback, error) {
	l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", cmp.Or(port, usual)))
	if err != nil && port == 0 {
		l, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, err
	}
	c := &callback{redirect: "http://" + l.Addr().String() + callbackPath, state: rand.Text(), answer: make(chan url.Values, 1)}
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: requestTimeout}
	go c.server.Serve(l) //nolint:errcheck // it ends with Close
	return c, nil
}

func (c *callback) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if err := c.Paste(r.URL.String()); err != nil {
		http.Error(w, "Heddle: "+err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "Heddle has your answer. Close this tab, and go back to the terminal.")
}

// Paste takes the address that the browser was sent back to. A wrong one leaves the attempt waiting.
func (c *callback) Paste(address string) error {
	u, err := url.Parse(strings.Trim(address, " \t\r\n\"'<>"))
	if err != nil || !strings.HasSuffix(u.Path+u.Opaque, "/"+path.Base(c.redirect)) {
		return fmt.Errorf("that is not the address to come back to, which starts with %s", c.redirect)
	} else if subtle.ConstantTimeCompare([]byte(u.Query().Get("state")), []byte(c.state)) != 1 {
		return errors.New("that address is cut short, or is from another sign-in; use the link in the terminal")
	}
	select {
	case c.answer <- u.Query():
	default: // it has come already
	}
	return nil
}

// Close frees the port, once the browser has had its page.
func (c *callback) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second/4)
	defer cancel()
	_ = c.server.Shutdown(ctx) // browsers hold spare connections open
	return c.server.Close()
}
