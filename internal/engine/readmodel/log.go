package readmodel

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// SQLite reuses a file's write-ahead log only at a moment when nobody reads from
// it. Queries that overlap leave no such moment, so once the log is long, new
// queries wait for those that are running. Commands never do.

const (
	logCheckPause = 100 * time.Millisecond
	// pinnedLogPause spares queries the wait while something else holds the log, as a backup does.
	pinnedLogPause = 5 * time.Second
)

var processStart = time.Now()

// logWatch keeps one file's log short.
type logWatch struct {
	// reading is shared by the queries that are running.
	reading sync.RWMutex
	// nextCheck counts from processStart.
	nextCheck atomic.Int64
}

// beginReading returns how long the query had to wait, which does not count against its time.
func (t *tenant) beginReading() (waited time.Duration) {
	began := time.Since(processStart)
	due := t.log.nextCheck.Load()
	if int64(began) >= due && t.log.nextCheck.CompareAndSwap(due, int64(began+logCheckPause)) {
		t.shortenLog()
	}
	t.log.reading.RLock()
	return time.Since(processStart) - began
}

func (t *tenant) endReading() { t.log.reading.RUnlock() }

func (t *tenant) shortenLog() {
	path := t.models.shards.Path(t.name)
	if !sqlitewriter.LogIsLong(path) {
		return
	}
	t.log.reading.Lock()
	defer t.log.reading.Unlock()
	// A failure of the file is the actor's to report.
	_ = t.derive(func(db store.Derived) error {
		if sqlitewriter.LogIsLong(path) && !db.EmptyLog() {
			t.log.nextCheck.Store(int64(time.Since(processStart) + pinnedLogPause))
		}
		return nil
	})
}
