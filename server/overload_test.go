package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/server"
)

// post returns the status, and the header Retry-After if there is one.
func (l *live) post(path, body string) string {
	request, _ := http.NewRequestWithContext(l.t.Context(), "POST", l.URL+"/v1/tenants/"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+l.Token)
	response, err := l.HTTP.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return fmt.Sprint(response.StatusCode, response.Header["Retry-After"])
}

func TestTenTimesTheLoadIsShedAndLatencyRecovers(t *testing.T) {
	slow.Test(t)
	// A pause in each decision sets what a tenant can take, whatever the machine.
	const decisionTime, rounds, room = 20 * time.Millisecond, 60, 8
	// A server that queued them all would hold 38 MiB.
	padding := strings.Repeat(" ", 64<<10)
	for name, request := range map[string][2]string{
		"commands":   {"acme/aggregates/cell/b/add", N(1)},
		"operations": {"acme/operations/retrying", Steps(Add("b", 1))},
	} {
		t.Run(name, func(t *testing.T) {
			l := serveLive(t, func(c *server.Config) {
				native(c)
				c.Limits.QueuedCommands, c.Limits.Attempts = room, room
				c.Native[0] = Watch(fixture.Module, func(r *app.Request) {
					if r.Target.ID == "b" {
						time.Sleep(decisionTime)
					}
				})
			})
			before := l.idle()
			var mu sync.Mutex
			var clients sync.WaitGroup
			outcomes := map[string]int{}
			for range rounds {
				for range 10 {
					clients.Go(func() {
						outcome := l.post(request[0], request[1]+padding)
						mu.Lock()
						defer mu.Unlock()
						outcomes[outcome]++
					})
				}
				time.Sleep(decisionTime)
			}
			l.holdsAtMost(before, 20*mib)
			require.Equal(t, "200 []", l.post("other/aggregates/cell/a/add", N(1)), "another tenant")
			ended := time.Now()
			clients.Wait()
			served, shed := outcomes["200 []"], outcomes["503 [1]"]
			require.NotZero(t, served, "the outcomes: %v", outcomes)
			require.NotZero(t, shed, "the outcomes: %v", outcomes)
			require.Equal(t, 10*rounds, served+shed, "the outcomes: %v", outcomes)
			require.Equal(t, "200 []", l.post(request[0], request[1]), "the next request")
			// Working off all that was offered would take twice as long.
			assert.LessOrEqual(t, time.Since(ended), 5*time.Second)
			state, err := l.State(t.Context(), "acme", "cell", "b")
			require.NoError(t, err)
			require.Equal(t, JSON(fixture.Cell{Total: int64(served + 1)}), string(state.State), "the cell")
			l.awaitReturn(before, 4*mib, 64*mib)
		})
	}
}
