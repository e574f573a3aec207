package gateway_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

// These tests keep the default limits on sizes.

const mib = 1 << 20

// cheaply checks that a refusal is quick, and allocates little however much it refuses.
func cheaply(t *testing.T, maxBytes uint64, refuse func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	refuse()
	runtime.ReadMemStats(&after)
	require.LessOrEqual(t, time.Since(began), 20*time.Second, "the time that the refusal took")
	require.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, maxBytes, "the bytes that the refusal allocated")
}

// spaces never ends.
type spaces struct{ read atomic.Int64 }

func (s *spaces) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = ' '
	}
	s.read.Add(int64(len(into)))
	return len(into), nil
}

func TestNamesAreTakenUpToTheirLimitsAndNoFurther(t *testing.T) {
	w := NewWith(t, fixture.Module)
	for limit, try := range map[int]func(name string) (client.Reply, error){
		63:  func(name string) (client.Reply, error) { return w.In(name).Try("a", "add", N(1)) },
		255: func(name string) (client.Reply, error) { return w.Keyed(name).Try("a", "add", N(1)) },
		256: func(name string) (client.Reply, error) { return w.Try(name, "add", N(1)) },
	} {
		reply, err := try(strings.Repeat("n", limit))
		require.NoError(t, err)
		require.Equal(t, int64(1), reply.Version, "the version")
		for _, length := range []int{limit + 1, mib} {
			cheaply(t, 32*mib, func() { _, err = try(strings.Repeat("n", length)) })
			Fails(t, err, app.Invalid, map[int]string{63: "{0,62}", 255: "limit is 255", 256: "limit is 256"}[limit])
			require.Less(t, len(err.Error()), 300, "the refusal is short")
		}
	}
}

func TestABodyIsTakenUpToItsLimitAndAnEndlessOneIsNotRead(t *testing.T) {
	w := NewWith(t, fixture.Module)
	const add = "/v1/tenants/acme/aggregates/cell/a/add"
	full := N(1) + strings.Repeat(" ", mib-len(N(1)))
	require.Equal(t, 200, w.HTTP("POST", add, full).Status, "at the limit")
	require.Equal(t, 413, w.HTTP("POST", add, full+" ").Status, "a byte past it")
	for path, limit := range map[string]int64{
		add: mib, "/v1/tenants/acme/operations/single": mib, "/v1/tokens": mib, "/v1/hooks/careless": mib, "/v1/modules": 64 * mib,
	} {
		for _, stated := range []int64{-1, 1 << 40} {
			body := &spaces{}
			request, _ := http.NewRequestWithContext(t.Context(), "POST", w.Client.URL+path, body)
			request.ContentLength, request.Header["Authorization"] = stated, []string{"Bearer " + w.Client.Token}
			cheaply(t, uint64(6*limit), func() {
				response, err := w.Client.HTTP.Do(request)
				require.NoError(t, err)
				defer response.Body.Close()
				text, _ := io.ReadAll(response.Body)
				require.Contains(t, string(text), "too_large")
				require.Contains(t, string(text), fmt.Sprint(limit))
			})
			require.LessOrEqual(t, body.read.Load(), limit+1, "it read past the limit")
		}
	}
}

func TestALineIsTakenUpToItsLimitAndAHugeOneIsPassedOver(t *testing.T) {
	w := NewWith(t, fixture.Module)
	padded := func(size int) string { return line(1, strings.Repeat(" ", size-len(line(1)))) }
	lines := io.MultiReader(strings.NewReader(padded(mib)+"\r\n"+padded(mib+1)+"\n{"), io.LimitReader(&spaces{}, 128*mib), strings.NewReader("}\n"+line(1)))
	cheaply(t, 32*mib, func() {
		outcomes, err := batch(w, lines, client.Import{})
		require.NoError(t, err)
		require.Equal(t, []string{"1:2001", "2:413", "3:413", "4:2002"}, outcomes, "the outcomes")
	})
}

func TestNestingIsTakenUpToItsLimitOnEveryPath(t *testing.T) {
	w := New(t)
	s := dial(t, w)
	for depth, want := range map[int]string{128: `"Deferred"`, 129: "limit of 128", 400_000: `"code":"invalid"`} {
		// The script around it has three levels.
		payload := `{"steps":[{"do":"x","payload":` + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + `}]}`
		cheaply(t, 64*mib, func() {
			require.Contains(t, w.HTTP("POST", "aggregates/cell/a/defer", payload).Body, want)
			require.Contains(t, w.HTTP("POST", "batch", `{"aggregate":"cell","id":"a","command":"defer","payload":`+payload+`}`).Body, want)
			s.Send(`{"ref":1,"type":"command","aggregate":"cell","id":"a","name":"defer","payload":` + payload + `}`)
			s.Expect(want)
		})
	}
	require.NoError(t, s.CloseNow())
	w.Restart()
	w.Advance(time.Hour)
	require.Equal(t, "3 [] []", fmt.Sprint(len(w.Events()), w.Retries(), w.Letters()), "events, and work that could not read them")
}

func fill(events, bytes int) string { return fmt.Sprintf(`{"events":%d,"bytes":%d}`, events, bytes) }

func TestEventsStatesAndWritesAreTakenUpToTheirLimits(t *testing.T) {
	slow.Test(t)
	w := New(t)
	const fullEvent = mib - len(`{"text":"0"}`)
	w.Run("event", "fill", fill(1, fullEvent))
	_, err := w.Try("past", "fill", fill(1, fullEvent+1))
	Fails(t, err, app.TooLarge, "event", "1048576")

	// Sixteen of these leave a thousandth of the limit.
	const part = mib - 1024
	w.Run("state", "fill", fill(16, part))
	_, err = w.Try("state", "fill", fill(1, part))
	Fails(t, err, app.TooLarge, "state", "16777216")

	writes := func(count int) (steps []fixture.Step) {
		for i := range count {
			steps = append(steps, Dispatch(fmt.Sprint("of", count, "-", i), "fill", fill(1, part)))
		}
		return steps
	}
	_, err = w.Operate("single", writes(16)...)
	require.NoError(t, err)
	cheaply(t, 512*mib, func() { _, err = w.Operate("single", writes(4000)...) })
	Fails(t, err, app.TooLarge, "attempt's writes", "16777216")

	w.Restart()
	require.Len(t, w.Cell("state").Notes, 16, "the notes")
	require.Equal(t, int64(33), w.Status().Position, "events")
}

func TestACommandThatEmitsGigabytesCostsTheHostNothing(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	var err error
	cheaply(t, 16*mib, func() { _, err = w.Try("a", "fill", fill(4000, 1_000_000)) })
	Fails(t, err, app.HandlerFailed, "the limit is 268435456")
	w.Add("a", 1)
}

func TestAQuerysResultIsTakenUpToItsLimit(t *testing.T) {
	slow.Test(t)
	w := New(t, Limits(func(l *app.Limits) { l.QueryTime = time.Minute }))
	w.Deploy(rig.WASM(t, Path("internal/engine/readmodel/testdata/tally")))
	w.Add("a", 1)
	answer, err := w.Client.Query(t.Context(), w.Tenant, "large", fmt.Appendf(nil, `{"rows":16,"bytes":%d}`, mib-1024), false)
	require.NoError(t, err)
	require.Equal(t, 16<<10-16, len(answer.Result)>>10, "KiB in the result")
}

func TestAnOutsideReplyIsTakenUpToItsLimitAndAnEndlessOneIsCutOff(t *testing.T) {
	endless := &spaces{}
	w := NewWith(t, fixture.Module, func(config *node.Config) {
		service := config.Services["provider"]
		service.Transport = replying(func(r *http.Request) io.Reader {
			if r.URL.Path == "/full" {
				return io.LimitReader(&spaces{}, 16*mib)
			}
			return endless
		})
		config.Services["provider"] = service
	})
	_, err := w.Operate("single", Fetch("full"))
	require.NoError(t, err)
	cheaply(t, 128*mib, func() { _, err = w.Operate("single", Fetch("endless")) })
	Fails(t, err, app.HandlerFailed, "limit of 16777216 bytes")
}

// replying is a service whose replies are streamed.
type replying func(*http.Request) io.Reader

func (body replying) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: io.NopCloser(body(r))}, nil
}

func TestAModuleFileIsTakenUpToItsLimit(t *testing.T) {
	w := NewWith(t, fixture.Module)
	file := rig.File(t, Path("internal/testkit/fixture/guest"))
	// A custom section fills it up. Its id and size take five bytes.
	padding := 64*mib - len(file) - 5
	file = slices.Concat(file, binary.AppendUvarint([]byte{0}, uint64(padding)), make([]byte, padding))
	deployment, err := w.Client.Deploy(t.Context(), file, client.DeployOptions{DryRun: true})
	require.NoError(t, err)
	require.Equal(t, int64(64*mib), deployment.Bytes, "its size")
	_, err = w.Client.Deploy(t.Context(), append(file, 0), client.DeployOptions{})
	Fails(t, err, app.TooLarge, "67108864")
}
