package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/actord/actord/app"
)

// Loss is something stored that a deploy would make unreadable, or have read differently.
type Loss struct {
	// What names it, as in "field amount of event wallet.Sent".
	What string
	// Remedy says how to make the change without the loss.
	Remedy string
	// Modules are those whose deploy may be the cause.
	Modules []*Module
}

const (
	addUpcast    = "to keep reading what is stored, add an upcast (sdk.Upcast, sdk.UpcastState) from the old form"
	mendUpcast   = "each stored version needs an upcast whose old form has all of that version's fields, with their names and types"
	keepPayload  = "pending timers, sends, letters and repeated keys have the old payload, so add only optional fields, or declare a handler with a new name"
	keepResult   = "a repeated call gets the stored reply, so only add fields to its result"
	keepTrigger  = "work that is pending for it would become dead letters, so keep it until there is none"
	keepInstance = "events would no longer find the running instances, so declare a process with a new name"
	mendFollower = "change the handler that follows the event so that it reads the event's form"
)

// Losses lists what before could have stored, and c would not read the same.
// Whole handlers and event types that c lacks are left to Diff.
func (c *Catalog) Losses(before *Catalog) []Loss {
	return slices.Concat(c.lostForms(before), c.lostUpcasts(before), c.lostMessages(before), c.lostWork(before), c.lostViews(before), c.lostMigrations(before))
}

// lossesOf words those of the differences that are of the given kinds.
func lossesOf(found []difference, subject, remedy string, modules []*Module, kinds ...differenceKind) (losses []Loss) {
	for _, d := range found {
		if slices.Contains(kinds, d.kind) {
			losses = append(losses, Loss{d.in(subject), remedy, modules})
		}
	}
	return losses
}

// lostForms covers events and the states of processes. A field that they lack reads as zero, as users are told.
func (c *Catalog) lostForms(before *Catalog) (losses []Loss) {
	lineages := c.lineages()
	for _, stored := range before.storedForms() {
		l := lineages[stored.Name]
		reader, declared := l.form(stored.Version)
		if !declared {
			continue
		}
		subject, remedy := stored.Name, addUpcast
		if stored.Version != l.Version {
			subject, remedy = fmt.Sprintf("%s version %d", stored.Name, stored.Version), mendUpcast
		}
		losses = append(losses, lossesOf(differences(stored, reader), subject, remedy, []*Module{l.module}, retyped, dropped)...)
	}
	return losses
}

// lostUpcasts covers the versions that were read, and would be left without an upcast.
func (c *Catalog) lostUpcasts(before *Catalog) (losses []Loss) {
	lineages, earlier := c.lineages(), before.lineages()
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		old, l := earlier[name], lineages[name]
		if !l.Exact {
			continue // it may have upcasts that it does not list
		}
		for version := int64(1); version <= min(old.Version, l.Version, app.MaxSchemaVersion); version++ {
			_, wasRead := old.form(version)
			if _, isRead := l.form(version); !isRead && (wasRead || !old.Exact) {
				losses = append(losses, Loss{fmt.Sprintf("%s version %d", name, version), mendUpcast, []*Module{l.module}})
			}
		}
	}
	return losses
}

// messageTargets returns the commands and operations, by such names as Diff gives them.
func (c *Catalog) messageTargets() map[string]*Endpoint {
	all := map[string]*Endpoint{}
	for _, operation := range c.operations {
		all["operation "+operation.String()] = operation
	}
	for _, aggregate := range c.aggregates {
		for _, command := range aggregate.commands {
			all["command "+command.String()] = command
		}
	}
	return all
}

func (m *Module) form(schema *app.Schema) Form {
	return Form{Schema: schema, Exact: m.Manifest.ExactSchemas}
}

// lostMessages covers the payloads of timers, sends, letters and keys, which are checked
// again each time that they are used, and the replies that a repeated call gives a handler.
func (c *Catalog) lostMessages(before *Catalog) (losses []Loss) {
	targets, earlier := c.messageTargets(), before.messageTargets()
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		old, e := earlier[name], targets[name]
		if e == nil {
			continue
		}
		modules := []*Module{e.Module}
		found := differences(old.Module.form(old.Payload), e.Module.form(e.Payload))
		losses = append(losses, lossesOf(found, name, keepPayload, modules, retyped, dropped, required)...)
		if old.Once != nil && old.Result != nil {
			found = differences(old.Module.form(old.Result), e.Module.form(e.Result))
			losses = append(losses, lossesOf(found, "the result of "+name, keepResult, modules, retyped, dropped)...)
		}
	}
	return losses
}

func triggerFor(on []app.Trigger, like app.Trigger) (app.Trigger, bool) {
	i := slices.IndexFunc(on, func(t app.Trigger) bool { return t.Aggregate == like.Aggregate && t.Event == like.Event })
	if i < 0 {
		return app.Trigger{}, false
	}
	return on[i], true
}

// lostWork covers the events, deadlines and timeouts that a reaction has yet to handle.
func (c *Catalog) lostWork(before *Catalog) (losses []Loss) {
	for _, name := range before.Reactions() {
		old, reaction := before.reactions[name], c.reactions[name]
		if reaction == nil || (old.Process == nil) != (reaction.Process == nil) {
			continue
		}
		lose := func(remedy, format string, args ...any) {
			losses = append(losses, Loss{fmt.Sprintf(format, args...), remedy, []*Module{reaction.Module}})
		}
		for _, was := range old.On {
			if trigger, kept := triggerFor(reaction.On, was); !kept {
				lose(keepTrigger, "trigger %s.%s of %s", was.Aggregate, was.Event, name)
			} else if !slices.Equal(was.By, trigger.By) {
				lose(keepInstance, "the way in which %s.%s names an instance of %s", was.Aggregate, was.Event, name)
			}
		}
		if old.Process == nil {
			continue
		}
		for _, deadline := range old.Process.Deadlines {
			if !slices.Contains(reaction.Process.Deadlines, deadline) {
				lose(keepTrigger, "deadline %s of %s", deadline, name)
			}
		}
		if old.Process.TimeoutMillis > 0 && reaction.Process.TimeoutMillis == 0 {
			lose(keepTrigger, "timeout of %s", name)
		}
	}
	return losses
}
