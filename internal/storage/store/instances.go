package store

import "github.com/actord/actord/sqlitewriter"

// Instance is the stored state of one instance of a process.
type Instance struct {
	Process string `cbor:"Process"`
	ID      string `cbor:"ID"`
	Status  string `cbor:"Status"`
	// Letter is the dead letter that parks the instance, if any.
	Letter string `cbor:"Letter"`
	// Detail is the engine's JSON, and State the handler's.
	Detail []byte `cbor:"Detail"`
	State  []byte `cbor:"State"`
}

func (s *Store) putInstance(i *Instance) {
	s.db.Write(`INSERT INTO actord_instances VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET status = excluded.status, letter = excluded.letter, detail = excluded.detail, state = excluded.state`).
		Text(i.Process).Text(i.ID).Text(i.Status).Text(i.Letter).TextBytes(i.Detail).TextBytes(i.State).Run()
}

const selectInstances = `SELECT process, id, status, letter, detail, state FROM actord_instances `

func readInstance(row *sqlitewriter.Row) (*Instance, int) {
	i := &Instance{row.Text(), row.Text(), row.Text(), row.Text(), row.Bytes(), row.Bytes()}
	return i, len(i.Detail) + len(i.State)
}

// Instance returns an instance, with an empty Status if it never started.
func (s *View) Instance(process, id string) *Instance {
	if i := first(s.db.Read(selectInstances+`WHERE process = ? AND id = ?`).Text(process).Text(id), readInstance); i != nil {
		return i
	}
	return &Instance{Process: process, ID: id}
}

// Instances lists instances in the order of process and id. A process or a
// status narrows the list; the status of an instance with a letter is "failed".
func (s *View) Instances(after Key, process, status string, limit int64) []*Instance {
	last := process
	if process == "" {
		last = "\x7f" // after every name
	} else if after.Aggregate < process {
		after = Key{Aggregate: process}
	}
	query := s.db.Read(selectInstances + `WHERE (process, id) > (?, ?) AND process <= ?
		AND ? IN ('', iif(letter = '', status, 'failed')) ORDER BY process, id LIMIT ?`)
	return collect(query.Text(after.Aggregate).Text(after.ID).Text(last).Text(status).Int(limit), readInstance)
}
