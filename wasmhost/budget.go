package wasmhost

import (
	"sync/atomic"

	"github.com/actord/actord/app"
)

// maxMappings keeps the process below Linux's default of 65,530 mapped areas, past
// which Go's own allocator would end it. A guest's mapping has two.
const maxMappings = 28_000

var errBudget = app.Errorf(app.Unavailable, "the node's memory budget for guests is used up")

// budget bounds the memory of all instances, and the number of their mappings.
type budget struct {
	bytes, mappings quota
}

func newBudget(totalBytes int, reclaim func() bool) *budget {
	return &budget{bytes: quota{total: int64(totalBytes), reclaim: reclaim}, mappings: quota{total: maxMappings, reclaim: reclaim}}
}

type quota struct {
	total int64
	used  atomic.Int64
	// reclaim closes an idle instance, if there is one.
	reclaim func() bool
}

// reserve leaves a quarter to guests that never wait, so that attempts stuck on
// a slow service cannot starve commands.
func (q *quota) reserve(amount int, waits bool) bool {
	limit := q.total
	if waits {
		limit -= q.total / 4
	}
	for q.used.Add(int64(amount)) > limit && amount > 0 {
		q.used.Add(-int64(amount))
		if !q.reclaim() {
			return false
		}
	}
	return true
}
