package store

import "github.com/actord/actord/sqlitewriter"

// Imported is a step of an import: its beginning, which has the File, or lines that it applied.
type Imported struct {
	// Number counts a tenant's steps from 1. It is given when the step is stored.
	Number   int64  `cbor:"Number,omitzero"`
	Import   string `cbor:"Import"`
	File     string `cbor:"File"`
	Modified int64  `cbor:"Modified"`
	// Fingerprints has eight bytes for each line.
	Fingerprints []byte `cbor:"Fingerprints"`
}

func (s *Store) numberImported(batch *Batch) {
	for i := range batch.Imported {
		batch.Imported[i].Number = s.db.Read(`SELECT max(number) FROM actord_imported`).Scalar() + int64(i) + 1
	}
}

func (s *Store) putImported(step *Imported) {
	s.db.Write(`INSERT INTO actord_imported VALUES (?, ?, ?, ?, ?)`).Int(step.Number).Text(step.Import).Text(step.File).Int(step.Modified).Blob(step.Fingerprints).Run()
}

// ImportedAfter returns a page of the steps of all imports, oldest first.
func (s *View) ImportedAfter(number, limit int64) []Imported {
	steps := s.db.Read(`SELECT number, import, file, modified, fingerprints FROM actord_imported WHERE number > ? ORDER BY number LIMIT ?`).Int(number).Int(limit)
	return collect(steps, func(row *sqlitewriter.Row) (Imported, int) {
		step := Imported{row.Int(), row.Text(), row.Text(), row.Int(), row.Bytes()}
		return step, len(step.Fingerprints)
	})
}
