package wasmhost

import (
	"slices"
	"sync"
	"time"
)

// poolKey says which calls may share an instance.
type poolKey struct {
	module int64
	// tenant is set for modules that declare an instance per tenant.
	tenant string
	// waits separates attempts, which may block on the outside, from commands.
	waits bool
}

// pool keeps idle instances, the most recently used last.
type pool struct {
	idleTime time.Duration

	mu      sync.Mutex
	idle    map[poolKey][]*instance
	sweeper *time.Timer
	// Instances of one tenant's own whose serial number is below oldest are not kept.
	oldest int64
}

// take returns an idle instance, which must be the one with that serial number unless that is 0.
func (p *pool) take(key poolKey, serial int64) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, in := range slices.Backward(p.idle[key]) {
		if serial == 0 || in.serial == serial {
			p.idle[key] = slices.Delete(p.idle[key], i, i+1)
			return in
		}
	}
	return nil
}

func (p *pool) put(in *instance) {
	in.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if in.key.tenant != "" && in.serial < p.oldest {
		in.close()
		return
	}
	p.idle[in.key] = append(p.idle[in.key], in)
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(p.idleTime, p.sweep)
	}
}

// forget closes a tenant's own instances. To catch those that are busy, it retires all such that began before now.
func (p *pool) forget(tenant string, now int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.oldest = max(p.oldest, now)
	p.closeIf(func(in *instance) bool { return in.key.tenant == tenant })
}

// sweep closes instances that have been idle too long, and stops when none are left.
func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIf(func(in *instance) bool { return time.Since(in.idleSince) >= p.idleTime })
	p.sweeper = nil
	if len(p.idle) > 0 {
		p.sweeper = time.AfterFunc(p.idleTime, p.sweep)
	}
}

func (p *pool) closeIf(isStale func(*instance) bool) {
	for key, idle := range p.idle {
		p.idle[key] = slices.DeleteFunc(idle, func(in *instance) bool {
			stale := isStale(in)
			if stale {
				in.close()
			}
			return stale
		})
		if len(p.idle[key]) == 0 {
			delete(p.idle, key)
		}
	}
}

func (p *pool) evictOldest() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	var oldest *instance
	for _, idle := range p.idle {
		if len(idle) > 0 && (oldest == nil || idle[0].idleSince.Before(oldest.idleSince)) {
			oldest = idle[0]
		}
	}
	if oldest == nil {
		return false
	}
	p.idle[oldest.key] = slices.Delete(p.idle[oldest.key], 0, 1)
	oldest.close()
	return true
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeIf(func(*instance) bool { return true })
	if p.sweeper != nil {
		p.sweeper.Stop()
	}
}
