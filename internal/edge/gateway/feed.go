package gateway

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	// heartbeatTime keeps proxies from closing a quiet feed, and finds clients that have vanished.
	heartbeatTime = 25 * time.Second
	// overloadPause is how long a feed waits when its tenant cannot be read.
	overloadPause = 250 * time.Millisecond
)

const tokenParameter = "access_token"

func wantsEvents(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// interest is what a subscriber asks for.
type interest struct {
	// feed is empty for the raw events.
	feed   string
	filter store.EventFilter
	after  node.Cursor
}

func (r *request) interest(p *parameters) interest {
	i := interest{feed: r.PathValue("name"), filter: store.EventFilter{Aggregate: p.Get("aggregate"), ID: p.Get("id")}}
	i.after = node.Cursor{Position: p.number("after", 0, 0, math.MaxInt64), Era: shard.Any}
	// Without an era a position is of the first, as in an ETag. It could else be read against another history.
	if p.Get("era") != "*" {
		i.after.Era = p.number("era", 0, 0, math.MaxInt64)
	}
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		var ok bool
		if i.after.Position, i.after.Era, ok = parseInEra(last); !ok {
			p.failf("Last-Event-ID: %.40q is not the id of an item", last)
		}
	}
	return i
}

func (g *Gateway) events(r *request) error {
	p := r.parameters("after", "era", "limit", "aggregate", "id", tokenParameter)
	i, limit := r.interest(p), p.limit()
	if p.err != nil {
		return p.err
	}
	if wantsEvents(r.Request) {
		return g.serveEvents(r, i)
	}
	page, err := g.node.Feeds.Events(r.tenant, i.filter, i.after, limit)
	return respond(r, page, err)
}

func (g *Gateway) declaredFeed(r *request) error {
	p := r.parameters("after", "era", "aggregate", "id", tokenParameter)
	i := r.interest(p)
	if p.err != nil {
		return p.err
	}
	return g.serveEvents(r, i)
}

func (g *Gateway) subscribe(r *request, i interest) (*node.Subscription, error) {
	if i.feed == "" && r.who.caller.Untrusted() {
		return nil, errNeedsBackend
	}
	if i.feed != "" {
		if _, err := g.node.Catalog().Feed(i.feed, r.who.may()); err != nil {
			return nil, r.who.lookedUp(err)
		}
	}
	if err := g.checkExists(r); err != nil {
		return nil, err
	}
	subscription, err := g.node.Feeds.Subscribe(r.tenant, i.filter, i.after)
	if err != nil {
		return nil, r.who.conceal(err)
	}
	if g.cluster != nil && !g.cluster.Owns(r.tenant) {
		subscription.Close() // the tenant's feeds were ended just before it began
		return nil, shard.ErrMoved
	}
	if err := r.newEra(); err != nil {
		subscription.Close()
		return nil, err
	}
	subscription.Feed, subscription.Caller = i.feed, r.who.caller
	return subscription, nil
}

// checkExists keeps those without a token to the tenants that there are.
func (g *Gateway) checkExists(r *request) error {
	if r.who != anonymous {
		return nil
	}
	exists, err := g.node.Shards.Exists(r.tenant)
	if err == nil && !exists {
		err = app.Errorf(app.NotFound, "no tenant")
	}
	return r.who.conceal(err)
}

// follow gives send a subscription's items as they come, and none when it has been quiet for a while.
func (g *Gateway) follow(ctx context.Context, r *request, subscription *node.Subscription, send func([]node.Item) error) error {
	heartbeat := time.NewTimer(heartbeatTime)
	defer heartbeat.Stop()
	for ctx.Err() == nil {
		items, more, err := subscription.Next()
		if g.node.Config.Clock.Now() >= r.who.expires {
			return errExpired
		}
		if len(items) > 0 {
			if err := send(items); err != nil {
				return err
			}
		}
		if code := app.CodeOf(err); err != nil && (!code.Environmental() || code == app.Moved) {
			return r.ending(err)
		} else if err != nil {
			heartbeat.Reset(overloadPause)
		} else if more == nil {
			continue
		}
		select {
		case <-more:
		case <-heartbeat.C:
			if err := send(nil); err != nil {
				return err
			}
			heartbeat.Reset(heartbeatTime)
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (g *Gateway) serveEvents(r *request, i interest) error {
	release, err := g.reserveStream(r)
	if err != nil {
		return err
	}
	defer release()
	subscription, err := g.subscribe(r, i)
	if err != nil {
		return err
	}
	defer subscription.Close()
	ctx, cancel := g.lifetime(r)
	defer cancel(nil)
	streamEvents(r, func(write func([]byte) error) error {
		return g.follow(ctx, r, subscription, func(items []node.Item) error { return write(eventText(items)) })
	})
	return nil
}

// streamEvents has run write server-sent events, and sends last the reason why it stops.
func streamEvents(r *request, run func(write func([]byte) error) error) {
	control := http.NewResponseController(r.w)
	_ = control.SetReadDeadline(time.Time{})
	setEventHeaders(r.w)
	write := func(out []byte) error {
		if _, err := (patientWriter{r.w, control}).Write(out); err != nil {
			return err
		}
		return control.Flush()
	}
	if write(eventText(nil)) == nil {
		_ = write(problemEvent(run(write)))
	}
}

func setEventHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back until it has a buffer full
}

func problemEvent(err error) []byte {
	reason, _ := marshal(problemOf(err))
	return slices.Concat([]byte("event: problem\ndata: "), reason, []byte("\n\n"))
}

// writeFailure is writeProblem, except that an EventSource gets a fault that will
// pass as a feed that ends at once. It gives up for good on any status but 200.
func writeFailure(w http.ResponseWriter, r *http.Request, err error) {
	if r.Method != http.MethodGet || !wantsEvents(r) || !passing(problemOf(err).Code) {
		writeProblem(w, err)
		return
	}
	setEventHeaders(w)
	// Clients that one fault has cut off should not all return together.
	_, _ = w.Write(append(fmt.Appendf(nil, "retry: %d\n", 1000+rand.IntN(1000)), problemEvent(err)...))
}

func passing(code app.Code) bool { return code.Environmental() || code == app.RateLimited }

func eventText(items []node.Item) (out []byte) {
	if len(items) == 0 {
		return []byte(":\n\n")
	}
	for _, item := range items {
		out = appendInEra(append(out, "id: "...), item.Position, item.Era)
		out = append(append(append(out, "\ndata: "...), item.JSON...), "\n\n"...)
	}
	return out
}
