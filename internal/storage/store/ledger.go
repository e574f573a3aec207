package store

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/actord/actord/sqlitewriter"
)

// Never is the expiry of a record that is kept for good.
const Never = math.MaxInt64

const (
	// sweepRows bounds the records that one Tidy removes.
	sweepRows = 1024
	// fewRecords take too little room to wake a tenant for.
	fewRecords = 2048
	// sweepSlack lets expired records gather, so that not every commit removes a few.
	sweepSlack = int64(time.Minute / time.Microsecond)
	// A record with a longer window than this is moved to the end of the table
	// when it gets so old, since it keeps all behind it from being removed.
	blockingAge = int64(25 * time.Hour / time.Microsecond)
)

// ID is the identity of a call. Its bits are evenly spread.
type ID [16]byte

func (id ID) hash() uint64 { return binary.BigEndian.Uint64(id[:]) }

// Record says that a call was applied.
type Record struct {
	ID ID `cbor:"ID"`
	// Digest stands for the call's payload.
	Digest  ID     `cbor:"Digest"`
	Stored  int64  `cbor:"Stored"`
	Expires int64  `cbor:"Expires"`
	Reply   []byte `cbor:"Reply"`
}

// Ledger is a table of records in the order of their arrival. Its index is the
// tail in memory and sorted runs on disk, and is read on first use.
type Ledger struct {
	db    *sqlitewriter.Writer
	table string

	insertSQL, selectSQL string
	// Rows from floor up to before next exist.
	floor, next int64
	// sweepAt is when the oldest row is next worth a look.
	sweepAt int64
	// middleExpires caches when the record in the middle does, or is 0.
	middleExpires int64
	tail          map[ID]int64
	// runs cover the rows before the tail, oldest first.
	runs    []*run
	merge   *merge
	garbage []int64
}

// Load reads the index, without which Tidy leaves the ledger alone.
func (l *Ledger) Load() {
	if l.tail != nil {
		return
	}
	l.tail = map[ID]int64{}
	l.insertSQL = `INSERT INTO actord_` + l.table + ` VALUES (?, ?, ?, ?, ?, ?)`
	l.selectSQL = `SELECT id, digest, stored, expires, reply FROM actord_` + l.table + ` WHERE seq = ?`
	l.readRuns()
	l.next = 1
	if len(l.runs) > 0 {
		l.next = l.runs[len(l.runs)-1].lastSeq + 1
	}
	for row := range l.db.Read(`SELECT seq, id FROM actord_` + l.table + ` WHERE seq >= ? ORDER BY seq`).Int(l.next).Rows() {
		seq := row.Int()
		l.tail[readID(row)], l.next = seq, seq+1
	}
	if l.floor = l.db.Read(`SELECT min(seq) FROM actord_` + l.table).Scalar(); l.floor == 0 {
		l.floor = l.next
	}
}

func readID(row *sqlitewriter.Row) (id ID) {
	copy(id[:], row.View())
	return id
}

func (l *Ledger) append(r *Record) {
	l.Load()
	insert := l.db.Write(l.insertSQL)
	if l.floor < l.next {
		insert.Null() // which appends without a search
	} else {
		insert.Int(l.next)
	}
	insert.Blob(r.ID[:]).Blob(r.Digest[:]).Int(r.Stored).Int(r.Expires).TextBytes(r.Reply).Run()
	l.tail[r.ID] = l.next
	l.next++
}

func (l *Ledger) record(seq int64) *Record {
	return first(l.db.Read(l.selectSQL).Int(seq), func(row *sqlitewriter.Row) (*Record, int) {
		return &Record{readID(row), readID(row), row.Int(), row.Int(), row.Bytes()}, 0
	})
}

// Find returns the newest record of id if it has not expired at now, or nil.
func (l *Ledger) Find(id ID, now int64) *Record {
	if r := l.newest(id); r != nil && r.Expires >= now {
		return r
	}
	return nil
}

// LastStored is when the last record was stored, or 0 if there is none.
func (l *Ledger) LastStored() int64 {
	return l.db.Read(`SELECT stored FROM actord_` + l.table + ` ORDER BY seq DESC LIMIT 1`).Scalar()
}

// HalfExpired is when about half of the records can be removed, or Never if they are few.
func (l *Ledger) HalfExpired() int64 {
	if l.tail != nil && l.next-l.floor <= fewRecords {
		return Never
	}
	if l.middleExpires == 0 || l.middleExpires == Never && l.tail != nil {
		first, last := `(SELECT min(seq) FROM actord_`+l.table+`)`, `(SELECT max(seq) FROM actord_`+l.table+`)`
		query := l.db.Read(`SELECT expires FROM actord_` + l.table + ` WHERE seq = (` + first + ` + ` + last + `) / 2 AND ` + last + ` - ` + first + ` >= ?`)
		l.middleExpires = cmp.Or(query.Int(fewRecords).Scalar(), Never)
	}
	return max(l.middleExpires, l.sweepAt)
}

func (l *Ledger) newest(id ID) *Record {
	l.Load()
	if seq, ok := l.tail[id]; ok {
		return l.record(seq)
	}
	for _, run := range slices.Backward(l.runs) {
		for _, seq := range l.search(run, id.hash()) {
			if r := l.record(seq); r != nil && r.ID == id {
				return r
			}
		}
	}
	return nil
}

func (l *Ledger) tidy(now int64) (more bool) {
	if l.tail == nil {
		return false
	}
	sweeping := l.sweep(now)
	l.flush(tailRows)
	return l.tidyRuns() || sweeping
}

// sweep removes a slice of the oldest records, as far as they have expired.
func (l *Ledger) sweep(now int64) (more bool) {
	if now < l.sweepAt || l.floor == l.next {
		return false
	}
	end := l.floor
	var blocking []int64
	more = true
	oldest := l.db.Read(`SELECT seq, stored, expires FROM actord_` + l.table + ` ORDER BY seq LIMIT ?`)
	for row := range oldest.Int(sweepRows).Rows() {
		seq, stored, expires := row.Int(), row.Int(), row.Int()
		if expires == Never {
			l.sweepAt, more = Never, false
			break
		}
		if leaves := min(expires, stored+blockingAge); leaves >= now {
			l.sweepAt, more = leaves+sweepSlack, false
			break
		}
		if end = seq + 1; expires >= now {
			blocking = append(blocking, seq)
		}
	}
	for _, seq := range blocking {
		if r := l.record(seq); r != nil {
			r.Stored = now
			l.append(r)
		}
	}
	if end == l.floor {
		return false
	}
	l.db.Write(`DELETE FROM actord_` + l.table + ` WHERE seq < ?`).Int(end).Run()
	l.floor, l.middleExpires = end, 0
	return more && l.floor < l.next
}
