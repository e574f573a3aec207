package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actord/actord/app"
)

// maxSpan bounds windows, delays and time-outs, so that times cannot overflow.
const maxSpan = 100 * 365 * 24 * time.Hour

// New checks that modules make up one app, and indexes it. It reports all that
// is wrong.
func New(revision int64, limits *app.Limits, modules []*Module) (*Catalog, error) {
	b := builder{owners: map[string]string{}, Catalog: &Catalog{
		Revision: revision, Modules: modules, Limits: limits,
		aggregates: map[string]*Aggregate{}, operations: map[string]*Endpoint{}, queries: map[string]*Endpoint{},
		feeds: map[string]*Endpoint{}, rooms: map[string]*Endpoint{}, hooks: map[string]*Endpoint{},
		reactions: map[string]*Reaction{}, followers: map[eventKey][]Follower{},
	}}
	var reactions []*Reaction
	for _, b.module = range modules {
		reactions = append(reactions, b.addModule(&b.module.Manifest)...)
	}
	// Triggers come last, since they may name another module's events.
	for _, reaction := range reactions {
		b.module = reaction.Module
		b.checkTriggers(reaction.Name, reaction.On)
		for _, trigger := range reaction.On {
			key := eventKey{trigger.Aggregate, trigger.Event}
			b.followers[key] = append(b.followers[key], Follower{reaction, trigger})
		}
	}
	for _, model := range b.Models {
		b.module = model.Module
		b.checkTriggers(model.Name, model.On)
	}
	for _, feed := range b.feeds {
		b.module = feed.Module
		b.checkTriggers(feed.Name, feed.On)
	}
	if err := errors.Join(b.problems...); err != nil {
		return nil, app.Errorf(app.Invalid, "%v", err)
	}
	return b.Catalog, nil
}

type builder struct {
	*Catalog
	module *Module
	// owners says who took each name.
	owners   map[string]string
	problems []error
}

func (b *builder) problemf(format string, args ...any) {
	b.problems = append(b.problems, fmt.Errorf("module %.63s: %s", b.module.Manifest.Name, fmt.Sprintf(format, args...)))
}

// claim takes a name within a scope.
func (b *builder) claim(scope, what, name string) {
	if err := app.CheckName(what, name); err != nil {
		b.problemf("%v", err)
	}
	if owner, taken := b.owners[scope+" "+name]; taken {
		b.problemf("the %s %s clashes with %s; rename one, or remove the other module", what, name, owner)
	}
	b.owners[scope+" "+name] = fmt.Sprintf("the %s of that name in module %s", what, b.module.Manifest.Name)
}

func (b *builder) checkSpan(what string, millis int64) {
	if millis < 0 || millis > maxSpan.Milliseconds() {
		b.problemf("%s must be between zero and 100 years", what)
	}
}

func (b *builder) addModule(manifest *app.Manifest) (reactions []*Reaction) {
	b.claim("modules", "module", manifest.Name)
	if slices.Contains(manifest.Aggregates, nil) || slices.Contains(manifest.Operations, nil) ||
		slices.Contains(manifest.Policies, nil) || slices.Contains(manifest.Processes, nil) || slices.Contains(manifest.ReadModels, nil) ||
		slices.Contains(manifest.Feeds, nil) || slices.Contains(manifest.Rooms, nil) || slices.Contains(manifest.Hooks, nil) {
		b.problemf("the manifest lists a null")
		return nil
	}
	for _, aggregate := range manifest.Aggregates {
		b.addAggregate(aggregate)
	}
	for _, operation := range manifest.Operations {
		b.claim("handlers", "operation", operation.Name)
		b.operations[operation.Name] = b.endpoint(nil, operation)
	}
	for _, policy := range manifest.Policies {
		b.checkSpan("the delay of "+policy.Name, policy.DelayMillis)
		reactions = append(reactions, b.addReaction("policy", &Reaction{Name: policy.Name, Policy: policy, On: policy.On, Retry: policy.Retry}))
	}
	for _, process := range manifest.Processes {
		reactions = append(reactions, b.addProcess(process))
	}
	for _, model := range manifest.ReadModels {
		b.addModel(model)
	}
	if manifest.Tables != nil {
		b.addTables(manifest.Tables)
	}
	for _, feed := range manifest.Feeds {
		b.addEndpoint("feed", b.feeds, &app.Endpoint{Name: feed.Name, Access: feed.Access}).On = feed.On
	}
	for _, room := range manifest.Rooms {
		b.addEndpoint("room", b.rooms, room)
	}
	for _, hook := range manifest.Hooks {
		b.addEndpoint("webhook", b.hooks, hook)
	}
	return reactions
}

func (b *builder) addEndpoint(kind string, to map[string]*Endpoint, declared *app.Endpoint) *Endpoint {
	b.claim(kind, kind, declared.Name)
	to[declared.Name] = b.endpoint(nil, declared)
	return to[declared.Name]
}

func (b *builder) addAggregate(declared *app.Aggregate) {
	b.claim("streams", "aggregate", declared.Name)
	aggregate := &Aggregate{declared, b.module, b.Limits, map[string]*Endpoint{}, map[string]*app.EventType{}}
	b.aggregates[declared.Name] = aggregate
	for i, event := range declared.Events {
		b.claim("events of "+declared.Name, "event", event.Name)
		if event.SchemaVersion < 1 {
			b.problemf("the schema version of %s must be at least 1", event.Name)
		}
		aggregate.events[event.Name] = &declared.Events[i]
	}
	for _, command := range declared.Commands {
		if command == nil {
			b.problemf("the manifest lists a null")
			continue
		}
		b.claim("commands of "+declared.Name, "command", command.Name)
		aggregate.commands[command.Name] = b.endpoint(aggregate, command)
	}
}

func (b *builder) endpoint(aggregate *Aggregate, declared *app.Endpoint) *Endpoint {
	e := &Endpoint{Endpoint: declared, Module: b.module, Aggregate: aggregate, Window: b.Limits.OnceWindow, limits: b.Limits}
	if once := declared.Once; once != nil && once.WindowMillis != nil {
		b.checkSpan("the once window of "+e.String(), *once.WindowMillis)
		if e.Window = time.Duration(*once.WindowMillis) * time.Millisecond; e.Window < app.MinOnceWindow {
			b.problemf("the once window of %s is %v; the minimum is %v", e, e.Window, app.MinOnceWindow)
		}
	}
	b.HasPublic = b.HasPublic || declared.Access == app.Public
	if !slices.Contains([]app.Role{"", app.Backend, app.Internal, app.User, app.Public}, declared.Access) {
		b.problemf("%s has the unknown access %.40q", e, declared.Access)
	}
	if !slices.Contains([]app.Concurrency{"", app.ConcurrencyRetry, app.ConcurrencyNone}, declared.Concurrency) {
		b.problemf("%s has the unknown concurrency %.40q", e, declared.Concurrency)
	}
	var err error
	if e.payload, err = compileSchema(declared.Payload, nil); err != nil {
		b.problemf("the payload of %s: %v", e, err)
	}
	return e
}

func (b *builder) addProcess(process *app.Process) *Reaction {
	b.claim("streams", "process", process.Name)
	b.checkSpan("the timeout of "+process.Name, process.TimeoutMillis)
	for _, deadline := range process.Deadlines {
		b.claim("deadlines of "+process.Name, "deadline", deadline)
	}
	if !slices.ContainsFunc(process.On, func(t app.Trigger) bool { return t.Starts }) {
		b.problemf("no event starts the process %s", process.Name)
	}
	return b.addReaction("process", &Reaction{Name: process.Name, Process: process, On: process.On, Retry: process.Retry})
}

func (b *builder) addReaction(what string, reaction *Reaction) *Reaction {
	b.claim("handlers", what, reaction.Name)
	retry, defaults := &reaction.Retry, b.Limits.Retry
	for _, value := range []int64{retry.Attempts, retry.FirstMillis, retry.MaxMillis} {
		b.checkSpan("the retry setting of "+reaction.Name, value)
	}
	retry.Attempts = cmp.Or(retry.Attempts, defaults.Attempts)
	retry.FirstMillis = cmp.Or(retry.FirstMillis, defaults.FirstMillis)
	retry.MaxMillis = cmp.Or(retry.MaxMillis, max(defaults.MaxMillis, retry.FirstMillis))
	reaction.Module = b.module
	b.reactions[reaction.Name] = reaction
	return reaction
}
