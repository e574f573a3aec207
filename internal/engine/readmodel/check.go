package readmodel

import (
	"fmt"
	"slices"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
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
		if err := db.Run(guard, func(prepare func(string) *sqlitewriter.Statement) { prepare(create.With(checkPrefix)).Run() }); err != nil {
			return fmt.Errorf("%.80q: %w", create.With(""), err)
		}
	}
	for _, statement := range model.SQL {
		if err := statements.Check(db, guard, statement); err != nil {
			return err
		}
	}
	return nil
}
