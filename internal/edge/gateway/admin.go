package gateway

import (
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
)

func (g *Gateway) tenants(r *request) error {
	p := r.parameters("after", "limit", "containing")
	limit := p.number("limit", maxPage, 1, maxPage)
	if p.err != nil {
		return p.err
	}
	if err := g.node.Restorer.Serving(); err != nil {
		return err
	}
	list := g.node.Tenants
	if g.cluster != nil {
		list = g.cluster.Tenants
	}
	tenants, err := list(r.Context(), p.Get("after"), p.Get("containing"), limit)
	return respondList(r, "tenants", tenants, err)
}

func (g *Gateway) retries(r *request) error {
	p := r.parameters("after", "limit")
	after, limit := p.number("after", 0, 0, math.MaxInt64), p.limit()
	if p.err != nil {
		return p.err
	}
	retries, err := g.node.Engine.Retries(r.tenant, after, limit)
	return respondList(r, "retries", retries, err)
}

func (p *parameters) letterFilter() store.LetterFilter {
	return store.LetterFilter{Status: p.Get("status"), Kind: p.Get("kind"), Handler: p.Get("handler"), Error: p.Get("error"), After: p.Get("after")}
}

func (g *Gateway) letters(r *request) error {
	p := r.parameters("after", "limit", "status", "kind", "handler", "error")
	limit := p.limit()
	if p.err != nil {
		return p.err
	}
	letters, err := g.node.Engine.Letters(r.tenant, p.letterFilter(), limit)
	return respondList(r, "letters", letters, err)
}

func (g *Gateway) letter(r *request) error {
	letter, err := g.node.Engine.Letter(r.tenant, r.PathValue("id"))
	return respond(r, letter, err)
}

func (g *Gateway) retryLetter(r *request) error {
	p := r.parameters("new_key")
	newKey := p.flag("new_key")
	if p.err != nil {
		return p.err
	}
	letter, err := g.node.Engine.RetryLetter(r.tenant, r.PathValue("id"), newKey)
	return respondList(r, "letters", []client.Letter{letter}, err)
}

func (g *Gateway) retryLetters(r *request) error {
	p := r.parameters("kind", "handler", "error", "new_key")
	newKey := p.flag("new_key")
	if p.err != nil {
		return p.err
	}
	count, err := g.node.Engine.RetryLetters(r.tenant, p.letterFilter(), newKey)
	return respond(r, map[string]int64{"retried": count}, err)
}

func (g *Gateway) skipLetter(r *request) error {
	letter, err := g.node.Engine.SkipLetter(r.tenant, r.PathValue("id"))
	return respondList(r, "letters", []client.Letter{letter}, err)
}

func (g *Gateway) discardLetter(r *request) error {
	letter, err := g.node.Engine.DiscardLetter(r.tenant, r.PathValue("id"))
	return respondList(r, "letters", []client.Letter{letter}, err)
}

func (g *Gateway) clusterStatus(r *request) error {
	if g.cluster == nil {
		return app.Errorf(app.NotFound, "this server runs alone, not with --cluster")
	}
	status, err := g.cluster.Status(r.Context())
	return respond(r, status, err)
}

func (g *Gateway) refused(r *request) error {
	p := r.parameters("after", "limit")
	after, limit := p.number("after", 0, 0, math.MaxInt64), p.limit()
	if p.err != nil {
		return p.err
	}
	if g.config.Refused == nil {
		return app.Errorf(app.NotFound, "this server runs without --ingest")
	}
	refused, err := g.config.Refused(r.Context(), after, limit)
	return respondList(r, "refused", refused, err)
}

// troubled lists the tenants that have open letters.
func (g *Gateway) troubled(r *request) error {
	p := r.parameters("after", "limit")
	limit, letters := p.limit(), g.node.Index.Letters()
	var tenants []client.Troubled
	for _, name := range slices.Sorted(maps.Keys(letters)) {
		if name > p.Get("after") && int64(len(tenants)) < limit {
			tenants = append(tenants, client.Troubled{Name: name, Letters: letters[name]})
		}
	}
	return respondList(r, "tenants", tenants, p.err)
}

func (g *Gateway) console(r *request) error { return delegate(r, g.config.Console) }
func (g *Gateway) metrics(r *request) error { return delegate(r, g.config.Metrics) }

func delegate(r *request, to http.Handler) error {
	if to == nil {
		return app.Errorf(app.NotFound, "this server does not have that")
	}
	to.ServeHTTP(r.w, r.Request)
	return nil
}
