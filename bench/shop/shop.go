// Shop is the benchmark's app with tables.
package main

import (
	"time"

	"github.com/actord/actord/sdk"
)

const stock = 1 << 40

var db = sdk.NewTables(sdk.NewModule("shop"), `
	CREATE TABLE items (id TEXT PRIMARY KEY, sold INTEGER NOT NULL) WITHOUT ROWID;
	CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT NOT NULL, quantity INTEGER NOT NULL, time INTEGER NOT NULL)`)

type (
	order struct {
		Item     string
		Quantity int64
	}
	sale struct {
		Item           string
		Quantity, Time int64
	}
	sold struct{ Sold int64 }
)

var (
	findItem    = db.Select[order, sold](`SELECT sold FROM items WHERE id = :item`)
	sellItem    = db.Write[order](`INSERT INTO items VALUES (:item, :quantity) ON CONFLICT DO UPDATE SET sold = sold + excluded.sold`)
	insertOrder = db.Write[sale](`INSERT INTO orders VALUES (NULL, :item, :quantity, :time)`)
)

// buy reads a row and writes two.
var _ = db.Transaction("buy", func(tx *sdk.Tx, o order) (sold, error) {
	item, err := findItem.First(tx, o)
	if err != nil {
		return item, err
	}
	if item.Sold += o.Quantity; item.Sold > stock {
		return item, sdk.Reject("SoldOut")
	}
	if _, err := sellItem.Run(tx, o); err != nil {
		return item, err
	}
	_, err = insertOrder.Run(tx, sale{o.Item, o.Quantity, tx.Time.UnixMilli()})
	return item, err
})

// count only updates a row, and has keys that soon expire.
var _ = db.Transaction("count", func(tx *sdk.Tx, o order) (sdk.None, error) {
	_, err := sellItem.Run(tx, o)
	return sdk.None{}, err
}).OnceWithin(10 * time.Minute)

var _ = db.Query("sold", db.Select[sdk.None, sold](`SELECT sum(sold) AS sold FROM items`).First)

func main() {}
