package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

func TestATimerTakesItsFallbackAndRetrySettingsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	withdraw := func(flags ...string) []string {
		return append([]string{"run", "acme", "wallet/a", "withdraw", `{"amount":5}`}, flags...)
	}
	d.cli(withdraw("--delay", "1ms", "--or-else", "wallet/b/deposit", "--or-else-payload", `{"amount":2}`)...)
	d.awaitBalance("acme", "b", 2)
	status, err := d.Status(t.Context(), "acme")
	require.NoError(t, err)
	assert.EqualValues(t, 1, status.TimersRejected)

	d.cli(withdraw("--delay", "1h", "--or-else", "deposit", "--or-else-payload", `{"amount":2}`, "--attempts", "3", "--retry-first", "2s", "--retry-max", "1m")...)
	timers, err := client.Collect(d.Timers(t.Context(), "acme"))
	require.NoError(t, err)
	require.Len(t, timers, 1)
	assert.Equal(t, app.Retry{Attempts: 3, FirstMillis: 2000, MaxMillis: 60_000}, timers[0].Retry)
	assert.Equal(t, &client.Fallback{Aggregate: "wallet", AggregateID: "a", Command: "deposit", Payload: []byte(`{"amount":2}`)}, timers[0].OrElse)

	d.fails("are for a timer", withdraw("--attempts", "3")...)
	d.fails("needs --or-else", withdraw("--delay", "1h", "--or-else-payload", "{}")...)
}
