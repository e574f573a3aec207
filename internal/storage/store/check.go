package store

import (
	"fmt"
	"math"

	"github.com/actord/actord/sqlitewriter"
)

// Each query finds the first row that breaks what its text says.
var invariants = []struct{ fault, query string }{
	{"there is a gap in the positions before position %v", `SELECT position FROM actord_events e
		WHERE position != 1 AND NOT EXISTS (SELECT 1 FROM actord_events WHERE position = e.position - 1)`},
	{"the event at position %v does not continue its stream", `SELECT e.position FROM actord_events e LEFT JOIN actord_events p ON p.position = e.previous
		WHERE iif(e.previous = 0, e.version != 1, p.position IS NULL OR p.position >= e.position OR p.version != e.version - 1
			OR p.aggregate != e.aggregate OR p.aggregate_id != e.aggregate_id)`},
	{"the event at position %v has a version that its stream has twice", `SELECT max(position) FROM actord_events
		GROUP BY aggregate, aggregate_id, version HAVING count(*) > 1`},
	{"time goes back at position %v", `SELECT e.position FROM actord_events e JOIN actord_events p ON p.position = e.position - 1 WHERE e.time < p.time`},
	{"the payload at position %v is not JSON", `SELECT position FROM actord_events WHERE NOT json_valid(payload)`},
	{"the index of streams disagrees with the log about %v", `SELECT s.aggregate || '/' || s.aggregate_id FROM actord_streams s
		LEFT JOIN actord_events e ON e.position = s.head
		WHERE s.head > 0 AND (e.aggregate, e.aggregate_id, e.version) IS NOT (s.aggregate, s.aggregate_id, s.version) OR s.state_position > s.head`},
	{"the index of streams lacks the event at position %v", `SELECT position FROM actord_events e
		WHERE position <= (SELECT value FROM actord_marks WHERE name = 'indexed')
		AND NOT EXISTS (SELECT 1 FROM actord_streams s WHERE (s.aggregate, s.aggregate_id) = (e.aggregate, e.aggregate_id) AND s.head >= e.position)`},
	{"a milestone disagrees with the log about %v", `SELECT m.aggregate || '/' || m.aggregate_id FROM actord_milestones m
		LEFT JOIN actord_events e ON e.position = m.head
		WHERE (e.aggregate, e.aggregate_id, e.version) IS NOT (m.aggregate, m.aggregate_id, m.version) OR m.state_position > m.head`},
	{"the mark %v is past the end of the log", `SELECT name FROM actord_marks
		WHERE name IN ('indexed', 'chained', 'published') AND value > (SELECT ifnull(max(position), 0) FROM actord_events)`},
	{"task %v is for an event that is not there", `SELECT id FROM actord_tasks WHERE position > (SELECT ifnull(max(position), 0) FROM actord_events)`},
	{"read model %v is ahead of the log", `SELECT model FROM actord_builds WHERE checkpoint > (SELECT ifnull(max(position), 0) FROM actord_events)`},
}

// Check reads a tenant's file whole, changes nothing, and returns its first fault.
func Check(path string) error {
	r := inspect(path)
	defer r.Close()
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
	floor := r.Read(`SELECT min(seq) FROM actord_` + table).Scalar()
	for runs := range r.Read(`SELECT id, last_seq, entries, bits, filter FROM actord_key_runs WHERE live AND ledger = ?`).Text(table).Rows() {
		each := &run{runs.Int(), runs.Int(), runs.Int(), int(runs.Int() & 31), runs.Bytes()}
		last = max(last, each.lastSeq)
		for row := range r.Read(`SELECT id, entries FROM actord_key_pages WHERE id BETWEEN ? AND ?`).Int(each.page(0)).Int(each.page(math.MaxUint64)).Rows() {
			id := row.Int()
			for page := row.View(); len(page) >= entryBytes; page = page[entryBytes:] {
				e := readEntry(page)
				for record := range r.Read(`SELECT id FROM actord_` + table + ` WHERE seq = ?`).Int(e.seq).Rows() {
					if readID(record).hash() == e.hash && each.page(e.hash) == id && each.filter.mayHold(e.hash) {
						found++
					}
				}
			}
		}
	}
	// Of records that share an id, a run may list only the last.
	if want := r.Read(`SELECT count(DISTINCT id) FROM actord_` + table + ` WHERE seq BETWEEN ? AND ?`).Int(floor).Int(last).Scalar(); found < want {
		r.Fail(fmt.Errorf("the index of the table %s finds %d of its %d records", table, found, want))
	}
}
