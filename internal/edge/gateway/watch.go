package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/shard"
)

// errDeleted ends a watch that has had a result. Waiting for a new tenant of the name would leave the deleted rows as the present ones.
var errDeleted = app.Errorf(app.Gone, "the tenant was deleted")

// watching is one client's watch.
type watching struct {
	*node.Watcher
	r *request
	// shown is the era of the client's last result, which it may have from an earlier connection, or nil if it has none.
	shown *int64
}

// watch begins to watch a query.
func (g *Gateway) watch(r *request, question readmodel.Question, shown *int64) (_ *watching, err error) {
	if question.Eventual {
		return nil, app.Errorf(app.Invalid, "a watched query cannot be eventual")
	}
	if question.Payload, err = question.Query.Accept(question.Payload); err != nil {
		return nil, err
	}
	w := &watching{r: r, shown: shown}
	if err := g.checkExists(r); err != nil {
		return nil, w.ending(err)
	}
	if err := g.confirm(r.tenant); err != nil && app.CodeOf(err) != app.NotFound || w.deleted() {
		return nil, w.ending(err)
	}
	w.Watcher = g.node.Watches.Watch(question)
	return w, nil
}

func (w *watching) deleted() bool { return w.shown != nil && w.r.deletedSince(*w.shown) }

// ending is request.ending for a watch, which has no outcome to be unknown and no key to repeat.
func (w *watching) ending(cause error) error {
	code := app.CodeOf(cause)
	switch {
	case w.deleted():
		return errDeleted
	case code == app.Moved:
		moved := app.Errorf(code, "the tenant has closed on this node; watch again")
		return cmp.Or(w.r.replaced(), error(moved))
	case errors.Is(cause, errStopping):
		return cause
	case code.Environmental() && w.r.who.caller.Untrusted():
		return app.Errorf(code, "the server cannot answer now; watch again")
	}
	return w.r.who.conceal(cause)
}

// follow gives send each new result, and nil when it has been quiet for a while. A client that is slow to read skips results.
func (w *watching) follow(ctx context.Context, send func(*readmodel.Answer) error) error {
	heartbeat := time.NewTimer(heartbeatTime)
	defer heartbeat.Stop()
	for ctx.Err() == nil {
		answer, more, err := w.Next()
		switch {
		case w.r.gateway.node.Config.Clock.Now() >= w.r.who.expires:
			return errExpired
		case w.r.outdated() != nil:
			return w.ending(shard.ErrMoved)
		case err != nil:
			return w.ending(err)
		case answer != nil:
			if err := send(answer); err != nil {
				return err
			}
			w.shown = &answer.Era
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
	return w.ending(context.Cause(ctx))
}

// serveWatch sends a query's results as server-sent events. Their id is their era, which a client repeats when it connects again.
func (g *Gateway) serveWatch(r *request, question readmodel.Question) error {
	var shown *int64
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		era, err := strconv.ParseInt(last, 10, 64)
		if err != nil {
			return app.Errorf(app.Invalid, "Last-Event-ID: %.40q is not the id of a result", last)
		}
		shown = &era
	}
	release, err := g.reserveStream(r)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := g.lifetime(r)
	defer cancel(nil)
	defer g.node.Feeds.OnMove(r.tenant, func() { cancel(shard.ErrMoved) })()
	w, err := g.watch(r, question, shown)
	if err != nil {
		return err
	}
	defer w.Close()
	// A query that fails from the start gets the status of its error, which keeps clients from trying again.
	exists, err := w.Begin(ctx)
	if err != nil {
		return w.ending(err)
	}
	streamEvents(r, func(write func([]byte) error) error {
		if !exists {
			if err := write([]byte(": " + client.NoTenantYet + "\n\n")); err != nil {
				return err
			}
		}
		return w.follow(ctx, func(answer *readmodel.Answer) error {
			if answer == nil {
				return write(eventText(nil))
			}
			text := slices.Concat([]byte("data: "), answerJSON(answer), []byte("\n\n"))
			if w.shown == nil || *w.shown != answer.Era {
				text = fmt.Appendf(text, "id: %d\n\n", answer.Era)
			}
			return write(text)
		})
	})
	return nil
}

func (c *conversation) beginWatch(f *frame, _ *stream) (func(context.Context) error, error) {
	question, err := c.question(f)
	if err != nil {
		return nil, err
	}
	w, err := c.watch(c.r, question, f.Era)
	if err != nil {
		return nil, err
	}
	c.answer(f, nil, nil)
	return func(ctx context.Context) error {
		defer w.Close()
		return w.follow(ctx, func(answer *readmodel.Answer) error {
			if answer == nil {
				return nil
			}
			return c.send(answerFrame(f.Ref, "result", answerJSON(answer)))
		})
	}, nil
}
