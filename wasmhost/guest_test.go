package wasmhost_test

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/enginetest"
	"github.com/actord/actord/internal/rig"
)

func misbehave(w *World, how string) (string, error) {
	reply, err := w.Try("a", "misbehave", fmt.Sprintf(`{"how":%q}`, how))
	return strings.Trim(string(reply.Result), `"`), err
}

// hosted deploys the fixture as a file, so that the world's own limits and log apply to it.
func hosted(t *testing.T, limits func(*app.Limits)) *World {
	t.Helper()
	w := New(t, Limits(limits))
	_, err := w.Client.Deploy(t.Context(), rig.File(t, Path("internal/fixture/guest")), client.DeployOptions{})
	w.Check(err)
	return w
}

func TestAGuestThatMisbehavesFailsOnlyItsOwnCall(t *testing.T) {
	w := hosted(t, func(l *app.Limits) { l.GuestBytes = 64 << 20 })
	for how, words := range map[string]string{"panic": "the fixture panicked", "recurse": "", "eat": "out of memory", "exit": "exit_code(3)"} {
		w.Add("a", 1)
		_, err := misbehave(w, how)
		Fails(t, err, app.HandlerFailed, words)
		Contains(t, w.Log(), words)
		Equal(t, "guest memory after "+how, w.Node.GuestMemoryBytes(), 0)
	}
	Contains(t, w.Log(), "fixture/cell.go")
	w.Totals(map[string]int64{"a": 4})

	_, err := misbehave(w, "print")
	w.Check(err)
	Contains(t, w.Log(), `tenant=acme handler=cell/a/misbehave text="hello from the guest"`)
}

func TestAGuestThatSpinsOrSleepsIsStoppedWhileOthersAreServed(t *testing.T) {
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
	Equal(t, "guests that ended before the other tenant was served", len(failures), 0)
	Fails(t, <-failures, app.Timeout, "time limit of 1.5s")
	Fails(t, <-failures, app.Timeout)
}

func TestAGuestHasRealTimeAndRandomnessButNoFilesOrEnvironment(t *testing.T) {
	w := New(t)
	found, err := misbehave(w, "snoop")
	w.Check(err)
	Equal(t, "variables, and whether reading a folder fails", found, "0 true")
	seen := map[string]bool{}
	for range 3 {
		entropy, err := misbehave(w, "entropy")
		w.Check(err)
		var seconds int64
		var random string
		if _, _ = fmt.Sscan(entropy, &seconds, &random); seen[random] || time.Since(time.Unix(seconds, 0)).Abs() > time.Minute {
			t.Fatalf("a new instance gave %s", entropy)
		}
		seen[random] = true
		_, _ = misbehave(w, "panic")
	}
}

func TestALeftoverGoroutineRunsInNoLaterCall(t *testing.T) {
	w := New(t)
	for _, how := range []string{"linger", "nap", "nap"} {
		_, err := misbehave(w, how)
		w.Check(err)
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
	Eventually(t, "each waits or has failed", func() bool { return len(failures)+len(w.Provider.Order()) == cap(failures) })
	Fails(t, <-failures, app.Unavailable, "memory budget")
	w.Add("a", 1)
	if used := w.Node.GuestMemoryBytes(); used > budget {
		t.Fatalf("guests have %d bytes", used)
	}
	hang.Release()
	clients.Wait()
	Eventually(t, "idle instances are gone", func() bool { return w.Node.GuestMemoryBytes() == 0 })
}

func TestAnInstancePerTenantKeepsVariablesApartAndAnEndedAttemptHasNoEffects(t *testing.T) {
	w := New(t)
	_, err := w.Client.Deploy(t.Context(), rig.File(t, "testdata/pertenant"), client.DeployOptions{})
	w.Check(err)
	one, two := w.In(strings.ToLower(rand.Text())), w.In(strings.ToLower(rand.Text()))
	var counts string
	for _, tenant := range []*World{one, one, two, one, two} {
		counts += string(tenant.Run("", "count", "").Result)
	}
	Equal(t, "the counts", counts, "12132")
	w.Check(w.Client.Delete(t.Context(), two.Tenant))
	Equal(t, "the count of a new tenant of that name", string(two.Run("", "count", "").Result), "1")
	_, err = one.Try("", "impersonate", "")
	Fails(t, err, app.Forbidden, "only a running attempt")
}
