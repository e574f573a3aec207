// Package sdk is what Go handlers import.
//
// A package declares one [Module], and on it tables with their transactions, aggregates
// with their commands, policies, processes, operations, read models, feeds, rooms and
// webhooks. The same source builds to WASM for a server and natively for tests.
//
// Payloads, events, results and states are plain structs, stored as JSON. A
// field's JSON name is its Go name in snake case unless a json tag says
// otherwise. A payload field is required unless it is a pointer or is tagged
// omitempty. Any value in a payload may have a method Validate() error.
package sdk

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
	_ "time/tzdata" // a guest has no files to load zones from

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Module is the unit of deployment.
type Module struct {
	manifest app.Manifest
	// routes holds the handlers by kind of request. In a guest, searching a list beats hashing.
	routes [app.Transact + 1][]route
	// mistakes in declarations are kept for the deploy, which reports them all.
	mistakes []error
	// probes complete the manifest's schemas, once it is asked for.
	probes []func()
}

type route struct {
	aggregate, name string
	handler         handler
}

type handler func(request *app.Request, host app.Host) (*app.Response, error)

// NewModule declares the package's module. It deploys under name.
func NewModule(name string) *Module {
	m := &Module{manifest: app.Manifest{Name: name, KeepsStates: inGuest, ExactSchemas: true}}
	m.handle(app.Describe, "", "", m.describe)
	export(m)
	return m
}

// InstancePerTenant lets each active tenant hold on to its guest instance, for a
// module whose package variables cache something costly. Tenants never see each
// other's variables, with or without it. The variables are still no store:
// instances come and go, and a tenant may have several at once.
func (m *Module) InstancePerTenant() *Module {
	m.manifest.InstancePerTenant = true
	return m
}

// Invoke runs a handler in this process, where no time limit can stop it.
// It is how the engine calls a native module.
func (m *Module) Invoke(_ context.Context, _ time.Duration, request *app.Request, host app.Host) (*app.Response, error) {
	response := m.respond(request, host)
	if response.Failure != nil {
		return nil, response.Failure
	}
	return response, nil
}

func (m *Module) respond(request *app.Request, host app.Host) (response *app.Response) {
	defer func() {
		if cause := recover(); cause != nil {
			failure := app.Errorf(app.HandlerFailed, "panic: %v", cause)
			failure.Stack = string(debug.Stack())
			response = &app.Response{Failure: failure, Retire: true}
		}
	}()
	response, err := m.route(request, host)
	if err != nil {
		return &app.Response{Failure: app.AsError(err, app.HandlerFailed)}
	}
	return response
}

func (m *Module) handle(kind app.RequestKind, aggregate, name string, h handler) {
	m.routes[kind] = append(m.routes[kind], route{aggregate, name, h})
}

func (m *Module) route(request *app.Request, host app.Host) (*app.Response, error) {
	if kind := uint64(request.Kind); kind < uint64(len(m.routes)) {
		for i := range m.routes[kind] {
			if r := &m.routes[kind][i]; r.name == request.Target.Name && r.aggregate == request.Target.Aggregate {
				return r.handler(request, host)
			}
		}
	}
	return nil, fmt.Errorf("module %s has no handler %s", m.manifest.Name, request.Target)
}

func (m *Module) describe(*app.Request, app.Host) (*app.Response, error) {
	if err := errors.Join(m.mistakes...); err != nil {
		return nil, err
	}
	for _, probe := range m.probes {
		probe()
	}
	manifest, err := codec.Marshal(m.manifest)
	return &app.Response{Result: manifest}, err
}

// declare returns the codec and schema of a type that a handler uses.
func declare[T any](m *Module, user string) (codec.Codec[T], *app.Schema) {
	c, err := codec.For[T]()
	if err != nil {
		m.mistakes = append(m.mistakes, fmt.Errorf("%s: %w", user, err))
		return c, nil
	}
	return c, m.schemaOf(c)
}

type described interface {
	Schema() *app.Schema
	ProbedSchema() *app.Schema
}

// schemaOf returns a type's schema for the manifest.
func (m *Module) schemaOf(c described) *app.Schema {
	schema := c.Schema()
	m.probes = append(m.probes, sync.OnceFunc(func() { *schema = *c.ProbedSchema() }))
	return schema
}
