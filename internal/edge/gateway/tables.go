package gateway

import (
	"encoding/json/v2"

	"github.com/actord/actord/internal/engine/catalog"
)

func (g *Gateway) tables(r *request) error {
	tables, err := g.node.Models.Tables(r.tenant)
	return respondList(r, "tables", tables, err)
}

func (g *Gateway) sql(r *request) error {
	body, err := g.readBody(r, g.node.Config.Limits.BodyBytes)
	if err != nil {
		return err
	}
	var asked struct {
		SQL string `json:"sql"`
	}
	if err := json.Unmarshal(body, &asked, json.RejectUnknownMembers(true)); err != nil {
		return catalog.Misshapen(err)
	}
	rows, err := g.node.Models.Select(r.Context(), r.tenant, asked.SQL)
	if err != nil {
		return err
	}
	return r.writeRead(rows)
}
