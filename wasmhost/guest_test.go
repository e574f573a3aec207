package wasmhost_test

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

func misbehave(w *World, how string) (string, error) {
	reply, err := w.Try("a", "misbehave", fmt.Sprintf(`{"how":%q}`, how))
	return strings.Trim(string(reply.Result), `"`), err
}

// hosted deploys the fixture as a file, so that the world's own limits and log apply to it.
func hosted(t *testing.T, limits func(*app.Limits)) *World {
	t.Helper()
	w := New(t, Limits(limits))
	_, err := w.Client.Deploy(t.Context(), rig.File(t, Path("internal/testkit/fixture/guest")), client.DeployOptions{})
	require.NoError(t, err)
	return w
}

func TestAGuestThatMisbehavesFailsOnlyItsOwnCall(t *testing.T) {
	slow.Test(t)
	w := hosted(t, func(l *app.Limits) { l.GuestBytes = 64 << 20 })
	for how, words := range map[string]string{"panic": "the fixture panicked", "recurse": "", "eat": "out of memory", "exit": "exit_code(3)", "ramble": "the last words"} {
		w.Add("a", 1)
		_, err := misbehave(w, how)
		Fails(t, err, app.HandlerFailed, words)
		require.Contains(t, w.Log(), words)
		require.Zero(t, w.Node.GuestMemoryBytes(), "guest memory after "+how)
	}
	require.Contains(t, w.Log(), "fixture/cell.go")
	w.Totals(map[string]int64{"a": 5})
}

func TestAGuestsLogKeepsItsLevelsAndAttributes(t *testing.T) {
	w := hosted(t, func(*app.Limits) {})
	_, err := misbehave(w, "print")
	require.NoError(t, err)
	require.Contains(t, w.Log(), `tenant=acme handler=cell/a/misbehave text="hello from the guest"`)
	require.Contains(t, w.Log(), `level=WARN msg="handler output" tenant=acme handler=cell/a/misbehave text="low\nbalance" fields.cents=4611686018427387905 fields.tenant=other`+"\n")
	require.NotContains(t, w.Log(), "a detail", "below the server's level")
}

func TestAGuestThatSpinsOrSleepsIsStoppedWhileOthersAreServed(t *testing.T) {
	slow.Test(t)
	w := New(t, Limits(func(l *app.Limits) { l.CommandTime = 1500 * time.Millisecond }))
	w.In("other").Add("a", 1)
	failures := make(chan error, 2)
	for _, how := range []string{"spin", "sleep"} {
		go func() {
			_, err := misbehave(w.In(how), how)
			failures <- err
		}()
	}
	time.Sleep(100 * time.Millisecond)
	runtime.GC() // which code that cannot be preempted would block
	w.In("other").Add("a", 1)
	require.Empty(t, failures, "guests that ended before the other tenant was served")
	Fails(t, <-failures, app.Timeout, "time limit of 1.5s")
	Fails(t, <-failures, app.Timeout)
}

func TestAGuestHasRealTimeAndRandomnessButNoFilesOrEnvironment(t *testing.T) {
	w := New(t)
	found, err := misbehave(w, "snoop")
	require.NoError(t, err)
	require.Equal(t, "0 true", found, "variables, and whether reading a folder fails")
	seen := map[string]bool{}
	for range 3 {
		entropy, err := misbehave(w, "entropy")
		require.NoError(t, err)
		var seconds int64
		var random string
		_, _ = fmt.Sscan(entropy, &seconds, &random)
		require.False(t, seen[random], "a new instance gave %s", entropy)
		require.LessOrEqual(t, time.Since(time.Unix(seconds, 0)).Abs(), time.Minute, "a new instance gave %s", entropy)
		seen[random] = true
		_, _ = misbehave(w, "panic")
	}
}

func TestALeftoverGoroutineRunsInNoLaterCall(t *testing.T) {
	w := New(t)
	for _, how := range []string{"linger", "nap", "nap"} {
		_, err := misbehave(w, how)
		require.NoError(t, err)
	}
}

func TestGuestsShareABudgetThatWaitingAttemptsCannotUseUp(t *testing.T) {
	const budget = 32 << 20
	w := hosted(t, func(l *app.Limits) { l.GuestTotalBytes, l.IdleTime = budget, 100*time.Millisecond })
	hang := w.Provider.Hang("slow")
	var clients sync.WaitGroup
	failures := make(chan error, 12)
	for range cap(failures) {
		clients.Go(func() {
			if _, err := w.Operate("single", Fetch("slow")); err != nil {
				failures <- err
			}
		})
	}
	require.Eventually(t, func() bool { return len(failures)+len(w.Provider.Order()) == cap(failures) }, Patience, Tick, "each waits or has failed")
	Fails(t, <-failures, app.Unavailable, "memory budget")
	w.Add("a", 1)
	require.LessOrEqual(t, w.Node.GuestMemoryBytes(), int64(budget))
	hang.Release()
	clients.Wait()
	require.Eventually(t, func() bool { return w.Node.GuestMemoryBytes() == 0 }, Patience, Tick, "idle instances are gone")
}

func TestAnInstancePerTenantKeepsVariablesApartAndAnEndedAttemptHasNoEffects(t *testing.T) {
	slow.Test(t)
	w := New(t)
	_, err := w.Client.Deploy(t.Context(), rig.File(t, "testdata/pertenant"), client.DeployOptions{})
	require.NoError(t, err)
	one, two := w.In(strings.ToLower(rand.Text())), w.In(strings.ToLower(rand.Text()))
	var counts string
	for _, tenant := range []*World{one, one, two, one, two} {
		counts += string(tenant.Run("", "count", "").Result)
	}
	require.Equal(t, "12132", counts, "the counts")
	require.NoError(t, w.Client.Delete(t.Context(), two.Tenant))
	require.Equal(t, "1", string(two.Run("", "count", "").Result), "the count of a new tenant of that name")
	_, err = one.Try("", "impersonate", "")
	Fails(t, err, app.Forbidden, "only a running attempt")
}
