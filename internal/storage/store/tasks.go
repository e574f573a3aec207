package store

import (
	"iter"
	"maps"

	"github.com/actord/actord/sqlitewriter"
)

// TaskState says what a task waits for.
type TaskState int64

// Only the first task of a lane is ever past Behind.
const (
	Behind TaskState = iota
	Ready
	Claimed
	// Parked blocks the lane until an operator settles its dead letter.
	Parked
)

// Work says what a task, or a dead letter, is about.
type Work struct {
	Kind    string `cbor:"Kind"`
	Handler string `cbor:"Handler"`
	// Tasks of one lane run one at a time. The empty lane imposes no order.
	Lane string `cbor:"Lane"`
	// Position is that of the triggering event, or 0.
	Position int64 `cbor:"Position"`
	// Detail is JSON that belongs to the kind.
	Detail []byte `cbor:"Detail"`
	// Salt changes the idempotency key.
	Salt string `cbor:"Salt"`
}

// Task is work that is not done yet.
type Task struct {
	Work
	ID    int64     `cbor:"ID"`
	State TaskState `cbor:"State"`
	// Queue groups tasks that share workers.
	Queue string `cbor:"Queue"`
	// At orders the task in its lane, and Due is when it may run.
	At  int64 `cbor:"At"`
	Due int64 `cbor:"Due"`
	// Name, if set, is unique within the kind.
	Name string `cbor:"Name"`
	// Holder is the process that made the claim, and Claim numbers it there.
	Holder int64 `cbor:"Holder"`
	Claim  int64 `cbor:"Claim"`
	// Attempts counts failures, and Losses those of them that were crashes.
	Attempts int64 `cbor:"Attempts"`
	Losses   int64 `cbor:"Losses"`
	// Conflicts counts the times in a row that it was put off for conflicts.
	Conflicts int64  `cbor:"Conflicts"`
	Error     string `cbor:"Error"`
	// Stalls counts the runs in a row that storage or overload undid.
	Stalls int64 `cbor:"Stalls,omitzero"`
	Wait
	// Added is set in a batch for a task that is new, and has got its ID there.
	Added bool `cbor:"-"`
}

// Wait is what a task waits for, as it was when the wait began. It tells what to
// do if the machine's clock is then set back.
type Wait struct {
	// Since is when it began, or 0 if it is for a moment that somebody named.
	Since int64 `cbor:"Since,omitzero"`
	// Until is when it ends. The task is due earlier if the clock was set back to before Since.
	Until int64 `cbor:"Until,omitzero"`
	// Span is how long after such a step the task is due.
	Span int64 `cbor:"Span,omitzero"`
	// Asked says that a handler or a service asked for it.
	Asked bool `cbor:"Asked,omitzero"`
}

// WaitFor makes the task due at a time that was counted from since.
func (t *Task) WaitFor(since, due int64) {
	t.Due, t.Wait = due, Wait{Since: since, Until: due, Span: max(due-since, 0)}
}

func (s *Store) numberTasks(batch *Batch) {
	for i, t := range batch.Tasks {
		if t.ID != 0 {
			continue
		}
		s.lastTask++
		added := *t
		added.ID, added.Added = s.lastTask, true
		batch.Tasks[i] = &added
	}
}

func (s *Store) applyTasks(done, tasks []*Task) {
	for _, t := range done {
		s.db.Write(`DELETE FROM actord_tasks WHERE id = ?`).Int(t.ID).Run()
	}
	for _, t := range tasks {
		if t.Added || t.ID == 0 { // format 1 left the id to SQLite
			s.insertTask(*t)
		} else {
			s.updateTask(t)
		}
	}
	for i, t := range done {
		if i > 0 && t.Lane == done[i-1].Lane {
			continue
		}
		if head, ok := s.head(t.Lane); ok && head.State == Behind {
			s.setState(head.ID, Ready)
			s.noteReady(head.Queue, head.Due)
		}
	}
}

// head returns the scheduling fields of the first task in a lane.
func (s *View) head(lane string) (head Task, ok bool) {
	if lane == "" {
		return head, false
	}
	query := s.db.Read(`SELECT id, state, queue, at, due FROM actord_tasks WHERE lane != '' AND lane = ? ORDER BY at, id LIMIT 1`)
	for row := range query.Text(lane).Rows() {
		return Task{ID: row.Int(), State: TaskState(row.Int()), Queue: row.Text(), At: row.Int(), Due: row.Int()}, true
	}
	return head, false
}

func (s *Store) setState(id int64, state TaskState) {
	s.db.Write(`UPDATE actord_tasks SET state = ? WHERE id = ?`).Int(int64(state)).Int(id).Run()
}

func (s *Store) insertTask(t Task) {
	t.State = Ready
	if head, ok := s.head(t.Lane); ok && (t.At >= head.At || head.State > Ready) {
		t.State, t.At = Behind, max(t.At, head.At)
	} else if ok {
		s.setState(head.ID, Behind)
	}
	bindProgress(s.db.Write(`INSERT INTO actord_tasks (state, queue, due, holder, claim, attempts, losses, conflicts, error, salt,
		stalls, since, until, span, asked, kind, handler, lane, at, name, position, detail, id)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0))`), &t).
		Text(t.Kind).Text(t.Handler).Text(t.Lane).Int(t.At).Text(t.Name).Int(t.Position).TextBytes(t.Detail).Int(t.ID).Run()
	if s.lastTask = max(s.lastTask, t.ID); t.ID == 0 {
		s.lastTask++ // which SQLite's choice cannot have passed
	}
	if t.State == Ready {
		s.noteReady(t.Queue, t.Due)
	}
}

func (s *Store) updateTask(t *Task) {
	bindProgress(s.db.Write(`UPDATE actord_tasks SET state = ?, queue = ?, due = ?, holder = ?, claim = ?,
		attempts = ?, losses = ?, conflicts = ?, error = ?, salt = ?,
		stalls = ?, since = ?, until = ?, span = ?, asked = ? WHERE id = ?`), t).Int(t.ID).Run()
	if t.State == Ready {
		s.noteReady(t.Queue, t.Due)
	}
}

// bindProgress binds the fields that change during a task's life.
func bindProgress(statement *sqlitewriter.Statement, t *Task) *sqlitewriter.Statement {
	return statement.Int(int64(t.State)).Text(t.Queue).Int(t.Due).Int(t.Holder).Int(t.Claim).
		Int(t.Attempts).Int(t.Losses).Int(t.Conflicts).Text(t.Error).Text(t.Salt).
		Int(t.Stalls).Int(t.Since).Int(t.Until).Int(t.Span).Bool(t.Asked)
}

func (s *Store) noteReady(queue string, due int64) {
	if known, ok := s.due[queue]; !ok || due < known {
		s.due[queue] = due
	}
}

func (s *Store) readQueues() {
	s.due = map[string]int64{}
	for queue, found := "", s.lastTask > 0; found; {
		found = false
		next := s.db.Read(`SELECT queue, due FROM actord_tasks WHERE state > 0 AND state = 1 AND queue > ? ORDER BY queue, due LIMIT 1`)
		for row := range next.Text(queue).Rows() {
			queue, found = row.Text(), true
			s.due[queue] = row.Int()
		}
	}
}

// Queues gives each queue that has ready tasks, and a time no later than their first.
func (s *View) Queues() iter.Seq2[string, int64] { return maps.All(s.due) }

// HasQueue reports whether Queues gives that one.
func (s *View) HasQueue(queue string) bool {
	_, ok := s.due[queue]
	return ok
}

const selectTasks = `SELECT id, state, queue, at, due, name, holder, claim, attempts, losses, conflicts, error,
	stalls, since, until, span, asked, kind, handler, lane, position, detail, salt FROM actord_tasks `

func readTask(row *sqlitewriter.Row) (*Task, int) {
	t := &Task{
		ID: row.Int(), State: TaskState(row.Int()), Queue: row.Text(), At: row.Int(), Due: row.Int(), Name: row.Text(),
		Holder: row.Int(), Claim: row.Int(), Attempts: row.Int(), Losses: row.Int(), Conflicts: row.Int(), Error: row.Text(),
		Stalls: row.Int(), Wait: Wait{row.Int(), row.Int(), row.Int(), row.Int() != 0}, Work: readWork(row),
	}
	return t, len(t.Detail) + len(t.Error)
}

func readWork(row *sqlitewriter.Row) Work {
	return Work{row.Text(), row.Text(), row.Text(), row.Int(), row.Bytes(), row.Text()}
}

// TakeDue returns up to limit tasks of a queue that are due at now. The caller
// must go on to update or remove every one of them.
func (s *View) TakeDue(queue string, now int64, limit int) (tasks []*Task) {
	delete(s.due, queue)
	query := s.db.Read(selectTasks + `WHERE state > 0 AND state = 1 AND queue = ? ORDER BY due, id`)
	for row := range query.Text(queue).Rows() {
		t, _ := readTask(row)
		if t.Due > now || len(tasks) == limit {
			s.due[queue] = t.Due
			break
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// Task returns the task of that id, or nil.
func (s *View) Task(id int64) *Task {
	return first(s.db.Read(selectTasks+`WHERE id = ?`).Int(id), readTask)
}

// StillClaimed reports whether t's claim is still the one in the file.
func (s *View) StillClaimed(t *Task) bool {
	return s.db.Read(`SELECT 1 FROM actord_tasks WHERE id = ? AND state = 2 AND holder = ? AND claim = ?`).
		Int(t.ID).Int(t.Holder).Int(t.Claim).Scalar() == 1
}

// Named returns the task of that kind and name, or nil.
func (s *View) Named(kind, name string) *Task {
	return first(s.db.Read(selectTasks+`WHERE name != '' AND kind = ? AND name = ?`).Text(kind).Text(name), readTask)
}

// NamedAfter lists the named tasks of a kind, by name.
func (s *View) NamedAfter(kind, after string, limit int64) []*Task {
	query := s.db.Read(selectTasks + `WHERE name != '' AND kind = ? AND name > ? ORDER BY name LIMIT ?`)
	return collect(query.Text(kind).Text(after).Int(limit), readTask)
}

// Lane lists the first tasks of a lane, in order.
func (s *View) Lane(lane string, limit int64) []*Task {
	return collect(s.db.Read(selectTasks+`WHERE lane != '' AND lane = ? ORDER BY at, id LIMIT ?`).Text(lane).Int(limit), readTask)
}

// Claims lists all claimed tasks.
func (s *View) Claims() (tasks []*Task) {
	if s.lastTask == 0 {
		return nil
	}
	for row := range s.db.Read(selectTasks + `WHERE state > 0 AND state = 2`).Rows() {
		t, _ := readTask(row)
		tasks = append(tasks, t)
	}
	return tasks
}

// Failing lists the tasks whose last run went wrong, by id.
func (s *View) Failing(after, limit int64) []*Task {
	if s.lastTask == 0 {
		return nil
	}
	return collect(s.db.Read(selectTasks+`INDEXED BY actord_tasks_failing WHERE error != '' AND id > ? ORDER BY id LIMIT ?`).Int(after).Int(limit), readTask)
}

// TimerLanes begins the lanes of timers. Names, which begin other lanes, sort before or after all of them.
const TimerLanes = "@"

// CountPending counts the tasks in lanes whose time has come, but for timers and those given up.
func (s *View) CountPending(now int64) int64 {
	return s.db.Read(`SELECT (SELECT count(*) FROM actord_tasks WHERE lane != '' AND lane < '@' AND at <= ?1)
		+ (SELECT count(*) FROM actord_tasks WHERE lane != '' AND lane >= 'A' AND at <= ?1)
		- (SELECT count(*) FROM actord_tasks WHERE state > 0 AND state = 3)`).Int(now).Scalar()
}

// CountBehind counts the tasks of a kind that wait behind the first of a lane.
func (s *View) CountBehind(lane, kind string) int64 {
	return s.db.Read(`SELECT count(*) FROM actord_tasks WHERE lane != '' AND lane = ? AND state = 0 AND kind = ?`).Text(lane).Text(kind).Scalar()
}

// CountNamed counts the named tasks of a kind.
func (s *View) CountNamed(kind string) int64 {
	return s.db.Read(`SELECT count(*) FROM actord_tasks WHERE name != '' AND kind = ?`).Text(kind).Scalar()
}

// CountFailing counts the tasks whose last run went wrong, and among them those
// that were put off for conflicts.
func (s *View) CountFailing() (failing, stuck int64) {
	for row := range s.db.Read(`SELECT count(*), sum(conflicts > 0) FROM actord_tasks INDEXED BY actord_tasks_failing WHERE error != ''`).Rows() {
		failing, stuck = row.Int(), row.Int()
	}
	return failing, stuck
}
