// Package catalog indexes the handlers of the deployed modules, and checks
// what goes into them and what comes out.
//
// A Catalog never changes. A deploy makes a new one, and work that holds the
// old one finishes on the old code.
package catalog

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/actord/actord/app"
)

// describeTime bounds the call that reads a manifest.
const describeTime = 10 * time.Second

// Module is handler code with its manifest.
type Module struct {
	app.Module
	Manifest app.Manifest
	// Hash identifies the code.
	Hash string
}

// Describe reads the manifest of code.
func Describe(ctx context.Context, code app.Module, hash string) (*Module, error) {
	m := &Module{Module: code, Hash: hash}
	response, err := code.Invoke(ctx, describeTime, &app.Request{Kind: app.Describe}, nil)
	if err == nil {
		err = json.Unmarshal(response.Result, &m.Manifest, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return nil, app.Errorf(app.Invalid, "manifest: %v", err)
	}
	return m, nil
}

// Catalog is the app that a set of modules makes up.
type Catalog struct {
	// Revision grows with each deploy.
	Revision int64
	Modules  []*Module
	Limits   *app.Limits
	Models   []*Model
	Tables   []*Tables
	// Retired names the reactions that were deployed once, and are not now.
	Retired []string
	// RetiredForms are those in which data was stored once, and that no module declares now.
	RetiredForms []Form
	// HasPublic says that something needs no token.
	HasPublic bool

	aggregates          map[string]*Aggregate
	operations          map[string]*Endpoint
	queries             map[string]*Endpoint
	feeds, rooms, hooks map[string]*Endpoint
	reactions           map[string]*Reaction
	followers           map[eventKey][]Follower
	histories           map[string]History
}

// Aggregate is a deployed aggregate type.
type Aggregate struct {
	*app.Aggregate
	Module   *Module
	limits   *app.Limits
	commands map[string]*Endpoint
	events   map[string]*app.EventType
}

// Reaction is a deployed policy or process. Exactly one of the two is set.
type Reaction struct {
	Name    string
	Module  *Module
	Policy  *app.Policy
	Process *app.Process
	On      []app.Trigger
	// Retry has the defaults filled in.
	Retry app.Retry
}

// Follower is a reaction's interest in one type of event.
type Follower struct {
	*Reaction
	app.Trigger
}

type eventKey struct{ aggregate, event string }

// Followers returns the reactions to a type of event.
func (c *Catalog) Followers(aggregate, event string) []Follower {
	return c.followers[eventKey{aggregate, event}]
}

// Reaction returns the policy or process of that name, or nil.
func (c *Catalog) Reaction(name string) *Reaction { return c.reactions[name] }

// Reactions names all policies and processes.
func (c *Catalog) Reactions() []string { return slices.Sorted(maps.Keys(c.reactions)) }

// Query returns the query of that name. To a caller who may not use it, it does not exist.
func (c *Catalog) Query(name string, may Permission) (*Endpoint, error) {
	return find("query", c.queries, name, may)
}

// Feed is Query for a feed.
func (c *Catalog) Feed(name string, may Permission) (*Endpoint, error) {
	return find("feed", c.feeds, name, may)
}

// Room is Query for a room.
func (c *Catalog) Room(name string, may Permission) (*Endpoint, error) {
	return find("room", c.rooms, name, may)
}

// Hook returns the webhook of that name, or nil.
func (c *Catalog) Hook(name string) *Endpoint { return c.hooks[name] }

func find(what string, among map[string]*Endpoint, name string, may Permission) (*Endpoint, error) {
	if found := among[name]; found != nil && may(found) {
		return found, nil
	}
	return nil, notFound(what, name, usable(among, may))
}

// Aggregate returns the aggregate type of that name.
func (c *Catalog) Aggregate(name string) (*Aggregate, error) {
	if aggregate := c.aggregates[name]; aggregate != nil {
		return aggregate, nil
	}
	return nil, notFound("aggregate", name, slices.Collect(maps.Keys(c.aggregates)))
}

// Endpoint returns the command, operation or transaction that target names. To a caller who
// may not use it, it does not exist.
func (c *Catalog) Endpoint(target app.Target, may Permission) (*Endpoint, error) {
	what, candidates := "operation", c.operations
	if !target.IsOperation() {
		aggregate := c.aggregates[target.Aggregate]
		if aggregate == nil {
			return nil, notFound("command", target.Aggregate+"/"+target.Name, c.usableCommands(may))
		}
		if err := app.CheckID(target.ID); err != nil {
			return nil, err
		}
		what, candidates = "command", aggregate.commands
	}
	if endpoint := candidates[target.Name]; endpoint != nil && may(endpoint) {
		return endpoint, nil
	}
	if !target.IsOperation() {
		target.Name = target.Aggregate + "/" + target.Name
	}
	return nil, notFound(what, target.Name, usable(candidates, may))
}

func (c *Catalog) usableCommands(may Permission) (names []string) {
	for _, aggregate := range c.aggregates {
		names = append(names, usable(aggregate.commands, may)...)
	}
	return names
}

func usable(endpoints map[string]*Endpoint, may Permission) (names []string) {
	for _, endpoint := range endpoints {
		if may(endpoint) {
			names = append(names, endpoint.String())
		}
	}
	return names
}

func notFound(what, name string, known []string) error {
	slices.Sort(known)
	hint := "there are none"
	if len(known) > 0 {
		hint = "there are: " + strings.Join(known, ", ")
	}
	return &app.Error{Code: app.NotFound, Message: fmt.Sprintf("no %s %.130q; %s", what, name, hint)}
}

// Permission says whether a kind of caller may use an endpoint.
type Permission func(*Endpoint) bool

// ForClients admits what a backend token may use.
func ForClients(e *Endpoint) bool { return e.Access != app.Internal }

// For admits what a client of that role may use.
func For(role app.Role) Permission {
	switch role {
	case app.Admin, app.Backend:
		return ForClients
	case app.User:
		return func(e *Endpoint) bool { return e.Access == app.User || e.Access == app.Public }
	default:
		return func(e *Endpoint) bool { return e.Access == app.Public }
	}
}

// ForHandlers admits what a tenant's own handlers may use: everything.
func ForHandlers(*Endpoint) bool { return true }

// ForOtherTenants admits what any tenant's handlers may use.
func ForOtherTenants(e *Endpoint) bool { return e.OpenToTenants }
