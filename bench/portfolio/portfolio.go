// Portfolio is the benchmark's app on ordinary libraries. Its state of about 1 KB has decimals, times, ids and maps.
package main

import (
	"errors"
	"time"
	"uuid"

	"github.com/shopspring/decimal"

	"github.com/actord/actord/sdk"
)

var module = sdk.NewModule("portfolio")

func main() {} // actord calls the handlers

// Portfolio holds what was bought of each share, and the last two trades.
type Portfolio struct {
	Trades    int64
	Spent     decimal.Decimal
	Positions map[string]Position
	Recent    []Bought
}

// Position is the holding of one share.
type Position struct {
	Quantity, Cost decimal.Decimal
	Updated        time.Time
}

// Bought is a trade.
type Bought struct {
	ID              uuid.UUID
	Symbol          string
	Quantity, Price decimal.Decimal
	At              time.Time
}

// Apply implements sdk.Change.
func (e Bought) Apply(p *Portfolio) {
	if p.Positions == nil {
		p.Positions = map[string]Position{}
	}
	cost, held := e.Quantity.Mul(e.Price).Round(2), p.Positions[e.Symbol]
	p.Positions[e.Symbol] = Position{held.Quantity.Add(e.Quantity), held.Cost.Add(cost), e.At}
	p.Trades, p.Spent, p.Recent = p.Trades+1, p.Spent.Add(cost), append(p.Recent[max(len(p.Recent)-1, 0):], e)
}

var portfolios = sdk.NewAggregate[Portfolio](module, "portfolio", Bought{})

// Order asks for a trade.
type Order struct {
	Symbol          string
	Quantity, Price decimal.Decimal
}

// Validate refuses an order that buys nothing.
func (o Order) Validate() error {
	if !o.Quantity.IsPositive() || !o.Price.IsPositive() {
		return errors.New("the quantity and the price must be positive")
	}
	return nil
}

var _ = sdk.CommandWithResult(portfolios, "buy", func(p *sdk.Decision[Portfolio], in Order) (Position, error) {
	p.Emit(Bought{uuid.New(), in.Symbol, in.Quantity, in.Price, p.Time()})
	return p.State.Positions[in.Symbol], nil
})
