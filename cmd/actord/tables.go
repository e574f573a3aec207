package main

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"

	"github.com/actord/actord/client"
)

type tablesCommand struct{ onTenant }

func (c *tablesCommand) Run(t *terminal) error {
	return table[client.Tables]{"tables", []string{"module", "applied", "deployed", "error"}, func(each client.Tables) []string {
		return []string{each.Module, strconv.Itoa(each.Applied), strconv.Itoa(each.Deployed), cmp.Or(each.Error, "-")}
	}}.list(t, &c.remote, each(c.client().Tables(t.ctx, c.Tenant)))
}

type sqlCommand struct {
	Tenant string `arg:""`
	Query  string `arg:"" help:"One SELECT, or @FILE. The table sqlite_schema lists all others."`
	remote
}

func (c *sqlCommand) Run(t *terminal) error {
	query, err := readPayload(c.Query)
	if err != nil {
		return err
	}
	rows, err := c.client().SQL(t.ctx, c.Tenant, string(query))
	if err != nil || c.JSON {
		return table[client.Rows]{}.show(t, &c.remote, rows, err)
	}
	return table[[]jsontext.Value]{"rows", rows.Columns, func(row []jsontext.Value) (cells []string) {
		for _, value := range row {
			cells = append(cells, sqlCell(value))
		}
		return cells
	}}.list(t, &c.remote, each(rows.Rows, nil))
}

func sqlCell(value jsontext.Value) string {
	var text string
	var bytes struct {
		Hex string `json:"hex"`
	}
	switch {
	case value.Kind() == 'n':
		return "NULL"
	case json.Unmarshal(value, &text) == nil:
		return text
	case json.Unmarshal(value, &bytes) == nil:
		return "x'" + bytes.Hex + "'"
	default:
		return string(value)
	}
}
