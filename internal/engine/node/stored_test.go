package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/sdk"
)

// Each revision of a type is declared in a block of its own, since an event's stored name is its type's.

// counts gives such a type its Apply.
type counts struct{}

func (counts) Apply(events *int64) { *events++ }

// till is a module whose command cell/pay takes an In and emits an E.
func till[In any, E sdk.Change[int64]](more ...func(*sdk.Module, *sdk.Aggregate[int64])) *sdk.Module {
	module := sdk.NewModule("till")
	cells := sdk.NewAggregate[int64](module, "cell", *new(E))
	sdk.Command(cells, "pay", func(d *sdk.Decision[int64], _ In) error {
		d.Emit(*new(E))
		return nil
	})
	for _, declare := range more {
		declare(module, cells)
	}
	return module
}

func upcast[Old any, E sdk.Change[int64]](version int) func(*sdk.Module, *sdk.Aggregate[int64]) {
	return func(_ *sdk.Module, cells *sdk.Aggregate[int64]) {
		sdk.Upcast(cells, version, func(Old) (event E) { return event })
	}
}

type Paid struct {
	counts
	Dollars int64
	At      string
	Note    string `json:",omitempty"`
}

// paidV1 is the form of the Paid above, for blocks that have another.
type paidV1 = Paid

type payment struct{ Amount int64 }

func requireNeedsForce(w *World, module app.Module, reasons ...string) {
	w.TB.Helper()
	before := w.Node.Catalog()
	_, err := deploy(w, client.DeployOptions{}, module)
	Fails(w.TB, err, app.Conflict, append(reasons, "--force")...)
	planned, err := deploy(w, client.DeployOptions{DryRun: true}, module)
	require.NoError(w.TB, err)
	require.NotEmpty(w.TB, planned[0].Removed)
	require.Same(w.TB, before, w.Node.Catalog())
}

func deployUnforced(w *World, module app.Module) {
	w.TB.Helper()
	_, err := deploy(w, client.DeployOptions{}, module)
	require.NoError(w.TB, err)
}

func TestPendingTimersAndAppliedKeysOutlastEveryUnforcedDeploy(t *testing.T) {
	w := NewWith(t, till[payment, Paid]())
	w.Keyed("first").Run("a", "pay", `{"amount":1}`)
	require.Equal(t, 202, w.HTTP("POST", "aggregates/cell/a/pay?delay=1h", `{"amount":1}`).Status)

	requireNeedsForce(w, till[struct{ Cents int64 }, Paid](), "field amount of command cell/pay", "optional")
	requireNeedsForce(w, till[struct{ Amount, Fee int64 }, Paid](), "field fee of command cell/pay", "required")
	requireNeedsForce(w, till[struct{ Amount uint64 }, Paid](), "int64 would be read as uint64")
	deployUnforced(w, till[struct {
		Amount int64
		Fee    *int64
	}, Paid]())

	assert.True(t, w.Keyed("first").Run("a", "pay", `{"amount":1}`).Replayed)
	w.Advance(time.Hour)
	assert.Len(t, w.Events(), 2)
}

func TestAnUpcastMustReadAllThatItsVersionStored(t *testing.T) {
	w := NewWith(t, till[payment, Paid]())
	w.Run("a", "pay", `{"amount":1}`)
	type Paid struct {
		counts
		Dollars int64
		At      time.Time
		Note    string `json:",omitempty"`
	}
	type misnamed struct {
		Dolars   int64
		At, Note string
	}
	requireNeedsForce(w, till[payment, Paid](), "field at of event cell.Paid", "sdk.Upcast")
	requireNeedsForce(w, till[payment, Paid](upcast[misnamed, Paid](1)), "field dollars of event cell.Paid version 1")
	requireNeedsForce(w, till[payment, Paid](upcast[Paid, Paid](1)), "field at of event cell.Paid version 1")
	requireNeedsForce(w, till[payment, Paid](upcast[paidV1, Paid](2)), "event cell.Paid version 1")
	deployUnforced(w, till[payment, Paid](upcast[paidV1, Paid](1)))

	// Version 1 is still stored when later ones come.
	requireNeedsForce(w, till[payment, Paid](upcast[misnamed, Paid](1)), "field dollars of event cell.Paid version 1")
	requireNeedsForce(w, till[payment, Paid](upcast[Paid, Paid](2)), "event cell.Paid version 1")
	deployUnforced(w, till[payment, Paid](upcast[paidV1, Paid](1), upcast[Paid, Paid](2)))
	assert.Equal(t, int64(2), w.Run("a", "pay", `{"amount":1}`).Version)
}

func TestAnEventTypeThatReturnsMustReadWhatWasStoredBeforeItsRemoval(t *testing.T) {
	w := NewWith(t, till[payment, Paid]())
	w.Deploy(sdk.NewModule("till"))
	w.Restart()
	w.Deploy(sdk.NewModule("other"))
	type Paid struct {
		counts
		Cents int64
	}
	requireNeedsForce(w, till[payment, Paid](), "field dollars of event cell.Paid")
	deployUnforced(w, till[payment, paidV1]())
}

func TestADeployThatWouldStrandAReactionsWorkNeedsForce(t *testing.T) {
	type state struct{ Due time.Time }
	type Refunded struct{ counts }
	nothing := func(*sdk.Step[state]) error { return nil }
	deadline := func(name string) sdk.Part[state] {
		return sdk.Deadline(name, func(s state) time.Time { return s.Due }, nothing)
	}
	starts := func() sdk.Part[state] { return sdk.Starts(sdk.Foreign("cell"), sdk.Nothing[state, Paid]) }
	completes, timeout := sdk.Completes(sdk.Foreign("cell"), sdk.Nothing[state, Refunded]), sdk.Timeout(time.Hour, nothing)
	with := func(parts ...sdk.Part[state]) *sdk.Module {
		module := sdk.NewModule("till")
		sdk.NewAggregate[int64](module, "cell", Paid{}, Refunded{})
		sdk.Process(module, "flow", parts...)
		return module
	}
	w := NewWith(t, with(starts(), completes, deadline("expire"), timeout))
	requireNeedsForce(w, with(starts(), completes, deadline("lapse"), timeout), "deadline expire of flow")
	requireNeedsForce(w, with(starts(), completes, deadline("expire")), "timeout of flow")
	requireNeedsForce(w, with(starts(), deadline("expire"), timeout), "trigger cell.Refunded of flow")
	requireNeedsForce(w, with(starts().By("at"), completes, deadline("expire"), timeout), "names an instance of flow")
	deployUnforced(w, with(starts(), completes, deadline("expire"), deadline("remind"), sdk.Timeout(2*time.Hour, nothing)))
}

func auditor[E any]() *sdk.Module {
	module := sdk.NewModule("auditor")
	sdk.Policy(module, "audit", sdk.On(sdk.Foreign("cell"), func(*sdk.Attempt, sdk.Event[E]) error { return nil }))
	return module
}

func TestAFollowerInAnotherModuleKeepsReadingItsEvents(t *testing.T) {
	w := NewWith(t, till[payment, Paid]())
	{
		type Paid struct{ At, Note *string }
		deployUnforced(w, auditor[Paid]())
	}
	{
		type Paid struct{ At time.Time }
		requireNeedsForce(w, auditor[Paid](), "field at of event cell.Paid as audit reads it")
	}
	{
		type Paid struct {
			counts
			Dollars    int64
			At, Remark string
		}
		requireNeedsForce(w, till[payment, Paid](upcast[paidV1, Paid](1)), "field note of event cell.Paid as audit reads it")
	}
	type Paid struct{ At, Coming *string }
	deployUnforced(w, auditor[Paid]())
}

func TestAFollowerThatReadsAFieldInItsFormerPlaceStopsADeploy(t *testing.T) {
	type Audit struct{ By string }
	type Paid struct {
		counts
		Audit *Audit
	}
	w := NewWith(t, till[payment, Paid]())
	deployUnforced(w, auditor[Paid]())
	{
		type Paid struct {
			counts
			*Audit
		}
		requireNeedsForce(w, till[payment, Paid](), "field audit of event cell.Paid as audit reads it")
		deployUnforced(w, auditor[Paid]())
		deployUnforced(w, till[payment, Paid]())
	}
}
