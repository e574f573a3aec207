package store

import (
	"bytes"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/actord/actord/sqlitewriter"
)

const (
	// contactPrefix starts the marks that change with each call or send to another tenant.
	contactPrefix = "contact with "

	// These keep an abridged summary well within one NATS message.
	summaryKeys     = 10_000
	summaryKeyBytes = 8
	summaryContacts = 5_000
)

// Contact returns the mark that notes a call or a send to another tenant.
func Contact(tenant string) Mark { return Mark{contactPrefix + tenant, rand.Int64() | 1} }

// Summary is what a restore or a delete needs to know of a file. It holds no payload.
type Summary struct {
	Birth int64 `json:"birth,omitzero"`
	// Contacts has a checksum for each other tenant, of the calls and sends between the two.
	Contacts map[string]uint32 `json:"contacts,omitempty"`
	// Complete says that Contacts lacks none.
	Complete bool `json:"complete,omitzero"`
	// Keys holds the first bytes of the IDs of the latest remembered calls.
	Keys []byte `json:"keys,omitempty"`
}

type queryable interface {
	Read(sql string) *sqlitewriter.Statement
	Err() error
}

// Summary reads all events.
func (s *View) Summary() Summary { return summarize(s.db) }

// summarize reads the events last, so that damage among them costs it the least.
func summarize(db queryable) Summary {
	s := Summary{Birth: markOf(db, BirthMark), Contacts: map[string]uint32{}}
	for row := range db.Read(`SELECT id FROM actord_once ORDER BY seq DESC LIMIT ?`).Int(summaryKeys).Rows() {
		id := readID(row)
		s.Keys = append(s.Keys, id[:summaryKeyBytes]...)
	}
	for _, query := range []string{
		`SELECT substr(name, length('` + contactPrefix + `') + 1), value FROM actord_marks WHERE name GLOB '` + contactPrefix + `*'`,
		`SELECT tenant, count(*) FROM actord_departures GROUP BY tenant`,
		`SELECT caller_tenant, id, max(position) FROM actord_events WHERE caller_tenant != '' GROUP BY caller_tenant`,
	} {
		for row := range db.Read(query).Rows() {
			tenant := row.Text()
			s.Contacts[tenant] = crc32.Update(s.Contacts[tenant], crc32.IEEETable, row.View())
		}
	}
	s.Complete = db.Err() == nil
	return s
}

// Abridged returns a summary of bounded size.
func (s Summary) Abridged() Summary {
	if len(s.Contacts) > summaryContacts {
		s.Contacts, s.Complete = nil, false
	}
	return s
}

// HasKey reports whether id is among the latest remembered calls.
func (s Summary) HasKey(id ID) bool {
	for key := range slices.Chunk(s.Keys, summaryKeyBytes) {
		if bytes.HasPrefix(id[:], key) {
			return true
		}
	}
	return false
}

// Differences lists the tenants whose calls and sends with this one are, or may be, not the same in other.
func (s Summary) Differences(other Summary) []string {
	tenants := slices.AppendSeq(slices.Collect(maps.Keys(s.Contacts)), maps.Keys(other.Contacts))
	slices.Sort(tenants)
	return slices.DeleteFunc(slices.Compact(tenants), func(tenant string) bool {
		return s.Complete && other.Complete && s.Contacts[tenant] == other.Contacts[tenant]
	})
}
