package store

import "github.com/actord/actord/sqlitewriter"

// Letter is work that was given up.
type Letter struct {
	Work
	ID     string `cbor:"ID"`
	Status string `cbor:"Status"`
	// Intent is the identity of an operation that began its calls and has not finished. Its column is pin.
	Intent   string `cbor:"Pin"`
	Time     int64  `cbor:"Time"`
	Attempts int64  `cbor:"Attempts"`
	// Parked is the task that blocks a process instance meanwhile, or 0.
	Parked int64  `cbor:"Parked"`
	Error  string `cbor:"Error"`
	Stack  string `cbor:"Stack"`
	// Reason says why it was given up. Letters of format 1 have none.
	Reason string `cbor:"Reason,omitzero"`
}

// LetterFilter selects letters. Empty fields select all, but Status must be set.
type LetterFilter struct {
	Status, Kind, Handler string
	// Error is a part of the error's text.
	Error string
	// After and Before bound the ids, which grow with time.
	After, Before string
}

func (s *Store) putLetter(l *Letter) {
	if l.Status == "" {
		s.db.Write(`DELETE FROM actord_letters WHERE id = ?`).Text(l.ID).Run()
		return
	}
	s.db.Write(`INSERT OR REPLACE INTO actord_letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`).
		Text(l.ID).Text(l.Status).Text(l.Intent).Int(l.Time).Int(l.Attempts).Int(l.Parked).Text(l.Salt).
		Text(l.Kind).Text(l.Handler).Text(l.Lane).Int(l.Position).Text(l.Error).Text(l.Stack).TextBytes(l.Detail).Text(l.Reason).Run()
}

const selectLetters = `SELECT id, status, pin, time, attempts, parked, error, stack, reason,
	kind, handler, lane, position, detail, salt FROM actord_letters `

func readLetter(row *sqlitewriter.Row) (*Letter, int) {
	l := &Letter{
		ID: row.Text(), Status: row.Text(), Intent: row.Text(), Time: row.Int(), Attempts: row.Int(), Parked: row.Int(),
		Error: row.Text(), Stack: row.Text(), Reason: row.Text(), Work: readWork(row),
	}
	return l, len(l.Detail) + len(l.Error) + len(l.Stack)
}

// Letter returns the letter of that id, or nil.
func (s *View) Letter(id string) *Letter {
	return first(s.db.Read(selectLetters+`WHERE id = ?`).Text(id), readLetter)
}

// Intent returns the letter that is the intent of the operation with that identity, or nil.
func (s *View) Intent(identity string) *Letter {
	return first(s.db.Read(selectLetters+`WHERE pin != '' AND pin = ?`).Text(identity), readLetter)
}

// Letters lists letters, oldest first.
func (s *View) Letters(f LetterFilter, limit int64) []*Letter {
	query := s.db.Read(selectLetters + `WHERE status = ?1 AND id > ?2 AND (?3 = '' OR id < ?3)
		AND ?4 IN ('', kind) AND ?5 IN ('', handler) AND instr(error, ?6) ORDER BY id LIMIT ?7`)
	return collect(query.Text(f.Status).Text(f.After).Text(f.Before).Text(f.Kind).Text(f.Handler).Text(f.Error).Int(limit), readLetter)
}

// CountLetters counts the letters of a status.
func (s *View) CountLetters(status string) int64 {
	return s.db.Read(`SELECT count(*) FROM actord_letters WHERE status = ?`).Text(status).Scalar()
}
