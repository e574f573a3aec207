package apptest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

type countingTransport struct{ calls int }

func (c *countingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	c.calls++
	return nil, http.ErrNotSupported
}

func TestACrashedServersCallReachesNoServiceAndWaitsForTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := &countingTransport{}
		s := &service{next: next, life: &life{}}
		s.life.end()
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() {
			_, err := s.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)) //nolint:bodyclose // there is no response
			done <- err
		}()
		synctest.Wait()
		require.Empty(t, done)
		stop()
		require.ErrorIs(t, <-done, context.Canceled)
		require.Zero(t, next.calls)
	})
}
