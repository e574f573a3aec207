package app

import (
	"math"
	"time"
)

// maxMicros is the longest span that a time.Duration holds.
const maxMicros = math.MaxInt64 / int64(time.Microsecond)

func (r *Request) fields(c *coder) {
	c.int((*int64)(&r.Kind))
	c.int(&r.Ticket)
	if r.Kind == Transact {
		c.text(&r.Target.Tenant)
		c.text(&r.Target.Name)
		r.Caller.fields(c)
		c.text(&r.Caller.Claims)
		c.int(&r.Time)
		c.bytes(&r.Payload)
		return
	}
	r.Target.fields(c)
	r.Caller.fields(c)
	c.int(&r.Version)
	c.int(&r.Time)
	c.bytes(&r.State)
	c.bytes(&r.Payload)
	for i := range list(c, &r.Facts) {
		r.Facts[i].fields(c)
	}
	for i := range list(c, &r.Events) {
		r.Events[i].fields(c)
	}
	if c.has(r.Run != nil) && made(&r.Run) {
		c.text(&r.Run.Key)
		c.int(&r.Run.Number)
		if c.has(r.Run.Event != nil) && made(&r.Run.Event) {
			r.Run.Event.fields(c)
		}
		c.text(&r.Run.Deadline)
	}
	c.int(&r.Kept.Slot)
	c.bool(&r.MayKeep)
	c.text(&r.Caller.Claims)
	headers(c, &r.Headers)
}

func (r *Response) fields(c *coder) {
	if c.has(r.Failure != nil) && made(&r.Failure) {
		r.Failure.fields(c)
	}
	c.bool(&r.Retire)
	c.bool(&r.ReadTime)
	c.bytes(&r.State)
	c.bytes(&r.Result)
	for i := range list(c, &r.Facts) {
		r.Facts[i].fields(c)
	}
	for i := range list(c, &r.Deadlines) {
		c.text(&r.Deadlines[i].Name)
		c.int(&r.Deadlines[i].At)
	}
	for i := range list(c, &r.Writes) {
		c.int(&r.Writes[i].Event)
		c.int(&r.Writes[i].Statement)
		c.bytes(&r.Writes[i].Args)
	}
	c.int(&r.Kept.Slot)
	c.bool(&r.Missed)
	c.bool(&r.Shared)
	if r.Failure != nil && c.goesOn(r.Failure.RetryAfter.Microseconds() != 0 || len(r.Failure.Data) > 0) {
		micros := r.Failure.RetryAfter.Microseconds()
		c.int(&micros)
		r.Failure.RetryAfter = time.Duration(min(max(micros, -maxMicros), maxMicros)) * time.Microsecond
		if c.goesOn(len(r.Failure.Data) > 0) {
			c.bytes(&r.Failure.Data)
		}
	}
}

func (e *Effect) fields(c *coder) {
	c.int((*int64)(&e.Kind))
	c.int(&e.Ticket)
	// A transaction may have many of these, so they leave out what they do not need.
	if e.Kind == Execute {
		c.int(&e.Statement)
		c.bool(&e.First)
		c.bytes(&e.Message.Payload)
		return
	}
	e.Message.fields(c)
	if c.has(e.OrElse != nil) && made(&e.OrElse) {
		e.OrElse.fields(c)
	}
	if c.has(e.Timer != nil) && made(&e.Timer) {
		c.text(&e.Timer.ID)
		c.int(&e.Timer.Delay)
		c.int(&e.Timer.At)
		c.text(&e.Timer.Cron)
	}
	if c.has(e.HTTP != nil) && made(&e.HTTP) {
		c.text(&e.HTTP.Service)
		c.text(&e.HTTP.Method)
		c.text(&e.HTTP.Path)
		headers(c, &e.HTTP.Headers)
		c.bytes(&e.HTTP.Body)
	}
	c.int(&e.Statement)
	if c.has(e.Signature != nil) && made(&e.Signature) {
		c.text(&e.Signature.Hash)
		c.bytes(&e.Signature.Signed)
		c.bytes(&e.Signature.MAC)
	}
	c.text(&e.Key)
	if e.Timer != nil && c.goesOn(e.Timer.Retry != Retry{}) {
		c.int(&e.Timer.Retry.Attempts)
		c.int(&e.Timer.Retry.FirstMillis)
		c.int(&e.Timer.Retry.MaxMillis)
	}
}

func (a *Answer) fields(c *coder) {
	if c.has(a.Failure != nil) && made(&a.Failure) {
		a.Failure.fields(c)
	}
	c.int(&a.Version)
	for i := range list(c, &a.Events) {
		c.text(&a.Events[i])
	}
	// A guest that knows of no data ignores it in this place.
	if a.Failure != nil {
		c.bytes(&a.Failure.Data)
	} else {
		c.bytes(&a.Body)
	}
	c.int(&a.Status)
	headers(c, &a.Headers)
}

func headers(c *coder, v *[]Header) {
	for i := range list(c, v) {
		c.text(&(*v)[i].Name)
		c.text(&(*v)[i].Value)
	}
}

func (t *Target) fields(c *coder) {
	c.text(&t.Tenant)
	c.text(&t.Aggregate)
	c.text(&t.ID)
	c.text(&t.Name)
}

func (m *Message) fields(c *coder) {
	m.Target.fields(c)
	c.bytes(&m.Payload)
}

func (w *Caller) fields(c *coder) {
	c.text((*string)(&w.Role))
	c.text(&w.Subject)
	c.text(&w.Tenant)
}

func (f *Fact) fields(c *coder) {
	c.text(&f.Type)
	c.int(&f.SchemaVersion)
	c.bytes(&f.Payload)
}

func (e *Event) fields(c *coder) {
	e.Fact.fields(c)
	c.text(&e.ID)
	c.int(&e.Position)
	c.text(&e.Aggregate)
	c.text(&e.AggregateID)
	c.int(&e.Version)
	c.int(&e.Time)
	e.Caller.fields(c)
	c.text(&e.CorrelationID)
	c.text(&e.CausationID)
	c.int(&e.Depth)
	c.text(&e.Trace)
}

func (e *Error) fields(c *coder) {
	c.text((*string)(&e.Code))
	c.text(&e.Message)
	c.text(&e.Rejection)
	c.bool(&e.Terminal)
	c.text(&e.Stack)
}
