package reactions

import (
	"github.com/actord/actord/internal/storage/store"
)

const (
	// revisionMark is the deploy for which failed tasks were last brought forward.
	revisionMark = "revision"
	expediteRows = 1000
)

// expedite makes a slice of the failed tasks due, since new code may mend them.
// A wait that was asked for stands.
func (s *scheduler) expedite(revision int64) {
	tasks := s.shard.Store().Failing(s.expedited, expediteRows)
	if len(tasks) == 0 {
		s.expedited = 0
		s.noteRevision(revision)
		return
	}
	var batch store.Batch
	now := s.shard.Now()
	for _, task := range tasks {
		if s.expedited = task.ID; task.Due > now && !task.Asked {
			task.WaitFor(now, now)
			batch.Tasks = append(batch.Tasks, task)
		}
	}
	s.shard.Append(&batch)
	s.poke()
}

func (s *scheduler) noteRevision(revision int64) {
	if s.revision != revision {
		s.revision = revision
		s.shard.Append(&store.Batch{Marks: []store.Mark{{Name: revisionMark, Value: revision}}})
	}
}
