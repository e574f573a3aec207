// Package journal is the write-ahead log that all tenants of a node share.
//
// Append returns when a record is synced, and those who append at once share that
// sync. A tenant's file follows later. When the files have all that a segment of
// the journal holds, the segment is removed, and a Register keeps how far each
// tenant had come. So a file that is behind can always be found out.
//
// A record whose Append failed may be found after a crash, but never together with
// a later one that took its place. A torn last write is dropped. Other damage fails
// the reading of the records that it hit or, if their tenants are unknown, Open.
package journal

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/actord/actord/internal/storage/files"
)

// Kind says what a record does to its tenant.
type Kind byte

// The values are stored. All kinds but Commit begin a history, at sequence 0.
const (
	// Commit holds the writes of a turn.
	Commit Kind = iota + 1
	// Birth makes the tenant an empty file.
	Birth
	// Restore makes the tenant a file that was put aside for it.
	Restore
	// Deletion ends the tenant.
	Deletion
)

// Place is how far a tenant has come.
type Place struct {
	// History is random, and new whenever a tenant's file does not continue the one before.
	History int64
	// Sequence counts its commits.
	Sequence int64
}

// Head is what a record is, and where it takes its tenant. It is zero for a tenant that is unknown.
type Head struct {
	Kind Kind
	Place
}

// Record is one step of one tenant.
type Record struct {
	Tenant string
	Head
	Body []byte
	// lost marks a damaged record that is carried forward, so that its tenant stays unavailable.
	lost bool
}

// Extent says which segments make up the journal. There are none if Last is below First.
type Extent struct {
	First, Last int64
	Salt        uint64
}

// Register durably keeps what outlasts the segments.
type Register interface {
	Extent() (Extent, error)
	// Extend adds a segment.
	Extend(last int64) error
	// Trim drops the segments before first, and notes their tenants' last records.
	Trim(first int64, heads map[string]Head) error
	// Head returns what Trim noted, or zero if that was a Deletion.
	Head(tenant string) (Head, error)
	// Tenants lists those that have a Head.
	Tenants() ([]string, error)
}

// Config describes a journal.
type Config struct {
	Dir      string
	Register Register
	// A segment is trimmed when it has SegmentBytes, or SegmentAge after it began.
	SegmentBytes int64
	SegmentAge   time.Duration
	// AcceptLoss lets Open go on past an ErrLoss.
	AcceptLoss bool
	Log        *slog.Logger
}

// Journal is safe for concurrent use, but each tenant's records must come one at a time.
type Journal struct {
	config  Config
	folder  folder
	index   index
	writer  writer
	reserve reserve
	trimmer *trimmer
	// carrying keeps a record that is carried forward from landing after the start of a new history.
	carrying sync.RWMutex
}

// Inspect reads the journal and changes nothing. Only the methods that read may be called on the result.
// After an ErrLoss it has what is left.
func Inspect(config Config) (*Journal, error) {
	j, _, err := read(config)
	return j, err
}

func read(config Config) (*Journal, lastSegment, error) {
	extent, err := config.Register.Extent()
	if err != nil {
		return nil, lastSegment{}, err
	}
	j := &Journal{config: config, folder: folder{config.Dir, extent.Salt}}
	j.writer.journal, j.writer.last, j.trimmer = j, extent.Last, newTrimmer(j, extent.First)
	last, err := j.index.load(j.folder, extent)
	return j, last, err
}

// Open reads the journal in a folder that exists, and makes durable what it finds.
func Open(config Config) (*Journal, error) {
	j, last, err := read(config)
	switch {
	case errors.Is(err, ErrLoss) && config.AcceptLoss:
		config.Log.Warn("going on with a damaged journal", "error", err)
		j.trimmer.request(true)
	case err != nil:
		return nil, err
	case last.data != nil:
		if j.writer.segment, err = resumeSegment(j.folder, j.writer.last, last.data, last.scanned); err != nil {
			return nil, fmt.Errorf("sync the journal: %w", err)
		}
	}
	if err := j.reserve.open(config.Dir); err != nil {
		j.writer.close()
		return nil, err
	}
	// A small disk must have room for the tenants too.
	j.config.SegmentBytes = min(config.SegmentBytes, j.reserve.bytes)
	return j, nil
}

// Start begins to trim.
func (j *Journal) Start(flush Flush) {
	j.trimmer.use(flush)
	j.trimmer.requestLater()
	j.trimmer.request(false)
	j.trimmer.running.Go(j.trimmer.run)
}

// Trim returns when nothing is left of the segments that the journal has now. It must follow Start.
func (j *Journal) Trim() error { return j.trimmer.trim(true) }

// Append returns when r is durable. After an error it may be or not.
func (j *Journal) Append(r Record) error {
	if r.Kind != Commit {
		j.carrying.RLock()
		defer j.carrying.RUnlock()
	}
	// A deletion is how a full disk gets room.
	if r.Kind != Deletion {
		if err := j.reserve.check(); err != nil {
			return err
		}
	}
	err := j.writer.append(r)
	if files.Full(err) {
		j.DiskIsFull()
	}
	return err
}

// DiskIsFull makes room for the tenants' files to catch up. Append fails until there is more room.
func (j *Journal) DiskIsFull() {
	j.reserve.release()
	j.trimmer.request(true)
}

// CheckRoom fails if Append would for lack of room.
func (j *Journal) CheckRoom() error { return j.reserve.check() }

// Last returns the head of a tenant's last record, also if that was trimmed.
func (j *Journal) Last(tenant string) (Head, error) {
	if head := j.index.last(tenant); head.Kind != 0 {
		return head, nil
	}
	return j.config.Register.Head(tenant)
}

// First returns the head of the first record that the segments have of a tenant's present history.
func (j *Journal) First(tenant string) Head { return j.index.first(tenant) }

// HasAll reports whether a tenant can be made anew from the segments, and its file counts for nothing yet.
func (j *Journal) HasAll(tenant string) (all bool) {
	j.index.with(tenant, func(h *history) {
		all = h.entries[0].Kind == Birth && h.unsynced == 0 && int64(len(h.entries)) == h.last().Sequence+1
	})
	return all
}

// Tenants returns the head of each tenant's last record in the segments.
func (j *Journal) Tenants() map[string]Head { return j.index.heads(everySegment) }

// Names lists all tenants that the journal has ever had a record of and that are not deleted, in order.
func (j *Journal) Names() ([]string, error) {
	// In this order a trim in between hides none.
	recent := j.Tenants()
	names, err := j.config.Register.Tenants()
	names = slices.DeleteFunc(slices.AppendSeq(names, maps.Keys(recent)), func(name string) bool { return recent[name].Kind == Deletion })
	slices.Sort(names)
	return slices.Compact(names), err
}

// Records gives the records that the segments have of a tenant after a sequence, in order.
func (j *Journal) Records(tenant string, after int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		j.trimmer.removing.RLock()
		defer j.trimmer.removing.RUnlock()
		r := reader{folder: j.folder}
		defer r.close()
		for _, e := range j.index.after(tenant, after) {
			body, err := r.body(e)
			if !yield(Record{Tenant: tenant, Head: e.Head, Body: body}, err) {
				return
			}
		}
	}
}

// Synced notes that a tenant's file durably has its records up to a place.
func (j *Journal) Synced(tenant string, place Place) { j.index.noteSynced(tenant, place) }

// Close trims a last time, with another way to flush. What cannot be trimmed is there for the next Open.
func (j *Journal) Close(flush Flush) error {
	j.trimmer.stop()
	j.trimmer.use(flush)
	defer j.Abandon()
	return j.Trim()
}

// Abandon closes the journal as it is.
func (j *Journal) Abandon() {
	j.trimmer.stop()
	j.trimmer.age.Stop()
	j.writer.close()
}
