package gateway

import (
	"context"
	"errors"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
)

func (c *conversation) stream(f *frame) *stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.streams[string(f.Ref)]
}

// open begins a stream, and keeps it under the frame's ref while its run lasts.
func (c *conversation) open(f *frame, begin func(*frame, *stream) (run func(context.Context) error, err error)) error {
	c.mu.Lock()
	taken, count := c.streams[string(f.Ref)] != nil, len(c.streams)
	c.mu.Unlock()
	if taken || count >= maxStreams {
		return app.Errorf(app.Invalid, "ref: it is in use, or the socket is at its limit of %d watches, subscriptions and rooms", maxStreams)
	}
	s := &stream{done: make(chan struct{})}
	run, err := begin(f, s)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.mu.Lock()
	s.cancel, c.streams[string(f.Ref)] = cancel, s
	c.mu.Unlock()
	c.streaming.Go(func() {
		defer close(s.done)
		defer cancel()
		err := panics.Try(c.node.Config.Log, c.r.tenant, func() error { return run(ctx) })
		c.mu.Lock()
		delete(c.streams, string(f.Ref))
		c.mu.Unlock()
		if ctx.Err() == nil || errors.Is(err, errDeleted) {
			c.answer(f, nil, err)
		}
	})
	return nil
}

func (c *conversation) beginFeed(f *frame, _ *stream) (func(context.Context) error, error) {
	if f.After < 0 {
		return nil, app.Errorf(app.Invalid, "after: must not be negative")
	}
	after := node.Cursor{Position: f.After}
	if f.Era != nil {
		after.Era = *f.Era
	}
	subscription, err := c.subscribe(c.r, interest{f.Name, store.EventFilter{Aggregate: f.Aggregate, ID: f.ID}, after})
	if err != nil {
		return nil, err
	}
	c.answer(f, nil, nil)
	return func(ctx context.Context) error {
		defer subscription.Close()
		return c.follow(ctx, c.r, subscription, func(items []node.Item) (err error) {
			for i := 0; i < len(items) && err == nil; i++ {
				err = c.send(eventFrame(f.Ref, items[i]))
			}
			return err
		})
	}, nil
}

func (c *conversation) beginRoom(f *frame, s *stream) (func(context.Context) error, error) {
	who, target := c.r.who, app.Target{Tenant: c.r.tenant, ID: f.ID, Name: f.Name}
	room, err := c.node.Catalog().Room(f.Name, who.may())
	if err != nil {
		return nil, who.lookedUp(err)
	}
	if err := c.checkExists(c.r); err != nil {
		return nil, err
	}
	info, err := c.node.Rooms.Admit(c.ctx, room, app.Message{Target: target, Payload: f.Payload}, who.caller)
	if err != nil {
		return nil, who.conceal(err)
	}
	news := make(chan *node.RoomEvent, newsBehind)
	member, present, err := c.node.Rooms.Join(target, info, func(next *node.RoomEvent) {
		switch {
		case len(news) == cap(news):
			// Presence cannot be skipped, so the client has to start again.
			c.end(app.Errorf(app.Unavailable, "the socket fell too far behind in a room"))
		case next.Data == nil || len(news) < cap(news)/2:
			news <- next
		}
	})
	if err != nil {
		return nil, err
	}
	s.member = member
	reply, err := marshal(struct {
		Self    string          `json:"self"`
		Members []node.Presence `json:"members"`
	}{member.ID, present})
	c.answer(f, reply, err)
	return func(ctx context.Context) error {
		defer member.Leave()
		for {
			select {
			case next := <-news:
				text, _ := marshal(next)
				_ = c.send(answerFrame(f.Ref, "", text))
			case <-ctx.Done():
				return nil
			}
		}
	}, nil
}

func (c *conversation) say(f *frame) error {
	s := c.stream(f)
	switch {
	case s == nil || s.member == nil:
		return app.Errorf(app.Invalid, "ref: must be that of a join")
	case len(f.Payload) > node.MaxMessageBytes:
		return tooLarge("message", node.MaxMessageBytes)
	case f.Payload == nil:
		return app.Errorf(app.Invalid, "payload: must be given")
	}
	s.member.Say(f.Payload)
	return nil
}
