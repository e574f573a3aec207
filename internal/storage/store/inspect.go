package store

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/actord/actord/app"
)

// chainRows is how many events one Tidy looks through for causes.
const chainRows = 2048

// Departure says that a chain went on in another tenant.
type Departure struct {
	CorrelationID string `cbor:"CorrelationID"`
	Tenant        string `cbor:"Tenant"`
}

func (s *Store) tidyChains() (more bool) {
	if s.position-s.chained < chainRows {
		return false
	}
	if s.caused > s.chained {
		s.db.Write(`INSERT OR IGNORE INTO actord_chains SELECT correlation_id, position FROM actord_events
			WHERE position > ?1 AND position <= ?1 + ?2 AND causation_id != ''`).Int(s.chained).Int(chainRows).Run()
	}
	s.chained += chainRows
	s.putMark(Mark{chainedMark, s.chained})
	return s.position-s.chained >= chainRows
}

// Chain returns the first events that share a correlation id, and the tenants that the chain went on to.
func (s *View) Chain(correlationID string, limit int64) (events []*app.Event, tenants []string) {
	// A chain that a command began is named after that command's first event, whose id ends in its position.
	_, number, _ := strings.Cut(correlationID, "-")
	root, _ := strconv.ParseInt(number, 10, 64)
	query := s.db.Read(selectEvents + `WHERE +correlation_id = ?1 AND position IN (
		SELECT * FROM (SELECT position FROM actord_chains WHERE correlation_id = ?1 LIMIT ?2)
		UNION ALL SELECT position FROM actord_events WHERE position > ?3 AND correlation_id = ?1
		UNION ALL SELECT position FROM actord_events WHERE position BETWEEN ?4 AND ?4 + ?2) ORDER BY position LIMIT ?2`)
	events = collect(query.Text(correlationID).Int(limit).Int(s.chained).Int(root), readEvent)
	for row := range s.db.Read(`SELECT tenant FROM actord_departures WHERE correlation_id = ? LIMIT ?`).Text(correlationID).Int(limit).Rows() {
		tenants = append(tenants, row.Text())
	}
	return events, tenants
}

// History returns a stream's events before a position or, for 0, its last ones. The newest comes first.
func (s *View) History(key Key, before, limit int64) (events []*app.Event) {
	next := s.Stream(key).Head
	if before > 0 && before <= s.position {
		if e := s.Event(before); (Key{e.Aggregate, e.AggregateID}) != key {
			return nil
		}
		next = s.Previous(before)
	}
	for size := 0; next != 0 && int64(len(events)) < limit && size < pageBytes; next = s.Previous(next) {
		events = append(events, s.Event(next))
		size += len(events[len(events)-1].Payload)
	}
	return events
}

// Listed is a stream in a list.
type Listed struct {
	Key
	Version int64
}

// Streams lists the streams of one aggregate type whose ids are after one, and start with prefix.
func (s *View) Streams(aggregate, prefix, after string, limit int64) []Listed {
	versions := map[string]int64{}
	query := s.db.Read(`SELECT aggregate_id, version FROM actord_streams WHERE aggregate = ? AND aggregate_id >= ? ORDER BY aggregate_id LIMIT ?`)
	for row := range query.Text(aggregate).Text(max(prefix, after)).Int(limit + 1).Rows() {
		id := row.Text()
		versions[id] = row.Int()
	}
	for _, stream := range slices.Concat(s.streams.dirty, s.streams.writing) {
		if stream.key.Aggregate == aggregate {
			versions[stream.key.ID] = stream.Version
		}
	}
	var listed []Listed
	for _, id := range slices.Sorted(maps.Keys(versions)) {
		if id > after && strings.HasPrefix(id, prefix) && int64(len(listed)) < limit {
			listed = append(listed, Listed{Key{aggregate, id}, versions[id]})
		}
	}
	return listed
}
