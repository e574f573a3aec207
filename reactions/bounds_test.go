package reactions_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/sdk"
)

func TestAServicesRetryAfterIsWaitedFor(t *testing.T) {
	for header, wait := range map[string]time.Duration{
		"120": 2 * time.Minute, rig.Epoch.Add(time.Hour).Format(http.TimeFormat): time.Hour, "99999999999999999999": 24 * time.Hour,
		// These leave the usual pause, of 45 to 60 seconds.
		"1": 0, "-5": 0, "NaN": 0, "soon": 0,
	} {
		var calls atomic.Int64
		w := New(t, rig.Service("provider", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})))
		w.Run("s", "hurry", Steps(Fetch("x")))
		w.Advance(max(wait, 45*time.Second) - time.Microsecond)
		require.Equal(t, int64(1), calls.Load(), header)
		w.Advance(15*time.Second + time.Microsecond)
		require.Equal(t, int64(2), calls.Load(), header)
	}
}

func TestASendToAnOperationWaitsForItsServicesRetryAfter(t *testing.T) {
	var calls atomic.Int64
	w, _ := pair(t, rig.Service("provider", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusServiceUnavailable)
	})))
	w.Script("s", as("send", "other", Dispatch("", "open", Steps(Fetch("x")))))
	w.Advance(3 * time.Minute)
	require.Equal(t, int64(2), calls.Load())
}

func smallChains(l *app.Limits) { l.ChainSize = 100 }

func TestAChainThatMultipliesEnds(t *testing.T) {
	for _, fan := range []int{2, 5} {
		w := New(t, Limits(smallChains))
		var script []fixture.Step
		for i := range fan {
			script = append(script, fixture.Step{Do: "again", ID: fmt.Sprint(i)})
		}
		w.Script("s", script...)
		w.Settle()
		status := w.Status()
		require.Zero(t, status.Pending)
		require.Less(t, status.Position, int64(600))
		require.Contains(t, w.Letters()[0].Error, "larger than the limit of 100")
	}
}

func TestAWideChainThatDoesNotMultiplyIsNotCutShort(t *testing.T) {
	w := New(t, Limits(smallChains))
	again := func(id string, step fixture.Step) fixture.Step { return Dispatch(id, "script", Steps(step)) }
	var script []fixture.Step
	for i := range 150 {
		id := fmt.Sprint(i)
		script = append(script, again(id, again(id, Add("total", 1))))
	}
	w.Script("s", script...)
	w.Settle()
	w.Totals(map[string]int64{"total": 150})
}

func nested(depth int) fixture.JSON {
	return fixture.JSON(strings.Repeat("[", depth) + strings.Repeat("]", depth))
}

// raw is a module whose operation "raw" hands its host to do, as a guest in another language could.
type raw struct {
	app.Module
	do func(app.Host) (*app.Response, error)
}

func TestOutputsThatNestTooDeepAreRefused(t *testing.T) {
	w, _ := pair(t)
	m := sdk.NewModule("raw")
	sdk.Operation(m, "raw", func(*sdk.Attempt, sdk.None) (fixture.JSON, error) { return "", nil })
	for _, depth := range []int{129, 9998, 10_000, 10_001} {
		w.Deploy(raw{m, func(host app.Host) (*app.Response, error) {
			_, err := host.Do(&app.Effect{Kind: app.Send, Message: app.Message{Target: app.Target{Tenant: "other", Name: "open"}, Payload: []byte(nested(depth))}})
			return &app.Response{}, err
		}})
		_, err := w.Try("", "raw", "")
		require.Regexp(t, "nested deeper|max depth", err, depth)
	}
	w.Deploy(raw{m, func(app.Host) (*app.Response, error) { return &app.Response{Result: []byte(nested(10_000))}, nil }})
	_, err := w.Try("", "raw", "")
	require.ErrorContains(t, err, "the result is nested deeper")
	require.Zero(t, w.Status().Pending)
}

func (r raw) Invoke(ctx context.Context, limit time.Duration, request *app.Request, host app.Host) (*app.Response, error) {
	if request.Kind == app.Operate {
		return r.do(host)
	}
	return r.Module.Invoke(ctx, limit, request, host)
}

func TestACallThatComesAgainWithAnotherPayloadIsAnsweredFromItsRecord(t *testing.T) {
	w, other := pair(t)
	var runs int64
	m := sdk.NewModule("fickle")
	sdk.Operation(m, "fickle", func(a *sdk.Attempt, _ sdk.None) (int64, error) {
		runs++
		reply, err := sdk.ForeignCommand[fixture.Added, int64]("cell", "add_once").Call(a, "other", "a", fixture.Added{N: runs})
		if err == nil && runs == 1 {
			err = errors.New("it broke off")
		}
		return reply.Result, err
	}).NoRetry()
	w.Deploy(m)
	_, err := w.Keyed("k").Try("", "fickle", "")
	require.ErrorContains(t, err, "it broke off")
	require.Equal(t, "1", string(w.Keyed("k").Run("", "fickle", "").Result))
	other.Totals(map[string]int64{"a": 1})
}
