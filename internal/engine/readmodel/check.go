package readmodel

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sqlitewriter"
)

const checkPrefix = "rm0_"

// Check makes each model's tables in memory and prepares its statements, which
// finds all bad SQL that does not depend on the data.
func Check(deployed *catalog.Catalog) error {
	for _, model := range deployed.Models {
		if err := checkModel(model, deployed.Limits); err != nil {
			return app.Errorf(app.Invalid, "module %s: read model %s: %v", model.Module.Manifest.Name, model.Name, err)
		}
	}
	return nil
}

func checkModel(model *catalog.Model, limits *app.Limits) error {
	db := sqlitewriter.OpenScratch()
	defer db.Abandon()
	if i := slices.IndexFunc(model.Names, db.IsKeyword); i >= 0 {
		return fmt.Errorf("%q is a keyword of SQL, so it cannot name a table or an index", model.Names[i])
	}
	guard := &sqlitewriter.Guard{Prefix: checkPrefix, May: sqlitewriter.MayDefine, Deadline: time.Now().Add(limits.CommandTime), MaxBytes: limits.StateBytes}
	for _, create := range model.Creates {
		if err := db.Guarded(guard, func() { db.Guest(create.With(checkPrefix)).Run() }); err != nil {
			return fmt.Errorf("%.80q: %w", create.With(""), err)
		}
	}
	for i, statement := range model.Statements {
		if guard.May = sqlitewriter.MayWrite; statement.Row != nil {
			guard.May = sqlitewriter.MayRead
		}
		var columns []string
		err := db.Guarded(guard, func() { columns = db.Guest(model.SQL[i].With(checkPrefix)).Columns() })
		if err == nil {
			err = checkFields(statement, model.SQL[i].Params, columns)
		}
		if err != nil {
			return fmt.Errorf("%.80q: %w", model.SQL[i].With(""), err)
		}
	}
	return nil
}

func checkFields(statement app.Statement, params, columns []string) error {
	for _, param := range params {
		if args := statement.Args; args != nil && (args.Properties[param] == nil || args.Properties[param].Deprecated) {
			return fmt.Errorf("the parameter :%s is none of the fields %v", param, slices.Sorted(maps.Keys(args.Properties)))
		}
	}
	if statement.Row == nil {
		return nil
	}
	if statement.Row.Type != "object" {
		return fmt.Errorf("its rows must be read into a struct, not into %s", statement.Row.Type)
	}
	for _, field := range statement.Row.Required {
		if !slices.ContainsFunc(columns, func(column string) bool { return strings.TrimPrefix(column, checkPrefix) == field }) {
			return fmt.Errorf("no column is named %s; give it that name with AS", field)
		}
	}
	return nil
}
