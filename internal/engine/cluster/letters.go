package cluster

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// lettersPrefix starts the keys of the wake index that count a tenant's open letters.
const lettersPrefix = "letters."

// NoteLetters implements reactions.WakeIndex. If it fails, the next look at the tenant notes it again.
func (c *Cluster) NoteLetters(tenant string, open int64) {
	c.wakeIndex.mu.Lock()
	noted := c.wakeIndex.letters[tenant]
	if c.wakeIndex.letters[tenant] = open; open == 0 {
		delete(c.wakeIndex.letters, tenant)
	}
	c.wakeIndex.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, requestTime)
	defer cancel()
	if open == 0 && noted != 0 {
		_ = c.wakes.Purge(ctx, lettersPrefix+tenant, jetstream.PurgeTTL(time.Hour))
	} else if open != noted {
		_, _ = c.wakes.PutString(ctx, lettersPrefix+tenant, strconv.FormatInt(open, 10))
	}
}

// Letters implements node.Index.
func (c *Cluster) Letters() map[string]int64 {
	c.wakeIndex.mu.Lock()
	defer c.wakeIndex.mu.Unlock()
	return maps.Clone(c.wakeIndex.letters)
}
