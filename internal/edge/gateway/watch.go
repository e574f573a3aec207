package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/shard"
)

// watch begins to watch a query.
func (g *Gateway) watch(r *request, question readmodel.Question) (_ *node.Watcher, err error) {
	if question.Eventual {
		return nil, app.Errorf(app.Invalid, "a watched query cannot be eventual")
	}
	if question.Payload, err = question.Query.Accept(question.Payload); err != nil {
		return nil, err
	}
	if err := g.checkExists(r); err != nil {
		return nil, err
	}
	if err := g.confirm(r.tenant); err != nil && app.CodeOf(err) != app.NotFound {
		return nil, r.who.conceal(err)
	}
	return g.node.Watches.Watch(question), nil
}

// followWatch gives send the JSON of each new result, and nil when it has been quiet for a while.
// A client that is slow to read skips results.
func (g *Gateway) followWatch(ctx context.Context, r *request, watcher *node.Watcher, send func([]byte) error) error {
	heartbeat := time.NewTimer(heartbeatTime)
	defer heartbeat.Stop()
	for ctx.Err() == nil {
		answer, more, err := watcher.Next()
		switch {
		case g.node.Config.Clock.Now() >= r.who.expires:
			return errExpired
		case r.outdated() != nil:
			return errNewEra
		case err != nil:
			return r.who.conceal(err)
		case answer != nil:
			if err := send(answerJSON(answer)); err != nil {
				return err
			}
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

// serveWatch sends a query's results as server-sent events.
func (g *Gateway) serveWatch(r *request, question readmodel.Question) error {
	release, err := g.reserveStream(r)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := g.lifetime(r)
	defer cancel(nil)
	defer g.node.Feeds.OnMove(r.tenant, func() { cancel(shard.ErrMoved) })()
	watcher, err := g.watch(r, question)
	if err != nil {
		return err
	}
	defer watcher.Close()
	// A query that fails from the start gets the status of its error, which keeps clients from trying again.
	if err := watcher.Begin(ctx); err != nil {
		return r.who.conceal(err)
	}
	streamEvents(r, func(write func([]byte) error) error {
		return g.followWatch(ctx, r, watcher, func(answer []byte) error {
			if answer == nil {
				return write(eventText(nil))
			}
			return write(slices.Concat([]byte("data: "), answer, []byte("\n\n")))
		})
	})
	return nil
}

func (c *conversation) beginWatch(f *frame, _ *stream) (func(context.Context) error, error) {
	question, err := c.question(f)
	if err != nil {
		return nil, err
	}
	watcher, err := c.watch(c.r, question)
	if err != nil {
		return nil, err
	}
	c.answer(f, nil, nil)
	return func(ctx context.Context) error {
		defer watcher.Close()
		if err := watcher.Begin(ctx); err != nil {
			return c.r.who.conceal(err)
		}
		return c.followWatch(ctx, c.r, watcher, func(answer []byte) error {
			if answer == nil {
				return nil
			}
			return c.send(answerFrame(f.Ref, "result", answer))
		})
	}, nil
}
