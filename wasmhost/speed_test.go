package wasmhost_test

import (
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
