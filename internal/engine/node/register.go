package node

import (
	"math/rand/v2"

	"github.com/actord/actord/internal/storage/files"
	"github.com/actord/actord/internal/storage/journal"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// register is what the node's database records about the journal: which segments exist, and
// how far each tenant had come when its records were trimmed. It implements journal.Register.
type register struct {
	db      *sqlitewriter.Shared
	tenants shard.Folder
}

// statements is a connection to the node's database, for reading.
type statements interface {
	Read(sql string) *sqlitewriter.Statement
}

func readExtent(db statements) journal.Extent {
	for row := range db.Read(`SELECT first, last, salt FROM journal`).Rows() {
		return journal.Extent{First: row.Int(), Last: row.Int(), Salt: uint64(row.Int())}
	}
	return journal.Extent{First: 1}
}

func readHead(db statements, tenant string) (head journal.Head) {
	for row := range db.Read(`SELECT history, sequence FROM tenants WHERE tenant = ?`).Text(tenant).Rows() {
		head = journal.Head{Kind: journal.Commit, History: row.Int(), Sequence: row.Int()}
	}
	return head
}

func readTenants(db statements) (names []string) {
	for row := range db.Read(`SELECT tenant FROM tenants`).Rows() {
		names = append(names, row.Text())
	}
	return names
}

func (r register) Extent() (extent journal.Extent, err error) {
	err = r.db.Durably(func(db *sqlitewriter.Writer) {
		if extent = readExtent(db); extent.Salt == 0 {
			extent.Salt = rand.Uint64() | 1
			db.Write(`INSERT INTO journal VALUES (?, ?, ?)`).Int(extent.First).Int(extent.Last).Int(int64(extent.Salt)).Run()
		}
	})
	return extent, err
}

func (r register) Extend(last int64) error {
	return r.db.Durably(func(db *sqlitewriter.Writer) { db.Write(`UPDATE journal SET last = ?`).Int(last).Run() })
}

// Trim also makes the wake index durable, as any synced commit of the database
// does. Until then openJournal makes up for lost entries from the records.
func (r register) Trim(first int64, heads map[string]journal.Head) error {
	if err := files.SyncFolder(string(r.tenants)); err != nil {
		return err
	}
	return r.db.Durably(func(db *sqlitewriter.Writer) {
		db.Write(`UPDATE journal SET first = ?1, last = max(last, ?1 - 1)`).Int(first).Run()
		for tenant, head := range heads {
			if head.Kind == journal.Deletion {
				db.Write(`DELETE FROM tenants WHERE tenant = ?`).Text(tenant).Run()
			} else {
				db.Write(`REPLACE INTO tenants VALUES (?, ?, ?)`).Text(tenant).Int(head.History).Int(head.Sequence).Run()
			}
		}
	})
}

func (r register) Head(tenant string) (head journal.Head, err error) {
	err = r.db.Do(func(db *sqlitewriter.Writer) { head = readHead(db, tenant) })
	return head, err
}

func (r register) Tenants() (names []string, err error) {
	err = r.db.Do(func(db *sqlitewriter.Writer) { names = readTenants(db) })
	return names, err
}

// frozenRegister reads the register as it was at one moment, beside a server or without one.
type frozenRegister struct {
	journal.Register
	db *sqlitewriter.Reader
}

func (r frozenRegister) Extent() (journal.Extent, error) { return readExtent(r.db), r.db.Err() }

func (r frozenRegister) Head(tenant string) (journal.Head, error) {
	return readHead(r.db, tenant), r.db.Err()
}

func (r frozenRegister) Tenants() ([]string, error) { return readTenants(r.db), r.db.Err() }
