package node_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/sdk"
)

func TestOldEventsAndProcessStatesAreUpcastWhenRead(t *testing.T) {
	w := New(t)
	w.Add("a", 2)
	w.Run("c", "begin", JSON(fixture.Cue{Flow: "f", Label: "first"}))
	w.Settle()
	w.Deploy(rig.WASM(t, "testdata/successor"))
	w.Run("a", "add", `{"cents":5}`)
	w.Run("c", "poke", `{"flow":"f"}`)
	w.Settle()

	events := w.Events()
	require.Equal(t, `1{"n":2}2`, fmt.Sprint(events[0].SchemaVersion, string(events[0].Payload), events[4].SchemaVersion), "the stored forms")
	require.Equal(t, int64(205), w.Cell("a").Total, "the fold")
	require.Contains(t, w.HTTP("GET", "queries/sum", "").Body, `{"cents":205}`)
	require.Contains(t, w.HTTP("GET", "processes", "").Body, `"state":{"steps":2}`)

	_, err := deploy(w, client.DeployOptions{}, Fixture(t))
	Fails(t, err, app.Conflict, "event cell.Added version 2", "process flow version 2")
	w.Deploy(Fixture(t))
	_, err = w.Try("a", "add", N(1))
	Fails(t, err, app.HandlerFailed, "Added", "schema version 2")
	w.Run("d", "poke", `{"flow":"f"}`)
	w.Settle()
	require.Contains(t, w.Retries()[0].Error, "schema version 2")
}

func TestAWaitingReactionGetsItsEventUpcast(t *testing.T) {
	w := New(t)
	stalled := sdk.NewModule("fixture")
	cells := sdk.NewAggregate[fixture.Cell](stalled, "cell", fixture.Added{})
	sdk.Command(cells, "add", func(c *sdk.Decision[fixture.Cell], in fixture.Added) error {
		c.Emit(in)
		return nil
	})
	sdk.Policy(stalled, "tell", sdk.On(cells, func(*sdk.Attempt, sdk.Event[fixture.Added]) error { return fmt.Errorf("not yet") }))
	w.Deploy(stalled)
	w.Add("a", 3)
	w.Settle()
	w.Deploy(rig.WASM(t, "testdata/successor"))
	w.Settle()
	require.Equal(t, []string{"300"}, w.Provider.Order(), "what it saw")
}
