package client

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
)

// Tables says how far one module's migrations have come in a tenant.
type Tables struct {
	Module   string `json:"module"`
	Applied  int    `json:"applied"`
	Deployed int    `json:"deployed"`
	// Error is set if the next migration fails. The module's transactions and queries then fail with it.
	Error string `json:"error,omitzero"`
}

// Rows is the result of the admin's SQL. A value is null, a number, a string, or {"hex": …} for bytes.
type Rows struct {
	Columns []string           `json:"columns"`
	Rows    [][]jsontext.Value `json:"rows"`
}

// Tables tells how far each module's migrations have come in a tenant, which first applies those it lacks.
func (c *Client) Tables(ctx context.Context, tenant string) ([]Tables, error) {
	answer, err := get[map[string][]Tables](ctx, c, tenantPath(tenant, "tables"))
	return answer["tables"], err
}

// SQL runs one SELECT on all of a tenant's file. It needs the admin token.
func (c *Client) SQL(ctx context.Context, tenant, sql string) (Rows, error) {
	body, err := json.Marshal(map[string]string{"sql": sql})
	if err != nil {
		return Rows{}, err
	}
	rows, _, err := do[Rows](ctx, c, request{method: http.MethodPost, path: tenantPath(tenant, "sql"), body: body, harmless: true})
	return rows, err
}
