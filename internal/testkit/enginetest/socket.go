package enginetest

import (
	"context"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
)

// Socket is a client's WebSocket.
type Socket struct {
	*websocket.Conn
	tb testing.TB
}

// Dial connects to a tenant as a browser does.
func Dial(tb testing.TB, url, tenant, token string) *Socket {
	tb.Helper()
	conn, _, err := websocket.Dial(tb.Context(), url+"/v1/tenants/"+tenant+"/socket", //nolint:bodyclose // the socket has it
		&websocket.DialOptions{Subprotocols: []string{"actord.v1", "bearer." + token}})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = conn.CloseNow() })
	return &Socket{conn, tb}
}

// Send sends frames.
func (s *Socket) Send(frames ...string) {
	for _, frame := range frames {
		_ = s.Write(s.tb.Context(), websocket.MessageText, []byte(frame)) // Expect shows what came of it
	}
}

// Expect checks that the next frame has each of parts. A close reads as its status.
func (s *Socket) Expect(parts ...string) string {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(s.tb.Context(), time.Minute)
	defer cancel()
	_, frame, err := s.Read(ctx)
	if err != nil {
		frame = []byte(err.Error())
	}
	for _, part := range parts {
		require.Contains(s.tb, string(frame), part)
	}
	return string(frame)
}
