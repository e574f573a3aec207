package shard

import (
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/observe"
	"github.com/actord/actord/internal/storage/store"
)

// Sequence is commands for one tenant, each of its own, to run in order.
type Sequence struct {
	Calls   []*Call
	StopsAt Stop
	// Bookmark names a mark that commits with the commands and holds the last
	// Line that ran. Calls up to it are skipped, and count as replayed.
	Bookmark string
	// MaxReplyBytes, if set, postpones the rest once the outcomes hold so much.
	MaxReplyBytes int
}

// Stop picks the failures that all later calls of a sequence then share, unrun.
type Stop int

// The zero Stop picks none.
const (
	AtEnvironmental Stop = iota + 1
	AtTransient
)

// Stops reports whether a call's error ends the sequence.
func (q *Sequence) Stops(err error) bool {
	if err == nil {
		return false
	}
	return q.StopsAt == AtEnvironmental && app.CodeOf(err).Environmental() || q.StopsAt == AtTransient && !app.CodeOf(err).Refusal()
}

// Execute runs a sequence, and returns when each call has its Outcome. era is as for DoSince.
func (all *Shards) Execute(era int64, tenant string, from Origin, sequence Sequence) {
	e := &execution{Sequence: sequence, era: era, creates: from == Writer, done: make(chan struct{})}
	began := time.Now()
	if err := all.submit(tenant, from, e); err != nil {
		e.failRest(err)
	} else {
		<-e.done
		e.forecast.end()
		e.guessers.Wait()
	}
	took := time.Since(began)
	for _, call := range e.Calls {
		if !call.Postponed {
			all.config.Meter.Command(observe.Code(call.Err), took)
		}
	}
}

// execution is a Sequence on its way, which may take several turns.
type execution struct {
	Sequence
	era     int64
	creates bool
	// The calls before settled are final, and those before next await a commit.
	settled, next int
	// queued is set while the job will be run again.
	queued, waiting bool
	done            chan struct{}
	// replyBytes counts what the outcomes hold so far.
	replyBytes int

	forecast *forecast
	guessers sync.WaitGroup
}

func (e *execution) failRest(err error) {
	for _, call := range e.Calls[e.next:] {
		call.Outcome = Outcome{Err: err}
	}
	e.next = len(e.Calls)
}

func (e *execution) count(call *Call) {
	if e.replyBytes += len(call.Reply); call.Err != nil {
		failure := app.AsError(call.Err, app.Unavailable)
		e.replyBytes += len(failure.Message) + len(failure.Stack) + len(failure.FirstReply)
	}
}

// more reports whether there is a call to run, after postponing those past the limit on replies.
func (e *execution) more() bool {
	if e.MaxReplyBytes > 0 && e.replyBytes >= e.MaxReplyBytes {
		for ; e.next < len(e.Calls); e.next++ {
			e.Calls[e.next].Postponed = true
		}
	}
	return e.next < len(e.Calls)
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
			e.rehearse(s)
		}
	}
	if e.next == len(e.Calls) {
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
	first := e.next
	if line := e.advance(s, bookmark); line > bookmark {
		s.Append(progress(e.Bookmark, bookmark, line, e.Calls[first:e.next]))
	}
}

// advance runs calls until the turn or a gate stops it, and returns the new bookmark.
func (e *execution) advance(s *Shard, bookmark int64) int64 {
	e.foresee(s, bookmark)
	for first := e.next; e.more(); e.next++ {
		call := e.Calls[e.next]
		if e.next > first && s.turnIsOver() || e.forecast.await(e.next) && s.turnIsOver() {
			e.queued = true
			s.mailbox.Post(e)
			break
		}
		if e.passed(call, bookmark) {
			if call.Replayed = true; call.Err == nil && s.store.Mark(failureMark(e.Bookmark, call.Line)) != 0 {
				call.Err = errFailedEarlier
			}
			continue
		}
		if e.queued = !s.execute(call, e.forecast, e); e.queued {
			break
		}
		if e.count(call); e.Stops(call.Err) {
			e.failRest(call.Err)
			break
		}
		if e.Bookmark == "" {
			continue
		}
		if bookmark = call.Line; call.Err != nil {
			s.Append(&store.Batch{Marks: []store.Mark{{Name: failureMark(e.Bookmark, call.Line), Value: 1}}})
		}
	}
	return bookmark
}

func (e *execution) passed(call *Call, bookmark int64) bool {
	return e.Bookmark != "" && call.Line <= bookmark
}

// rehearse answers calls to a tenant that does not exist for as long as they
// would write nothing, so that a mistake or a rejection creates no tenant.
func (e *execution) rehearse(s *Shard) {
	for ; e.more(); e.next++ {
		call := e.Calls[e.next]
		if call.Once.ForGood() {
			return // even a refusal gets a receipt
		}
		if call.Err != nil {
			continue
		}
		decision, err := s.all.decide(call, &app.Request{Time: s.all.config.Clock.Now()})
		if err == nil && len(decision.Facts) > 0 || e.Stops(err) {
			return
		}
		if call.Err = err; err == nil {
			call.Reply = reply(0, 0, decision)
		}
		e.count(call)
	}
	s.mailbox.SleepSoon()
}

func (e *execution) committed(err error) {
	if err != nil {
		// The rest fails too: it must not overtake calls that may have to be repeated.
		e.next = e.settled
		e.failRest(err)
	}
	e.settled, e.waiting = e.next, false
	if !e.queued {
		close(e.done)
	}
}
