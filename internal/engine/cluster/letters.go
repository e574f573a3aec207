package cluster

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// lettersPrefix starts the keys of the wake index that count a tenant's open dead letters.
const lettersPrefix = "letters."

// NoteLetters implements reactions.WakeIndex. A write that fails is made up for when the tenant next reports its count.
func (w *wakeIndex) NoteLetters(tenant string, open int64) {
	w.mu.Lock()
	noted := w.letters[tenant]
	if w.letters[tenant] = open; open == 0 {
		delete(w.letters, tenant)
	}
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(w.ctx, requestTime)
	defer cancel()
	if open == 0 && noted != 0 {
		_ = w.bucket.Purge(ctx, lettersPrefix+tenant, jetstream.PurgeTTL(time.Hour))
	} else if open != noted {
		_, _ = w.bucket.PutString(ctx, lettersPrefix+tenant, strconv.FormatInt(open, 10))
	}
}

// Letters implements node.Index.
func (w *wakeIndex) Letters() map[string]int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.letters)
}
