package reactions

import (
	"github.com/actord/actord/internal/storage/store"
)

const (
	// revisionMark is the deploy for which failed tasks were last brought forward.
	revisionMark = "revision"
	expediteRows = 1000
)

// expediter retries a tenant's failed tasks at once after a deploy, since new code may mend them.
type expediter struct {
	scope
	// failing says that there is a task whose last run failed.
	failing bool
	// revision is the last deploy for which that was done, and cursor the last task that was looked at for the next.
	revision, cursor int64
}

func (x *expediter) load() {
	db := x.shard.Store()
	x.revision, x.cursor, x.failing = db.Mark(revisionMark), 0, len(db.Failing(0, 1)) > 0
}

func (x *expediter) busy() bool { return x.cursor != 0 }

// noteFailing is called when tasks have changed. A first failure is under the current deploy, and waits for the next.
func (x *expediter) noteFailing() {
	failing := len(x.shard.Store().Failing(0, 1)) > 0
	if failing && !x.failing {
		x.noteRevision(x.engine.catalog().Revision)
	}
	x.failing = failing
}

// advance makes a page of the failed tasks due if there was a deploy. A wait that a handler or a service asked for stands.
func (x *expediter) advance() {
	revision := x.engine.catalog().Revision
	if x.revision == revision || !x.failing {
		return
	}
	tasks := x.shard.Store().Failing(x.cursor, expediteRows)
	if len(tasks) == 0 {
		x.cursor = 0
		x.noteRevision(revision)
		return
	}
	var batch store.Batch
	now := x.shard.Now()
	for _, task := range tasks {
		if x.cursor = task.ID; task.Due > now && !task.Asked {
			task.WaitFor(now, now)
			batch.Tasks = append(batch.Tasks, task)
		}
	}
	x.shard.Append(&batch)
	x.poke()
}

func (x *expediter) noteRevision(revision int64) {
	if x.revision != revision {
		x.revision = revision
		x.shard.Append(&store.Batch{Marks: []store.Mark{{Name: revisionMark, Value: revision}}})
	}
}
