// Tally is a read model over the fixture's events.
package main

import (
	"time"

	"github.com/actord/actord/sdk"
)

var module = sdk.NewModule("tally")

func main() {}

type (
	Added struct{ N int64 }
	Noted struct{ Text string }
	Row   struct {
		ID    sdk.ID
		Total int64
	}
	Key  struct{ ID sdk.ID }
	Many struct {
		IDs   []string
		Flag  bool `json:",omitempty"`
		At    *time.Time
		Ratio float64 `json:",omitempty"`
	}
	Size struct{ Rows, Bytes int64 }
)

const cells = sdk.Foreign("cell")

// The table shares its name with one of the runtime's.
var model = sdk.NewReadModel(module, "totals", `
	CREATE TABLE events (id TEXT PRIMARY KEY, total INTEGER NOT NULL CHECK (total != 666666));
	CREATE TABLE total (total INTEGER);`)

const forever = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)`

var (
	count   = sdk.Write[sdk.None](model, `INSERT INTO total VALUES (1)`)
	add     = sdk.Write[Row](model, `INSERT OR ROLLBACK INTO events VALUES (:id, :total) ON CONFLICT DO UPDATE SET total = total + :total`)
	runaway = sdk.Write[sdk.None](model, forever+` DELETE FROM total WHERE total IN (SELECT count(*) FROM n)`)
)

func init() {
	sdk.Project(model, cells, func(p *sdk.Projection, e sdk.Event[Added]) {
		count.Run(p, sdk.None{})
		add.Run(p, Row{e.AggregateID, e.Data.N})
	})
	sdk.Project(model, cells, func(p *sdk.Projection, e sdk.Event[Noted]) {
		if e.Data.Text == "panic" {
			panic("the projection panicked")
		}
		runaway.Run(p, sdk.None{})
	})

	sdk.Query(model, "count", sdk.Select[sdk.None, struct{ Total int64 }](model, `SELECT total(total.total) AS total FROM total`).First)
	sdk.Query(model, "some", sdk.Select[Many, Row](model, `SELECT * FROM events WHERE id IN (SELECT value FROM json_each(:ids)) ORDER BY id`).All)
	sdk.Query(model, "echo", sdk.Select[Many, Many](model, `SELECT :ids AS ids, :flag AS flag, :at AS at, :ratio AS ratio`).First)
	sdk.Query(model, "runaway", sdk.Select[sdk.None, struct{ N int64 }](model, forever+` SELECT count(*) AS n FROM n`).First)
	sdk.Query(model, "large", sdk.Select[Size, struct{ Text string }](model, forever+` SELECT hex(zeroblob(:bytes / 2)) AS text FROM n LIMIT :rows`).All)
	sdk.Query(model, "hidden", byID.First).Internal()
}

var (
	byID = sdk.Select[Key, Row](model, `SELECT * FROM events WHERE id = :id`)
	one  = sdk.Query(model, "one", byID.First)
)

// stage_and_ask adds 5 to a cell, and then asks for its total.
var _ = sdk.Operation(module, "stage_and_ask", func(a *sdk.Attempt, in Key) (Row, error) {
	if _, err := sdk.ForeignCommand[Added, int64]("cell", "add").Dispatch(a, in.ID, Added{5}); err != nil {
		return Row{}, err
	}
	return one.Ask(a, in)
})
