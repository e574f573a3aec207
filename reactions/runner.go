package reactions

import (
	"context"
	"maps"

	"github.com/actord/actord/internal/storage/store"
)

// runner claims a tenant's tasks when they are due, and starts their attempts once the claims are durable.
type runner struct {
	scope
	// ctx is that of the attempts. It ends when the tenant moves to another node.
	ctx    context.Context
	cancel context.CancelFunc
	// leaving stops new claims, since the tenant is about to move.
	leaving bool
	// movedTasks says that this turn has changed when tasks are due, so that the next may find others.
	movedTasks bool

	// claims holds all that are in progress, by number, and uncommitted those that this turn has made.
	claims      map[int64]*claim
	uncommitted []*claim
	// pools and waiting are by queue. A queue waits while the node has no slot for it.
	pools   map[string]*pool
	waiting map[string]*slotRequest
}

func newRunner(in scope) *runner {
	r := &runner{scope: in, claims: map[int64]*claim{}, pools: map[string]*pool{}, waiting: map[string]*slotRequest{}}
	r.ctx, r.cancel = context.WithCancel(in.engine.ctx)
	return r
}

func (r *runner) busy() bool { return len(r.claims) > 0 || len(r.waiting) > 0 }

// claimDue claims the due tasks that there is room for. It returns false if it left that to the next turn.
func (r *runner) claimDue(now int64) bool {
	if r.movedTasks = orderTimers(r.shard, now); r.movedTasks {
		r.poke()
		return false
	}
	var dueQueues map[string]bool
	for queue, due := range r.shard.Store().Queues() {
		if due <= now {
			if dueQueues == nil {
				dueQueues = map[string]bool{}
			}
			dueQueues[queue] = r.pool(queue).room() > 0 && !r.leaving
		}
	}
	r.stopWaiting(dueQueues)
	for queue, hasRoom := range dueQueues {
		if hasRoom {
			r.claimFrom(queue, now)
		}
	}
	if len(r.uncommitted) == 0 {
		return true
	}
	for queue, due := range r.shard.Store().Queues() {
		if due <= now && r.waiting[queue] == nil && r.pool(queue).room() > 0 {
			r.poke()
		}
	}
	return true
}

// stopWaiting withdraws the requests for slots of all queues but those to keep.
func (r *runner) stopWaiting(keep map[string]bool) {
	maps.DeleteFunc(r.waiting, func(queue string, request *slotRequest) bool {
		if !keep[queue] {
			r.engine.slots.withdraw(request)
		}
		return !keep[queue]
	})
}

func (r *runner) takeSlots(queue string) int {
	slots, tenant, want := r.engine.slots, r.shard.Tenant(), r.pool(queue).room()
	if request := r.waiting[queue]; request != nil {
		if !slots.granted(request) {
			return 0
		}
		delete(r.waiting, queue)
		n, _ := slots.take(tenant, queue, want-1, nil)
		return n + 1
	}
	n, request := slots.take(tenant, queue, want, r.poke)
	if request != nil {
		r.waiting[queue] = request
	}
	return n
}

func (r *runner) claimFrom(queue string, now int64) {
	e, tenant := r.engine, r.shard.Tenant()
	slots := r.takeSlots(queue)
	if slots == 0 || !e.enter(slots) {
		e.slots.give(tenant, queue, slots)
		return
	}
	var batch, later store.Batch
	for _, task := range r.shard.Store().TakeDue(queue, now, slots) {
		if due := replanned(task, now); due > now {
			putOff(task, due, &later)
		} else {
			batch.Tasks = append(batch.Tasks, task)
		}
	}
	if len(later.Tasks) > 0 {
		r.shard.Append(&later)
		r.movedTasks = true
		r.poke()
	}
	e.slots.give(tenant, queue, slots-len(batch.Tasks))
	e.running.Add(len(batch.Tasks) - slots)
	for _, task := range batch.Tasks {
		task.State, task.Holder, task.Claim = store.Claimed, e.holder, e.claims.Add(1)
		// No later event may get a time before a moment that has fired.
		batch.Clock = max(batch.Clock, min(task.At, now))
		c := r.newClaim(task)
		r.pool(queue).join(c)
		r.claims[task.Claim] = c
		r.uncommitted = append(r.uncommitted, c)
	}
	r.shard.Append(&batch)
}

// startClaims lets the turn's claims run, or drops them if its commit failed.
func (r *runner) startClaims(commitErr error) {
	for _, c := range r.uncommitted {
		if commitErr == nil {
			r.pool(c.queue).admit(c)
		} else {
			c.drop()
			r.engine.running.Done()
		}
	}
	clear(r.uncommitted)
	r.uncommitted = r.uncommitted[:0]
}
