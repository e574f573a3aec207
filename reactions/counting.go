package reactions

import (
	"time"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// countInterval bounds how often a busy tenant counts its pending work.
const countInterval = time.Second

// counter keeps a tenant's share of the node's backlog, and its number of open dead letters, up to date.
type counter struct {
	scope
	// pending is what the tenant has added to the backlog.
	pending int64
	// A change to the tasks sets countWaits. After countInterval that gives way to countDue.
	countWaits, countDue bool
	lettersChanged       bool
}

// Backlog is the pending work of the awake tenants, as of about a second ago.
func (e *Engine) Backlog() int64 { return e.backlog.Load() }

func (c *counter) countSoon() {
	if !c.countWaits {
		c.countWaits = true
		time.AfterFunc(countInterval, func() { c.shard.Nudge(func() { c.countWaits, c.countDue = false, true }) })
	}
}

func (c *counter) count() {
	db := c.shard.Store()
	if c.countDue {
		c.notePending(db.CountPending(c.shard.Now()))
	}
	if c.lettersChanged {
		c.engine.countLetters(c.shard)
	}
	c.countDue, c.lettersChanged = false, false
}

func (c *counter) notePending(count int64) {
	c.engine.backlog.Add(count - c.pending)
	c.pending = count
}

// changesLetterCount is false for storing or removing an intent, which every operation that calls does.
func changesLetterCount(l *store.Letter) bool {
	return l.Error != unfinished || l.Intent == "" && l.Status != ""
}

// countLetters leaves out the intents of operations that are running.
func (e *Engine) countLetters(s *shard.Shard) int64 {
	db := s.Store()
	count := db.CountLetters(open)
	inFlight := e.operations.all()
	for i := 0; i < len(inFlight) && count > 0; i++ {
		if intent := db.Intent(hexID(inFlight[i])); intent != nil && intent.Status == open {
			count--
		}
	}
	if db.Err() == nil {
		e.wake.NoteLetters(s.Tenant(), count)
	}
	return count
}
