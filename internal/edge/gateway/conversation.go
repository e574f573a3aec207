package gateway

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/engine/readmodel"
	"github.com/actord/actord/shard"
)

const (
	// framesAhead bounds the frames that are read and not begun, as does twice the limit on one.
	framesAhead = 128
	// callsAtOnce bounds a socket's operations and queries in progress, and maxStreams its watches, subscriptions and rooms.
	callsAtOnce = 16
	maxStreams  = 64
	// newsBehind is how far a socket may fall behind in a topic.
	newsBehind = 256
)

// conversation is one socket at its tenant's owner. Its frames begin in order,
// and commands also end in order, since those that wait run as one sequence.
type conversation struct {
	*Gateway
	r      *request
	socket frames
	ctx    context.Context
	end    context.CancelCauseFunc

	inbox chan *frame
	ahead *semaphore.Weighted
	calls chan struct{}
	// running counts the operations and queries, and streaming the streams.
	running, streaming sync.WaitGroup
	// A command that is to be repeated stops those behind it, until its Retry-After has passed.
	stop      error
	stopUntil time.Time

	mu      sync.Mutex
	streams map[string]*stream
}

// stream is a watch, a subscription or a place in a topic, under the ref of the frame that began it.
type stream struct {
	cancel context.CancelFunc
	done   chan struct{}
	member *node.Member
}

func (g *Gateway) converse(r *request, socket frames) {
	c := &conversation{
		Gateway: g, r: r, socket: socket, inbox: make(chan *frame, framesAhead), calls: make(chan struct{}, callsAtOnce),
		ahead: semaphore.NewWeighted(int64(2 * g.node.Config.Limits.BodyBytes)), streams: map[string]*stream{},
	}
	c.ctx, c.end = g.lifetime(r)
	defer g.node.Feeds.OnMove(r.tenant, func() { c.end(shard.ErrMoved) })()
	if g.cluster != nil && !g.cluster.Owns(r.tenant) || r.outdated() != nil {
		c.end(shard.ErrMoved)
	}
	go func() { c.end(panics.Try(c.node.Config.Log, c.r.tenant, c.read)) }()
	for c.ctx.Err() == nil {
		select {
		case f := <-c.inbox:
			c.take(f)
		case <-c.ctx.Done():
		}
	}
	if r.deletedSince(r.era) {
		c.streaming.Wait() // each watch says under its ref that it is over, or its client would begin it again
	}
	hangUp(socket, r.ending(context.Cause(c.ctx)))
	c.streaming.Wait()
	c.running.Wait()
}

func (c *conversation) read() error {
	for {
		text, err := c.socket.read()
		if err == nil {
			err = c.ahead.Acquire(c.ctx, int64(len(text)))
		}
		if err != nil {
			return err
		}
		f := parseFrame(text)
		if err := c.limiter.take(c.r); err != nil && f.Type != "cancel" {
			f.err = err
		}
		select {
		case c.inbox <- f:
		case <-c.ctx.Done():
			return nil
		}
	}
}

func (c *conversation) send(frame []byte) error {
	err := c.socket.write(frame)
	if err != nil {
		c.end(err)
	}
	return err
}

func (c *conversation) answer(f *frame, reply []byte, err error) {
	_ = c.send(resultFrame(f.Ref, shard.Result{Reply: shard.Reply{Encoded: reply}, Err: err}))
}

// take begins a frame and all that wait behind it.
func (c *conversation) take(f *frame) {
	var commands []*frame
	var taken int64
	defer func() { c.ahead.Release(taken) }()
	for waiting := len(c.inbox); ; waiting-- {
		if c.node.Config.Clock.Now() >= c.r.who.expires {
			c.end(errExpired)
			return
		}
		if f.Type == "command" && f.err == nil {
			commands = append(commands, f)
		} else {
			c.runCommands(commands)
			if commands = nil; f.Type == "command" {
				c.stopAt(f.err)
			}
			c.begin(f)
		}
		if taken += f.size; waiting == 0 {
			break
		}
		f = <-c.inbox
	}
	c.runCommands(commands)
}

func (c *conversation) runCommands(frames []*frame) {
	if c.stop != nil && time.Now().Before(c.stopUntil) {
		for _, f := range frames {
			c.answer(f, nil, c.stop)
		}
	} else if len(frames) > 0 {
		c.stopAt(c.deliver(frames))
	}
}

func (c *conversation) stopAt(err error) {
	if passing(app.CodeOf(err)) && time.Now().After(c.stopUntil) {
		c.stop, c.stopUntil = err, time.Now().Add(time.Second)
	}
}

// deliver runs commands, or one operation, and returns the error of the last that it ran.
func (c *conversation) deliver(frames []*frame) (last error) {
	who, request := c.r.who, c.r.engineRequest(c.node.Catalog())
	// Later commands must not overtake one that is to be repeated.
	request.StopsAt = shard.AtEnvironmental
	refusals := make([]error, len(frames))
	for i, f := range frames {
		target := app.Target{Tenant: c.r.tenant, Aggregate: f.Aggregate, ID: f.ID, Name: f.Name}
		call := node.ClientCall(request.Catalog, app.Message{Target: target, Payload: f.Payload}, app.Cause{Caller: who.caller}, f.Key)
		if target.IsOperation() != (f.Type == "operation") {
			call.Refused = app.Errorf(app.Invalid, "aggregate: a command has one, and an operation has none")
		}
		if refusals[i] = who.lookedUp(call.Refused); call.Refused == nil {
			request.Calls = append(request.Calls, call)
		}
	}
	var results []shard.Result
	if len(request.Calls) > 0 {
		results = c.node.Engine.Deliver(context.Background(), request)
	}
	for i, f := range frames {
		result := shard.Result{Err: refusals[i]}
		if result.Err == nil {
			result, results = results[0], results[1:]
			result.Err = who.conceal(result.Err)
			last = result.Err
		}
		_ = c.send(resultFrame(f.Ref, result))
	}
	return last
}

func (c *conversation) begin(f *frame) {
	err := f.err
	switch {
	case err != nil:
	case f.Type == "operation":
		c.aside(func() { _ = c.deliver([]*frame{f}) })
	case f.Type == "query":
		c.aside(func() { c.answerQuery(f) })
	case f.Type == "subscribe":
		err = c.open(f, c.beginFeed)
	case f.Type == "watch":
		err = c.open(f, c.beginWatch)
	case f.Type == "join":
		err = c.open(f, c.beginRoom)
	case f.Type == "say":
		err = c.say(f)
	case f.Type == "cancel":
		if s := c.stream(f); s != nil {
			s.cancel()
			<-s.done
		}
	case f.Type == "ping":
		c.answer(f, nil, nil)
	default:
		err = app.Errorf(app.Invalid, "type: %.40q is not command, operation, query, watch, subscribe, join, say, cancel or ping", f.Type)
	}
	if err != nil && f.Type == "say" {
		// An error under a join's ref would mean that the room has ended.
		problem, _ := marshal(problemOf(err))
		_ = c.send(answerFrame(f.Ref, "unsaid", problem))
	} else if err != nil {
		c.answer(f, nil, err)
	}
}

func (c *conversation) aside(call func()) {
	c.calls <- struct{}{}
	c.running.Go(func() {
		defer func() { <-c.calls }()
		if err := panics.Try(c.node.Config.Log, c.r.tenant, func() error { call(); return nil }); err != nil {
			c.end(err) // or the client would wait for its answer for good
		}
	})
}

func (c *conversation) question(f *frame) (readmodel.Question, error) {
	who := c.r.who
	query, err := c.node.Catalog().Query(f.Name, who.may())
	return readmodel.Question{Tenant: c.r.tenant, Query: query, Payload: f.Payload, Caller: who.caller, Eventual: f.Eventual}, who.lookedUp(err)
}

func (c *conversation) answerQuery(f *frame) {
	var reply []byte
	question, err := c.question(f)
	if err == nil {
		reply, err = c.ask(c.ctx, c.r.who, &question)
	}
	c.answer(f, reply, err)
}
