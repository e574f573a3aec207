package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/server"
)

// native spares a test the time that compiling a guest takes.
func native(c *server.Config) {
	c.Native, c.Limits.IdleTime, c.Rates = []app.Module{fixture.Module}, 100*time.Millisecond, server.Rates{}
}

// idle returns what the process holds once a tenant has been used and sleeps again.
func (l *live) idle() usage {
	_, err := l.run("acme", "add", N(1))
	require.NoError(l.t, err)
	require.Eventually(l.t, func() bool { return len(l.wals()) == 0 }, Patience, Tick, "the tenant sleeps")
	l.HTTP.CloseIdleConnections()
	return measure()
}

// rawClient is a connection that does only what a test tells it to.
type rawClient struct {
	*net.TCPConn
	l *live
}

// begin sends the start of a request to the tenant "acme". rest follows its first headers.
func (l *live) begin(token, request, rest string) rawClient {
	l.t.Helper()
	conn, err := new(net.Dialer).DialContext(l.t.Context(), "tcp", l.address)
	require.NoError(l.t, err)
	l.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(l.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	method, path, _ := strings.Cut(request, " ")
	if token != "" {
		rest = "Authorization: Bearer " + token + "\r\n" + rest
	}
	_, err = fmt.Fprintf(conn, "%s /v1/tenants/acme/%s HTTP/1.1\r\nHost: localhost\r\n%s", method, path, rest)
	require.NoError(l.t, err)
	return rawClient{conn.(*net.TCPConn), l}
}

// status reads little more than the first line of the reply.
func (c rawClient) status() (status int) {
	c.l.t.Helper()
	_, err := fmt.Fscanf(bufio.NewReaderSize(c, 16), "HTTP/1.1 %d", &status)
	require.NoError(c.l.t, err)
	return status
}

// vanish resets the connection, as the death of a program does.
func (c rawClient) vanish() {
	_ = c.SetLinger(0)
	_ = c.Close()
}

func withBody(text string) string {
	return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(text), text)
}

// firstChunk begins a body of unknown length, which a batch answers as it comes.
func firstChunk(text string) string {
	return fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(text), text)
}

const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

// textFrame is a short frame with a mask that changes nothing.
func textFrame(text string) string {
	return string([]byte{0x81, 0x80 | byte(len(text)), 0, 0, 0, 0}) + text
}

func TestClientsThatVanishAtAnyPointLeaveNothingBehind(t *testing.T) {
	const each = 20
	provider := &Provider{}
	outside := httptest.NewServer(provider)
	defer outside.Close()
	hang := provider.Hang("slow")
	defer hang.Release()
	l := serveLive(t, func(c *server.Config) {
		native(c)
		c.Services["provider"] = server.Service{URL: outside.URL}
	})
	before := l.idle()
	var clients []rawClient
	line := `{"aggregate":"cell","id":"b","command":"add","payload":{"n":1}}` + "\n"
	for range each {
		batch := l.begin(l.Token, "POST batch", firstChunk(line+line[:20]))
		feed := l.begin(l.Token, "GET events", "Accept: text/event-stream\r\n\r\n")
		socket := l.begin(l.Token, "GET socket", upgrade)
		require.Equal(t, []int{200, 200, 101}, []int{batch.status(), feed.status(), socket.status()}, "the statuses")
		_, err := io.WriteString(socket, textFrame(`{"ref":1,"type":"subscribe"}`)+
			textFrame(`{"ref":2,"type":"join","name":"lobby","id":"hall"}`)+textFrame(`{"ref":3,"type":"ping"}`)[:12])
		require.NoError(t, err)
		clients = append(clients, batch, feed, socket,
			l.begin(l.Token, "POST aggregates/cell/a/add", "Content-Le"),
			// What has come of this body is a payload too, and must not be taken for the whole.
			l.begin(l.Token, "POST aggregates/cell/a/add", "Content-Length: 100000\r\n\r\n"+N(1)),
			l.begin(l.Token, "POST aggregates/cell/a/add", "Transfer-Encoding: chunked\r\n\r\n7\r\n"+N(1)+"\r\n"),
			l.begin(l.Token, "POST operations/single", withBody(Steps(Fetch("slow")))))
	}
	hang.Await(t, each)
	for _, c := range clients {
		c.vanish()
	}
	hang.Release()
	outside.Close()
	l.awaitReturn(before, 2*mib, 64*mib)
	reply, err := l.run("acme", "add", N(1))
	require.NoError(t, err)
	require.Equal(t, "2", string(reply.Result), "the total")
}

func TestStrangersWhoSendNothingHoldNothing(t *testing.T) {
	l := serveLive(t, native)
	before := l.idle()
	for _, announcement := range []string{"Content-Length: 1048576", "Transfer-Encoding: chunked"} {
		for range 100 {
			c := l.begin("", "POST operations/public_script", "Expect: 100-continue\r\n"+announcement+"\r\n\r\n")
			require.Equal(t, http.StatusContinue, c.status(), "the server waits for the body")
			defer c.vanish()
		}
	}
	l.holdsAtMost(before, 16*mib)
	require.Equal(t, 200, l.begin("", "POST operations/public_script", withBody("{}"+strings.Repeat(" ", mib/2))).status(), "a large request from their address")
}

func TestASocketThatSendsAndNeverReadsIsHeldBack(t *testing.T) {
	l := serveLive(t, native)
	before := l.idle()
	socket := l.begin(l.Token, "GET socket", upgrade)
	require.Equal(t, 101, socket.status(), "the status")
	frames := strings.Repeat(textFrame(`{"ref":1,"type":"answered with a long error"}`), 1000)
	for sent, err := 0, error(nil); err == nil; sent += len(frames) {
		require.LessOrEqual(t, sent, 256*mib, "the server goes on reading though its answers are stuck")
		require.NoError(t, socket.SetWriteDeadline(time.Now().Add(300*time.Millisecond)))
		_, err = io.WriteString(socket, frames)
	}
	l.holdsAtMost(before, 8*mib)
	_, err := l.run("acme", "add", N(1))
	require.NoError(t, err)
	socket.vanish()
	l.awaitReturn(before, 2*mib, 64*mib)
}
