package gateway

import (
	"bufio"
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/actord/actord/app"

	_ "embed"
)

const (
	socketProtocol = "actord.v1"
	// A client that does not answer a ping within pongTime is gone, or reads too slowly.
	pingTime = 10 * time.Second
	pongTime = 20 * time.Second
)

//go:embed actord.js
var script []byte

func (g *Gateway) script(r *request) error {
	r.w.Header().Set("Access-Control-Allow-Origin", "*")
	write(r.w, http.StatusOK, []string{"text/javascript; charset=utf-8"}, script)
	return nil
}

// frames is a client's socket, at this node or bridged from another.
type frames interface {
	read() ([]byte, error)
	// write is safe for concurrent use.
	write(frame []byte) error
	close(code websocket.StatusCode)
}

func (g *Gateway) socket(r *request) error {
	if r.forwarded() {
		return g.acceptBridge(r)
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return app.Errorf(app.Invalid, "this route takes a WebSocket; a proxy must use HTTP/1.1, and pass on the headers Upgrade and Connection")
	}
	release, err := g.reserveStream(r)
	if err != nil {
		return err
	}
	defer release()
	if g.cluster == nil {
		return g.upgrade(r, g.converse)
	}
	return g.cluster.AtOwner(r.Context(), r.tenant, func(owner http.RoundTripper) error {
		if owner == nil {
			return g.upgrade(r, g.converse)
		}
		return g.bridge(owner, r)
	})
}

// upgrade has talk use the socket until it ends.
func (g *Gateway) upgrade(r *request, talk func(*request, frames)) error {
	if !g.sockets.enter(g.draining) {
		return errStopping
	}
	defer g.sockets.running.Done()
	// The origin has been checked with every other request's.
	raw := &hijacked{ResponseWriter: r.w}
	conn, err := websocket.Accept(raw, r.Request, &websocket.AcceptOptions{Subprotocols: []string{socketProtocol}, InsecureSkipVerify: true})
	if err != nil {
		return nil // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	socket := &webSocket{conn: conn, limit: g.node.Config.Limits.BodyBytes}
	socket.pinger = time.AfterFunc(math.MaxInt64, socket.ping)
	socket.pinger.Reset(pingTime)
	defer socket.pinger.Stop()
	// A client that has stopped reading must not hold up a stop.
	defer context.AfterFunc(g.draining, func() { time.AfterFunc(time.Second, func() { _ = raw.conn.Close() }) })()
	talk(r, socket)
	return nil
}

// hijacked keeps a socket's connection, since CloseNow only waits for a Close that has begun.
type hijacked struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacked) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	h.conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, buffers, err
}

type webSocket struct {
	conn   *websocket.Conn
	limit  int
	pinger *time.Timer
}

func (s *webSocket) ping() {
	ctx, cancel := context.WithTimeout(context.Background(), pongTime)
	defer cancel()
	if s.conn.Ping(ctx) != nil {
		_ = s.conn.CloseNow()
		return
	}
	s.pinger.Reset(pingTime)
}

func (s *webSocket) read() ([]byte, error) {
	_, message, err := s.conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	frame, err := io.ReadAll(io.LimitReader(message, int64(s.limit)+1))
	if len(frame) > s.limit {
		return nil, tooLarge("frame", s.limit)
	}
	return frame, err
}

func (s *webSocket) write(frame []byte) error {
	return s.conn.Write(context.Background(), websocket.MessageText, frame)
}

func (s *webSocket) close(code websocket.StatusCode) { _ = s.conn.Close(code, "") }

// hangUp tells a client why its socket ends.
func hangUp(socket frames, cause error) {
	code := websocket.StatusNormalClosure
	if reason := app.CodeOf(cause); reason != "" {
		_ = socket.write(errorFrame(nil, cause))
		if code = websocket.StatusPolicyViolation; reason.Environmental() {
			code = websocket.StatusServiceRestart
		} else if reason == app.TooLarge {
			code = websocket.StatusMessageTooBig
		}
	}
	socket.close(code)
}
