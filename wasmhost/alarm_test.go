package wasmhost

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAlarmRingsAtTheLimitOfTheCallInProgress(t *testing.T) {
	for _, earlier := range []time.Duration{time.Millisecond, time.Second, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			rang := make(chan time.Time, 1)
			a := alarm{ring: func() { rang <- time.Now() }}
			defer a.stop()
			a.begin(earlier)
			if a.end() {
				t.Fatal("it rang for a call that ended in time")
			}
			time.Sleep(time.Second / 2)
			began := time.Now()
			a.begin(time.Second)
			if after := (<-rang).Sub(began); after != time.Second || !a.end() {
				t.Fatalf("after a call with a limit of %v, it rang after %v", earlier, after)
			}
		})
	}
}
