package node

import (
	"sync"
	"sync/atomic"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/sqlitewriter"
)

// Index is the wake index: what is known of tenants without waking them.
type Index interface {
	reactions.WakeIndex
	DueTenants
	// Letters counts the open dead letters of each tenant that has any.
	Letters() map[string]int64
}

// awake stands in for the due time of a tenant that is awake, and so has an alarm of its own.
const awake = -1

// localIndex is the Index of a node without a cluster, in the node's database.
type localIndex struct {
	db      *sqlitewriter.Shared
	config  *Config
	changed Signal
	// next is the earliest due time, as TakeDue last found it.
	next atomic.Int64
	// checked is unset at the start and when the clock is set back, until TakeDue has
	// made due the tenants that fell asleep at a time which is now in the future.
	checked atomic.Bool

	// No tenant is taken while mu is held.
	mu sync.Mutex
	// missed holds the tenants that the database may have as awake although they
	// were not woken, with the time to try again. The next TakeDue stores them.
	missed map[string]int64
}

func setWake(db *sqlitewriter.Writer, tenant string, due int64, failing bool) {
	if due == store.Never {
		db.Write(`DELETE FROM wake WHERE tenant = ?`).Text(tenant).Run()
		return
	}
	db.Write(`INSERT INTO wake (tenant, due, failing) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET due = excluded.due, failing = excluded.failing
		WHERE due != excluded.due OR failing != excluded.failing`).Text(tenant).Int(due).Bool(failing).Run()
}

func (w *localIndex) Awake(tenant string) error {
	return w.db.Do(func(db *sqlitewriter.Writer) { setWake(db, tenant, awake, false) })
}

func (w *localIndex) Asleep(tenant string, due int64, failing bool) error {
	due = max(due, 0)
	now := w.config.Clock.Now()
	err := w.db.Do(func(db *sqlitewriter.Writer) {
		setWake(db, tenant, due, failing)
		db.Write(`UPDATE wake SET since = ? WHERE tenant = ?`).Int(now).Text(tenant).Run()
	})
	if due < w.next.Load() {
		w.changed.Raise()
	}
	return err
}

func (w *localIndex) Abandoned(tenant string) { _ = w.Asleep(tenant, 0, false) }

func (w *localIndex) NoteLetters(tenant string, open int64) {
	_ = w.db.Do(func(db *sqlitewriter.Writer) { // after a failure, the tenant's next report corrects it
		switch {
		case db.Read(`SELECT open FROM letters WHERE tenant = ?`).Text(tenant).Scalar() == open:
		case open == 0:
			db.Write(`DELETE FROM letters WHERE tenant = ?`).Text(tenant).Run()
		default:
			db.Write(`REPLACE INTO letters VALUES (?, ?)`).Text(tenant).Int(open).Run()
		}
	})
}

func (w *localIndex) Letters() map[string]int64 {
	letters := map[string]int64{}
	_ = w.db.Do(func(db *sqlitewriter.Writer) {
		for row := range db.Read(`SELECT tenant, open FROM letters`).Rows() {
			tenant := row.Text()
			letters[tenant] = row.Int()
		}
	})
	return letters
}

func (w *localIndex) TakeDue(now int64, limit int) (tenants []string, next int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Until the next time is known, any tenant that falls asleep may be the next.
	next = store.Never
	w.next.Store(next)
	checked := w.checked.Swap(true)
	err = w.db.Do(func(db *sqlitewriter.Writer) {
		for tenant, due := range w.missed {
			setWake(db, tenant, due, false)
			db.Write(`UPDATE wake SET since = ? WHERE tenant = ?`).Int(due).Text(tenant).Run()
		}
		if !checked {
			db.Write(`UPDATE wake SET due = 0 WHERE due > 0 AND since > ?`).Int(w.config.Clock.Now() + clock.Tolerance).Run()
		}
		for row := range db.Read(`SELECT due, tenant FROM wake WHERE due >= 0 ORDER BY due LIMIT ?`).Int(int64(limit)).Rows() {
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
	w.next.Store(next)
	return tenants, next, nil
}

func (w *localIndex) PutBack(tenant string, cause error) {
	if app.CodeOf(cause) == app.NotFound && w.Asleep(tenant, store.Never, false) == nil {
		return // its file was removed
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.missed[tenant] = w.config.Clock.Now() + w.config.Limits.IdleTime.Microseconds()
	w.changed.Raise()
}

func (w *localIndex) ClockSetBack() {
	w.checked.Store(false)
	w.changed.Raise()
}

func (w *localIndex) Changed() Signal { return w.changed }

// wakeAll makes every tenant due, in the caller's transaction.
func (w *localIndex) wakeAll(db *sqlitewriter.Writer) {
	names, err := TenantsFolder(w.config.Dir).Names()
	db.Fail(err)
	for _, name := range names {
		setWake(db, name, 0, false)
	}
}
