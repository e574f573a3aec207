package store

import (
	"fmt"
	"math"

	"github.com/actord/actord/sqlitewriter"
)

// Each query finds the first row that breaks what its text says.
var invariants = []struct{ fault, query string }{
	{"there is a gap in the positions before position %v", `SELECT position FROM events e
		WHERE position != 1 AND NOT EXISTS (SELECT 1 FROM events WHERE position = e.position - 1)`},
	{"the event at position %v does not continue its stream", `SELECT e.position FROM events e LEFT JOIN events p ON p.position = e.previous
		WHERE iif(e.previous = 0, e.version != 1, p.position IS NULL OR p.position >= e.position OR p.version != e.version - 1
			OR p.aggregate != e.aggregate OR p.aggregate_id != e.aggregate_id)`},
	{"the event at position %v has a version that its stream has twice", `SELECT max(position) FROM events
		GROUP BY aggregate, aggregate_id, version HAVING count(*) > 1`},
	{"time goes back at position %v", `SELECT e.position FROM events e JOIN events p ON p.position = e.position - 1 WHERE e.time < p.time`},
	{"the payload at position %v is not JSON", `SELECT position FROM events WHERE NOT json_valid(payload)`},
	{"the index of streams disagrees with the log about %v", `SELECT s.aggregate || '/' || s.aggregate_id FROM streams s
		LEFT JOIN events e ON e.position = s.head
		WHERE s.head > 0 AND (e.aggregate, e.aggregate_id, e.version) IS NOT (s.aggregate, s.aggregate_id, s.version) OR s.state_position > s.head`},
	{"the index of streams lacks the event at position %v", `SELECT position FROM events e
		WHERE position <= (SELECT value FROM marks WHERE name = 'indexed')
		AND NOT EXISTS (SELECT 1 FROM streams s WHERE (s.aggregate, s.aggregate_id) = (e.aggregate, e.aggregate_id) AND s.head >= e.position)`},
	{"a milestone disagrees with the log about %v", `SELECT m.aggregate || '/' || m.aggregate_id FROM milestones m
		LEFT JOIN events e ON e.position = m.head
		WHERE (e.aggregate, e.aggregate_id, e.version) IS NOT (m.aggregate, m.aggregate_id, m.version) OR m.state_position > m.head`},
	{"the mark %v is past the end of the log", `SELECT name FROM marks
		WHERE name IN ('indexed', 'chained', 'published') AND value > (SELECT ifnull(max(position), 0) FROM events)`},
	{"task %v is for an event that is not there", `SELECT id FROM tasks WHERE position > (SELECT ifnull(max(position), 0) FROM events)`},
	{"read model %v is ahead of the log", `SELECT model FROM builds WHERE checkpoint > (SELECT ifnull(max(position), 0) FROM events)`},
}

// Check reads a tenant's file whole, changes nothing, and returns its first fault.
func Check(path string) error {
	r := sqlitewriter.Inspect(path)
	defer r.Close()
	r.Freeze()
	r.Check(format)
	for _, each := range invariants {
		for row := range r.Read(each.query + ` LIMIT 1`).Rows() {
			r.Fail(fmt.Errorf(each.fault, row.Text()))
		}
	}
	checkLedger(r, "once")
	checkLedger(r, "receipts")
	return r.Err()
}

// checkLedger makes sure that the runs list each record up to their end, where a search looks for it.
func checkLedger(r *sqlitewriter.Reader, table string) {
	var found, last int64
	floor := r.Read(`SELECT min(seq) FROM ` + table).Scalar()
	for runs := range r.Read(`SELECT id, last_seq, entries, bits, filter FROM key_runs WHERE live AND ledger = ?`).Text(table).Rows() {
		each := &run{runs.Int(), runs.Int(), runs.Int(), int(runs.Int() & 31), runs.Bytes()}
		last = max(last, each.lastSeq)
		for row := range r.Read(`SELECT id, entries FROM key_pages WHERE id BETWEEN ? AND ?`).Int(each.page(0)).Int(each.page(math.MaxUint64)).Rows() {
			id := row.Int()
			for page := row.View(); len(page) >= entryBytes; page = page[entryBytes:] {
				e := readEntry(page)
				for record := range r.Read(`SELECT id FROM ` + table + ` WHERE seq = ?`).Int(e.seq).Rows() {
					if readID(record).hash() == e.hash && each.page(e.hash) == id && each.filter.mayHold(e.hash) {
						found++
					}
				}
			}
		}
	}
	// Of records that share an id, a run may list only the last.
	if want := r.Read(`SELECT count(DISTINCT id) FROM ` + table + ` WHERE seq BETWEEN ? AND ?`).Int(floor).Int(last).Scalar(); found < want {
		r.Fail(fmt.Errorf("the index of the table %s finds %d of its %d records", table, found, want))
	}
}
