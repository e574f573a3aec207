package server_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestClientsThatDoNotReadLargeRepliesHoldABoundedShare(t *testing.T) {
	slow.Test(t)
	l := serveLive(t, native)
	_, err := l.run("acme", "fill", `{"events":9,"bytes":1000000}`)
	require.NoError(t, err)
	before := l.idle()
	var clients []rawClient
	// Open batches take all but 32 MiB of the share, far quicker than replies would.
	for range 96 {
		clients = append(clients, l.begin(l.Token, "POST batch", firstChunk("{}\n")))
		require.Equal(t, http.StatusOK, clients[len(clients)-1].status(), "a batch")
	}
	var statuses []int
	for range 5 {
		reader := l.begin(l.Token, "GET events", "\r\n")
		clients, statuses = append(clients, reader), append(statuses, reader.status())
	}
	require.Equal(t, []int{200, 200, 200, 503, 503}, statuses, "the pages of 9 MB")
	l.holdsAtMost(before, 128*mib)
	_, err = l.State(t.Context(), "acme", "cell", "a")
	Fails(t, err, app.Unavailable, "too many large requests")
	_, err = l.run("acme", "add", N(1))
	require.NoError(t, err)
	for _, c := range clients {
		c.vanish()
	}
	l.awaitReturn(before, 32*mib, 256*mib)
	require.Equal(t, http.StatusOK, l.begin(l.Token, "GET events", "\r\n").status(), "a large reply afterwards")
}

func TestSubscribersThatDoNotReadHoldLittleOfTheirBacklog(t *testing.T) {
	const events, subscribers = 90, 10
	l := serveLive(t, native)
	_, err := l.run("acme", "fill", fmt.Sprintf(`{"events":%d,"bytes":100000}`, events))
	require.NoError(t, err)
	before := l.idle()
	for range subscribers {
		feed := l.begin(l.Token, "GET events", "Accept: text/event-stream\r\n\r\n")
		// It stops once the events have begun to come.
		_, err := io.CopyN(io.Discard, feed, 1000)
		require.NoError(t, err)
	}
	// The tenant keeps its newest events for all of them, and may have a page in hand.
	l.holdsAtMost(before, (32+subscribers)*mib)

	var last int64
	for event, err := range l.Follow(t.Context(), "acme", client.EventFilter{}) {
		require.NoError(t, err)
		require.Equal(t, last+1, event.Position, "the position")
		if last++; last == events {
			break
		}
	}
}
