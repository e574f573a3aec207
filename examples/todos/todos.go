// Todos keeps lists in SQL tables, and has no events.
package main

import (
	"errors"
	"strings"

	"github.com/actord/actord/sdk"
)

const maxItems = 100

var module = sdk.NewModule("todos")

// The migrations, numbered from 1.
var db = sdk.NewTables(module,
	`CREATE TABLE items (
		id    INTEGER PRIMARY KEY AUTOINCREMENT,
		list  TEXT NOT NULL,
		title TEXT NOT NULL,
		UNIQUE (list, title)
	)`,

	`CREATE VIRTUAL TABLE titles USING fts5 (title, content = items, content_rowid = id);
	CREATE TRIGGER index_title AFTER INSERT ON items BEGIN
		INSERT INTO titles (rowid, title) VALUES (new.id, new.title);
	END;
	CREATE TRIGGER forget_title AFTER DELETE ON items BEGIN
		INSERT INTO titles (titles, rowid, title) VALUES ('delete', old.id, old.title);
	END;
	INSERT INTO titles (titles) VALUES ('rebuild')`,

	`CREATE TABLE hits (bucket TEXT PRIMARY KEY, minute INTEGER NOT NULL, count INTEGER NOT NULL) WITHOUT ROWID;
	CREATE INDEX hits_by_minute ON hits (minute)`,
)

type (
	NewItem struct{ List, Title string }
	Key     struct{ ID int64 }
	List    struct{ List string }
	Words   struct{ Text string }
	Count   struct{ Count int64 }
	Item    struct {
		ID    int64
		Title string
	}
)

func (n NewItem) Validate() error {
	if strings.TrimSpace(n.Title) == "" {
		return errors.New("the title must not be blank")
	}
	return nil
}

var (
	insertItem = db.Returning[NewItem, Key](`INSERT INTO items (list, title) VALUES (:list, :title) RETURNING id`)
	deleteItem = db.Write[Key](`DELETE FROM items WHERE id = :id`)
	countItems = db.Select[List, Count](`SELECT count(*) AS count FROM items WHERE list = :list`)
	listItems  = db.Select[List, Item](`SELECT id, title FROM items WHERE list = :list ORDER BY id`)
	findItems  = db.Select[Words, Item](`SELECT rowid AS id, title FROM titles WHERE titles MATCH :text ORDER BY rank LIMIT 100`)
)

var (
	Add    = db.Transaction("add", add).ForUsers()
	Remove = db.Transaction("remove", remove).ForUsers()
	Items  = db.Query("items", listItems.All).ForUsers().SameForAll()
	Search = db.Query("search", search).ForUsers().SameForAll()
)

func add(tx *sdk.Tx, item NewItem) (Key, error) {
	key, err := insertItem.First(tx, item)
	if sdk.Rejection(err) == sdk.UniqueViolation {
		return Key{}, sdk.Reject("Duplicate")
	} else if err != nil {
		return Key{}, err
	}
	list, err := countItems.First(tx, List{item.List})
	if list.Count > maxItems {
		return Key{}, sdk.Reject("Full") // which takes the row back
	}
	return key, err
}

func remove(tx *sdk.Tx, key Key) (sdk.None, error) {
	_, err := deleteItem.Run(tx, key)
	return sdk.None{}, err
}

// search finds the items that have all the words.
func search(r *sdk.Reading, words Words) ([]Item, error) {
	// In quotes, no word is taken for an operator of the search syntax.
	text := strings.NewReplacer(`"`, " ", "\x00", " ").Replace(words.Text)
	return findItems.All(r, Words{`"` + strings.Join(strings.Fields(text), `" "`) + `"`})
}

func main() {}
