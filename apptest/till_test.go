package apptest_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

type (
	Till struct{ Rung, Paid int }
	Rung struct{ Path string }
	Paid struct{ Attempt int }
)

func (Rung) Apply(t *Till) { t.Rung++ }
func (Paid) Apply(t *Till) { t.Paid++ }

// A till pays at the service "bank" for each ring that has a path.
var (
	shop  = sdk.NewModule("shop")
	tills = sdk.NewAggregate[Till](shop, "till", Rung{}, Paid{})

	ring = sdk.Command(tills, "ring", func(t *sdk.Decision[Till], in Rung) error {
		t.Emit(in)
		return nil
	})
	markPaid = sdk.Command(tills, "mark_paid", func(t *sdk.Decision[Till], in Paid) error {
		t.Emit(in)
		return nil
	})
	_ = sdk.Policy(shop, "pay", sdk.On(tills, func(a *sdk.Attempt, e sdk.Event[Rung]) error {
		if e.Data.Path == "" {
			return nil
		}
		return pay(a, e.AggregateID, e.Data.Path)
	}))
	payNow = sdk.Operation(shop, "pay_now", func(a *sdk.Attempt, path string) (string, error) {
		return "paid", pay(a, "now", path)
	})
	relay = sdk.Operation(shop, "relay", func(a *sdk.Attempt, path string) (string, error) {
		return payNow.Call(a, "other", path)
	})
	strict = sdk.Operation(shop, "strict", func(*sdk.Attempt, sdk.None) (sdk.None, error) { return sdk.None{}, nil }).NeedsKey()
)

func pay(a *sdk.Attempt, till sdk.ID, path string) error {
	if _, err := sdk.Post(a, "bank", path, a.Key, sdk.None{}); err != nil {
		slog.Error("payment failed")
		return fmt.Errorf("pay: %w", err)
	}
	_, err := markPaid.Dispatch(a, till, Paid{a.Number})
	return err
}

// bank notes the idempotency key of each call.
type bank struct {
	mu   sync.Mutex
	keys []string
}

func (b *bank) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.keys = append(b.keys, r.Header.Get("Idempotency-Key"))
}

func (b *bank) calls() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.keys)
}

func openShop(t *testing.T, options ...apptest.Option) (*apptest.App, *bank) {
	t.Setenv(apptest.WASMVariable, "")
	b := &bank{}
	return apptest.New(t, shop, append([]apptest.Option{apptest.Service("bank", b)}, options...)...), b
}

// paidOn returns the number of the attempt behind each payment.
func paidOn(app *apptest.App) (attempts []int) {
	for _, e := range apptest.EventsOf[Paid](app, tills) {
		attempts = append(attempts, e.Data.Attempt)
	}
	return attempts
}
