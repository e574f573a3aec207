package wasmhost_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/wasmhost"
)

// effects runs a function for each effect of a guest.
type effects func()

func (f effects) Do(*app.Effect) (*app.Answer, error) {
	f()
	return &app.Answer{}, nil
}

func TestCloseWaitsForRunningCallsAndRefusesNewOnes(t *testing.T) {
	host := wasmhost.New(wasmhost.Config{CacheDir: rig.CacheDir(t), Limits: app.DefaultLimits(), Log: slog.Default()})
	module, err := host.Load(t.Context(), rig.File(t, Path("internal/testkit/fixture/guest")))
	require.NoError(t, err, "loading the module")
	invoke := func(during effects) error {
		_, err := module.Invoke(t.Context(), time.Minute, &app.Request{
			Kind: app.Operate, Target: app.Target{Name: "retrying"}, Run: &app.Run{}, Payload: []byte(Steps(fixture.Step{Do: "cancel"})),
		}, during)
		return err
	}

	closed := make(chan struct{})
	err = invoke(func() {
		go func() {
			host.Close()
			close(closed)
		}()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Equal(c, app.Unavailable, app.CodeOf(invoke(func() {})))
		}, Patience, Tick, "new calls are refused")
	})
	require.NoError(t, err, "the call that was running")
	<-closed
}
