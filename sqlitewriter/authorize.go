package sqlitewriter

import (
	"slices"
	"strings"
	"sync"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

// Permission is what guarded SQL may do to its own tables.
type Permission int

// Each permission includes those before it.
const (
	MayRead Permission = iota
	MayWrite
	MayDefine
)

// Scope is the tables, views, indexes and triggers that belong to one owner of SQL. Statements are kept by its address.
type Scope struct {
	// Owns gets a name in lower case.
	Owns func(name string) bool
	// Refusal follows a name that it does not own, in an error.
	Refusal string
}

func (g *Guard) owns(name string) bool {
	if g.Scope != nil {
		return g.Scope.Owns(name)
	}
	return strings.HasPrefix(name, g.Prefix)
}

// guarding finds a connection by its handle, for SQLite's callbacks.
var guarding sync.Map

func (c *conn) setAuthorizer() {
	guarding.Store(c.db, c)
	lib.Xsqlite3_set_authorizer(c.tls, c.db, cmem.Pointer(authorize), c.db)
}

// action is something that a statement is about to do. Its names, in lower case, are those of
// a table and a column, an index or a trigger and its table, or nothing and a function.
type action struct {
	code                    int32
	first, second, database string
}

func authorize(_ *libc.TLS, db uintptr, code int32, first, second, database, _ uintptr) int32 {
	value, _ := guarding.Load(db)
	c := value.(*conn)
	if c.guard == nil {
		return lib.SQLITE_OK
	}
	a := action{code, strings.ToLower(libc.GoString(first)), strings.ToLower(libc.GoString(second)), libc.GoString(database)}
	if a.database != "temp" && c.allows(a) || c.guard.Scope != nil && c.guard.allowsInScope(a) {
		return lib.SQLITE_OK
	}
	if c.guard.Scope != nil {
		c.guard.refusal = c.guard.explain(a)
	}
	return lib.SQLITE_DENY
}

// explain says why an action is refused, unless SQLite's own message does.
func (g *Guard) explain(a action) string {
	if a.database == "temp" {
		return "there are no TEMP tables; create a plain one, and drop it"
	}
	names := []string{a.first}
	switch a.code {
	case lib.SQLITE_CREATE_VTABLE:
		if a.second != "fts5" {
			return "the only virtual tables are those of fts5"
		}
	case lib.SQLITE_FUNCTION:
		return ""
	case lib.SQLITE_ALTER_TABLE:
		names = []string{a.second}
	case lib.SQLITE_CREATE_INDEX, lib.SQLITE_CREATE_TRIGGER:
		names = []string{a.second, a.first}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !g.owns(name) }); i >= 0 {
		return names[i] + " " + g.Scope.Refusal
	}
	if g.May == MayRead {
		return "it may only read, but changes " + a.first
	}
	return ""
}

var jsonTables = []string{"json_each", "json_tree", "jsonb_each", "jsonb_tree"}

// allows decides what all guarded SQL may do.
func (c *conn) allows(a action) bool {
	g := c.guard
	// Defining a table writes the schema. SQLite lets no statement do that directly.
	schema := a.first == "sqlite_master" && (g.May == MayDefine || a.code == lib.SQLITE_UPDATE)
	switch a.code {
	case lib.SQLITE_SELECT, lib.SQLITE_RECURSIVE:
		return true
	case lib.SQLITE_FUNCTION:
		return a.second != "load_extension" && !strings.HasPrefix(a.second, "sqlite_") && !strings.HasPrefix(a.second, "fts")
	case lib.SQLITE_READ:
		return g.owns(a.first) || schema || c.isCommonTable(a) || slices.Contains(jsonTables, a.first) || a.first == "sqlite_master" && a.second == "rowid"
	case lib.SQLITE_INSERT, lib.SQLITE_UPDATE, lib.SQLITE_DELETE:
		return g.owns(a.first) && g.May >= MayWrite || schema
	case lib.SQLITE_CREATE_TABLE, lib.SQLITE_REINDEX:
		// SQLite makes its table of sequences for the first AUTOINCREMENT. No statement can take that name.
		return (g.owns(a.first) || a.first == "sqlite_sequence") && g.May == MayDefine
	case lib.SQLITE_CREATE_INDEX:
		return g.owns(a.second) && (g.owns(a.first) || strings.HasPrefix(a.first, "sqlite_autoindex_")) && g.May == MayDefine
	default:
		return false
	}
}

// isCommonTable recognizes the read of a WITH clause's table of which no column is used, which looks like any other.
func (c *conn) isCommonTable(a action) bool {
	builtIn := strings.HasPrefix(a.first, "sqlite_") || strings.HasPrefix(a.first, "pragma_") || a.first == "dbstat"
	return a.second == "" && !builtIn && !slices.Contains(c.tables, a.first)
}

// alterTables are those that SQLite itself uses for ALTER and DROP.
var alterTables = []string{"sqlite_temp_master", "sqlite_sequence", "pragma_quick_check"}

// allowsInScope decides what the owner of a Scope may do besides.
func (g *Guard) allowsInScope(a action) bool {
	switch {
	case a.code == lib.SQLITE_PRAGMA:
		// FTS5 and ALTER run these. No statement of an owner's can be a PRAGMA.
		return a.first == "data_version" || a.first == "quick_check" && g.May == MayDefine || g.May == MayRead && g.owns("pragma_"+a.first)
	case g.May != MayDefine:
		return false
	}
	switch a.code {
	case lib.SQLITE_FUNCTION:
		return strings.HasPrefix(a.second, "sqlite_")
	case lib.SQLITE_READ, lib.SQLITE_UPDATE, lib.SQLITE_DELETE:
		return slices.Contains(alterTables, a.first)
	case lib.SQLITE_ALTER_TABLE:
		return a.first == "main" && g.owns(a.second)
	case lib.SQLITE_CREATE_VTABLE:
		return a.database == "main" && g.owns(a.first) && a.second == "fts5"
	case lib.SQLITE_CREATE_TRIGGER, lib.SQLITE_DROP_TRIGGER, lib.SQLITE_DROP_INDEX:
		return g.owns(a.first) && g.owns(a.second)
	case lib.SQLITE_CREATE_VIEW, lib.SQLITE_DROP_VIEW, lib.SQLITE_DROP_TABLE, lib.SQLITE_DROP_VTABLE:
		return g.owns(a.first)
	default:
		return false
	}
}
