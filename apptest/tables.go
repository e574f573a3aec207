package apptest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/actord/actord/client"
	"github.com/actord/actord/sdk"
)

// Select runs one SELECT on the tenant's file as the admin does. Its columns are the fields of Row, by name,
// with the values that SQLite has: numbers, text and NULL.
func (a *App) Select[Row any](sql string) (rows []Row) {
	a.rig.TB.Helper()
	result, err := a.rig.Client.SQL(a.rig.TB.Context(), a.tenant, sql)
	a.rig.Check(err)
	for _, values := range result.Rows {
		members := map[string]jsontext.Value{}
		for i, column := range result.Columns {
			members[column] = values[i]
		}
		object, err := json.Marshal(members)
		a.rig.Check(err)
		rows = append(rows, decode[Row](a, object))
	}
	return rows
}

// Schedule sets a timer for a transaction as a client does, and returns its id.
func (a *App) Schedule[In, Out any](when client.When, transaction sdk.OperationRef[In, Out], in In) string {
	a.rig.TB.Helper()
	scheduled, err := a.client.Schedule(a.rig.TB.Context(), request(a, transaction.Target(), in), when)
	a.rig.Check(err)
	return scheduled.Timer
}
