// Club has states that would not come back from JSON as an Apply left them, and
// handlers that change their copy of a state.
package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/actord/actord/sdk"
)

func main() {}

type Club struct {
	Vouchers, Redeemed []string
	Renewal            time.Time
	Visits             map[string]time.Time
	Limits, Spare      map[string]int
	Extra              any
}

// Did is an event whose Apply does what it names.
type Did struct {
	What string
	N    int `json:"n,omitempty"`
}

var defaults = map[string]int{"daily": 100}

func (e Did) Apply(c *Club) {
	switch e.What {
	case "issue":
		for i := range e.N {
			c.Vouchers = append(c.Vouchers, fmt.Sprintf("voucher-%04d", i))
		}
	case "redeem":
		c.Redeemed = append(c.Redeemed, c.Vouchers[e.N])
		c.Vouchers = slices.Delete(c.Vouchers, e.N, e.N+1)
	case "visit":
		c.Visits = map[string]time.Time{}
		for i := range e.N {
			c.Visits[fmt.Sprint(i)] = time.Unix(int64(i), 0).UTC()
		}
	case "join":
		newYork, err := time.LoadLocation("America/New_York")
		if err != nil {
			panic(err)
		}
		c.Renewal = time.Date(2030, time.January, 15, 12, 0, 0, 0, newYork)
	case "renew":
		c.Renewal = c.Renewal.AddDate(0, 6, 0)
	case "default":
		c.Limits = defaults
	case "share":
		c.Spare = c.Limits
	case "raise":
		if c.Limits != nil {
			c.Limits["daily"]++
		}
	case "box":
		c.Extra = 1
	case "unbox":
		c.Extra = fmt.Sprintf("%T", c.Extra)
	}
}

var clubs = sdk.NewAggregate[Club](sdk.NewModule("club"), "cell", Did{})

// do gives the state as the handler sees it after the events.
var _ = sdk.CommandWithResult(clubs, "do", func(c *sdk.Decision[Club], events []Did) (Club, error) {
	for _, event := range events {
		c.Emit(event)
	}
	return c.State, nil
})

// redeem counts the vouchers that would be left, in a way that shifts the items of its State.
var _ = sdk.CommandWithResult(clubs, "redeem", func(c *sdk.Decision[Club], voucher string) (int, error) {
	open := c.State.Vouchers
	i := slices.Index(open, voucher)
	if i < 0 {
		return 0, sdk.Reject("Unknown")
	}
	left := len(append(open[:i], open[i+1:]...))
	c.Emit(Did{"redeem", i})
	return left, nil
})
