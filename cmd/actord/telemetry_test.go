package main

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestOneTraceRunsFromARequestThroughItsReactionToTheOutsideCall(t *testing.T) {
	t.Parallel()
	const traceID, clientSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	var mu sync.Mutex
	var providerSaw string
	spans := map[string]*tracepb.Span{}
	outside := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.URL.Path != "/v1/traces" {
			providerSaw = r.Header.Get("Traceparent")
			return
		}
		var export collectorpb.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, proto.Unmarshal(body, &export), "the export is not OTLP")
		for _, resource := range export.GetResourceSpans() {
			for _, span := range resource.GetScopeSpans()[0].GetSpans() {
				if hex.EncodeToString(span.GetTraceId()) == traceID {
					spans[hex.EncodeToString(span.GetSpanId())] = span
				}
			}
		}
	}))
	defer outside.Close()
	d := serving(t, "internal/testkit/fixture/guest", "--service", "provider="+outside.URL, "--otlp", outside.URL, "--log-format", "json")
	request, err := http.NewRequestWithContext(t.Context(), "POST", d.URL+"/v1/tenants/acme/aggregates/cell/a/script", strings.NewReader(Steps(Do("print"), Fetch("x"))))
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + d.Token}, "Traceparent": {"00-" + traceID + "-" + clientSpan + "-01"}}
	response, err := d.HTTP.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	d.awaitSettled("acme")
	d.fails("Negative", "run", "acme", "cell/a", "add", N(-1))
	require.Eventually(t, func() bool {
		_, metrics := d.get("/metrics")
		return strings.Contains(metrics, `actord_attempt_seconds_count{code="ok",kind="policy"} 1`)
	}, Patience, Tick, "the attempt is counted")
	_, metrics := d.get("/metrics")
	require.Contains(t, metrics, `actord_command_seconds_count{code="ok"} 1`)
	require.Contains(t, metrics, `actord_command_seconds_count{code="rejected"} 1`)
	require.Contains(t, metrics, "actord_events_total 1")
	require.NotContains(t, metrics, "acme", "a tenant is a label")
	require.NoError(t, d.stop(syscall.SIGTERM))

	mu.Lock()
	defer mu.Unlock()
	var path []string
	id := strings.Split(providerSaw, "-")[2]
	for ; spans[id] != nil; id = hex.EncodeToString(spans[id].GetParentSpanId()) {
		path = append(path, spans[id].GetName())
	}
	require.Equal(t, []string{"POST provider", "policy script", "POST /v1/tenants/{tenant}/aggregates/{type}/{id}/{name}", clientSpan}, append(path, id), "the spans")
	require.Contains(t, d.log.String(), `"msg":"handler output","tenant":"acme","handler":"script","key":"`)
	require.Contains(t, d.log.String(), `"attempt":1,"text":"hello from the guest"}`)
}

func TestTheProgramTellsItsVersionAndCompletes(t *testing.T) {
	d := &daemon{Client: client.New("", ""), t: t}
	printed := d.cli("--version")
	require.Contains(t, printed, "actord ")
	require.Contains(t, printed, "ABI 1")
	require.Contains(t, d.cli("completion", "bash", "--code"), "complete")
	command := exec.CommandContext(t.Context(), binary)
	command.Env = []string{"COMP_LINE=actord tenants re"}
	output, err := command.Output()
	require.NoError(t, err)
	require.Equal(t, "restore\n", string(output), "the completion")
}
