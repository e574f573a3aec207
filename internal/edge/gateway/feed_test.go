package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func listen(t testing.TB, w *World) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	return server
}

func subscribe(t *testing.T, url, token string, headers ...string) io.Reader {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), "GET", url, nil)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + token}}
	if len(headers) > 0 {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"), "the type")
	return response.Body
}

func TestEverySubscriberGetsEachEventOnceAndInOrder(t *testing.T) {
	const rounds, perRound = 30, 200
	w := New(t)
	server := listen(t, w)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var subscribers sync.WaitGroup
	follow := func(filter client.EventFilter, step int64) {
		subscribers.Go(func() {
			next := filter.After + step
			for event, err := range client.New(server.URL, w.Client.Token).Follow(ctx, w.Tenant, filter) {
				if !assert.NoError(t, err, "%+v", filter) || !assert.Equal(t, next, event.Position, "%+v", filter) {
					return
				}
				if next += step; next > rounds*perRound {
					return
				}
			}
			assert.Fail(t, "the feed ended", "%+v: before %d", filter, next)
		})
	}
	pair := line(1) + "\n" + strings.Replace(line(1), `"a"`, `"b"`, 1) + "\n"
	for round := range int64(rounds) {
		if round%6 == 0 {
			follow(client.EventFilter{}, 1)
			follow(client.EventFilter{After: round * perRound}, 1)
			follow(client.EventFilter{Aggregate: "cell", ID: "b"}, 2)
		}
		if w.HTTP("POST", "batch", strings.Repeat(pair, perRound/2)); round%10 == 5 {
			server.CloseClientConnections()
		}
	}
	subscribers.Wait()
	require.Contains(t, w.HTTP("GET", "events?id=b&limit=1&after=2", "").Body, `[{"position":4,`)
	require.Equal(t, `{"events":[],"era":0}`+"\n", w.HTTP("GET", "events?aggregate=other", "").Body, "a page of nothing")
}

func TestAnIdleSubscriberKeepsNoShardAwakeAndEndsWithItsToken(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.IdleTime = 10 * time.Millisecond }))
	w.AddMany("a", 3)
	token, err := w.Client.Mint(t.Context(), client.TokenRequest{Subject: "s", Tenants: []string{w.Tenant}, TTL: "1m"})
	require.NoError(t, err)
	feed := subscribe(t, listen(t, w).URL+"/v1/tenants/acme/events?after=0", token.Token, "Last-Event-ID", "3")
	require.Eventually(t, func() bool { return len(w.Node.Shards.Awake()) == 0 }, Patience, Tick, "the shard sleeps")
	w.Add("a", 1)
	const start = ":\n\nid: 4\ndata: {\"position\":4,"
	got := make([]byte, len(start))
	_, err = io.ReadFull(feed, got)
	require.NoError(t, err)
	require.Equal(t, start, string(got))
	w.Clock.Advance(time.Minute)
	_, err = io.ReadAll(feed)
	require.NoError(t, err)
}

func TestASubscriberThatDoesNotReadSlowsNobody(t *testing.T) {
	w := New(t)
	server := listen(t, w)
	subscribe(t, server.URL+"/v1/tenants/acme/events", w.Client.Token)
	// This is far more than the sockets between them hold.
	for i := range 40 {
		w.Run(fmt.Sprint(i), "fill", `{"events":1,"bytes":500000}`)
	}
	for event, err := range client.New(server.URL, w.Client.Token).Follow(t.Context(), w.Tenant, client.EventFilter{}) {
		require.NoError(t, err)
		if event.Position == 40 {
			break
		}
	}
}
