package store

import (
	"fmt"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sqlitewriter"
)

func (s *Store) appendEvent(e *app.Event) {
	stream := s.stream(Key{e.Aggregate, e.AggregateID})
	if e.Position != s.position+1 || e.Version != stream.Version+1 || e.Time < s.eventTime {
		s.db.Fail(fmt.Errorf("event %s does not continue the log", e.ID))
	}
	if stream.Version > 0 && stream.Version%milestoneEvents == 0 {
		s.putMilestone(stream)
	}
	// SQLite gives the row the next position, without the search that naming it would cost.
	s.db.Write(`INSERT INTO actord_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`).
		Int(stream.Head).Text(e.Aggregate).Text(e.AggregateID).Int(e.Version).
		Text(e.Type).Int(e.SchemaVersion).Text(e.ID).Int(e.Time).
		Text(string(e.Caller.Role)).Text(e.Caller.Subject).Text(e.Caller.Tenant).
		Text(e.CorrelationID).Text(e.CausationID).Int(e.Depth).Text(e.Trace).Text(e.Lineage).TextBytes(e.Payload).Run()
	if e.Time > s.eventTime {
		s.eventTime, s.clock = e.Time, max(s.clock, e.Time)
	}
	if s.position = e.Position; e.CausationID != "" {
		s.caused = e.Position
	}
	stream.Version, stream.Head, stream.Kept = e.Version, e.Position, app.Kept{}
	stream.Unsaved += len(e.Payload) + streamBytes
	s.streams.touch(stream)
	if stream.unwritten++; stream.unwritten >= max(hotEvents, len(stream.Snapshot.State)/streamBytes) {
		stream.unwritten = 0
		s.streams.hot = append(s.streams.hot, stream)
	}
	s.streams.tailBytes += len(e.Payload)
}

const selectEvents = `SELECT position, aggregate, aggregate_id, version, type, schema_version, id, time,
	caller_role, caller_subject, caller_tenant, correlation_id, causation_id, depth, trace, lineage, payload FROM actord_events `

func readEvent(row *sqlitewriter.Row) (*app.Event, int) {
	e := &app.Event{Position: row.Int(), Aggregate: row.Text(), AggregateID: row.Text(), Version: row.Int()}
	e.Type, e.SchemaVersion, e.ID, e.Time = row.Text(), row.Int(), row.Text(), row.Int()
	e.Caller = app.Caller{Role: app.Role(row.Text()), Subject: row.Text(), Tenant: row.Text()}
	e.CorrelationID, e.CausationID, e.Depth, e.Trace = row.Text(), row.Text(), row.Int(), row.Text()
	e.Lineage, e.Payload = row.Text(), row.Bytes()
	return e, len(e.Payload)
}

// Events returns up to limit events after a position, fewer if they are large.
func (s *View) Events(after, limit int64) []*app.Event {
	return collect(s.db.Read(selectEvents+`WHERE position > ? ORDER BY position LIMIT ?`).Int(after).Int(limit), readEvent)
}

// EventFilter selects events by their aggregate. An empty field selects all.
type EventFilter struct{ Aggregate, ID string }

// Admits reports whether the filter selects the events of that aggregate.
func (f EventFilter) Admits(aggregate, id string) bool {
	return (f.Aggregate == "" || f.Aggregate == aggregate) && (f.ID == "" || f.ID == id)
}

// scanRows bounds the events that one Scan looks at.
const scanRows = 16 << 10

// Scan is Events with a filter. It may stop early, and returns how far it looked.
func (s *View) Scan(filter EventFilter, after, limit int64) (events []*app.Event, through int64) {
	through = min(after, s.position) + scanRows
	query := s.db.Read(selectEvents + `WHERE position > ? AND position <= ? AND ? IN ('', aggregate) AND ? IN ('', aggregate_id) ORDER BY position LIMIT ?`)
	events = collect(query.Int(after).Int(through).Text(filter.Aggregate).Text(filter.ID).Int(limit), readEvent)
	if len(events) > 0 {
		return events, events[len(events)-1].Position
	}
	return nil, max(after, min(through, s.position))
}

// Event returns the event at a position, which must exist.
func (s *View) Event(position int64) *app.Event {
	e := first(s.db.Read(selectEvents+`WHERE position = ?`).Int(position), readEvent)
	if e == nil {
		s.failMissing(position)
		return &app.Event{}
	}
	return e
}

// Fact returns what a fold needs of the event at a position, which must exist.
func (s *View) Fact(position int64) app.Fact {
	for row := range s.db.Read(`SELECT type, schema_version, payload FROM actord_events WHERE position = ?`).Int(position).Rows() {
		return app.Fact{Type: row.Text(), SchemaVersion: row.Int(), Payload: row.Bytes()}
	}
	s.failMissing(position)
	return app.Fact{}
}

// Previous returns the position of the event before it in its stream, or 0.
func (s *View) Previous(position int64) int64 {
	for row := range s.db.Read(`SELECT previous FROM actord_events WHERE position = ?`).Int(position).Rows() {
		return row.Int()
	}
	s.failMissing(position)
	return 0
}

func (s *View) failMissing(position int64) {
	s.db.Fail(fmt.Errorf("the event at position %d is missing from the file", position))
}
