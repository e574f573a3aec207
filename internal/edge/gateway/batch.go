package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/shard"
)

const (
	// A batch reads ahead by so many lines, and so many times the body limit. That much of replies is made at once, too.
	linesAhead  = 4096
	bodiesAhead = 4
	// replyBacklogBytes lets a client send a long batch whole before it reads any reply.
	replyBacklogBytes = 64 << 20
)

// batch is one streamed request. One goroutine reads lines, one runs all that
// have been read as a sequence, and one writes replies.
type batch struct {
	*request
	gateway  *Gateway
	control  *http.ResponseController
	sequence shard.Sequence

	lines   chan line
	ahead   *semaphore.Weighted
	replies chan []byte
	// backlog bounds the replies that are not written yet.
	backlog *semaphore.Weighted
	// writing is closed by beginWriting, once replies may leave.
	writing      chan struct{}
	beginWriting func()
	// flawed is set once a line has failed, in this run or an earlier one.
	flawed bool
	// limited is set once a line was past the caller's rate.
	limited error
}

func (g *Gateway) batch(r *request) error {
	p := r.parameters("import", "file", "start", "modified", "compared")
	modified, compared := p.number("modified", 0, math.MinInt64, math.MaxInt64), p.flag("compared")
	limit := g.node.Config.Limits.BodyBytes
	if p.err != nil {
		return p.err
	}
	if err := g.buffer(r, int64((bodiesAhead+1)*limit)); err != nil {
		return err
	}
	b := &batch{
		request: r, gateway: g, control: http.NewResponseController(r.w),
		sequence: shard.Sequence{MaxReplyBytes: bodiesAhead * limit},
		lines:    make(chan line, linesAhead), ahead: semaphore.NewWeighted(int64(bodiesAhead * limit)),
		replies: make(chan []byte, 4*linesAhead), backlog: semaphore.NewWeighted(replyBacklogBytes),
	}
	file := shard.Import{Content: p.Get("import"), File: cmp.Or(p.Get("file"), p.Get("import")), Start: p.Get("start"), Modified: modified, Compared: compared}
	if p.Has("import") {
		if err := cmp.Or(app.CheckKey(file.Content), app.CheckKey(file.File), app.CheckKey(cmp.Or(file.Start, file.File))); err != nil {
			return err
		}
		if err := b.note(file); err != nil {
			return err
		}
		// The bookmark must not pass a line whose outcome is unknown.
		b.sequence.Bookmark, b.sequence.StopsAt = file.Bookmark(), shard.AtEnvironmental
	}
	if file.Ended = b.stream() && p.Has("import") && !b.flawed; file.Ended {
		_ = b.note(file) // at worst the name stays taken
	}
	return nil
}

func (b *batch) note(file shard.Import) error {
	request := b.engineRequest(b.gateway.node.Catalog(), &shard.Call{})
	request.Import = &file
	return b.gateway.node.Engine.Deliver(b.Context(), request)[0].Err
}

// stream reports whether it reached the end of the body.
func (b *batch) stream() (whole bool) {
	_ = b.control.EnableFullDuplex() // which HTTP/2 is anyway
	b.w.Header().Set("Content-Type", "application/x-ndjson")
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	// nginx stops sending a body once the answer begins, and it always states a
	// body's length. So such a body is read first, as far as the backlog allows.
	b.writing = make(chan struct{})
	if b.beginWriting = sync.OnceFunc(func() { close(b.writing) }); b.ContentLength < 0 {
		b.beginWriting()
	}
	var workers sync.WaitGroup
	var readErr error
	workers.Go(func() {
		defer close(b.lines)
		defer b.beginWriting()
		readErr = b.readLines(ctx)
	})
	workers.Go(func() { b.writeReplies(stop) })
	if whole = b.runLines(ctx); !whole {
		stop()
		_ = b.control.SetReadDeadline(time.Now())
	} else if whole = errors.Is(readErr, io.EOF); !whole {
		b.send(ctx, appendResult(nil, 0, &shard.Result{Err: app.Errorf(app.Invalid, "the body broke off: %v", readErr)}))
	}
	close(b.replies)
	workers.Wait()
	return whole
}

func (b *batch) readLines(ctx context.Context) error {
	reader := newLineReader(patientReader{b.Body, b.control}, b.tenant, b.cause(), b.gateway.node.Config.Limits.BodyBytes)
	reader.importing = b.sequence.Bookmark != ""
	for {
		next, err := reader.next(b.gateway.node.Catalog)
		if err == nil && next.Line > 1 { // the first has counted as the request
			err = b.count(ctx, next.Call)
		}
		if err == nil {
			err = b.ahead.Acquire(ctx, int64(len(next.Payload)))
		}
		if err != nil {
			return err
		}
		select {
		case b.lines <- next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// count holds a line to the caller's rate. An import waits for its turn. Any other
// batch is refused from that line on, so that no line overtakes one that is to be repeated.
func (b *batch) count(ctx context.Context, call *shard.Call) error {
	if b.sequence.Bookmark != "" {
		return b.gateway.limiter.pace(ctx, b.request)
	}
	if b.limited == nil {
		b.limited = b.gateway.limiter.take(b.request)
	}
	if b.limited != nil {
		*call = shard.Call{Line: call.Line, Refused: b.limited}
	}
	return nil
}

// runLines reports whether it ran every line that was read.
func (b *batch) runLines(ctx context.Context) bool {
	var lines []line
	for first := range b.lines {
		lines = append(lines[:0], first)
		for range len(b.lines) {
			lines = append(lines, <-b.lines)
		}
		for rest := lines; len(rest) > 0; {
			var ok bool
			if rest, ok = b.runSome(ctx, rest); !ok {
				return false
			}
		}
	}
	return true
}

// runSome runs and answers the first of lines. It returns the others, and whether to go on.
func (b *batch) runSome(ctx context.Context, lines []line) (rest []line, ok bool) {
	request := b.engineRequest(b.gateway.node.Catalog())
	request.Sequence, request.Calls = b.sequence, make([]*shard.Call, len(lines))
	for i, each := range lines {
		request.Calls[i] = each.Call
	}
	results := b.gateway.node.Engine.Deliver(ctx, request)
	out, payloadBytes, stopped := make([]byte, 0, 128*len(results)), 0, false
	for i := 0; i < len(results) && !stopped; i++ {
		out, payloadBytes = appendResult(out, lines[i].number, &results[i]), payloadBytes+len(lines[i].Payload)
		b.flawed, stopped = b.flawed || results[i].Err != nil, b.sequence.Stops(results[i].Err)
	}
	clear(lines[:len(results)]) // which frees their payloads
	b.ahead.Release(int64(payloadBytes))
	return lines[len(results):], b.send(ctx, out) && !stopped
}

func backlogWeight(out []byte) int64 { return int64(min(cap(out), replyBacklogBytes)) }

func (b *batch) send(ctx context.Context, out []byte) bool {
	if !b.backlog.TryAcquire(backlogWeight(out)) {
		if b.beginWriting(); b.backlog.Acquire(ctx, backlogWeight(out)) != nil {
			return false
		}
	}
	if len(b.replies) == cap(b.replies) {
		b.beginWriting()
	}
	b.replies <- out
	return true
}

func (b *batch) writeReplies(stop func()) {
	<-b.writing
	var err error
	for out := range b.replies {
		if err == nil {
			_ = b.control.SetWriteDeadline(time.Now().Add(stallTime))
			if _, err = b.w.Write(out); err == nil && len(b.replies) == 0 {
				_ = b.control.Flush()
			}
		}
		if err != nil {
			stop()
		}
		b.backlog.Release(backlogWeight(out))
	}
}

func appendResult(out []byte, line int64, result *shard.Result) []byte {
	if result.Err != nil {
		text, _ := marshal(struct {
			Line int64 `json:"line,omitzero"`
			*client.Problem
		}{line, problemOf(result.Err)})
		return append(append(out, text...), '\n')
	}
	out = append(strconv.AppendInt(append(out, `{"line":`...), line, 10), `,"status":200,`...)
	switch {
	case result.Reply.Empty():
		return append(out, "\"skipped\":true}\n"...)
	case result.Replayed:
		out = append(out, `"replayed":true,`...)
	}
	return append(result.Reply.AppendMembers(out), '\n')
}
