package main

import (
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/sdk"
)

// payments answers charges with the given statuses in turn, the last one for good.
type payments struct {
	mu       sync.Mutex
	statuses []int
	keys     []string
	voids    int
}

func (p *payments) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.URL.Path == "/voids" {
		p.voids++
		return
	}
	w.WriteHeader(p.statuses[min(len(p.keys), len(p.statuses)-1)])
	p.keys = append(p.keys, r.Header.Get("Idempotency-Key"))
}

func placeOrder(t *testing.T, statuses ...int) (*apptest.App, *payments) {
	t.Helper()
	provider := &payments{statuses: statuses}
	app := apptest.New(t, shop, apptest.Service("payments", provider))
	apptest.Run(app, place, "o1", Placement{Total: 2500})
	app.RunUntilIdle()
	return app, provider
}

func expect(t *testing.T, app *apptest.App, history ...string) {
	t.Helper()
	require.Equal(t, history, app.History(orders, "o1"))
}

func TestAChargedOrderIsPaid(t *testing.T) {
	app, _ := placeOrder(t, 200)
	app.Advance(100 * time.Hour)
	expect(t, app, "Placed", "Paid")
	_, status := apptest.Instance(app, checkout, "o1")
	assert.Equal(t, "completed", status)
	apptest.Rejects(app, place, "o1", Placement{Total: 1}, "Exists")
	apptest.Rejects(app, cancel, "o1", sdk.None{}, "NotOpen")
}

func TestADeclinedOrderIsCancelledAndVoided(t *testing.T) {
	app, provider := placeOrder(t, 402)
	assert.Equal(t, Order{"cancelled", 2500}, apptest.State(app, orders, "o1"))
	assert.Equal(t, 1, provider.voids)
}

func TestAnUnpaidOrderIsRemindedAndThenCancelled(t *testing.T) {
	app, provider := placeOrder(t, 202)
	app.Advance(72*time.Hour - time.Second)
	expect(t, app, "Placed", "Reminded")
	app.Advance(time.Second)
	expect(t, app, "Placed", "Reminded", "Cancelled")
	assert.Equal(t, 1, provider.voids)
}

func TestALatePaymentBeatsTheDeadline(t *testing.T) {
	app, _ := placeOrder(t, 202)
	app.Advance(time.Hour)
	apptest.Run(app, pay, "o1", sdk.None{})
	app.Restart(100 * time.Hour)
	app.RunUntilIdle()
	expect(t, app, "Placed", "Paid")
}

func TestAFlakyProviderSeesOneKey(t *testing.T) {
	app, provider := placeOrder(t, 503, 500, 200)
	app.Advance(time.Minute)
	expect(t, app, "Placed", "Paid")
	require.Len(t, provider.keys, 3)
	assert.Len(t, slices.Compact(provider.keys), 1)
}

func TestAnOperatorRepairsARefusedCharge(t *testing.T) {
	app, _ := placeOrder(t, 400, 200)
	letters := app.Letters()
	require.Len(t, letters, 1)
	require.Equal(t, "charge", letters[0].Handler)
	require.Contains(t, letters[0].Error, "400")
	app.Retry(letters[0])
	expect(t, app, "Placed", "Paid")
}

func TestABadPlacementIsRefused(t *testing.T) {
	app := apptest.New(t, shop)
	for field, placement := range map[string]Placement{"total": {}, "pay_within": {1, new(-time.Second)}} {
		_, err := apptest.Try(app, place, "o1", placement)
		require.ErrorContains(t, err, field)
	}
}

func TestOrdersAreListed(t *testing.T) {
	app, _ := placeOrder(t, 200, 402)
	apptest.Run(app, place, "o2", Placement{Total: 7})
	app.RunUntilIdle()
	paid := Listed{"o1", "paid", 2500, app.Now()}
	assert.Equal(t, []Listed{{"o2", "cancelled", 7, app.Now()}, paid}, apptest.Query(app, list, Search{}))
	assert.Equal(t, []Listed{paid}, apptest.Query(app, list, Search{"paid"}))
}

func TestAnUnpaidOrderIsCancelled(t *testing.T) {
	app := apptest.New(t, shop, apptest.Service("payments", &payments{statuses: []int{202}}))
	apptest.Run(app, place, "o1", Placement{Total: 100})
	app.Advance(72 * time.Hour)
	require.Equal(t, "cancelled", apptest.State(app, orders, "o1").Status)
}
