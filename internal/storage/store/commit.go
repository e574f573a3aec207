package store

import (
	"errors"
	"fmt"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sqlitewriter"
)

// commitVersion is the first byte of a Commit. Format 1 had no such value.
const commitVersion = 2

// ErrLaterRelease means that a later release wrote something which this one would only apply in part.
var ErrLaterRelease = errors.New("it has a field that this release does not know; upgrade actord")

// Commit is all that one turn wrote, as a journal keeps it: a version, and then batches.
// It names every id, so applying it again gives the same rows.
//
// A batch is a set of bits that says which of its fields follow. A number is a varint,
// and a text or a list starts with its length. Files in testdata pin the rest.
type Commit []byte

// Add appends a batch.
func (c *Commit) Add(batch *Batch) { c.add(batch) }

// add returns the batch's own bytes.
func (c *Commit) add(batch *Batch) []byte {
	c.append(nil)
	start, coder := len(*c), coder{data: *c}
	coder.batch(batch)
	*c = coder.data
	return (*c)[start:]
}

func (c *Commit) append(batch []byte) {
	if len(*c) == 0 {
		*c = append(*c, commitVersion)
	}
	*c = append(*c, batch...)
}

// Batches decodes the commit.
func (c Commit) Batches() (batches []*Batch, _ error) {
	if len(c) == 0 {
		return nil, nil
	}
	if c[0] != commitVersion {
		return nil, fmt.Errorf("a commit of version %d: %w", c[0], ErrLaterRelease)
	}
	coder := coder{data: c[1:], reading: true}
	for len(coder.data) > 0 {
		batches = append(batches, &Batch{})
		coder.batch(batches[len(batches)-1])
	}
	return batches, coder.err
}

// fields has a bit for each of the batch's fields that is set.
func (b *Batch) fields() (present uint64) {
	for bit, set := range [...]bool{
		len(b.Events) > 0, len(b.Once) > 0, len(b.Receipts) > 0, len(b.Done) > 0, len(b.Tasks) > 0, len(b.Instances) > 0,
		len(b.Letters) > 0, len(b.Departures) > 0, len(b.Marks) > 0, len(b.Imported) > 0, b.Clock != 0, b.Rewind != 0,
		len(b.Tables) > 0,
	} {
		if set {
			present |= 1 << bit
		}
	}
	return present
}

func (c *coder) batch(b *Batch) {
	present := b.fields()
	c.uint(&present)
	next := func() (set bool) {
		set, present = present&1 != 0, present>>1
		return set
	}
	list(c, next(), &b.Events, (*coder).event)
	list(c, next(), &b.Once, (*coder).record)
	list(c, next(), &b.Receipts, (*coder).record)
	list(c, next(), &b.Done, func(c *coder, t **Task) {
		c.int(&made(t).ID)
		c.text(&(*t).Lane)
	})
	list(c, next(), &b.Tasks, (*coder).task)
	list(c, next(), &b.Instances, (*coder).instance)
	list(c, next(), &b.Letters, (*coder).letter)
	list(c, next(), &b.Departures, func(c *coder, d *Departure) { c.text(&d.CorrelationID, &d.Tenant) })
	list(c, next(), &b.Marks, func(c *coder, m *Mark) {
		c.text(&m.Name)
		c.int(&m.Value)
	})
	list(c, next(), &b.Imported, (*coder).imported)
	if next() {
		c.int(&b.Clock)
	}
	if next() {
		c.int(&b.Rewind)
	}
	list(c, next(), &b.Tables, func(c *coder, change *sqlitewriter.Change) {
		c.text(&change.SQL, &change.Table)
		c.bytes(&change.Records)
	})
	if present != 0 {
		c.fail(ErrLaterRelease)
	}
}

func (c *coder) event(e *app.Event) {
	c.int(&e.Position, &e.Version, &e.Time, &e.SchemaVersion, &e.Depth)
	c.text(&e.ID, &e.Aggregate, &e.AggregateID, &e.Type, (*string)(&e.Caller.Role), &e.Caller.Subject, &e.Caller.Tenant,
		&e.CorrelationID, &e.CausationID, &e.Trace, &e.Lineage)
	c.bytes(&e.Payload)
}

func (c *coder) record(r *Record) {
	c.id(&r.ID)
	c.id(&r.Digest)
	c.int(&r.Stored, &r.Expires)
	c.bytes(&r.Reply)
}

func (c *coder) work(w *Work) {
	c.text(&w.Kind, &w.Handler, &w.Lane, &w.Salt)
	c.int(&w.Position)
	c.bytes(&w.Detail)
}

func (c *coder) task(task **Task) {
	t := made(task)
	c.work(&t.Work)
	c.int(&t.ID, (*int64)(&t.State), &t.At, &t.Due, &t.Holder, &t.Claim, &t.Attempts, &t.Losses, &t.Conflicts, &t.Stalls, &t.Since, &t.Until, &t.Span)
	c.text(&t.Queue, &t.Name, &t.Error)
	c.bool(&t.Asked)
	c.bool(&t.Added)
}

func (c *coder) instance(instance **Instance) {
	i := made(instance)
	c.text(&i.Process, &i.ID, &i.Status, &i.Letter)
	c.bytes(&i.Detail)
	c.bytes(&i.State)
}

func (c *coder) letter(letter **Letter) {
	l := made(letter)
	c.work(&l.Work)
	c.text(&l.ID, &l.Status, &l.Intent, &l.Error, &l.Stack, &l.Reason)
	c.int(&l.Time, &l.Attempts, &l.Parked)
}

func (c *coder) imported(i *Imported) {
	c.int(&i.Number, &i.Modified)
	c.text(&i.Import, &i.File)
	c.bytes(&i.Fingerprints)
}
