package shard

import (
	"slices"
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/storage/store"
)

// Sequence is commands and transactions for one tenant, to run in order. Each succeeds or fails by itself.
type Sequence struct {
	Calls   []*Call
	StopsAt Stop
	// Bookmark names a mark that commits with the commands and holds the last
	// Line that ran. Calls up to it are skipped, and count as replayed.
	Bookmark string
	// MaxReplyBytes, if set, ends the sequence early once its results hold so much.
	// The calls that are left get no result, and may be handed in again.
	MaxReplyBytes int
	// Transactor must be set if a call is for a transaction.
	Transactor Transactor
}

// Stop says which failures end a sequence. The later calls then get the same error without running.
type Stop int

// The zero Stop lets a sequence go on after any failure.
const (
	// AtEnvironmental stops at a failure of storage, load or ownership.
	AtEnvironmental Stop = iota + 1
	// AtTransient stops at any failure but a refusal, which a repeat would only get again.
	AtTransient
)

// Stops reports whether a call's error ends the sequence.
func (q *Sequence) Stops(err error) bool {
	if err == nil {
		return false
	}
	return q.StopsAt == AtEnvironmental && app.CodeOf(err).Environmental() || q.StopsAt == AtTransient && !app.CodeOf(err).Refusal()
}

// Fail returns the results of a sequence whose calls all fail with err.
func (q *Sequence) Fail(err error) []Result {
	return slices.Repeat([]Result{{Err: err}}, len(q.Calls))
}

// Execute runs a sequence, and returns the calls' results in order once they are durable. era is as for DoSince.
func (all *Shards) Execute(era int64, tenant string, from Origin, sequence Sequence) []Result {
	e := &execution{Sequence: sequence, era: era, creates: from == Writer, done: make(chan struct{})}
	e.results = make([]Result, 0, len(e.Calls))
	began := time.Now()
	if err := all.submit(tenant, from, e); err != nil {
		e.failRest(err)
	} else {
		<-e.done
		e.forecast.end()
		e.guessers.Wait()
	}
	took := time.Since(began)
	for i := range e.results {
		all.config.Meter.Command(observe.Code(e.results[i].Err), took)
	}
	return e.results
}

// execution is the job that runs a Sequence, which may take several turns.
type execution struct {
	Sequence
	era     int64
	creates bool
	// results has one for each call so far. The first settled of them are final, and the rest await this turn's commit.
	results []Result
	settled int
	// replyBytes counts what the results hold.
	replyBytes int
	// queued is set while the job will be run again, and waiting while it is among the turn's waiters.
	queued, waiting bool
	done            chan struct{}

	// forecast is nil unless the sequence is long. guessers waits for the goroutines of its forecasts.
	forecast *forecast
	guessers sync.WaitGroup
}

// next returns the call to run next, or nil if the sequence has ended.
func (e *execution) next() *Call {
	if len(e.results) == len(e.Calls) || e.MaxReplyBytes > 0 && e.replyBytes >= e.MaxReplyBytes {
		return nil
	}
	return e.Calls[len(e.results)]
}

func (e *execution) add(result Result) {
	e.results = append(e.results, result)
	if e.replyBytes += result.Reply.size(); result.Err != nil {
		failure := app.AsError(result.Err, app.Unavailable)
		e.replyBytes += len(failure.Message) + len(failure.Stack) + len(failure.FirstReply)
	}
}

func (e *execution) failRest(err error) {
	for len(e.results) < len(e.Calls) {
		e.results = append(e.results, Result{Err: err})
	}
}

func (e *execution) run(s *Shard) {
	e.queued, s.answering = false, true
	if !e.waiting {
		e.waiting, s.waiters = true, append(s.waiters, e)
	}
	if err := s.admit(e.era); err != nil {
		e.failRest(err)
		return
	}
	if e.creates && s.store == nil && s.failure == nil {
		var exists bool
		if exists, s.failure = s.all.Exists(s.tenant); !exists && s.failure == nil {
			e.dryRun(s)
		}
	}
	if e.next() == nil {
		return
	}
	if err := s.open(e.creates); err != nil {
		e.failRest(err)
		return
	}
	var bookmark int64
	if e.Bookmark != "" {
		bookmark = s.store.Mark(e.Bookmark)
	}
	first := len(e.results)
	if line := e.advance(s, bookmark); line > bookmark {
		s.Append(progress(e.Bookmark, bookmark, line, e.Calls[first:], e.results[first:]))
	}
}

// advance runs calls until the turn is over or one must wait for its stream, and returns the new bookmark.
func (e *execution) advance(s *Shard, bookmark int64) int64 {
	e.foresee(s, bookmark)
	for first, call := len(e.results), e.next(); call != nil; call = e.next() {
		if i := len(e.results); i > first && s.turnIsOver() || e.forecast.await(i) && s.turnIsOver() {
			e.queued = true
			s.mailbox.Post(e)
			break
		}
		if e.passed(call, bookmark) {
			result := Result{Err: call.Refused, Replayed: true}
			if result.Err == nil && s.store.Mark(failureMark(e.Bookmark, call.Line)) != 0 {
				result.Err = errFailedEarlier
			}
			e.results = append(e.results, result)
			continue
		}
		result, parked := s.execute(call, e)
		if e.queued = parked; parked {
			break
		}
		if e.add(result); e.Stops(result.Err) {
			e.failRest(result.Err)
			break
		}
		if e.Bookmark == "" {
			continue
		}
		if bookmark = call.Line; result.Err != nil {
			s.Append(&store.Batch{Marks: []store.Mark{{Name: failureMark(e.Bookmark, call.Line), Value: 1}}})
		}
	}
	return bookmark
}

// passed reports whether call ran in an earlier run of an import.
func (e *execution) passed(call *Call, bookmark int64) bool {
	return e.Bookmark != "" && call.Line <= bookmark
}

// dryRun answers calls to a tenant that does not exist for as long as they
// would write nothing, so that a mistake or a rejection creates no tenant.
func (e *execution) dryRun(s *Shard) {
	for call := e.next(); call != nil; call = e.next() {
		if call.Once.ForGood() {
			return // even a refusal gets a receipt
		}
		if call.Refused != nil {
			e.add(Result{Err: call.Refused})
			continue
		}
		if call.Target.IsOperation() {
			// A transaction needs the file, so only its payload can be tried.
			if err := call.Endpoint.Validate(call.Target, call.Payload); app.CodeOf(err) == app.Invalid {
				e.add(Result{Err: err})
				continue
			}
			return
		}
		decision, err := s.all.decide(call, &app.Request{Time: s.all.config.Clock.Now()})
		switch {
		case err == nil && len(decision.Facts) > 0 || e.Stops(err):
			return
		case err != nil:
			e.add(Result{Err: err})
		default:
			e.add(Result{Reply: commandReply(0, 0, decision)})
		}
	}
	s.mailbox.SleepSoon()
}

func (e *execution) committed(err error) {
	if err != nil {
		// The rest fails too: it must not overtake calls that may have to be repeated.
		e.results = e.results[:e.settled]
		e.failRest(err)
	}
	e.settled, e.waiting = len(e.results), false
	if !e.queued {
		close(e.done)
	}
}
