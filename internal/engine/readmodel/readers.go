package readmodel

import (
	"slices"
	"sync"

	"github.com/actord/actord/sqlitewriter"
)

const (
	// maxReaders bounds the queries that run at once on a node, and also its
	// idle read connections. One tenant gets queriesPerTenant of them.
	maxReaders       = 32
	queriesPerTenant = 4
)

// reader is a read connection to one opening of a tenant's file.
type reader struct {
	*sqlitewriter.Reader
	tenant *tenant
}

type readers struct {
	inUse chan struct{}

	mu sync.Mutex
	// idle has the most recently used last.
	idle []*reader
}

func (p *readers) take(t *tenant) *reader {
	p.mu.Lock()
	for i, r := range slices.Backward(p.idle) {
		if r.tenant == t {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.mu.Unlock()
			return r
		}
	}
	p.mu.Unlock()
	return &reader{Reader: sqlitewriter.OpenReader(t.models.shards.Path(t.name)), tenant: t}
}

func (p *readers) put(r *reader) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Err() != nil || !r.tenant.isOpen() {
		r.Close()
		return
	}
	if p.idle = append(p.idle, r); len(p.idle) > maxReaders {
		p.idle[0].Close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

func (p *readers) closeIdle(t *tenant) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(r *reader) bool {
		if r.tenant == t {
			r.Close()
		}
		return r.tenant == t
	})
}
