// Successor is a later version of the fixture, which counts in cents.
package main

import (
	"fmt"

	"github.com/actord/actord/sdk"
)

func main() {}

type (
	Cell  struct{ Total int64 }
	Added struct{ Cents int64 }
	Began struct{ Flow string }
	Poked struct{ Flow string }
	Flow  struct{ Steps int }
)

func (e Added) Apply(c *Cell) { c.Total += e.Cents }
func (Began) Apply(*Cell)     {}
func (Poked) Apply(*Cell)     {}

func emit[E sdk.Change[Cell]](c *sdk.Decision[Cell], event E) error {
	c.Emit(event)
	return nil
}

func init() {
	module := sdk.NewModule("fixture")
	cells := sdk.NewAggregate[Cell](module, "cell", Added{}, Began{}, Poked{})
	sdk.Upcast(cells, 1, func(old struct{ N int64 }) Added { return Added{old.N * 100} })
	sdk.Command(cells, "add", emit[Added])
	sdk.Command(cells, "poke", emit[Poked])

	sdk.Policy(module, "tell", sdk.On(cells, func(a *sdk.Attempt, e sdk.Event[Added]) error {
		_, err := sdk.Post(a, "provider", fmt.Sprint("/", e.Data.Cents), a.Key, sdk.None{})
		return err
	}))

	flow := sdk.Process(module, "flow",
		sdk.Starts(cells, sdk.Nothing[Flow, Began]).By("flow"),
		sdk.Handles(cells, func(s *sdk.Step[Flow], _ sdk.Event[Poked]) error {
			s.State.Steps++
			return nil
		}).By("flow"))
	sdk.UpcastState(flow, 1, func(old struct{ Log []string }) Flow { return Flow{len(old.Log)} })

	model := sdk.NewReadModel(module, "sums", `CREATE TABLE added (cents)`)
	insert := sdk.Write[Added](model, `INSERT INTO added VALUES (:cents)`)
	sdk.Project(model, cells, func(p *sdk.Projection, e sdk.Event[Added]) { insert.Run(p, e.Data) })
	sdk.Query(model, "sum", sdk.Select[sdk.None, Added](model, `SELECT sum(cents) AS cents FROM added`).First)
}
