package store

import (
	"math/rand/v2"
	"strings"
)

// Mark is a named number.
type Mark struct {
	Name  string `cbor:"Name"`
	Value int64  `cbor:"Value"`
}

// Mark returns the value of a mark, or 0.
func (s *View) Mark(name string) int64 {
	if s.marks != nil {
		return s.marks[name]
	}
	return markOf(s.db, name)
}

// cachedMarks covers a tenant with few imports and few contacts.
const cachedMarks = 32

func (s *Store) readMarks() {
	s.marks = map[string]int64{}
	for row := range s.db.Read(`SELECT name, value FROM actord_marks`).Rows() {
		name := row.Text()
		if s.marks[name] = row.Int(); len(s.marks) > cachedMarks {
			s.marks = nil
			return
		}
	}
}

func markOf(db queryable, name string) int64 {
	return db.Read(`SELECT value FROM actord_marks WHERE name = ?`).Text(name).Scalar()
}

// Marks returns the marks whose names start with prefix, by the rest of their names.
func (s *View) Marks(prefix string) map[string]int64 {
	marks := map[string]int64{}
	if s.marks != nil {
		for name, value := range s.marks {
			if rest, ok := strings.CutPrefix(name, prefix); ok && value != 0 {
				marks[rest] = value
			}
		}
		return marks
	}
	for row := range s.db.Read(`SELECT name, value FROM actord_marks WHERE name >= ?1 AND name < ?1 || char(0x10ffff)`).Text(prefix).Rows() {
		name := row.Text()
		marks[name[len(prefix):]] = row.Int()
	}
	return marks
}

// Era tells the tenant's history from those that it had before.
func (s *View) Era() int64 { return s.era }

// Birth tells the tenant from earlier ones of its name.
func (s *View) Birth() int64 { return s.birth }

// NewBirth returns a number that no other tenant has.
func NewBirth() int64 { return rand.Int64N(1<<50) + 1 }

func (s *Store) putMark(mark Mark) {
	if s.marks != nil {
		if s.marks[mark.Name] = mark.Value; len(s.marks) > cachedMarks {
			s.marks = nil
		}
	}
	switch mark.Name {
	case EraMark:
		s.era = mark.Value
	case BirthMark:
		s.birth = mark.Value
	}
	if mark.Value == 0 {
		s.db.Write(`DELETE FROM actord_marks WHERE name = ?`).Text(mark.Name).Run()
		return
	}
	s.db.Write(`INSERT INTO actord_marks VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value`).Text(mark.Name).Int(mark.Value).Run()
}
