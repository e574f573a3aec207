package node

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

const (
	// awake is the due time of a tenant that looks after its own work.
	awake = -1
	// wakeGroup bounds the tenants that are woken at once.
	wakeGroup = 32
	// failurePause is the wait after the index could not be read or written.
	failurePause = time.Second
)

// waker wakes sleeping tenants when their work is due, with one timer for all.
// It implements reactions.WakeIndex.
type waker struct {
	node    *Node
	signal  chan struct{}
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// next is the time that the timer is set for.
	next atomic.Int64
	// checked is unset at the start and when the clock is set back, until the index was searched for due times in doubt.
	checked atomic.Bool

	mu          sync.Mutex
	cancelAlarm func()
	// missed holds the tenants that the index may have as awake although they
	// were not woken, with the time to try again. The index is told when it can be.
	missed map[string]int64
}

func newWaker(n *Node) *waker {
	w := &waker{node: n, signal: make(chan struct{}, 1), cancelAlarm: func() {}, missed: map[string]int64{}}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w
}

func setWake(db *sqlitewriter.Writer, tenant string, due int64, failing bool) {
	if due == store.Never {
		db.Write(`DELETE FROM wake WHERE tenant = ?`).Text(tenant).Run()
		return
	}
	db.Write(`INSERT INTO wake (tenant, due, failing) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET due = excluded.due, failing = excluded.failing
		WHERE due != excluded.due OR failing != excluded.failing`).Text(tenant).Int(due).Bool(failing).Run()
}

func (w *waker) Awake(tenant string) error {
	return w.node.db.Do(func(db *sqlitewriter.Writer) { setWake(db, tenant, awake, false) })
}

func (w *waker) Asleep(tenant string, due int64, failing bool) error {
	due = max(due, 0)
	now := w.node.Config.Clock.Now()
	err := w.node.db.Do(func(db *sqlitewriter.Writer) {
		setWake(db, tenant, due, failing)
		db.Write(`UPDATE wake SET since = ? WHERE tenant = ?`).Int(now).Text(tenant).Run()
	})
	if due < w.next.Load() {
		w.kick()
	}
	return err
}

func (w *waker) Abandoned(tenant string) { _ = w.Asleep(tenant, 0, false) }

func (w *waker) NoteLetters(tenant string, open int64) {
	_ = w.node.db.Do(func(db *sqlitewriter.Writer) { // the next look at the tenant notes it again
		switch {
		case db.Read(`SELECT open FROM letters WHERE tenant = ?`).Text(tenant).Scalar() == open:
		case open == 0:
			db.Write(`DELETE FROM letters WHERE tenant = ?`).Text(tenant).Run()
		default:
			db.Write(`REPLACE INTO letters VALUES (?, ?)`).Text(tenant).Int(open).Run()
		}
	})
}

func (w *waker) Letters() map[string]int64 {
	letters := map[string]int64{}
	_ = w.node.db.Do(func(db *sqlitewriter.Writer) {
		for row := range db.Read(`SELECT tenant, open FROM letters`).Rows() {
			tenant := row.Text()
			letters[tenant] = row.Int()
		}
	})
	return letters
}

func (w *waker) kick() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

func (w *waker) start() {
	stopWatching := w.node.Config.Clock.OnSetBack(func() {
		w.checked.Store(false)
		w.kick()
	})
	w.running.Go(func() {
		defer stopWatching()
		for {
			if err := w.wakeDue(); err != nil {
				w.node.Config.Log.Error("waking tenants failed", "error", err)
			}
			select {
			case <-w.signal:
			case <-w.ctx.Done():
				return
			}
		}
	})
}

func (w *waker) stop() {
	w.cancel()
	w.running.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancelAlarm()
}

// wakeDue wakes all tenants that are due, and sets the timer for the next.
func (w *waker) wakeDue() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	clock := w.node.Config.Clock
	// The old alarm stays until the new one is set, so that a test's clock never passes the moment unseen.
	defer w.cancelAlarm()
	w.cancelAlarm = func() {}
	for w.ctx.Err() == nil {
		// Until the next time is known, any tenant that falls asleep may be the next.
		w.next.Store(store.Never)
		tenants, next, err := w.takeDue(clock.Now())
		if err != nil {
			w.cancelAlarm = clock.After(failurePause, w.kick)
			return err
		}
		if len(tenants) == 0 {
			if w.next.Store(next); next != store.Never {
				w.cancelAlarm = clock.At(next, w.kick)
			}
			break
		}
		var waking sync.WaitGroup
		failed := make([]bool, len(tenants))
		for i, tenant := range tenants {
			waking.Go(func() { failed[i] = w.wake(tenant) != nil })
		}
		waking.Wait()
		for i, tenant := range tenants {
			if failed[i] {
				w.missed[tenant] = clock.Now() + w.node.Config.Limits.IdleTime.Microseconds()
			}
		}
	}
	return nil
}

func (w *waker) takeDue(now int64) (tenants []string, next int64, err error) {
	next = store.Never
	checked := w.checked.Swap(true)
	err = w.node.db.Do(func(db *sqlitewriter.Writer) {
		for tenant, due := range w.missed {
			setWake(db, tenant, due, false)
			db.Write(`UPDATE wake SET since = ? WHERE tenant = ?`).Int(due).Text(tenant).Run()
		}
		if !checked {
			db.Write(`UPDATE wake SET due = 0 WHERE due > 0 AND since > ?`).Int(w.node.Config.Clock.Now() + clock.Tolerance).Run()
		}
		for row := range db.Read(`SELECT due, tenant FROM wake WHERE due >= 0 ORDER BY due LIMIT ?`).Int(wakeGroup).Rows() {
			if next = row.Int(); next > now {
				break
			}
			tenants = append(tenants, row.Text())
		}
		for _, tenant := range tenants {
			setWake(db, tenant, awake, false)
		}
	})
	if err != nil {
		w.checked.Store(false)
		// A commit that failed may be in the file all the same.
		for _, tenant := range tenants {
			w.missed[tenant] = 0
		}
		return nil, next, err
	}
	clear(w.missed)
	return tenants, next, nil
}

func (w *waker) wake(tenant string) error {
	err := w.node.Wake(tenant)
	if app.CodeOf(err) == app.NotFound {
		return w.Asleep(tenant, store.Never, false) // its file was removed
	}
	return err
}
