package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
)

const (
	// laneWait is how long ingest waits for a slow tenant before it goes on with the others.
	laneWait = time.Second
	// maxLanePause bounds the pause between tries of a tenant that is unavailable.
	maxLanePause = 2 * time.Second
	// maxRedeliveryDelay stays within JetStream's two minutes of deduplication, so that a command which is refused twice is listed once.
	maxRedeliveryDelay = time.Minute
)

// lanes keeps each tenant's commands in order, whichever way deliveries come.
//
// Every message up to the sequence seen is either finished, or belongs to a
// tenant that has a lane and is at or after that lane's next. A lane that cannot
// keep up holds no backlog: its deliveries go back to NATS, and it reads the
// commands from the stream when it can. That is also how deliveries are made up
// for that were lost, or that went to another node.
type lanes struct {
	in     *Ingest
	stream jetstream.Stream

	mu       sync.Mutex
	seen     uint64
	byTenant map[string]*lane
}

// lane is a tenant whose commands are being applied. Its fields belong to lanes.mu.
type lane struct {
	// next is the sequence before which all the tenant's commands are finished.
	next uint64
	// behind means that the stream may have commands up to lanes.seen that the lane was not given.
	behind bool
	began  time.Time
}

// newLanes begins after a sequence up to which all messages are finished.
func newLanes(in *Ingest, stream jetstream.Stream, finished uint64) *lanes {
	return &lanes{in: in, stream: stream, seen: finished, byTenant: map[string]*lane{}}
}

// dispatch has deliveries applied. Only one goroutine calls it and backfill.
func (all *lanes) dispatch(ctx context.Context, commands []*command) error {
	slices.SortFunc(commands, func(a, b *command) int { return cmp.Compare(a.sequence, b.sequence) })
	seen := all.seen
	for _, c := range commands {
		if c.sequence > seen+1 {
			for _, c := range commands {
				_ = c.delivery.NakWithDelay(laneWait)
			}
			return all.backfill(ctx, commands[len(commands)-1].sequence)
		}
		seen = max(seen, c.sequence)
	}
	work := map[string][]*command{}
	var returned []func() error
	all.mu.Lock()
	for _, c := range commands {
		switch l := all.byTenant[c.tenant]; {
		case l == nil:
			work[c.tenant] = append(work[c.tenant], c)
		case c.redelivered && c.sequence < l.next:
			returned = append(returned, c.delivery.Ack)
		default:
			l.behind = true
			delay := min(max(time.Since(l.began), laneWait), maxRedeliveryDelay)
			returned = append(returned, func() error { return c.delivery.NakWithDelay(delay) })
		}
	}
	started := make(chan struct{}, len(work))
	for tenant, commands := range work {
		all.start(ctx, tenant, &lane{next: commands[0].sequence}, commands, started)
	}
	all.seen = seen
	all.mu.Unlock()
	for _, answer := range returned {
		_ = answer() // else it comes again
	}
	awaitLanes(ctx, started, len(work))
	return nil
}

// backfill has the messages up to a sequence read from the stream, since some of them did not come here.
func (all *lanes) backfill(ctx context.Context, through uint64) error {
	if through <= all.seen {
		return nil
	}
	info, err := all.stream.Info(ctx, jetstream.WithSubjectFilter(commandsSubject+">"))
	if err != nil {
		return err
	}
	started, count := make(chan struct{}, len(info.State.Subjects)), 0
	all.mu.Lock()
	for subject := range info.State.Subjects {
		tenant := strings.TrimPrefix(subject, commandsSubject)
		if l := all.byTenant[tenant]; l != nil {
			l.behind = true
		} else {
			all.start(ctx, tenant, &lane{next: all.seen + 1, behind: true}, nil, started)
			count++
		}
	}
	all.seen = through
	all.mu.Unlock()
	awaitLanes(ctx, started, count)
	return nil
}

// start runs a lane, and sends on started when that first has to wait, or else when it ends. The caller holds mu.
func (all *lanes) start(ctx context.Context, tenant string, l *lane, commands []*command, started chan<- struct{}) {
	l.began, all.byTenant[tenant] = time.Now(), l
	all.in.applying.Go(func() {
		signal := sync.OnceFunc(func() { started <- struct{}{} })
		defer signal()
		all.run(ctx, tenant, l, commands, signal)
	})
}

// awaitLanes delays the next pull until the new lanes have ended or are waiting. Commands
// for a lane that still runs must be read from the stream again, which is slower.
func awaitLanes(ctx context.Context, started <-chan struct{}, count int) {
	ctx, cancel := context.WithTimeout(ctx, laneWait)
	defer cancel()
	for range count {
		select {
		case <-started:
		case <-ctx.Done():
		}
	}
}

// run applies commands, and then whatever the lane is behind by.
func (all *lanes) run(ctx context.Context, tenant string, l *lane, commands []*command, waiting func()) {
	// tries counts the failures in a row of the first command, and failures those of its handler.
	for tries, failures, whole := 0, 0, true; ctx.Err() == nil; {
		var finished int
		var err error
		if len(commands) > 0 {
			err = panics.Try(all.in.log, tenant, func() (err error) {
				finished, err = all.in.apply(ctx, commands, failures)
				return err
			})
		}
		if finished > 0 {
			tries, failures = 0, 0
		}
		from, to, more := all.advance(tenant, l, commands[:finished], !whole || finished < len(commands))
		if !more {
			return
		}
		count := pullMessages
		if unread := len(commands) == 0 && !whole; err != nil || unread {
			wait := retryPause
			if code := app.CodeOf(err); code != "" && !code.Environmental() {
				failures++
			} else if wait = min(retryPause*time.Duration(tries+1), maxLanePause); tries == 0 && err != nil && ctx.Err() == nil {
				all.in.log.Warn("a tenant's commands from NATS wait", "tenant", tenant, "error", err)
			}
			tries, count = tries+1, 1
			waiting()
			pause(ctx, wait)
		}
		commands, whole = all.in.readCommands(ctx, all.stream, tenant, from, to, count)
	}
}

// advance moves a lane past finished commands. It returns the sequences between which more may be, or ends the lane.
func (all *lanes) advance(tenant string, l *lane, finished []*command, unfinished bool) (from, to uint64, more bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(finished) > 0 {
		l.next = finished[len(finished)-1].sequence + 1
	}
	if more, l.behind = l.behind || unfinished, false; !more {
		delete(all.byTenant, tenant)
	}
	return l.next, all.seen, more
}
