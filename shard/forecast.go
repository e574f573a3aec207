package shard

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
	"github.com/actord/actord/internal/store"
)

const (
	// Fewer calls than this do not pay for waking another core.
	minForecastCalls = 32
	// forecastBytes bounds the states that a forecast reads, and also what it decides.
	forecastBytes = 4 << 20
	// A forecast ends when its misses outnumber its hits by so many.
	sparedMisses = 16
)

// forecast lets the goroutine that waits for a long sequence decide its
// commands, while the actor stores those before them. A handler sees nothing
// but its request, so the actor can take such a guess whenever it would have
// asked the same. Otherwise it decides the command again.
type forecast struct {
	// guesses are for the sequence's calls from first on, and nil for those that will not run.
	guesses []*guess
	first   int
	// asked carries them to the other goroutine, and is closed after the last.
	asked chan *guess
	ended atomic.Bool
	// lead is the hits less the misses.
	lead int
}

// guess is a command decided early. It has neither a decision nor an error if it was left out.
type guess struct {
	forecast *forecast
	call     *Call
	request  app.Request
	decision *app.Response
	err      error
	ready    sync.WaitGroup
}

// foresee begins a forecast, unless one is running. It reaches as far as the
// states are at hand, since the actor would compete for the guest that keeps one.
func (e *execution) foresee(s *Shard, bookmark int64) {
	calls := e.Calls[e.next:]
	if len(calls) < minForecastCalls || e.forecast.covers(e.next) {
		return
	}
	f := &forecast{first: e.next, asked: make(chan *guess, len(calls))}
	defer close(f.asked)
	now, budget := s.Now(), forecastBytes
	for _, call := range calls {
		if s.turnIsOver() {
			return
		}
		if _, repeated := s.Recall(call.Once); repeated || call.Err != nil || e.passed(call, bookmark) {
			f.guesses = append(f.guesses, nil)
			continue
		}
		stream := s.store.Stream(keyOf(call.Target))
		if budget -= len(stream.Snapshot.State); budget < 0 || !atHand(stream, call) {
			return
		}
		g := &guess{forecast: f, call: call, request: s.request(stream, now)}
		g.ready.Add(1)
		f.guesses = append(f.guesses, g)
		if f.asked <- g; e.forecast != f {
			e.forecast = f
			e.forecasts <- f // which has room, since all guesses of the last one were awaited
		}
	}
}

func atHand(stream store.Stream, call *Call) bool {
	folded := stream.Snapshot.Position == stream.Head && stream.Snapshot.Code == call.Endpoint.Module.Hash
	return stream.Version == 0 || folded && stream.Kept.Slot == 0
}

// decide makes the guesses, each on the state that those before it lead to.
func (f *forecast) decide(all *Shards) {
	latest, budget := map[store.Key]*guess{}, forecastBytes
	for g := range f.asked {
		if budget > 0 && !f.ended.Load() {
			key := keyOf(g.call.Target)
			if before := latest[key]; before != nil {
				g.request.Version, g.request.State = before.request.Version+int64(len(before.decision.Facts)), before.decision.State
			}
			g.decision, g.err = all.decide(g.call, &g.request)
			if g.err == nil && len(g.decision.Facts) > 0 {
				latest[key] = g
			}
			budget -= g.weight()
		}
		g.ready.Done()
	}
}

// weight is the memory that a guess holds. One whose state stayed in the guest uses up the forecast.
func (g *guess) weight() int {
	if g.err != nil {
		return len(g.err.Error())
	}
	if g.decision.Kept.Slot != 0 {
		return forecastBytes
	}
	size := len(g.decision.State) + len(g.decision.Result)
	for i := range g.decision.Facts {
		size += catalog.FactBytes(&g.decision.Facts[i])
	}
	return size
}

// covers reports whether the forecast reaches a call. f may be nil.
func (f *forecast) covers(index int) bool { return f != nil && index < f.first+len(f.guesses) }

// await returns the guess for a call, or nil. Awaiting each in turn keeps a wait within one command's time.
func (f *forecast) await(index int) *guess {
	if !f.covers(index) {
		return nil
	}
	g := f.guesses[index-f.first]
	if g != nil {
		g.ready.Wait()
	}
	return g
}

// end spares the guesses that are not made yet. f may be nil.
func (f *forecast) end() {
	if f != nil {
		f.ended.Store(true)
	}
}

// answers reports whether g stands for request. If the time mattered, it puts
// the guess's into request, provided that is no earlier than floor. g may be nil.
func (g *guess) answers(request *app.Request, floor int64) bool {
	if g == nil || g.decision == nil && g.err == nil {
		return false
	}
	guessed := &g.request
	hit := guessed.Version == request.Version && guessed.MayKeep == request.MayKeep && bytes.Equal(guessed.State, request.State)
	if timely := floor <= guessed.Time && guessed.Time <= request.Time; hit && timely {
		request.Time = guessed.Time
	} else if g.err != nil || g.decision.ReadTime {
		hit = false
	}
	if f := g.forecast; hit {
		f.lead++
	} else if f.lead--; f.lead < -sparedMisses {
		f.end()
	}
	return hit
}
