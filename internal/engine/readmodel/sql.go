package readmodel

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/sqlitewriter"
)

// wholeFile is what the admin reads.
var wholeFile = &sqlitewriter.Scope{Owns: func(string) bool { return true }}

var modelTable = regexp.MustCompile(`(?i)\brm\d+_`)

// Select runs the admin's SQL on all that is committed in a tenant's file, and returns the JSON of a client.Rows.
func (m *Models) Select(ctx context.Context, tenant, sql string) (rows []byte, err error) {
	if err := catalog.CheckSelect(sql); err != nil {
		return nil, app.Errorf(app.Invalid, "sql: %v", err)
	}
	// A migration that fails is no obstacle, since the admin may be looking for its cause.
	if _, err := m.Tables(tenant); err != nil {
		return nil, err
	}
	err = m.ask(ctx, &Question{Tenant: tenant}, func(a *asking) error {
		if err := a.awaitModels(modelTable.MatchString(sql)); err != nil {
			return err
		}
		if err := a.tenant.save(); err != nil {
			return err
		}
		return a.readOpen(func(r *sqlitewriter.Reader) (err error) {
			guard := &sqlitewriter.Guard{Scope: wholeFile, Deadline: a.deadline, MaxBytes: a.limits.StateBytes}
			failure := r.Run(guard, func(prepare func(string) *sqlitewriter.Statement) {
				rows, err = statements.Table(prepare(sql), guard.MaxBytes)
			})
			if failure != nil {
				err = describeFault(failure, a.limits.QueryTime)
			}
			return err
		})
	})
	if app.CodeOf(err) == app.HandlerFailed {
		err = app.Errorf(app.Invalid, "%v", err)
	}
	return rows, err
}

// awaitModels lets the read models catch up, and fails for a late one only if they are needed.
// One that is stuck is read as it is, since the admin may be looking for the cause.
func (a *asking) awaitModels(needed bool) error {
	if !needed {
		defer func(deadline time.Time) { a.deadline = deadline }(a.deadline)
		a.deadline = time.Now().Add(min(freshTime, a.limits.QueryTime/2))
	}
	for _, model := range a.tenant.models.config.Catalog().Models {
		a.Query = &catalog.Endpoint{Endpoint: &app.Endpoint{}, Model: model}
		if err := a.awaitModel(&Answer{}); errors.Is(err, errMoved) || needed && err != nil && app.CodeOf(err) != app.HandlerFailed {
			return err
		}
	}
	return nil
}
