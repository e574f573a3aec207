package apptest

import (
	"iter"
	"reflect"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sdk"
)

// collect takes a tenant that does not exist for an empty one.
func collect[T any](a *App, list iter.Seq2[T, error]) []T {
	a.rig.TB.Helper()
	items, err := client.Collect(list)
	if app.CodeOf(err) != app.NotFound {
		a.rig.Check(err)
	}
	return items
}

// State returns an aggregate's state, which is zero if it has no events.
func State[S any](a *App, aggregate *sdk.Aggregate[S], id sdk.ID) S {
	a.rig.TB.Helper()
	state, err := a.rig.Client.State(a.rig.TB.Context(), a.tenant, aggregate.Name(), string(id))
	if app.CodeOf(err) != app.NotFound {
		a.rig.Check(err)
	}
	return decode[S](a, state.State)
}

// Instance returns a process instance's state and its status: running,
// completed, timed_out, failed, discarded, or "" if it never started.
func Instance[S any](a *App, process sdk.ProcessRef[S], id sdk.ID) (state S, status string) {
	a.rig.TB.Helper()
	for _, instance := range collect(a, a.rig.Client.Processes(a.rig.TB.Context(), a.tenant, process.Name(), "")) {
		if instance.ID == string(id) {
			return decode[S](a, instance.State), instance.Status
		}
	}
	return state, ""
}

// Events returns all of the tenant's events, in order.
func (a *App) Events() []client.Event {
	a.rig.TB.Helper()
	return collect(a, a.rig.Client.Events(a.rig.TB.Context(), a.tenant, client.EventFilter{}))
}

// History returns the types of the events of one aggregate or process instance.
func (a *App) History(source sdk.Source, id sdk.ID) (types []string) {
	a.rig.TB.Helper()
	for _, event := range a.Events() {
		if event.Aggregate == source.Name() && event.AggregateID == string(id) {
			types = append(types, event.Type)
		}
	}
	return types
}

// EventsOf returns the tenant's events of type E from source.
func EventsOf[E any](a *App, source sdk.Source) (events []sdk.Event[E]) {
	a.rig.TB.Helper()
	for _, e := range a.Events() {
		if e.Aggregate == source.Name() && e.Type == reflect.TypeFor[E]().Name() {
			events = append(events, sdk.Event[E]{
				Data: decode[E](a, e.Payload), ID: e.ID, AggregateID: sdk.ID(e.AggregateID),
				Version: e.Version, Position: e.Position, Time: e.Time, CorrelationID: e.CorrelationID,
			})
		}
	}
	return events
}

// Letters returns the tenant's unsettled dead letters.
func (a *App) Letters() []client.Letter {
	a.rig.TB.Helper()
	return collect(a, a.rig.Client.Letters(a.rig.TB.Context(), a.tenant, "", client.LetterFilter{}))
}

// Retries returns the work that has failed and waits to run again.
func (a *App) Retries() []client.Retry {
	a.rig.TB.Helper()
	return collect(a, a.rig.Client.Retries(a.rig.TB.Context(), a.tenant))
}

// Timers returns the tenant's scheduled commands.
func (a *App) Timers() []client.Timer {
	a.rig.TB.Helper()
	return collect(a, a.rig.Client.Timers(a.rig.TB.Context(), a.tenant))
}

// Shown returns all that a feed has shown the app's caller so far.
func Shown[T any](a *App, feed sdk.FeedRef) (shown []T) {
	a.rig.TB.Helper()
	deployed := a.rig.Node.Catalog()
	declared, err := deployed.Feed(feed.Name(), catalog.For(a.caller.Role))
	a.rig.Check(err)
	for _, e := range a.Events() {
		text, _, err := deployed.Show(declared, a.tenant, a.caller, app.Event{
			Type: e.Type, SchemaVersion: e.SchemaVersion, Payload: e.Payload, CorrelationID: e.CorrelationID,
			ID: e.ID, Position: e.Position, Aggregate: e.Aggregate, AggregateID: e.AggregateID, Version: e.Version, Time: e.Time.UnixMicro(),
		})
		if a.rig.Check(err); text != nil {
			shown = append(shown, decode[T](a, text))
		}
	}
	return shown
}
