// Package gateway is the HTTP API of a node.
package gateway

import (
	"context"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/engine/node"
)

// Config describes a Gateway.
type Config struct {
	Node *node.Node
	// Dev needs no tokens, and therefore serves only local programs and its own origin.
	Dev   bool
	Admin node.Admin
	// Origins are the other web origins whose pages may call the server.
	Origins []string
	// TrustedProxies are the addresses and networks whose X-Forwarded-For is believed.
	TrustedProxies []string
	Identity       Identity
	Rates          Rates
	// All of these may be nil.
	Console, Metrics http.Handler
	Cluster          Cluster
	Refused          func(ctx context.Context, after, limit int64) ([]client.Refused, error)
}

// Gateway is an http.Handler.
type Gateway struct {
	config  Config
	cluster Cluster
	node    *node.Node
	dev     bool
	tokens  *tokens
	quotas
	limiter  *limiter
	failures *failures
	proxies  proxies
	sockets  sockets
	routes   http.Handler
	draining context.Context
	drain    context.CancelFunc
}

// access is the least that a route asks of a token.
type access int

const (
	anyone access = iota
	// declared leaves it to the handler's own access, so it may need no token.
	declared
	// backend admits a token that names the tenant in the path, if there is one.
	backend
	admin
)

// request is an HTTP request whose caller may use its route.
type request struct {
	*http.Request
	w      http.ResponseWriter
	tenant string
	who    *principal
	// era is the tenant's when the request began, and newToken is as in a reactions.Request.
	era      int64
	newToken bool
	// trace is the traceparent for what the request causes.
	trace string
	// buffered is the request's share of the gateway's buffers.
	buffered int64
	gateway  *Gateway
}

// New returns the API of a node.
func New(config Config) (*Gateway, error) {
	if err := checkOrigins(config.Origins); err != nil {
		return nil, err
	}
	trusted, err := parseProxies(config.TrustedProxies)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		config: config, cluster: config.Cluster, node: config.Node, dev: config.Dev,
		tokens: newTokens(config.Admin, config.Node.Config.Clock), limiter: newLimiter(config.Rates),
		quotas: newQuotas(&config.Node.Config.Limits), failures: newFailures(config.Rates.Failures, config.Node.Config.Log), proxies: trusted,
	}
	g.draining, g.drain = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	for _, each := range routes {
		mux.HandleFunc(each.pattern, func(w http.ResponseWriter, r *http.Request) { g.serve(&each, w, r) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		posted, hint := *r, ""
		posted.Method = http.MethodPost
		if _, pattern := mux.Handler(&posted); pattern != "/" {
			hint = "; it takes a POST"
		}
		writeProblem(w, app.Errorf(app.NotFound, "no route %s %.200s%s", r.Method, r.URL.EscapedPath(), hint))
	})
	if g.routes = shareWith(config.Origins, mux); config.Identity != (Identity{}) {
		g.tokens.provider, err = newProvider(g.draining, config.Identity, config.Node.Config.Log)
	}
	return g, err
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = routable(r)
	err := g.checkOrigin(r)
	// The mux would redirect such a path, and a client might follow to another target.
	if escaped := r.URL.EscapedPath(); err == nil && escaped != "/" && path.Clean(escaped) != strings.TrimSuffix(escaped, "/") {
		err = app.Errorf(app.Invalid, `a tenant or an id in the path must not be empty, "." or ".."`)
	}
	if err != nil {
		writeProblem(w, err)
		return
	}
	g.routes.ServeHTTP(w, r)
}

func (g *Gateway) serve(route *route, w http.ResponseWriter, raw *http.Request) {
	restorePath(raw)
	r := request{Request: raw, w: w, tenant: raw.PathValue("tenant"), who: anonymous, gateway: g}
	defer g.unbuffer(&r)
	began := time.Now()
	err := g.admit(&r, route.access)
	if err == nil {
		err = g.traced(route, &r)
	}
	g.node.Config.Meter.Request(route.pattern, observe.Code(err), time.Since(began))
	if err != nil {
		writeFailure(w, raw, err)
	}
}

func (g *Gateway) traced(route *route, r *request) (err error) {
	r.trace = node.Traceparent(r.Header.Get("Traceparent"))
	if tracer := g.node.Config.Tracer; tracer != nil && (r.tenant != "" || r.Method == http.MethodPost) {
		var end func(error)
		r.trace, end = tracer(r.trace, observe.Request, route.pattern, "actord.tenant", r.tenant, "url.path", r.URL.EscapedPath())
		defer func() { end(err) }()
	}
	return g.place(route, r)
}
