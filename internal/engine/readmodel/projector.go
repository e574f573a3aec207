package readmodel

import (
	"errors"
	"slices"
	"time"

	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	// gatherTime lets events gather, so that they share a transaction, unless a query waits.
	gatherTime = 25 * time.Millisecond
	// stridesPerRound is how far one build goes before the others have their turn.
	stridesPerRound = 8
	firstPause      = time.Second
	maxPause        = 5 * time.Minute
)

// setback is a failure that will be tried again.
type setback struct {
	err      error
	failures int
	// retryAt is on the steady clock. A deploy after failedIn ends the wait.
	retryAt, failedIn int64
}

func (s *setback) waits(m *Models, deployed *catalog.Catalog) bool {
	return s.err != nil && s.failedIn == deployed.Revision && m.config.Clock.Steady() < s.retryAt
}

// fail is called with the tenant's lock held, as are all that read a setback.
func (t *tenant) fail(s *setback, deployed *catalog.Catalog, err error) {
	if t.closed || t.models.ctx.Err() != nil || errors.Is(err, shard.ErrFileClosed) {
		return
	}
	config := &t.models.config
	pause := min(firstPause<<min(s.failures, 16), maxPause)
	*s = setback{err, s.failures + 1, config.Clock.Steady() + pause.Microseconds(), deployed.Revision}
	config.Log.Error("a read model is stuck", "tenant", t.name, "error", err, "retry_in", pause)
	config.Clock.After(pause, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.project()
	})
	t.announce()
}

func (t *tenant) misaligned(deployed *catalog.Catalog) bool {
	if len(deployed.Models)+len(t.builds) == 0 {
		t.revision, t.rebuilds = deployed.Revision, nil
	}
	return (t.revision != deployed.Revision || len(t.rebuilds) > 0) && !t.waits(t.models, deployed)
}

func (t *tenant) behind(deployed *catalog.Catalog, b *build) bool {
	return (b.reached < t.position || !b.Live) && !b.waits(t.models, deployed) && codeFor(deployed, b) != nil
}

func (t *tenant) hasWork(deployed *catalog.Catalog) bool {
	return !t.closed && t.models.ctx.Err() == nil &&
		(t.misaligned(deployed) || slices.ContainsFunc(t.builds, func(b *build) bool { return t.behind(deployed, b) }))
}

// project starts the projector if it has anything to do. The tenant's lock is held.
func (t *tenant) project() {
	m := t.models
	if t.projecting || !t.hasWork(m.config.Catalog()) {
		return
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if t.projecting = m.ctx.Err() == nil; t.projecting {
		m.running.Go(func() {
			for t.gather(); t.round(); t.gather() {
				continue
			}
		})
	}
}

func (t *tenant) gather() {
	t.mu.Lock()
	urgent := t.waiting > 0 || slices.ContainsFunc(t.builds, func(b *build) bool {
		return b.err == nil && (!b.Live || t.position-b.reached > stridesPerRound*maxStride/2)
	})
	t.mu.Unlock()
	if !urgent {
		select {
		case <-time.After(gatherTime):
		case <-t.hurry:
		case <-t.models.ctx.Done():
		}
	}
}

// round takes each build some way, and reports whether more is to do.
func (t *tenant) round() bool {
	deployed := t.models.config.Catalog()
	t.mu.Lock()
	misaligned := t.misaligned(deployed)
	t.mu.Unlock()
	if misaligned {
		t.align(deployed)
	}
	for _, b := range t.builds {
		t.mu.Lock()
		behind := t.behind(deployed, b) && slices.Contains(t.builds, b)
		t.mu.Unlock()
		if behind {
			t.advance(deployed, b)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.projecting = t.hasWork(t.models.config.Catalog())
	return t.projecting
}

// align starts a build for each model that is new, changed or to be rebuilt, and
// drops the builds that nothing needs.
func (t *tenant) align(deployed *catalog.Catalog) {
	t.mu.Lock()
	rebuilds := t.rebuilds
	t.mu.Unlock()
	var stored []store.Build
	var problems []error
	err := t.derive(func(db store.Derived) error {
		for _, b := range db.Builds() {
			if model, err := deployed.Model(b.Model); err != nil || !b.Live && b.Definition != model.Definition {
				db.DropBuild(&b)
			}
		}
		for _, model := range deployed.Models {
			// A model that fails here undoes its transaction, so each has its own.
			if err := db.Save(); err != nil {
				return err
			}
			if !slices.ContainsFunc(db.Builds(), func(b store.Build) bool {
				return b.Model == model.Name && b.Definition == model.Definition && (!b.Live || !slices.Contains(rebuilds, model.Name))
			}) {
				problems = append(problems, t.createTables(db, model))
			}
		}
		stored = db.Builds()
		return nil
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.adopt(stored)
	}
	if err = errors.Join(append(problems, err)...); err != nil {
		t.fail(&t.setback, deployed, err)
		return
	}
	t.revision, t.rebuilds, t.setback = deployed.Revision, t.rebuilds[len(rebuilds):], setback{}
	t.announce()
}
