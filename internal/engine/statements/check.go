package statements

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sqlitewriter"
)

// Check prepares a statement on tables that are as it will find them, and compares it with the types of its values.
func Check(db Database, guard *sqlitewriter.Guard, statement *catalog.Statement) error {
	if guard.May = sqlitewriter.MayRead; statement.Writes {
		guard.May = sqlitewriter.MayWrite
	}
	if args := statement.Args; statement.OnTables && args != nil && args.Values != nil && args.Values.Encoding == app.AnyEncoding {
		return fmt.Errorf("%s: a declared statement must know its parameters' types, so give it a struct", statement)
	}
	var columns []string
	err := db.Run(guard, func(prepare func(string) *sqlitewriter.Statement) {
		columns = prepare(statement.With(guard.Prefix)).Columns()
	})
	if err = cmp.Or(err, checkParameters(statement), checkColumns(statement, columns, guard.Prefix)); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

func checkParameters(statement *catalog.Statement) error {
	args := statement.Args
	for _, param := range statement.Params {
		if args != nil && args.Values == nil && (args.Properties[param] == nil || args.Properties[param].Deprecated) {
			return fmt.Errorf("the parameter :%s is none of the fields %v", param, slices.Sorted(maps.Keys(args.Properties)))
		}
	}
	return nil
}

func checkColumns(statement *catalog.Statement, columns []string, prefix string) error {
	if statement.Row == nil {
		return nil
	}
	if statement.Row.Type != "object" {
		return fmt.Errorf("its rows must be read into a struct, not into %s", statement.Row.Type)
	}
	for i, column := range columns {
		read := statement.Row.Values != nil || statement.Row.Properties[column] != nil
		if statement.OnTables && read && slices.Contains(columns[:i], column) {
			return fmt.Errorf("two columns are named %s; give one another name with AS", column)
		}
	}
	for _, field := range statement.Row.Required {
		if !slices.ContainsFunc(columns, func(column string) bool { return strings.TrimPrefix(column, prefix) == field }) {
			return fmt.Errorf("no column is named %s; give it that name with AS", field)
		}
	}
	return nil
}
