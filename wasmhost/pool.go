package wasmhost

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

// owner says which calls may use an instance without a reset. One without a
// tenant stands for the instances of its module that have just been reset.
type owner struct {
	module int64
	tenant string
	// waits keeps attempts, which may block on the outside, off the instances that hold commands' states.
	waits bool
}

// pool keeps idle instances.
type pool struct {
	idleTime time.Duration

	mu sync.Mutex
	// owned holds each owner's instances, the most recently used last.
	owned   map[owner][]*instance
	modules map[int64]*idleInstances
	sweeper *time.Timer
	// An instance that got its tenant before forgotten may have served one that is gone.
	forgotten int64
}

// idleInstances is those of one module, the most recently used last.
type idleInstances struct {
	order list.List
	bytes int
}

func (idle *idleInstances) oldest() *instance { return idle.order.Front().Value.(*instance) }

func newPool(idleTime time.Duration) *pool {
	return &pool{idleTime: idleTime, owned: map[owner][]*instance{}, modules: map[int64]*idleInstances{}}
}

// takeBound returns the instance with that binding, if it is idle.
func (p *pool) takeBound(o owner, binding int64) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, in := range slices.Backward(p.owned[o]) {
		if in.binding == binding {
			return p.remove(in)
		}
	}
	return nil
}

// take returns an instance that o has used, or else one that is reset. Failing
// that, if the module's idle instances have keptBytes, it returns another tenant's.
func (p *pool) take(o owner, keptBytes int) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, candidate := range [...]owner{o, {module: o.module}} {
		if own := p.owned[candidate]; len(own) > 0 {
			return p.remove(own[len(own)-1])
		}
	}
	if idle := p.modules[o.module]; idle != nil && idle.bytes >= keptBytes {
		return p.remove(idle.oldest())
	}
	return nil
}

func (p *pool) remove(in *instance) *instance {
	own := p.owned[in.owner]
	// It is the last or, being the oldest, the first. There may be thousands between.
	if i := len(own) - 1; len(own) == 1 {
		delete(p.owned, in.owner)
	} else if own[0] == in {
		own[0], p.owned[in.owner] = nil, own[1:]
	} else {
		for own[i] != in {
			i--
		}
		p.owned[in.owner] = slices.Delete(own, i, i+1)
	}
	idle := p.modules[in.owner.module]
	idle.order.Remove(in.place)
	if idle.bytes -= in.memory.charged; idle.order.Len() == 0 {
		delete(p.modules, in.owner.module)
	}
	return in
}

// put reports false for an instance that must not be kept as it is.
func (p *pool) put(in *instance) bool {
	in.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if in.owner.tenant != "" && in.binding < p.forgotten {
		return false
	}
	idle := p.modules[in.owner.module]
	if idle == nil {
		idle = &idleInstances{}
		p.modules[in.owner.module] = idle
	}
	in.place, idle.bytes = idle.order.PushBack(in), idle.bytes+in.memory.charged
	p.owned[in.owner] = append(p.owned[in.owner], in)
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(p.idleTime, p.sweep)
	}
	return true
}

// forget closes a tenant's idle instances. To catch the busy ones, it refuses all that were bound before now.
func (p *pool) forget(tenant string, now int64) {
	p.mu.Lock()
	p.forgotten = max(p.forgotten, now)
	var own []*instance
	for module := range p.modules {
		own = slices.Concat(own, p.owned[owner{module, tenant, false}], p.owned[owner{module, tenant, true}])
	}
	for _, in := range own {
		p.remove(in)
	}
	p.mu.Unlock()
	for _, in := range own {
		in.close()
	}
}

// sweep closes instances that have been idle too long, and stops when none are left.
func (p *pool) sweep() {
	for p.closeOldest(p.idleTime) {
		continue
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sweeper = nil; len(p.modules) > 0 {
		p.sweeper = time.AfterFunc(p.idleTime, p.sweep)
	}
}

// closeOldest closes the instance that has been idle longest, if that is at least so long.
func (p *pool) closeOldest(least time.Duration) bool {
	p.mu.Lock()
	var oldest *instance
	for _, idle := range p.modules {
		if in := idle.oldest(); oldest == nil || in.idleSince.Before(oldest.idleSince) {
			oldest = in
		}
	}
	found := oldest != nil && time.Since(oldest.idleSince) >= least
	if found {
		p.remove(oldest)
	}
	p.mu.Unlock()
	if found {
		oldest.close()
	}
	return found
}

func (p *pool) close() {
	for p.closeOldest(0) {
		continue
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
}
