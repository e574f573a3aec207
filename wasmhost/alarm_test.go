package wasmhost

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAnAlarmRingsAtTheLimitOfTheCallInProgress(t *testing.T) {
	for _, earlier := range []time.Duration{time.Millisecond, time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			rang := make(chan time.Time, 1)
			a := alarm{ring: func() { rang <- time.Now() }}
			defer a.stop()
			a.begin(earlier)
			require.False(t, a.end(), "it rang for a call that ended in time")
			time.Sleep(time.Second / 2)
			began := time.Now()
			a.begin(time.Second)
			require.Equal(t, time.Second, (<-rang).Sub(began), "after a call with a limit of %v", earlier)
			require.True(t, a.end(), "after a call with a limit of %v", earlier)
		})
	}
}
