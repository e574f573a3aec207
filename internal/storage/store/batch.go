package store

import (
	"errors"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sqlitewriter"
)

// Batch is a set of writes that belong together, as a plain value.
//
// The cbor tags of all that a Batch holds read a cluster's log of format 1.
type Batch struct {
	// Events continue the log and their streams without a gap.
	Events   []app.Event `cbor:"Events"`
	Once     []Record    `cbor:"Once"`
	Receipts []Record    `cbor:"Receipts"`
	// Done holds the tasks to remove.
	Done []*Task `cbor:"Done"`
	// Tasks are added if their ID is 0, and else updated.
	Tasks     []*Task     `cbor:"Tasks"`
	Instances []*Instance `cbor:"Instances"`
	// Letters are stored whole, or removed if their Status is empty.
	Letters    []*Letter   `cbor:"Letters"`
	Departures []Departure `cbor:"Departures"`
	Marks      []Mark      `cbor:"Marks"`
	Imported   []Imported  `cbor:"Imported,omitempty"`
	// Tables is what modules' SQL has changed.
	Tables []sqlitewriter.Change `cbor:"-"`
	// Clock, if set, is a time that later events must not precede.
	Clock int64 `cbor:"Clock"`
	// Rewind, if set, is the time that the machine's clock was set back to.
	Rewind int64 `cbor:"Rewind,omitzero"`

	// edited says that the file has the changes in Tables already, since they were captured there.
	edited bool
}

// Empty reports whether the batch writes nothing.
func (b *Batch) Empty() bool { return b.fields() == 0 }

var errUncommitted = errors.New("the file was to be saved with writes that no journal has")

// Write gives a batch's new rows their ids, applies it and adds it to a commit. Reads see it at once.
func (s *Store) Write(batch *Batch, commit *Commit) {
	s.numberTasks(batch)
	s.numberImported(batch)
	s.apply(batch)
	commit.append(s.unsaved.add(batch))
	s.uncommitted = true
}

// apply is the one function that changes a tenant's data.
func (s *Store) apply(batch *Batch) {
	s.unsavedBytes += batch.weight()
	for i := range batch.Events {
		s.appendEvent(&batch.Events[i])
	}
	for i := range batch.Once {
		s.Once.append(&batch.Once[i])
	}
	for i := range batch.Receipts {
		s.Receipts.append(&batch.Receipts[i])
	}
	s.applyTasks(batch.Done, batch.Tasks)
	for _, instance := range batch.Instances {
		s.putInstance(instance)
	}
	for _, letter := range batch.Letters {
		s.putLetter(letter)
	}
	for _, d := range batch.Departures {
		s.db.Write(`INSERT OR IGNORE INTO actord_departures VALUES (?, ?)`).Text(d.CorrelationID).Text(d.Tenant).Run()
	}
	for i := range batch.Imported {
		s.putImported(&batch.Imported[i])
	}
	s.applyTables(batch)
	for _, mark := range batch.Marks {
		s.putMark(mark)
	}
	if s.advanceClock(batch); batch.Rewind != 0 {
		s.rewind(batch.Rewind)
	}
}

// weight is about what a batch adds to the file.
func (b *Batch) weight() int {
	const rowBytes = 128
	weight := rowBytes * (1 + len(b.Events) + len(b.Receipts) + len(b.Tasks) + len(b.Letters))
	for i := range b.Events {
		weight += len(b.Events[i].Payload)
	}
	for i := range b.Once {
		weight += len(b.Once[i].Reply)
	}
	for _, t := range b.Tasks {
		weight += len(t.Detail)
	}
	for _, i := range b.Instances {
		weight += len(i.State)
	}
	for i := range b.Tables {
		weight += len(b.Tables[i].Records)
	}
	return weight
}
