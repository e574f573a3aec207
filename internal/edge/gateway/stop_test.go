package gateway_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
)

func TestASilentSocketDoesNotUseUpAStopsTime(t *testing.T) {
	slow.Test(t)
	w := NewWith(t, fixture.Module)
	s := dial(t, w)
	s.Send(`{"ref":1,"type":"ping"}`)
	s.Expect("reply")
	began := time.Now()
	w.Stop()
	// Its grace is a second. The library by itself would wait five for the goodbye.
	require.LessOrEqual(t, time.Since(began), 4500*time.Millisecond)
}
