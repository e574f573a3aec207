package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// ingesting is a bank that takes commands through a wire. Each tenant's are deposits of 1, 2, 3 and so on.
type ingesting struct {
	*daemon
	wire     wire
	js       jetstream.JetStream
	commands jetstream.Stream
	sent     map[string]int
}

func startIngesting(t *testing.T, natsConfig string) *ingesting {
	t.Helper()
	b := loneBroker(t, natsConfig).start()
	in := &ingesting{js: b.jetStream(), sent: map[string]int{}}
	in.daemon = serving(t, "examples/bank", "--nats", in.wire.to(t, b.address), "--ingest", "--ingest-tenant", "*")
	in.commands = awaitStream(t, in.js, "ACTORD_COMMANDS")
	return in
}

func (in *ingesting) send(tenant string, count, paddingBytes int) {
	in.t.Helper()
	for range count {
		in.sent[tenant]++
		line := fmt.Sprintf(`{"aggregate":"wallet","id":"a","command":"deposit",%s"payload":{"amount":%d}}`, strings.Repeat(" ", paddingBytes), in.sent[tenant])
		_, err := in.js.Publish(in.t.Context(), "actord.commands."+tenant, []byte(line))
		require.NoError(in.t, err)
	}
}

func (in *ingesting) awaitInOrder(tenant string) {
	in.t.Helper()
	count := in.sent[tenant]
	in.awaitBalance(tenant, "a", int64(count*(count+1)/2))
	events, err := client.Collect(in.Events(in.t.Context(), tenant, client.EventFilter{}))
	require.NoError(in.t, err)
	for i, event := range events {
		require.Equal(in.t, fmt.Sprintf(`{"amount":%d}`, i+1), string(event.Payload))
	}
}

func (in *ingesting) awaitAcknowledged() {
	in.t.Helper()
	require.Eventually(in.t, func() bool {
		info, err := in.commands.Info(in.t.Context())
		return err == nil && info.State.Msgs == 0
	}, Patience, 20*Tick, "all are acknowledged")
}

func TestIngestKeepsTheOrderThroughACutConnection(t *testing.T) {
	t.Parallel()
	in := startIngesting(t, "")
	in.send("acme", 1, 0)
	in.awaitInOrder("acme")
	broken := in.wire.breakAt(`"amount":2}`)
	in.send("acme", 1, 0)
	require.Eventually(t, broken.Load, Patience, Tick, "the delivery is lost")
	in.send("acme", 2, 0)
	in.awaitInOrder("acme")
	in.awaitAcknowledged()
}

// A node that has just lost its part in a cluster takes deliveries so, and no connection breaks.
func TestIngestKeepsTheOrderWhenDeliveriesGoElsewhere(t *testing.T) {
	t.Parallel()
	in := startIngesting(t, "")
	in.send("acme", 1, 0)
	in.awaitInOrder("acme")
	rival, err := in.commands.Consumer(t.Context(), "actord")
	require.NoError(t, err)
	taken, err := rival.Fetch(20)
	require.NoError(t, err)
	for len(taken.Messages()) < 20 {
		in.send("acme", 1, 0)
		in.send("globex", 1, 0)
	}
	in.send("acme", 5, 0)
	in.awaitInOrder("acme")
	in.awaitInOrder("globex")
	in.awaitAcknowledged()
}

func TestIngestOfLargeMessagesKeepsItsConnection(t *testing.T) {
	t.Parallel()
	in := startIngesting(t, "max_pending: 6MB")
	require.NoError(t, in.stop(syscall.SIGTERM))
	in.send("acme", 80, 500<<10)
	in.start()
	in.awaitInOrder("acme")
	assert.NotContains(t, in.log.String(), "NATS is unreachable")
}

func TestAnUnavailableTenantHoldsUpOnlyItsOwnCommands(t *testing.T) {
	t.Parallel()
	in := startIngesting(t, "")
	obstacle := filepath.Join(in.data, "tenants", "stuck.db")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	awaitWarnings := func(count int) {
		require.Eventually(t, func() bool { return strings.Count(in.log.String(), "commands from NATS wait") >= count }, Patience, Tick, "each start says so")
	}
	for i := range 2 {
		in.send("stuck", 700, 0)
		awaitWarnings(i + 1)
		in.send("acme", 10, 0)
		in.awaitInOrder("acme")
		in.crash()
	}
	awaitWarnings(3)
	require.NoError(t, os.Remove(obstacle))
	in.send("stuck", 100, 0)
	in.awaitInOrder("stuck")
	in.awaitAcknowledged()
	assert.NotContains(t, in.cli("refused"), "stuck")
}
