package shard

import (
	"bytes"
	"sync/atomic"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

const (
	// Fewer calls than this do not pay for waking another core.
	minForecastCalls = 32
	// forecastBytes bounds the states that a forecast reads, and also what it decides.
	forecastBytes = 4 << 20
	// A forecast ends when its misses outnumber its hits by so many.
	sparedMisses = 16
)

// forecast decides a long sequence's commands on another goroutine, while the
// actor stores those before them. A handler sees nothing but its request, so
// the actor can take such a guess whenever it would have asked the same.
// Otherwise it decides the command again.
type forecast struct {
	// Guesses go out through asked, and come back in order through made.
	asked, made chan *guess
	ended       atomic.Bool

	// These belong to the actor. The forecast covers the calls before limit, and lead counts
	// the guesses that were used, less those that were not.
	limit, lead int
	latest      *guess
}

// guess is a command decided early. Its decision is nil unless it succeeded without reading the time.
type guess struct {
	index    int
	call     *Call
	request  app.Request
	decision *app.Response
}

// foresee begins a forecast at the next call, unless one covers that. It stops before a transaction,
// and before the first stream whose state must be folded, or is kept inside a guest that the actor needs too.
func (e *execution) foresee(s *Shard, bookmark int64) {
	next := len(e.results)
	left := len(e.Calls) - next
	if left < minForecastCalls || e.forecast != nil && next < e.forecast.limit {
		return
	}
	var f *forecast
	now, budget := s.commandTime(), forecastBytes
	for i := next; i < len(e.Calls) && !s.turnIsOver(); i++ {
		call := e.Calls[i]
		if call.Target.IsOperation() {
			return
		}
		if _, repeated := s.Recall(call.Once); repeated || call.Refused != nil || e.passed(call, bookmark) {
			if f == nil {
				return
			}
			f.limit = i + 1
			continue
		}
		stream := s.store.Stream(keyOf(call.Target))
		if budget -= len(stream.Snapshot.State); budget < 0 || !atHand(stream, call) {
			return
		}
		if f == nil {
			f = &forecast{asked: make(chan *guess, left), made: make(chan *guess, left)}
			defer close(f.asked)
			e.forecast = f
			// After a panic the actor decides the rest itself, and reports it if it comes again.
			e.guessers.Go(func() { _ = panics.Catch(f.decide) })
		}
		f.asked <- &guess{index: i, call: call, request: s.request(stream, now)}
		f.limit = i + 1
	}
}

func atHand(stream store.Stream, call *Call) bool {
	folded := stream.Snapshot.Position == stream.Head && stream.Snapshot.Code == call.Endpoint.Module.Hash
	return stream.Version == 0 || folded && stream.Kept.Slot == 0
}

// decide makes the guesses, each on the state that those before it lead to.
func (f *forecast) decide() {
	defer close(f.made)
	changed, budget := map[store.Key]*guess{}, forecastBytes
	for g := range f.asked {
		if f.ended.Load() {
			return
		}
		key := keyOf(g.call.Target)
		if before := changed[key]; before != nil {
			g.request.Version, g.request.State = before.request.Version+int64(len(before.decision.Facts)), before.decision.State
		}
		decision, err := g.call.decide(&g.request)
		if err == nil && !decision.ReadTime {
			if g.decision = decision; len(decision.Facts) > 0 {
				changed[key] = g
			}
			budget -= weigh(decision)
		}
		f.made <- g
		// What follows a guess that cannot be built on would be wasted.
		if budget < 0 || err != nil && !app.CodeOf(err).Refusal() || err == nil && (decision.ReadTime || decision.Kept.Slot != 0) {
			return
		}
	}
}

func weigh(decision *app.Response) int {
	size := len(decision.State) + len(decision.Result)
	for i := range decision.Facts {
		size += catalog.FactBytes(&decision.Facts[i])
	}
	return size
}

// await receives the guess for a call, and reports whether that took a wait.
// Each call is awaited in turn, so a wait lasts one command at most. f may be nil.
func (f *forecast) await(index int) (waited bool) {
	if f == nil || index >= f.limit || f.latest != nil && f.latest.index >= index {
		return false
	}
	waited = len(f.made) == 0
	f.latest = <-f.made
	return waited && f.latest != nil
}

// decision returns what was guessed for call, if that stands for request. f may be nil.
func (f *forecast) decision(call *Call, request *app.Request) *app.Response {
	if f == nil || f.latest == nil || f.latest.call != call {
		return nil
	}
	g := f.latest
	if g.decision != nil && g.request.Version == request.Version && g.request.MayKeep == request.MayKeep && bytes.Equal(g.request.State, request.State) {
		f.lead++
		return g.decision
	}
	if f.lead--; f.lead < -sparedMisses {
		f.end()
	}
	return nil
}

// end spares the guesses that are not made yet. f may be nil.
func (f *forecast) end() {
	if f != nil {
		f.ended.Store(true)
	}
}
