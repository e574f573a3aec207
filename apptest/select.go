package apptest

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/codec"
)

// Select runs one SELECT on the tenant's file as the admin does. Its columns must be just the fields of Row,
// by name, and their values are read as in a module's Select. A tenant that does not exist yet has empty tables.
func (a *App) Select[Row any](sql string) (rows []Row) {
	a.rig.TB.Helper()
	result, err := a.rig.Client.SQL(a.rig.TB.Context(), a.tenant, sql)
	if app.CodeOf(err) == app.NotFound {
		result, err = a.selectFromEmpty(sql)
	}
	if err == nil {
		rows, err = readRows[Row](a, result)
	}
	if err != nil {
		a.rig.TB.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// emptyTenant stands in for a tenant that does not exist, so that looking at one does not create it.
const emptyTenant = "apptest-empty"

// emptyInUse is held from that tenant's creation to its deletion.
var emptyInUse sync.Mutex

func (a *App) selectFromEmpty(sql string) (client.Rows, error) {
	emptyInUse.Lock()
	defer emptyInUse.Unlock()
	if err := a.rig.Node.Create(emptyTenant); err != nil {
		return client.Rows{}, err
	}
	defer func() { a.rig.Check(a.rig.Client.Delete(a.rig.TB.Context(), emptyTenant)) }()
	return a.rig.Client.SQL(a.rig.TB.Context(), emptyTenant, sql)
}

func readRows[Row any](a *App, result client.Rows) (rows []Row, err error) {
	c, err := codec.For[Row]()
	if err != nil {
		return nil, err
	}
	_, schema := c.Columns()
	if err := matchColumns(schema, result.Columns); err != nil {
		return nil, err
	}
	objects, err := a.rig.Node.RowsAs(schema, result)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		var row Row
		if err := c.Decode(object, &row); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// matchColumns is stricter than a deploy, since a test would pass on the zero in a field that no column fills.
func matchColumns(row *app.Schema, columns []string) error {
	if row.Type != "object" {
		return fmt.Errorf("its rows must be read into a struct or a map, not into %s", row.Type)
	}
	fields := slices.DeleteFunc(slices.Sorted(maps.Keys(row.Properties)), func(name string) bool { return row.Properties[name].Deprecated })
	for i, column := range columns {
		if slices.Contains(columns[:i], column) {
			return fmt.Errorf("two columns are named %s; rename one with AS", column)
		}
		if row.Values == nil && !slices.Contains(fields, column) {
			return fmt.Errorf("the column %s is none of the fields %v; name it with AS, or leave it out", column, fields)
		}
	}
	for _, field := range fields {
		if !slices.Contains(columns, field) {
			return fmt.Errorf("the field %s is none of the columns %v", field, columns)
		}
	}
	return nil
}
