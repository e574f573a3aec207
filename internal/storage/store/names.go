package store

import (
	"regexp"

	"github.com/actord/actord/sqlitewriter"
)

// reservedName matches the names of the engine's tables, of read models' and of SQLite's own.
var reservedName = regexp.MustCompile(`^(actord_|rm\d+_|sqlite_|pragma_)`)

// Reserved reports whether no module may give a table this name, which is in lower case.
func Reserved(name string) bool { return reservedName.MatchString(name) }

// prefixedVersion is the first version of the schema in which the engine's tables have their prefix.
const prefixedVersion = 4

// inspect opens a file that is not migrated first, since it is only read.
func inspect(path string) *sqlitewriter.Reader {
	r := sqlitewriter.Inspect(path)
	r.Freeze()
	addPrefixes(r)
	return r
}

// addPrefixes lets one connection find the tables of an earlier file under today's names.
func addPrefixes(r *sqlitewriter.Reader) {
	if version := r.Read(`PRAGMA user_version`).Scalar(); version >= prefixedVersion {
		return
	}
	views := r.Read(`SELECT format('CREATE TEMP VIEW "actord_%w" AS SELECT * FROM main."%w"', name, name) FROM main.sqlite_schema WHERE type = 'table'`)
	for _, view := range collect(views, func(row *sqlitewriter.Row) (string, int) { return row.Text(), 0 }) {
		r.Script(view)
	}
}
