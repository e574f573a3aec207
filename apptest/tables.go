package apptest

import (
	"github.com/actord/actord/client"
	"github.com/actord/actord/sdk"
)

// Schedule sets a timer for a transaction as a client does, and returns its id.
func (a *App) Schedule[In, Out any](when client.When, transaction sdk.OperationRef[In, Out], in In) string {
	a.rig.TB.Helper()
	scheduled, err := a.client.Schedule(a.rig.TB.Context(), request(a, transaction.Target(), in), when)
	a.rig.Check(err)
	return scheduled.Timer
}
