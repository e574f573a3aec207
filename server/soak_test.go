package server_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/server"
)

var soakTime = flag.Duration("soak", 2*time.Second, "how long the soak test keeps up its traffic")

const (
	soakIdleTime = 250 * time.Millisecond
	// The tenant "busy" never sleeps, so only checkpoints keep its log short.
	// The others are visited in turn, and sleep between visits.
	sleepers    = 25
	maxWALBytes = 16 * mib
)

// soak is steady traffic of every kind. Each counter belongs to one goroutine.
type soak struct {
	*live
	files                             [][]byte
	commands, visits, deploys, builds int
	walPeakBytes                      int64
}

func TestASoakLeaksNoGoroutineDescriptorMemoryOrWAL(t *testing.T) {
	slow.Test(t)
	s := &soak{files: [][]byte{rig.File(t, Path("internal/testkit/fixture/guest")), rig.File(t, Path("internal/engine/readmodel/testdata/tally"))}}
	s.live = serveLive(t, func(c *server.Config) {
		c.WASM, c.Limits.IdleTime = s.files, soakIdleTime
		if *soakTime >= time.Minute {
			c.CacheDir = t.TempDir() // its new code would push other tests' out
		}
	})
	require.NoError(t, errors.Join(s.deploy(), s.deploy()))
	s.keepUp(*soakTime / 10)
	before := s.rest()
	t.Logf("at rest after the warm-up: %v", before)
	s.keepUp(*soakTime * 9 / 10)
	s.rest()
	t.Logf("at rest in the end: %v", s.awaitReturn(before, 2*mib, 48*mib))
	t.Logf("%d commands, %d visits, %d deploys (%d compiled anew); the longest WAL had %d KiB",
		s.commands, s.visits, s.deploys, s.builds, s.walPeakBytes>>10)

	// Each visit sent one addition there.
	state, err := s.State(t.Context(), "busy", "cell", "a")
	require.NoError(t, err)
	require.Equal(t, JSON(fixture.Cell{Total: int64(s.commands + s.visits)}), string(state.State), "the busy cell")
	require.Empty(t, s.log.String(), "the warnings")
}

// keepUp runs the traffic for a while.
func (s *soak) keepUp(span time.Duration) {
	ctx, stop := context.WithTimeout(s.t.Context(), span)
	defer stop()
	require.NoError(s.t, s.command()) // a send creates no tenant
	var workers sync.WaitGroup
	every := func(pause time.Duration, step func() error) {
		workers.Go(func() {
			for ticks := time.Tick(pause); ctx.Err() == nil; {
				if !assert.NoError(s.t, step()) {
					stop()
				}
				select {
				case <-ticks:
				case <-ctx.Done():
				}
			}
		})
	}
	every(40*time.Millisecond, s.command)
	every(150*time.Millisecond, s.visit)
	every(min(*soakTime/2, 10*time.Second), s.deploy)
	every(100*time.Millisecond, s.checkWALs)
	workers.Go(func() { s.followBusy(ctx) })
	if span >= time.Minute {
		every(time.Minute, func() error {
			s.t.Logf("under traffic: %v", measure())
			return nil
		})
	}
	workers.Wait()
	require.False(s.t, s.t.Failed(), "the traffic failed")
}

func (s *soak) command() error {
	s.commands++
	_, err := s.run("busy", "add_once", N(1))
	if err == nil && s.commands%5 == 0 {
		_, err = s.Query(s.t.Context(), "busy", "one", []byte(`{"id":"a"}`), false)
	}
	return err
}

// followBusy is a subscriber that stays through all deploys.
func (s *soak) followBusy(ctx context.Context) {
	var last int64
	for event, err := range s.Follow(ctx, "busy", client.EventFilter{}) {
		if last++; !assert.NoError(s.t, err) || !assert.Equal(s.t, last, event.Position, "the feed's position") {
			return
		}
	}
}

// visit wakes a tenant, and leaves it a timer that wakes it once more.
func (s *soak) visit() error {
	s.visits++
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	tenant := fmt.Sprint("t", s.visits%sleepers)
	reply, err := s.run(tenant, "script", Steps(
		Add("b", 1),
		fixture.Step{Do: "send", Tenant: "busy", ID: "a", Name: "add_open", Payload: fixture.JSON(N(1))},
		fixture.Step{Do: "schedule", ID: "c", Name: "add", Payload: fixture.JSON(N(1)), Delay: 2 * soakIdleTime},
	))
	if err != nil {
		return err
	}
	for _, err = range s.Follow(ctx, tenant, client.EventFilter{After: reply.Position}) {
		break
	}
	_, queryErr := s.Query(ctx, tenant, "count", nil, false)
	if s.visits%10 == 0 {
		if _, err := s.run(tenant, "misbehave", `{"how":"nap"}`); err != nil {
			return err
		}
	}
	if _, err := s.run(tenant, "add", N(-1<<40)); app.CodeOf(err) != app.Rejected {
		return fmt.Errorf("want a rejection: %w", err)
	}
	return errors.Join(err, queryErr, s.chat(ctx, tenant, reply.Position))
}

// chat uses a socket, and leaves every other one without a goodbye.
func (s *soak) chat(ctx context.Context, tenant string, after int64) error {
	conn, _, err := websocket.Dial(ctx, s.URL+"/v1/tenants/"+tenant+"/socket", //nolint:bodyclose // the socket has it
		&websocket.DialOptions{Subprotocols: []string{"actord.v1", "bearer." + s.Token}})
	if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	for _, frame := range []string{
		fmt.Sprintf(`{"ref":1,"type":"subscribe","name":"notes","after":%d}`, after),
		fmt.Sprintf(`{"ref":2,"type":"join","name":"lobby","id":"hall%d"}`, s.visits),
		`{"ref":3,"type":"command","aggregate":"cell","id":"d","name":"add","payload":{"n":1}}`,
		`{"ref":4,"type":"query","name":"count"}`,
	} {
		if err := conn.Write(ctx, websocket.MessageText, []byte(frame)); err != nil {
			return err
		}
		if _, answer, err := conn.Read(ctx); err != nil || !strings.Contains(string(answer), `"type":"reply"`) {
			return errors.Join(fmt.Errorf("%s got %s", frame, answer), err)
		}
	}
	if s.visits%2 == 0 {
		return conn.Close(websocket.StatusNormalClosure, "")
	}
	return nil
}

// deploy makes other code by a custom section. Only the section "name" reaches
// the compiler, which takes seconds, so few deploys have that.
func (s *soak) deploy() error {
	s.deploys++
	section := "note"
	if s.deploys%11 == 0 {
		section = "name"
		s.builds++
	}
	content := fmt.Sprintf("\x04%s\x00\x09\x08%08d", section, s.deploys)
	file := slices.Concat(s.files[s.deploys%2], []byte{0, byte(len(content))}, []byte(content))
	deployment, err := s.Deploy(s.t.Context(), file, client.DeployOptions{})
	if err == nil && !deployment.Changed {
		return errors.New("a deploy changed nothing")
	}
	return err
}

func (s *soak) checkWALs() error {
	for _, path := range s.wals() {
		if info, err := os.Stat(path); err == nil {
			if s.walPeakBytes = max(s.walPeakBytes, info.Size()); info.Size() > maxWALBytes {
				return fmt.Errorf("%s has grown to %d bytes", info.Name(), info.Size())
			}
		}
	}
	return nil
}

// rest waits until all work is done and all tenants sleep, which leaves no WAL.
func (s *soak) rest() usage {
	tenants, err := client.Collect(s.Tenants(s.t.Context()))
	require.NoError(s.t, err)
	for _, tenant := range tenants {
		require.Eventually(s.t, func() bool {
			status, err := s.Status(s.t.Context(), tenant.Name)
			return err == nil && status.Pending+status.Timers+status.Letters == 0
		}, Patience, Tick, tenant.Name+" has no work")
	}
	require.Eventually(s.t, func() bool { return len(s.wals()) == 0 }, Patience, Tick, "no tenant has a WAL")
	s.HTTP.CloseIdleConnections()
	// Idle guests go at the next sweep, and old code after a collection.
	time.Sleep(soakIdleTime)
	measure()
	return measure()
}
