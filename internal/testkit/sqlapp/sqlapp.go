// Package sqlapp makes modules with tables for the engine's tests. Their handlers follow the steps that a payload lists.
package sqlapp

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sdk"
)

// Script is the payload of each handler.
type Script struct {
	Steps []Step `json:",omitempty"`
}

// Step is one thing to do. It adds a line to the result.
type Step struct {
	Do  string
	SQL string `json:",omitempty"`
	// ID is a cell's or a timer's, and N what to add to the cell.
	ID string `json:",omitempty"`
	N  int64  `json:",omitempty"`
	// Tenant and Module say where Then runs, if that is elsewhere. OrElse is its fallback.
	Tenant string `json:",omitempty"`
	Module string `json:",omitempty"`
	Then   []Step `json:",omitempty"`
	OrElse []Step `json:",omitempty"`
	// Ignore goes on after an error.
	Ignore bool `json:",omitempty"`
}

// Write is a step whose line is how many rows it changed.
func Write(sql string) Step { return Step{Do: "write", SQL: sql} }

// Select is a step whose line is its rows.
func Select(sql string) Step { return Step{Do: "select", SQL: sql} }

// Stage is a step that stages a transaction with more steps.
func Stage(steps ...Step) Step { return Step{Do: "stage", Then: steps} }

// Add is a step that dispatches to a cell of the fixture. A negative n is rejected.
func Add(id string, n int64) Step { return Step{Do: "add", ID: id, N: n} }

// Ignored returns the step so that the handler goes on after its error.
func (s Step) Ignored() Step {
	s.Ignore = true
	return s
}

type (
	amount struct{ N int64 }
	cell   struct{ Total int64 }
)

// effects is what a transaction and an attempt both have.
type effects interface {
	sdk.Stager
	Send(sdk.Tenant, sdk.Message) error
	Schedule(sdk.When, sdk.Message) (string, error)
}

// New returns a module with the transaction NAME, the operation NAME_operate, and
// the queries NAME_ask and NAME_shared. All are for users too.
func New(name string, migrations ...string) *sdk.Module {
	m := sdk.NewModule(name)
	db := sdk.NewTables(m, migrations...)
	db.Transaction(name, func(tx *sdk.Tx, script Script) ([]string, error) {
		return follow(script, func(step Step) (string, error) {
			switch step.Do {
			case "write":
				changed, err := tx.Write(step.SQL, map[string]int64{"n": step.N})
				return fmt.Sprint(changed), err
			case "time":
				return tx.Time.Format(time.DateTime), nil
			default:
				return act(name, tx, &tx.Reading, step)
			}
		})
	}).ForUsers().OpenToTenants()
	sdk.Operation(m, name+"_operate", func(a *sdk.Attempt, script Script) ([]string, error) {
		return follow(script, func(step Step) (string, error) {
			switch step.Do {
			case "fetch":
				_, err := a.Fetch(sdk.Request{Service: "provider", Method: "POST", Path: "/" + step.ID})
				return "", err
			case "call":
				lines, err := transaction(cmp.Or(step.Module, name)).Call(a, cmp.Or(sdk.Tenant(step.Tenant), a.Tenant), Script{step.Then})
				return fmt.Sprint(lines), err
			default:
				return act(name, a, nil, step)
			}
		})
	}).ForUsers()
	ask := func(r *sdk.Reading, script Script) ([]string, error) {
		return follow(script, func(step Step) (string, error) { return act(name, nil, r, step) })
	}
	db.Query(name+"_ask", ask).ForUsers()
	db.Query(name+"_shared", ask).ForUsers().SameForAll()
	return m
}

func transaction(module string) sdk.OperationRef[Script, []string] {
	return sdk.ForeignOperation[Script, []string](module)
}

func follow(script Script, do func(Step) (string, error)) (lines []string, _ error) {
	for _, step := range script.Steps {
		line, err := do(step)
		if err != nil && !step.Ignore {
			return nil, err
		} else if err != nil {
			line = cmp.Or(sdk.Rejection(err), string(app.CodeOf(err)))
			if data, ok := sdk.RejectionData[jsontext.Value](err); ok {
				line += " " + string(data)
			}
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func act(module string, in effects, r *sdk.Reading, step Step) (string, error) {
	target := transaction(cmp.Or(step.Module, module))
	switch step.Do {
	case "select":
		rows, err := r.Select[map[string]any](step.SQL, map[string]int64{"n": step.N})
		return fmt.Sprint(rows), err
	case "caller":
		return r.Caller.Subject, nil
	case "add":
		reply, err := sdk.ForeignCommand[amount, int64]("cell", "add").Dispatch(in, sdk.ID(step.ID), amount{step.N})
		return fmt.Sprint(reply.Result), err
	case "state":
		state, version, err := sdk.Foreign("cell").State[cell](in, sdk.ID(step.ID))
		return fmt.Sprint(state.Total, "@", version), err
	case "stage":
		return "", target.Stage(in, Script{step.Then})
	case "send":
		return "", in.Send(sdk.Tenant(step.Tenant), target.With(Script{step.Then}))
	case "schedule":
		when := sdk.After(time.Duration(step.N) * time.Second)
		if step.OrElse != nil {
			when = when.OrElse(target.With(Script{step.OrElse}))
		}
		return in.Schedule(when, target.With(Script{step.Then}))
	case "reject":
		return "", sdk.RejectWith("No", amount{step.N})
	case "spin":
		for step.N >= 0 {
			continue
		}
	}
	panic("told to " + step.Do)
}
