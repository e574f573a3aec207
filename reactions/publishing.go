package reactions

import (
	"context"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// A tenant with unpublished events has one task to publish them. So publishing
// wakes a tenant, survives a crash and backs off as any other work does.

// Publisher takes committed events elsewhere, in order.
type Publisher interface {
	// Publish may have taken the first of them even if it fails.
	Publish(ctx context.Context, tenant string, events []*app.Event) error
}

const (
	publishedMark = "published"
	publishEvents = 1000
	// One attempt goes on for publishTime, and lets events gather for publishGap between short pages.
	publishTime = time.Second
	publishGap  = 20 * time.Millisecond
)

var publishDelay = app.Retry{FirstMillis: 250, MaxMillis: 30_000}

// publishing keeps a task in the tenant while it has unpublished events.
type publishing struct {
	scope
	// through is the last event that is known to be published, and planned says that there is a task for the rest.
	through int64
	planned bool
}

func (p *publishing) load() {
	if db := p.shard.Store(); p.engine.publisher != nil {
		p.through, p.planned = db.Mark(publishedMark), db.Named(publishKind, publishKind) != nil
	}
}

func (p *publishing) plan() {
	if p.engine.publisher != nil && !p.planned && p.shard.Store().Position() > p.through {
		task := newTask(store.Work{Kind: publishKind, Handler: publishKind}, p.shard.Now())
		task.Name, p.planned = publishKind, true
		p.shard.Append(&store.Batch{Tasks: []*store.Task{task}})
	}
}

func (p *publishing) finish(through int64, batch *store.Batch) {
	p.through, p.planned = through, false
	batch.Marks = append(batch.Marks, store.Mark{Name: publishedMark, Value: through})
}

func (c *claim) readPublished(s *shard.Shard) { c.published = schedulerOf(s).publishing.through }

func (c *claim) runPublishing(a *attempt, _ *detail) (err error) {
	if a.engine.publisher == nil {
		return nil
	}
	through := c.published
	for began := time.Now(); err == nil && time.Since(began) < publishTime; {
		var events []*app.Event
		err = a.engine.Shards.Between(a.tenant, func(s *shard.Shard) error {
			events = s.Store().Events(through, publishEvents)
			return nil
		})
		if err != nil || len(events) == 0 {
			break
		}
		if err = a.engine.publisher.Publish(a.ctx, a.tenant, events); err == nil {
			through = events[len(events)-1].Position
		}
		if len(events) < publishEvents {
			time.Sleep(publishGap)
		}
	}
	if through == c.published && err != nil {
		return err
	}
	c.finish = func(s *shard.Shard, batch *store.Batch) { schedulerOf(s).publishing.finish(through, batch) }
	return nil
}

// publishingFailed retries without end, since no event may be left out.
func (c *claim) publishingFailed(s *shard.Shard, err error) (rescheduled bool) {
	c.drop()
	task := *c.task
	task.Attempts, task.Error = task.Attempts+1, err.Error()
	if task.Attempts == 1 {
		c.runner.engine.log.Warn("publishing failed, and is tried again until it works", "tenant", s.Tenant(), "error", err)
	}
	release(s, task, backOff(publishDelay, task.Attempts))
	return true
}
