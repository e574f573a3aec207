package readmodel

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

const (
	maxStride = 1024
	// sliceTime bounds how long one slice takes on more events, and so how long commands wait.
	sliceTime = 4 * time.Millisecond
	// unsavedEvents bounds the events that wrote nothing and are not in the checkpoint.
	unsavedEvents = 4096
)

// stride is a range of events as writes.
type stride struct {
	after, through int64
	// last means that the log ended there.
	last   bool
	events []*app.Event
	writes []write
	// err is for the whole range, of which nothing is then known.
	err error
}

type write struct {
	position int64
	sql      string
	args     []statements.Value
}

// projection is a build with the code that writes it.
type projection struct {
	*tenant
	deployed *catalog.Catalog
	model    *catalog.Model
	build    *build
	sql      []string
}

func (t *tenant) guard(b *store.Build, may sqlitewriter.Permission, limit time.Duration) *sqlitewriter.Guard {
	return &sqlitewriter.Guard{Prefix: b.Prefix(), May: may, Deadline: time.Now().Add(limit), MaxBytes: t.models.config.Limits.StateBytes}
}

func (t *tenant) createTables(db store.Derived, model *catalog.Model) error {
	b := store.Build{Model: model.Name, Layout: model.Layout, Definition: model.Definition}
	db.AddBuild(&b)
	err := db.Guarded(t.guard(&b, sqlitewriter.MayDefine, t.models.config.Limits.CommandTime), func(prepare func(string) *sqlitewriter.Statement) {
		for _, create := range model.Creates {
			prepare(create.With(b.Prefix())).Run()
		}
	})
	if err != nil {
		return fmt.Errorf("the tables of %s cannot be made: %w", model.Name, err)
	}
	return nil
}

// advance takes a build some strides further. The guest works on one stride
// while the actor stores the one before.
func (t *tenant) advance(deployed *catalog.Catalog, b *build) {
	p := &projection{tenant: t, deployed: deployed, model: codeFor(deployed, b), build: b}
	for _, sql := range p.model.SQL {
		p.sql = append(p.sql, sql.With(b.Prefix()))
	}
	next := p.read(b.reached)
	p.translate(next)
	for n := 1; next != nil; n++ {
		current := next
		if next = nil; current.err == nil && !current.last && n < stridesPerRound {
			next = p.read(current.through)
		}
		stored := make(chan bool)
		go func() { stored <- p.store(current) }()
		if next != nil {
			p.translate(next)
		}
		if !<-stored {
			return
		}
	}
}

func (p *projection) read(after int64) *stride {
	s := &stride{after: after, through: after}
	limit := p.build.stride
	s.err = p.look(func(db *store.View) error {
		if s.events = db.Events(after, limit); len(s.events) > 0 {
			s.through = s.events[len(s.events)-1].Position
		}
		s.last = s.through == db.Position()
		return nil
	})
	return s
}

func (p *projection) translate(s *stride) {
	s.err = panics.Try(p.models.config.Log, p.name, func() error {
		p.findWrites(s)
		return s.err
	})
}

func (p *projection) findWrites(s *stride) {
	request := &app.Request{Kind: app.Project, Target: app.Target{Tenant: p.name, Name: p.model.Name}, Events: make([]app.Event, 0, len(s.events))}
	for _, event := range s.events {
		if s.err == nil && p.model.Follows(event.Aggregate, event.Type) {
			s.err = p.deployed.Upcast(p.name, event)
			request.Events = append(request.Events, *event)
		}
	}
	if s.err != nil || len(request.Events) == 0 {
		return
	}
	response, err := p.model.Module.Invoke(p.models.ctx, p.models.config.Limits.CommandTime, request, nil)
	if err != nil {
		s.err = catalog.Verdict(err)
		return
	}
	s.writes = make([]write, 0, len(response.Writes))
	var event int64
	for _, w := range response.Writes {
		if w.Event < event || w.Event >= int64(len(request.Events)) || w.Statement < 0 || w.Statement >= int64(len(p.sql)) || !p.model.SQL[w.Statement].Writes {
			s.err = errors.New("the projection gave a write out of order, or one that it does not declare")
			return
		}
		event = w.Event
		values, err := statements.Arguments(p.model.SQL[w.Statement], w.Args)
		if s.writes, s.err = append(s.writes, write{request.Events[event].Position, p.sql[w.Statement], values}), err; err != nil {
			return
		}
	}
}

// store applies a stride slice by slice, and reports whether all of it was stored.
func (p *projection) store(s *stride) bool {
	b, err := p.build, s.err
	// suspects is how many events a failure may be due to.
	suspects := s.through - s.after
	for done := false; err == nil && !done; {
		next := b.Build
		if len(s.writes) > 0 || s.last && !b.Live || s.through-b.Checkpoint > unsavedEvents {
			err = p.derive(func(db store.Derived) (err error) {
				suspects, err = p.slice(db, s, &next)
				return err
			})
		}
		if done = len(s.writes) == 0; err == nil && done {
			p.note(next, s.through)
		} else if err == nil {
			p.note(next, next.Checkpoint)
		}
	}
	if err == nil {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Narrowing the stride finds the one event that fails, and stores all before it.
	if narrower := min(suspects, s.through-b.reached); narrower > 1 && !app.CodeOf(err).Environmental() {
		b.stride = narrower / 2
	} else {
		p.fail(&b.setback, p.deployed, fmt.Errorf("read model %s stopped at position %d: %w", b.Model, b.reached+1, err))
	}
	return false
}

// slice stores the writes of as many whole events as its time allows, with
// their checkpoint. On a failure it returns how many events lead up to it.
func (p *projection) slice(db store.Derived, s *stride, next *store.Build) (suspects int64, err error) {
	limit := p.models.config.Limits.CommandTime
	guard, began := p.guard(next, sqlitewriter.MayWrite, limit), time.Now()
	n := 0
	err = db.Guarded(guard, func(prepare func(string) *sqlitewriter.Statement) {
		for ; n < len(s.writes) && db.Err() == nil; n++ {
			w := &s.writes[n]
			if n > 0 && w.position != s.writes[n-1].position {
				now := time.Now()
				if guard.Deadline = now.Add(limit); now.Sub(began) > sliceTime {
					return
				}
			}
			suspects = w.position - p.build.reached
			statements.Bind(prepare(w.sql), w.args).Run()
		}
	})
	if err != nil {
		return suspects, describeFault(err, limit)
	}
	if s.writes, next.Checkpoint = s.writes[n:], s.through; len(s.writes) > 0 {
		next.Checkpoint = s.writes[0].position - 1
	} else if s.last && !next.Live {
		next.Live = true
		for _, old := range db.Builds() {
			if old.Model == next.Model && old.ID != next.ID {
				db.DropBuild(&old)
			}
		}
	}
	db.SaveBuild(next)
	return 0, nil
}

// note publishes a build's progress.
func (p *projection) note(saved store.Build, reached int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.build
	if saved.Live && !b.Live {
		p.builds = slices.DeleteFunc(slices.Clone(p.builds), func(old *build) bool { return old.Model == b.Model && old != b })
		defer p.models.config.Swapped(p.name)
	}
	b.Build, b.reached, b.setback, b.stride = saved, reached, setback{}, min(2*b.stride, maxStride)
	p.announce()
}

// describeFault is for a projection, which has nobody to reject.
func describeFault(err error, limit time.Duration) error {
	if fault, ok := errors.AsType[*sqlitewriter.Fault](err); ok {
		fault.Constraint = 0
	}
	return statements.Describe(err, limit, "")
}
