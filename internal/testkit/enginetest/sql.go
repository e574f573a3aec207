package enginetest

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
)

// Column returns what runs the admin's SQL on a tenant, and gives the first column as text.
func Column(tb testing.TB, admin *client.Client, tenant string) func(sql string) []string {
	return func(sql string) (column []string) {
		tb.Helper()
		result, err := admin.SQL(tb.Context(), tenant, sql)
		require.NoError(tb, err, sql)
		for _, row := range result.Rows {
			text := string(row[0])
			_ = json.Unmarshal(row[0], &text) // a string loses its quotes
			column = append(column, text)
		}
		return column
	}
}
