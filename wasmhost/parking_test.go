package wasmhost_test

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/testkit/rig"
)

func TestWaitingGuestsShareMemoryAndEachWakesWithItsOwn(t *testing.T) {
	const guests, effectsEach = 300, 2
	for _, withPageMap := range []bool{true, false} {
		host, module := load(t, rig.File(t, hoarder))
		if !withPageMap {
			host.HidePageMap()
		}
		arrived, proceed := make(chan struct{}, guests*effectsEach), [effectsEach]chan struct{}{make(chan struct{}), make(chan struct{})}
		var running sync.WaitGroup
		failed := make(chan error, guests)
		awaitOne := func() {
			select {
			case <-arrived:
			case err := <-failed:
				require.NoError(t, err)
			}
		}
		for i := range guests {
			running.Go(func() {
				word, round := rand.Text(), 0
				response, err := module.Invoke(t.Context(), time.Minute, &app.Request{
					Kind: app.Operate, Target: app.Target{Tenant: fmt.Sprint("t", i), Name: "wait"}, Run: &app.Run{}, Payload: []byte(strconv.Quote(word)),
				}, effects(func() {
					arrived <- struct{}{}
					select {
					case <-proceed[round]:
					case <-t.Context().Done():
					}
					round++
				}))
				if err != nil {
					failed <- err
				} else {
					assert.JSONEq(t, fmt.Sprintf(`[%q,%[1]q]`, word), string(response.Result), "all words in the guest's cache, and the one on its stack")
				}
			})
			awaitOne()
		}
		require.EqualValues(t, 64, host.Instances(), "guests that have memory")
		require.Less(t, host.MemoryBytes(), int64(64*8<<20+guests*100<<10))
		close(proceed[0])
		for range guests {
			awaitOne()
		}
		close(proceed[1])
		running.Wait()
		require.Empty(t, failed)
		require.Less(t, host.Instances(), int64(guests/2), "idle instances")
	}
}
