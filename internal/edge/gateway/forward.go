package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// Cluster is what the gateway needs of the other nodes.
type Cluster interface {
	// Ready says why the node cannot serve, if so.
	Ready() error
	Owns(tenant string) bool
	// AtOwner calls try with the way to a tenant's owner, which is nil for this
	// node, and again for as long as that fails with the code Moved.
	AtOwner(ctx context.Context, tenant string, try func(owner http.RoundTripper) error) error
	Tenants(ctx context.Context, after, containing string, limit int64) ([]client.Tenant, error)
	PauseForBackup(ctx context.Context, r reactions.PauseRequest) error
	Status(ctx context.Context) (client.Cluster, error)
}

// place says where in a cluster a route is served.
type place int

const (
	// anywhere suits routes without a tenant, and those whose calls find their own way.
	anywhere place = iota
	// reading is at the owner, and again at the next if the tenant moves meanwhile.
	reading
	// changing is at the owner, once.
	changing
	// uploading is changing, with a body that is too large to keep.
	uploading
)

type forwardedKey struct{}

func (r *request) forwarded() bool { return r.Context().Value(forwardedKey{}) != nil }

// Forwarded is the API for the requests of other nodes, which it never passes on.
func (g *Gateway) Forwarded() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), forwardedKey{}, true)))
	})
}

// place serves a request where it belongs.
func (g *Gateway) place(route *route, r *request) error {
	if g.cluster == nil || route.place == anywhere {
		return route.serve(g, r)
	}
	here := func() error {
		err := route.serve(g, r)
		if app.CodeOf(err) == app.Moved && route.place >= changing {
			return app.Errorf(app.Unavailable, "%v", err)
		}
		return err
	}
	if r.forwarded() {
		err := error(shard.ErrMoved)
		if g.cluster.Owns(r.tenant) {
			err = here()
		}
		if app.CodeOf(err) != app.Moved {
			return err
		}
		r.w.WriteHeader(http.StatusMisdirectedRequest)
		return nil
	}
	if route.place == uploading {
		return g.cluster.AtOwner(r.Context(), r.tenant, func(owner http.RoundTripper) error {
			if owner == nil {
				return here()
			}
			if err := g.forward(owner, route, r); err != nil {
				return app.Errorf(app.Unavailable, "%v", err)
			}
			return nil
		})
	}
	body, err := g.readBody(r, g.node.Config.Limits.BodyBytes)
	if err != nil {
		return err
	}
	return g.cluster.AtOwner(r.Context(), r.tenant, func(owner http.RoundTripper) error {
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		if owner == nil {
			return here()
		}
		return g.forward(owner, route, r)
	})
}

func (g *Gateway) forward(owner http.RoundTripper, route *route, r *request) (failure error) {
	release, err := g.reserveStream(r)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	proxy := httputil.ReverseProxy{
		Transport: owner, ErrorLog: silent,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			if r.trace != "" {
				p.Out.Header.Set("Traceparent", r.trace)
			}
			p.Out.Header.Del("Origin") // or both nodes would answer it
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusMisdirectedRequest {
				return shard.ErrMoved
			}
			if kind := response.Header.Get("Content-Type"); kind == "text/event-stream" {
				stop := context.AfterFunc(g.draining, cancel)
				context.AfterFunc(ctx, func() { stop() })
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if failure = shard.ErrMoved; !errors.Is(err, shard.ErrMoved) && route.place >= changing {
				failure = app.Errorf(app.Unavailable, "the tenant's node did not answer, so the outcome is unknown")
			}
		},
	}
	control := http.NewResponseController(r.w)
	_ = control.SetReadDeadline(time.Time{})
	proxy.ServeHTTP(patientWriter{r.w, control}, r.WithContext(ctx))
	return failure
}

// A stream that breaks off is no news.
var silent = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
