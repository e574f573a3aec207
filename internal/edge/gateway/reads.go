package gateway

import (
	"cmp"
	"math"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

func (g *Gateway) state(r *request) error {
	id, p := r.PathValue("id"), r.parameters("version")
	version := p.number("version", 0, 1, math.MaxInt64)
	aggregate, err := g.node.Catalog().Aggregate(r.PathValue("type"))
	if err = cmp.Or(err, app.CheckID(id), p.err); err != nil {
		return err
	}
	var state shard.State
	if version == 0 {
		state, err = g.node.Shards.State(r.tenant, aggregate, id)
	} else {
		state, err = g.node.Shards.StateAt(r.Context(), r.tenant, aggregate, id, version)
	}
	if err == nil {
		r.w.Header().Set("ETag", `"`+string(appendInEra(nil, state.Version, state.Era))+`"`)
	}
	return respond(r, client.State{Version: state.Version, Position: state.Position, State: state.State}, err)
}

func (g *Gateway) aggregates(r *request) error {
	p := r.parameters("after", "limit", "prefix")
	limit := p.limit()
	if p.err != nil {
		return p.err
	}
	listed, err := g.node.Inspector.Aggregates(r.tenant, r.PathValue("type"), p.Get("prefix"), p.Get("after"), limit)
	return respondList(r, "aggregates", listed, err)
}

func (g *Gateway) history(r *request) error {
	p := r.parameters("before", "limit")
	before, limit := p.number("before", 0, 1, math.MaxInt64), p.limit()
	if p.err != nil {
		return p.err
	}
	events, err := g.node.Inspector.History(r.tenant, store.Key{Aggregate: r.PathValue("type"), ID: r.PathValue("id")}, before, limit)
	return respondList(r, "events", events, err)
}

func (g *Gateway) chain(r *request) error {
	chain, err := g.node.Inspector.Chain(r.tenant, r.PathValue("id"), maxPage)
	return respond(r, chain, err)
}

func (g *Gateway) status(r *request) error {
	status, err := g.node.Engine.Status(r.tenant)
	return respond(r, status, err)
}

func (g *Gateway) timers(r *request) error {
	p := r.parameters("after", "limit")
	limit := p.limit()
	if p.err != nil {
		return p.err
	}
	timers, err := g.node.Engine.Timers(r.tenant, p.Get("after"), limit)
	return respondList(r, "timers", timers, err)
}

func (g *Gateway) imports(r *request) error {
	p := r.parameters("after", "limit")
	after, limit := p.number("after", 0, 0, math.MaxInt64), p.limit()
	if p.err != nil {
		return p.err
	}
	var steps []client.Imported
	err := g.node.Shards.Do(r.tenant, shard.Reader, func(s *shard.Shard) error {
		for _, step := range s.Store().ImportedAfter(after, limit) {
			steps = append(steps, client.Imported(step))
		}
		return nil
	})
	return respondList(r, "imports", steps, err)
}

func (g *Gateway) cancelTimer(r *request) error {
	timer, err := g.node.Engine.CancelTimer(r.tenant, r.PathValue("id"))
	return respondList(r, "timers", []client.Timer{timer}, err)
}

func (g *Gateway) processes(r *request) error {
	p := r.parameters("after", "limit", "process", "status")
	limit := p.limit()
	if p.err != nil {
		return p.err
	}
	instances, err := g.node.Engine.Processes(r.tenant, p.Get("after"), p.Get("process"), p.Get("status"), limit)
	return respondList(r, "processes", instances, err)
}
