package sqlapp

import (
	"math/rand/v2"
	"strings"
)

// Schema is migrations with each kind of table whose changes are hard to carry as data.
// Those after the first change rows at random, and one replaces a parent table.
var Schema = []string{`
	CREATE TABLE parents (id INTEGER PRIMARY KEY AUTOINCREMENT, a UNIQUE, b, twice GENERATED ALWAYS AS (a * 2) VIRTUAL);
	CREATE TABLE children (a REFERENCES parents (id) ON DELETE CASCADE ON UPDATE CASCADE, b DEFAULT (random()));
	CREATE TABLE late (a REFERENCES parents (id) DEFERRABLE INITIALLY DEFERRED, b CHECK (b IS NOT 7));
	CREATE TABLE events (a, b, rowid DEFAULT (randomblob(2)));
	CREATE TABLE tasks (size AS (length(a)) VIRTUAL, b NOT NULL DEFAULT 1, a TEXT COLLATE NOCASE, PRIMARY KEY (a COLLATE BINARY, b DESC)) WITHOUT ROWID;
	CREATE TABLE folded (a TEXT PRIMARY KEY COLLATE NOCASE, b REAL, copy AS (b) STORED) WITHOUT ROWID;
	CREATE TABLE "odd ""name""" (a TEXT PRIMARY KEY, b INTEGER UNIQUE ON CONFLICT REPLACE);
	CREATE TABLE reversed (a INTEGER PRIMARY KEY DESC, b);
	CREATE TABLE reals (a REAL PRIMARY KEY, b) WITHOUT ROWID;
	CREATE TABLE notes (id INTEGER PRIMARY KEY, a, b);
	CREATE VIRTUAL TABLE words USING fts5 (a, b);
	CREATE VIRTUAL TABLE noted USING fts5 (a, content = notes, content_rowid = id);
	CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN INSERT INTO noted (rowid, a) VALUES (new.id, new.a); END;
	CREATE TRIGGER note_changed AFTER UPDATE ON notes BEGIN
		INSERT INTO noted (noted, rowid, a) VALUES ('delete', old.id, old.a);
		INSERT INTO noted (rowid, a) VALUES (new.id, new.a);
	END;
	CREATE TRIGGER note_removed AFTER DELETE ON notes BEGIN INSERT INTO noted (noted, rowid, a) VALUES ('delete', old.id, old.a); END;
	CREATE TRIGGER audit AFTER DELETE ON children BEGIN INSERT INTO events (a, b) VALUES (old.a, random()); END;
	CREATE TRIGGER picky BEFORE INSERT ON reversed BEGIN
		INSERT INTO events (a) VALUES (new.a);
		SELECT CASE new.b WHEN 1 THEN raise(IGNORE) WHEN 2 THEN raise(FAIL, 'two') WHEN 3 THEN raise(ROLLBACK, 'three') END;
	END;
	CREATE VIEW seen AS SELECT a, b FROM events;
	CREATE TRIGGER see INSTEAD OF INSERT ON seen BEGIN INSERT INTO words VALUES (new.a, hex(randomblob(2))); END`, `
	CREATE TABLE copied AS SELECT a, random() AS b FROM events UNION ALL SELECT 1, random();
	ALTER TABLE children ADD COLUMN c NOT NULL DEFAULT 5 CHECK (c IS NOT 'no');
	UPDATE children SET c = random();
	ALTER TABLE tasks ADD COLUMN c DEFAULT 'x';
	CREATE INDEX by_b ON children (b)`, `
	CREATE TABLE next (id INTEGER PRIMARY KEY AUTOINCREMENT, a UNIQUE, b, salt DEFAULT (random()));
	INSERT INTO next (id, a, b) SELECT id, a, b FROM parents;
	DROP TABLE parents;
	ALTER TABLE next RENAME TO parents;
	ALTER TABLE children DROP COLUMN c;
	DROP INDEX by_b`, `
	INSERT INTO words VALUES ('before', hex(random()));
	DROP TRIGGER see;
	ALTER TABLE words RENAME TO former;
	CREATE VIRTUAL TABLE words USING fts5 (a, b, tokenize = porter);
	INSERT INTO words SELECT a, b FROM former;
	DROP TABLE former;
	ALTER TABLE copied RENAME COLUMN b TO salt;
	ALTER TABLE copied ADD COLUMN b;
	DROP VIEW seen`,
}

// grammar has the choices for each placeholder in a random statement.
var grammar = map[string][]string{
	"STATEMENT": {
		"INSERT CLASH INTO TARGET (a, b) VALUES (VALUE, VALUE)",
		"INSERT CLASH INTO TARGET (a, b) VALUES (VALUE, VALUE), (VALUE, VALUE), (VALUE, VALUE)",
		"INSERT CLASH INTO TARGET (a, b) SELECT a, b FROM TARGET LIMIT 4",
		"INSERT INTO TARGET (a, b) VALUES (VALUE, VALUE) ON CONFLICT DO UPDATE SET b = VALUE",
		"INSERT CLASH INTO parents (a) VALUES (SMALL) RETURNING id",
		"INSERT CLASH INTO children (a) SELECT id FROM parents LIMIT 3",
		"INSERT INTO notes (a) VALUES ('milk ' || hex(randomblob(1)))",
		"UPDATE CLASH TARGET SET a = VALUE WHERE ROWS",
		"UPDATE CLASH TARGET SET b = VALUE WHERE ROWS",
		"UPDATE CLASH TARGET SET a = b, b = a WHERE ROWS",
		"UPDATE CLASH TARGET SET a = upper(a)",
		"UPDATE CLASH TARGET SET oid = oid + SMALL WHERE ROWS",
		"UPDATE CLASH parents SET id = SMALL * SMALL WHERE ROWS",
		"DELETE FROM TARGET WHERE ROWS",
		"DELETE FROM TARGET",
		"INSERT INTO words (words) VALUES ('optimize')",
	},
	"TARGET": {"parents", "children", "late", "events", "tasks", "folded", `"odd ""name"""`, "reversed", "reals", "words", "seen", "copied", "notes"},
	"CLASH":  {"", "", "", "", "OR IGNORE", "OR IGNORE", "OR REPLACE", "OR REPLACE", "OR FAIL", "OR FAIL", "OR ROLLBACK"},
	"ROWS":   {"random() % 2", "a = VALUE", "b > VALUE", "a < VALUE"},
	"SMALL":  {"1", "2", "3", "4", "7"},
	"VALUE": {
		"SMALL", "SMALL", "SMALL", "NULL", "'a'", "'A'", "''", "x''", "2.0", "0.1", "9e999", "-9223372036854775808", "'a' || char(0) || 'b'",
		"random()", "randomblob(3)", "CAST(x'ff00' AS TEXT)", "'milk and eggs'", "hex(randomblob(3000))", "strftime('%f')",
	},
}

// RandomStatement writes to the tables of Schema. It may well fail.
func RandomStatement(random *rand.Rand) string {
	sql := "STATEMENT"
	for _, placeholder := range []string{"STATEMENT", "TARGET", "CLASH", "ROWS", "VALUE", "SMALL"} {
		for choices := grammar[placeholder]; strings.Contains(sql, placeholder); {
			sql = strings.Replace(sql, placeholder, choices[random.IntN(len(choices))], 1)
		}
	}
	return sql
}

// Dump returns all that modules' tables hold, with their rowids and counters. query returns the first column of its rows.
func Dump(query func(sql string) []string) map[string][]string {
	const theirs = `tbl_name NOT LIKE 'actord%' AND tbl_name NOT LIKE 'rm%'`
	dump := map[string][]string{"": query(`SELECT format('%s %s', name, sql) FROM sqlite_schema WHERE ` + theirs + ` ORDER BY name`)}
	for _, sql := range query(`
		SELECT format('SELECT %s%s FROM "%w" ORDER BY 1', iif(t.wr OR t.name = 'sqlite_sequence', '', 'oid || '),
			(SELECT group_concat(format('typeof("%w") || hex("%w") || quote(iif(typeof("%w") = ''real'', "%w", 0))', name, name, name, name), ' || ') FROM pragma_table_xinfo(t.name)), t.name)
		FROM pragma_table_list t JOIN sqlite_schema USING (name) WHERE t.type IN ('table', 'shadow') AND ` + theirs) {
		dump[sql] = query(sql)
	}
	return dump
}
