package reactions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// The statuses of a letter, besides discarded.
const (
	open    = "open"
	retried = "retried"
	skipped = "skipped"
)

// Why work became a letter.
const (
	terminalReason   = "terminal"
	exhaustedReason  = "exhausted"
	unfinishedReason = "unfinished"
)

// lettersPerTurn bounds how many letters one turn retries.
const lettersPerTurn = 256

func newLetter(s *shard.Shard, task *store.Task, failure *app.Error) *store.Letter {
	letter := &store.Letter{
		Work: task.Work, ID: newID(), Status: open, Time: s.Now(), Attempts: task.Attempts,
		Error: failure.Message, Stack: failure.Stack, Reason: exhaustedReason,
	}
	if isFinal(failure) {
		letter.Reason = terminalReason
	}
	return letter
}

// givenUp is a task that becomes a dead letter, and the batch that will store that.
type givenUp struct {
	task   *store.Task
	detail detail
	letter *store.Letter
	batch  store.Batch
}

// giveUp turns a task into a dead letter, and stores nothing that its run staged.
func (c *claim) giveUp(s *shard.Shard, task *store.Task, failure *app.Error) {
	e := c.runner.engine
	letter := newLetter(s, task, failure)
	e.log.Error("gave up", "tenant", s.Tenant(), "handler", task.Handler, "letter", letter.ID, "reason", letter.Reason,
		"attempts", task.Attempts, "error", failure.Message, "stack", failure.Stack)
	g := &givenUp{task: task, letter: letter}
	if g.detail, _ = decode[detail](task.Detail); c.kind.giveUp != nil {
		c.kind.giveUp(c, s, g)
	}
	if letter.Parked == 0 {
		g.batch.Done = append(g.batch.Done, task)
	}
	g.batch.Letters = append(g.batch.Letters, letter)
	s.Append(&g.batch)
}

// Letters lists a tenant's dead letters, oldest first. They are the open ones
// unless the filter says otherwise.
func (e *Engine) Letters(tenant string, filter store.LetterFilter, limit int64) (letters []client.Letter, err error) {
	filter.Status = cmp.Or(filter.Status, open)
	if statuses := []string{open, retried, skipped, discarded}; !slices.Contains(statuses, filter.Status) {
		return nil, app.Errorf(app.Invalid, "status: %.40q is not one of %v", filter.Status, statuses)
	}
	if err := checkKind(filter.Kind); err != nil {
		return nil, err
	}
	err = e.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		for _, letter := range e.findLetters(s, filter, limit) {
			view := describeLetter(s, letter)
			view.Stack, view.Trigger.Payload = "", nil
			letters = append(letters, view)
		}
		return nil
	})
	return letters, err
}

// findLetters leaves out the intents of operations that are still running.
func (e *Engine) findLetters(s *shard.Shard, filter store.LetterFilter, limit int64) []*store.Letter {
	for {
		page := s.Store().Letters(filter, limit)
		if len(page) == 0 {
			return nil
		}
		filter.After = page[len(page)-1].ID
		if page = slices.DeleteFunc(page, e.isRunning); len(page) > 0 {
			return page
		}
	}
}

// Letter returns one letter, with its stack and its trigger's payload.
func (e *Engine) Letter(tenant, id string) (client.Letter, error) {
	return e.withLetter(tenant, id, func(*shard.Shard, *store.Letter) error { return nil })
}

func (e *Engine) withLetter(tenant, id string, f func(*shard.Shard, *store.Letter) error) (view client.Letter, err error) {
	err = e.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		letter := s.Store().Letter(id)
		if letter == nil {
			return app.Errorf(app.NotFound, "no letter %.80q", id)
		}
		err := f(s, letter)
		view = describeLetter(s, letter)
		return err
	})
	return view, err
}

func (e *Engine) checkOpen(letter *store.Letter) error {
	if letter.Status != open {
		return app.Errorf(app.Conflict, "letter %s was already %s", letter.ID, letter.Status)
	}
	if e.isRunning(letter) {
		return app.Errorf(app.Conflict, "the operation of letter %s is running now", letter.ID)
	}
	return nil
}

// RetryLetter settles a letter by making its work a task again, with a fresh
// count of attempts. If that is given up too, it gets a new letter.
func (e *Engine) RetryLetter(tenant, id string, newKey bool) (client.Letter, error) {
	return e.withLetter(tenant, id, func(s *shard.Shard, letter *store.Letter) error { return e.retry(s, letter, newKey) })
}

// RetryLetters retries the open letters that match, and not those that the retries make.
func (e *Engine) RetryLetters(tenant string, filter store.LetterFilter, newKey bool) (count int64, err error) {
	filter.Status, filter.Before, err = open, newID(), checkKind(filter.Kind)
	for more := true; more && err == nil; {
		var n int64
		err = e.Shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
			letters := e.findLetters(s, filter, lettersPerTurn)
			for _, letter := range letters {
				if filter.After = letter.ID; e.retry(s, letter, newKey) == nil {
					n++
				}
			}
			more = len(letters) > 0
			return nil
		})
		count += n
	}
	return count, err
}

func (e *Engine) retry(s *shard.Shard, letter *store.Letter, newKey bool) error {
	if err := e.checkOpen(letter); err != nil {
		return err
	}
	work := letter.Work
	if newKey && kindOf(&work).fixedKey {
		return app.Errorf(app.Invalid, "the %s of letter %s could apply twice under a new key; retry it as it is", work.Kind, letter.ID)
	}
	if newKey {
		work.Salt = newID()
	}
	if strings.HasPrefix(work.Lane, store.TimerLanes) {
		work.Lane = "#" + work.Lane // where it counts as pending, and holds up no timer
	}
	work.Lane = cmp.Or(work.Lane, ownLane())
	letter.Status = retried
	batch := store.Batch{Letters: []*store.Letter{letter}, Tasks: []*store.Task{newTask(work, s.Now())}}
	if letter.Parked != 0 {
		batch.Tasks[0].ID, batch.Tasks[0].State = letter.Parked, store.Ready
		st := unpark(s, letter, &batch)
		st.resumeLater(s, letter, &batch)
		st.store(&batch)
	}
	s.Append(&batch)
	return nil
}

// DiscardLetter settles a letter without running its work. That ends a failed process instance.
func (e *Engine) DiscardLetter(tenant, id string) (client.Letter, error) {
	return e.withLetter(tenant, id, func(s *shard.Shard, letter *store.Letter) error {
		if err := e.checkOpen(letter); err != nil {
			return err
		}
		batch := store.Batch{Letters: []*store.Letter{letter}}
		if letter.Intent != "" {
			// The operator has settled what its calls did, so a repeat must not build on them.
			endGeneration(s, parseID(letter.Intent), &batch)
		}
		letter.Status, letter.Intent = discarded, ""
		if letter.Parked != 0 {
			batch.Done = append(batch.Done, &store.Task{ID: letter.Parked, Work: letter.Work})
			st := unpark(s, letter, &batch)
			st.instance.Status, st.progress.Deadlines = discarded, nil
			st.store(&batch)
			st.scheduleDeadline(s, &batch)
		}
		s.Append(&batch)
		return nil
	})
}
