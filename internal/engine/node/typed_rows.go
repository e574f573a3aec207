package node

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	guestsql "github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/sqlitewriter"
)

// RowsAs gives each row of the admin's SQL as the JSON that a module would get for that schema.
// It selects the values once more from an empty file, as a module's statement, so that they follow the same rules.
func (n *Node) RowsAs(row *app.Schema, result client.Rows) (objects [][]byte, err error) {
	db, err := store.OpenScratch()
	if err != nil {
		return nil, err
	}
	defer db.Abandon()
	limits, noTables := n.Config.Limits, catalog.NewScope(func(string) bool { return false })
	edit := db.Edit(limits.StateBytes)
	defer edit.Undo()
	for _, cells := range result.Rows {
		statement, args, err := selectOf(row, result.Columns, cells)
		if err != nil {
			return nil, err
		}
		guard := sqlitewriter.Guard{Scope: noTables, May: sqlitewriter.MayRead, Deadline: time.Now().Add(limits.QueryTime), MaxBytes: limits.StateBytes}
		runner := guestsql.Runner{Database: edit, Declared: []*catalog.Statement{statement}, Guard: guard, Limit: limits.QueryTime}
		answer, _, err := runner.Execute(&app.Effect{First: true, Message: app.Message{Payload: args}})
		if err != nil {
			return nil, err
		}
		objects = append(objects, answer.Body)
	}
	return objects, nil
}

// selectOf returns a statement that gives one row of the admin's SQL, and its arguments.
func selectOf(row *app.Schema, columns []string, cells []jsontext.Value) (*catalog.Statement, []byte, error) {
	params, args := &app.Schema{Type: "object", Properties: map[string]*app.Schema{}}, map[string]any{}
	terms := make([]string, len(columns))
	for i, cell := range cells {
		name := "v" + strconv.Itoa(i)
		terms[i] = fmt.Sprintf(`:%s AS "%s"`, name, strings.ReplaceAll(columns[i], `"`, `""`))
		params.Properties[name], args[name] = &app.Schema{Type: "string"}, cell
		switch cell.Kind() {
		case '0':
			params.Properties[name].Type = "integer"
			if _, err := strconv.ParseInt(string(cell), 10, 64); err != nil {
				params.Properties[name].Type = "number"
			}
		case '{':
			var blob struct {
				Hex string `json:"hex"`
			}
			if err := json.Unmarshal(cell, &blob); err != nil {
				return nil, nil, err
			}
			params.Properties[name].Format = "byte"
			args[name], _ = hex.DecodeString(blob.Hex)
		}
	}
	payload, err := json.Marshal(args)
	if err != nil {
		return nil, nil, err
	}
	statement, err := catalog.MadeStatement(&app.Statement{SQL: "SELECT " + strings.Join(terms, ", "), Args: params, Row: row})
	return statement, payload, err
}
