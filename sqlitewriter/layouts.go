package sqlitewriter

import (
	"slices"
	"strings"
)

// layout is the statements that read and write a table's rows by their keys.
type layout struct {
	selectKeys, selectRow, deleteRow, putRow string
	// keys and columns count the values of a key and of a row.
	keys, columns int
	// shadow says that the table is part of a full-text index.
	shadow bool
	// unreachable says that columns have taken all names of its rowid.
	unreachable bool
}

// schemaCache is what a Writer has read of the tables that Edits change.
type schemaCache struct {
	layouts map[string]*layout
	// counting says for each scope whether one of its tables has AUTOINCREMENT.
	counting map[*Scope]bool
}

func (w *Writer) forgetSchema() { w.schema = schemaCache{} }

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// layout returns nil for a table that is not there, or is SQLite's own.
func (w *Writer) layout(table string) *layout {
	if l := w.schema.layouts[table]; l != nil || strings.HasPrefix(table, "sqlite_") {
		return l
	}
	var l *layout
	var withoutRowid bool
	for row := range w.Read(`SELECT type = 'shadow', wr FROM pragma_table_list(?) WHERE schema = 'main' AND type IN ('table', 'shadow')`).Text(table).Rows() {
		l, withoutRowid = &layout{shadow: row.Int() != 0}, row.Int() != 0
	}
	if l == nil {
		return nil
	}
	columns, keys, matches := w.readColumns(table, withoutRowid)
	name, list, where := "main."+quoted(table), strings.Join(columns, ", "), " WHERE "+strings.Join(matches, " AND ")
	l.keys, l.columns, l.unreachable = len(keys), len(columns), len(keys) == 0
	l.selectKeys, l.selectRow = "SELECT "+strings.Join(keys, ", ")+" FROM "+name, "SELECT "+list+" FROM "+name+where
	l.deleteRow = "DELETE FROM " + name + where
	l.putRow = "INSERT OR REPLACE INTO " + name + " (" + list + ") VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	if w.schema.layouts == nil {
		w.schema.layouts = map[string]*layout{}
	}
	w.schema.layouts[table] = l
	return l
}

// readColumns returns those that are stored, those of the key, and a condition on each of the latter.
func (w *Writer) readColumns(table string, withoutRowid bool) (columns, keys, matches []string) {
	var taken, primary []string
	for row := range w.Read(`SELECT name, hidden, pk FROM pragma_table_xinfo(?, 'main')`).Text(table).Rows() {
		name, generated := row.Text(), row.Int() != 0
		if taken = append(taken, strings.ToLower(name)); !generated {
			columns = append(columns, quoted(name))
		}
		if row.Int() != 0 {
			primary = append(primary, quoted(name))
		}
	}
	if withoutRowid {
		// The key may compare by another collation than its column does.
		for row := range w.Read(`SELECT name, coll FROM pragma_index_xinfo(?, 'main') WHERE key ORDER BY seqno`).Text(table).Rows() {
			name := quoted(row.Text())
			keys, matches = append(keys, name), append(matches, name+" = ? COLLATE "+quoted(row.Text()))
		}
		return columns, keys, matches
	}
	// A primary key that needs no index is the rowid itself.
	if len(primary) == 1 && w.Read(`SELECT count(*) FROM pragma_index_list(?, 'main') WHERE origin = 'pk'`).Text(table).Scalar() == 0 {
		return columns, primary, []string{primary[0] + " = ?"}
	}
	for _, name := range []string{"rowid", "oid", "_rowid_"} {
		if !slices.Contains(taken, name) {
			return append(columns, name), []string{name}, []string{name + " = ?"}
		}
	}
	return columns, nil, nil
}

// ownTables lists the plain tables of a scope.
func (w *Writer) ownTables(scope *Scope) (names []string) {
	for row := range w.Read(`SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0`).Rows() {
		if name := row.Text(); scope.Owns(strings.ToLower(name)) {
			names = append(names, name)
		}
	}
	return names
}

func (w *Writer) autoincrements(scope *Scope) bool {
	counting, known := w.schema.counting[scope]
	if known {
		return counting
	}
	for row := range w.Read(`SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%autoincrement%'`).Rows() {
		counting = counting || scope.Owns(strings.ToLower(row.Text()))
	}
	// Each deploy brings new scopes.
	if w.schema.counting == nil || len(w.schema.counting) > maxGuestStatements {
		w.schema.counting = map[*Scope]bool{}
	}
	w.schema.counting[scope] = counting
	return counting
}

// sequences reads the AUTOINCREMENT counters, by table. The file must have a table with one.
func (w *Writer) sequences() map[string]int64 {
	counters := map[string]int64{}
	for row := range w.Read(`SELECT name, seq FROM sqlite_sequence`).Rows() {
		name := row.Text()
		counters[name] = row.Int()
	}
	return counters
}
