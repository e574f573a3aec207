package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

// member is a node with its own wire to NATS.
type member struct {
	*daemon
	name string
	wire *wire
}

type fleet struct {
	t       *testing.T
	brokers []*broker
	nodes   []*member
	binary  string
	// These hold more lines for the config's tables.
	limits, nats string
}

func newFleet(t *testing.T, brokers ...*broker) *fleet {
	return &fleet{t: t, brokers: brokers, binary: binary}
}

func (f *fleet) flags(name string, w *wire) []string {
	var urls, monitors []string
	for _, b := range f.brokers {
		urls, monitors = append(urls, w.to(f.t, b.address)), append(monitors, "http://"+b.monitor)
	}
	config := writeFile(f.t, "actord.toml", "[limits]\nidle_time = \"500ms\"\ncommand_time = \"20s\"\n"+f.limits+"\n[nats]\nsnapshot_after = \"1MiB\"\n"+f.nats)
	return []string{"--cluster", "--node", name, "--nats", strings.Join(urls, ","), "--nats-monitor", strings.Join(monitors, ","), "--config", config}
}

func (f *fleet) grow(count int) *fleet {
	f.t.Helper()
	for range count {
		m := &member{name: fmt.Sprint("n", len(f.nodes)), wire: &wire{}}
		m.daemon = startBinary(f.t, f.binary, append([]string{"serve"}, f.flags(m.name, m.wire)...)...)
		f.nodes = append(f.nodes, m)
	}
	for _, m := range f.nodes {
		require.Eventually(f.t, func() bool { code, _ := m.get("/readyz"); return code == 200 }, Patience, Tick, m.name+" is ready")
		m.readToken()
	}
	f.awaitAll(f.nodes...)
	return f
}

// awaitAll returns when each of nodes sees just these.
func (f *fleet) awaitAll(nodes ...*member) {
	f.t.Helper()
	for _, m := range nodes {
		require.Eventually(f.t, func() bool {
			time.Sleep(50 * time.Millisecond)
			status, err := m.Cluster(f.t.Context())
			return err == nil && len(status.Nodes) == len(nodes)
		}, Patience, Tick, m.name+" sees the others")
	}
}

func (f *fleet) owner(asked *member, tenant string) *member {
	f.t.Helper()
	tenants, err := client.Collect(asked.Tenants(f.t.Context()))
	require.NoError(f.t, err)
	name := tenants[slices.IndexFunc(tenants, func(t client.Tenant) bool { return t.Name == tenant })].Node
	return f.nodes[slices.IndexFunc(f.nodes, func(m *member) bool { return m.name == name })]
}

func (f *fleet) but(gone ...*member) []*member {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(m *member) bool { return slices.Contains(gone, m) })
}

// lose kills a node and empties its disk.
func (m *member) lose() {
	_ = m.stop(syscall.SIGKILL)
	require.NoError(m.t, os.RemoveAll(m.data))
}

func TestEverythingWorksThroughAnyNode(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start())
	f.limits = `body = "2KiB"` // so that a batch's replies come in parts
	f.nats = "log_streams = 3"
	f.grow(1).nats = "log_streams = 2" // which the cluster's own count overrides
	f.grow(2).nodes[0].deploy("examples/bank")
	f.nodes[1].deploy("examples/ledger")
	awaitStream(t, f.brokers[0].jetStream(), "ACTORD_LOG_2_OF_3")
	token := strings.TrimSpace(f.nodes[2].cli("token", "--subject", "ann", "--tenant", "*"))
	const tenants = 9
	for i := range tenants {
		f.nodes[i%3].run(deposit(fmt.Sprint("t", i), "a", 100))
	}
	owners := map[*member]bool{}
	for i := range tenants {
		tenant, next := fmt.Sprint("t", i), fmt.Sprint("t", (i+1)%tenants)
		owners[f.owner(f.nodes[0], tenant)] = true
		entry := f.but(f.owner(f.nodes[0], tenant))[0]
		backend := client.New(entry.URL, token)
		_, err := backend.Run(t.Context(), client.Request{
			Tenant: tenant, Name: "collect", Payload: fmt.Appendf(nil, `{"tenant":%q,"from":"a","to":"b","amount":7}`, next),
		})
		require.NoError(t, err)
		entry.cli("run", tenant, "wallet/a", "transfer", fmt.Sprintf(`{"tenant":%q,"to":"c","amount":3}`, next))
		entry.cli("run", tenant, "wallet/a", "transfer", `{"tenant":"nobody","to":"c","amount":20}`)
		entry.cli("run", tenant, "wallet/d", "deposit", `{"amount":1}`, "--delay", "100ms")
		entry.fails("InsufficientFunds", "run", tenant, "wallet/e", "withdraw", `{"amount":1}`)
	}
	require.Len(t, owners, 3, "the nodes that own tenants")
	for i := range tenants {
		tenant := fmt.Sprint("t", i)
		for wallet, want := range map[string]int64{"a": 90, "b": 7, "c": 3, "d": 1} {
			f.nodes[i%3].awaitBalance(tenant, wallet, want)
		}
	}
	for i, m := range f.nodes {
		line := fmt.Sprintf(`{"aggregate":"wallet","id":"i%d","command":"deposit","payload":{"amount":1}}`+"\n", i)
		file := writeFile(t, fmt.Sprint(i, ".jsonl"), strings.Repeat(line, 1000)+"bad\n")
		m.fails("line 1001: malformed JSON", "import", "t0", file)
		m.fails("1 of the 1 lines of more.jsonl", "import", "t0", writeFile(t, "more.jsonl", line))
		require.Contains(t, m.cli("query", "t0", "total"), fmt.Sprint(1101+1000*i))
		require.Contains(t, m.cli("events", "t0", "--follow", "--limit", "1"), "Deposited")
		require.Contains(t, m.cli("letters", "t0"), "no letters")
		require.Contains(t, m.cli("rebuild", "t0"), "balances")
		output := m.cli("modules")
		require.Contains(t, output, "bank")
		require.Contains(t, output, "ledger")
		m.fails("no tenant", "state", "nobody", "wallet/a")
		require.Equal(t, 1+tenants, strings.Count(m.cli("tenants"), "\n"), "the list's lines")
	}
	f.nodes[0].fails("another node is named n0", append([]string{"serve", "--data", t.TempDir(), "--cache", rig.CacheDir(t)}, f.flags("n0", &wire{})...)...)
}

func TestTenantsMoveToAJoinerAndAreHandedOverWithNoFailedRequest(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	entry := f.nodes[0]
	entry.deploy("examples/bank")
	entry.Patience = 0
	var sent [6]int64
	var stop atomic.Bool
	var load sync.WaitGroup
	for i := range sent {
		entry.run(deposit(fmt.Sprint("t", i), "a", 1))
		load.Go(func() {
			// Without keys, so that only the cluster can keep a repeat from applying twice.
			for sent[i] = 1; !stop.Load(); sent[i]++ {
				status, body := entry.request("POST", fmt.Sprintf("/v1/tenants/t%d/aggregates/wallet/a/deposit", i), `{"amount":1}`)
				if !assert.Equal(t, 200, status, body) {
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	f.grow(1)
	require.Eventually(t, func() bool {
		files, _ := filepath.Glob(filepath.Join(f.nodes[2].data, "tenants", "*.db"))
		return len(files) > 0
	}, Patience, Tick, "the joiner has a tenant")
	require.NoError(t, f.nodes[1].stop(syscall.SIGTERM))
	f.nodes[2].lose()
	f.awaitAll(entry)
	stop.Store(true)
	load.Wait()
	for i, want := range sent {
		entry.awaitBalance(fmt.Sprint("t", i), "a", want)
	}
}

func TestASleepersTimerAndALargeTurnOutliveTheirOwner(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, syncAlways).start()
	f := newFleet(t, b).grow(2)
	f.nodes[0].deploy("internal/testkit/fixture/guest")
	f.nodes[0].cli("run", "acme", "cell/s", "note", `{"text":"first"}`)
	owner := f.owner(f.nodes[0], "acme")
	// One attempt stores three events that do not compress, which is past NATS's limit on a message.
	var steps []fixture.Step
	for _, id := range []string{"x", "y", "z"} {
		steps = append(steps, fixture.Step{Do: "dispatch", ID: id, Name: "scribble", Payload: "600000"})
	}
	owner.cli("run", "acme", "cell/s", "script", Steps(steps...))
	owner.awaitSettled("acme")
	before, err := client.Collect(owner.Events(t.Context(), "acme", client.EventFilter{}))
	require.NoError(t, err)
	require.Len(t, before, 5, "the events")
	owner.cli("run", "acme", "cell/t", "add", `{"n":1}`, "--delay", "4s")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, owner.cli("tenants"), "false")
	}, Patience, Tick, "it sleeps")
	owner.lose()

	heir := f.but(owner)[0]
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(heir.data, "tenants", "acme.db"))
		return err == nil
	}, Patience, Tick, "the heir wakes it unasked")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, heir.cli("events", "acme", "--id", "t"), "Added")
	}, Patience, Tick, "the timer has fired")
	after, err := client.Collect(heir.Events(t.Context(), "acme", client.EventFilter{}))
	require.NoError(t, err)
	assert.Equal(t, before, after[:len(after)-1], "the heir's events")
}

func TestTheLogIsTrimmedOnlyBelowAWholeSnapshot(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, syncAlways).start()
	f := newFleet(t, b).grow(1)
	m, js := f.nodes[0], b.jetStream()
	m.deploy("examples/bank")
	firstRecord := func() uint64 {
		stream := awaitStream(t, js, "ACTORD_LOG_0_OF_1")
		if stream.CachedInfo().State.LastSeq == 0 {
			return 0
		}
		message, err := stream.GetMsg(t.Context(), 1, jetstream.WithGetMsgSubject("actord.log.*.acme"))
		require.NoError(t, err)
		return message.Sequence
	}
	var sum int64
	fillUntil := func(what string, done func() bool) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			m.run(deposit("acme", "a", 1))
			sum++
			assert.True(c, done())
		}, Patience, Tick, what)
	}
	fillUntil("there is a log", func() bool { return true })
	first := firstRecord()
	// On its way to the store one snapshot is damaged, and the next loses its parts.
	for i, swap := range [][2]string{{"SQLite format", "SQLite damage"}, {"PUB $O.actord_objects.C.", "PUB $O.actord_objects.M."}} {
		m.wire.tamper.Store(new(func(data []byte) { copy(data, bytes.ReplaceAll(data, []byte(swap[0]), []byte(swap[1]))) }))
		fillUntil("a snapshot fails", func() bool { return strings.Count(m.log.String(), "a snapshot failed") > i })
		require.Equal(t, first, firstRecord(), "the log's first record")
		m.wire.tamper.Store(nil)
		m.lose()
		m.start()
		m.awaitBalance("acme", "a", sum)
	}
	fillUntil("the log is trimmed", func() bool { return firstRecord() > first })
	m.lose()
	m.start()
	m.awaitBalance("acme", "a", sum)
}

func TestAFolderJoinsWholeAndAFileThatDisagreesIsRebuilt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start())
	first := &member{name: "n0", wire: &wire{}, daemon: serving(t, "examples/bank")}
	keyed := deposit("acme", "a", 5)
	keyed.Key = "k"
	first.run(keyed)
	first.cli("run", "acme", "wallet/a", "deposit", `{"amount":1}`, "--delay", "1h")
	token := strings.TrimSpace(first.cli("token", "--subject", "ann", "--tenant", "acme"))
	require.NoError(t, first.stop(syscall.SIGTERM))
	alone := slices.Clone(first.args)
	first.args = append(first.args, f.flags(first.name, first.wire)...)
	first.start()
	f.nodes = append(f.nodes, first)
	f.awaitAll(first)
	first.run(deposit("acme", "a", 10))
	require.NoError(t, first.stop(syscall.SIGTERM))
	first.fails("belongs to a cluster", alone...)

	// The folder goes its own way, and comes back.
	marker := filepath.Join(first.data, "cluster")
	id, err := os.ReadFile(marker)
	require.NoError(t, errors.Join(err, os.Remove(marker)))
	first.args, alone = alone, first.args
	first.start()
	first.run(deposit("acme", "a", 1000))
	require.NoError(t, first.stop(syscall.SIGTERM))
	first.args = alone
	first.fails("has a tenant acme already", first.args...)
	require.NoError(t, os.WriteFile(marker, id, 0o600))
	first.start()
	first.awaitBalance("acme", "a", 15)
	logged := first.log.String()
	require.Contains(t, logged, "disagrees with the log")
	require.Contains(t, logged, "set-aside")

	second := f.grow(1).nodes[1]
	first.lose()
	require.True(t, second.run(keyed).Replayed, "the key is remembered")
	require.Contains(t, second.cli("timers", "acme", "--token", token), "wallet/a")
	second.awaitBalance("acme", "a", 15)
}
