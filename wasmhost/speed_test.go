package wasmhost_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/testkit/rig"
)

func BenchmarkDeposit(b *testing.B) {
	bank := rig.WASM(b, "../examples/bank")
	request := &app.Request{
		Kind: app.Decide, Target: app.Target{Tenant: "acme", Aggregate: "wallet", ID: "alice", Name: "deposit"},
		Caller: app.Caller{Role: app.Backend, Subject: "bench"}, Version: 1000,
		State: []byte(`{"balance":1234567,"closed":false}`), Payload: []byte(`{"amount":42}`),
	}
	for b.Loop() {
		// require.NoError on every turn would be measured too.
		if _, err := bank.Invoke(b.Context(), time.Second, request, nil); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkTrade is a command on a kept state with decimals, times and maps.
func BenchmarkTrade(b *testing.B) {
	portfolio := rig.WASM(b, "../bench/portfolio")
	request := &app.Request{Kind: app.Decide, Target: app.Target{Tenant: "acme", Aggregate: "portfolio", ID: "a", Name: "buy"}, Time: 1e15, MayKeep: true}
	var orders [8][]byte
	for i := range orders {
		orders[i] = fmt.Appendf(nil, `{"symbol":"SYM%d","quantity":"12.345","price":"67.89"}`, i)
	}
	for n := 0; b.Loop(); n++ {
		request.Payload = orders[n%len(orders)]
		response, err := portfolio.Invoke(b.Context(), time.Second, request, nil)
		if err != nil {
			b.Fatal(err)
		}
		request.State, request.Kept = response.State, response.Kept
	}
}
