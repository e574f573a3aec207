// List has a state that is large enough for a guest to keep, and never writes to it.
package main

import "github.com/actord/actord/sdk"

func main() {}

type (
	Cell struct {
		Total int64
		Notes map[string]uint64
		// Same points into the state itself.
		Same *int64
	}
	Added struct{ N int64 }
)

func (e Added) Apply(c *Cell) {
	if c.Notes == nil {
		c.Notes = map[string]uint64{}
	}
	c.Total += e.N
	c.Same = &c.Total
	c.Notes["a note that takes some room, numbered "+string(rune('0'+c.Total%40))]++
}

var (
	module = sdk.NewModule("fixture")
	cells  = sdk.NewAggregate[Cell](module, "cell", Added{})
)

// add gives the total and the count of events as the handler sees them.
var add = sdk.CommandWithResult(cells, "add", func(c *sdk.Decision[Cell], in Added) (seen [2]int64, _ error) {
	if same := c.State.Same; same != nil && *same != c.State.Total {
		panic("the state points into memory that was used again")
	}
	if in.N == -1 {
		return seen, sdk.Reject("AtOnce")
	}
	if in.N != 0 {
		c.Emit(in)
	}
	switch in.N {
	case -2:
		return seen, sdk.Reject("AfterEmitting")
	case -3:
		panic("after emitting")
	}
	for _, count := range c.State.Notes {
		seen[1] += int64(count)
	}
	seen[0] = c.State.Total
	return seen, nil
})

var _ = sdk.Operation(module, "dispatch", func(a *sdk.Attempt, id sdk.ID) ([2]int64, error) {
	reply, err := add.Dispatch(a, id, Added{1})
	return reply.Result, err
})
