package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// step is a request about one wallet: a change by an amount, or a read if that is 0.
type step struct {
	wallet string
	amount int64
}

// seen is a wallet's version and balance as a reply gave them. A transfer tells no balance.
type seen struct {
	version, balance int64
	blind            bool
}

var walletModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byWallet := map[string][]porcupine.Operation{}
		for _, each := range history {
			byWallet[each.Input.(step).wallet] = append(byWallet[each.Input.(step).wallet], each)
		}
		return slices.Collect(maps.Values(byWallet))
	},
	Init: func() any { return seen{} },
	Step: func(state, input, output any) (bool, any) {
		next, got := state.(seen), output.(seen)
		if amount := input.(step).amount; amount != 0 {
			next.version, next.balance = next.version+1, next.balance+amount
		}
		return got.version == next.version && (got.blind || got.balance == next.balance), next
	},
}

// history has clients deposit, transfer and read through all nodes. Each
// repeats a request, with its key, until some node answers.
type history struct {
	fleet   *fleet
	tenants int
	began   time.Time
	stop    atomic.Bool
	clients sync.WaitGroup

	mu         sync.Mutex
	operations []porcupine.Operation
	// received is what each tenant's wallet "sink" must end up with, and progress its answered requests.
	received, progress map[string]int64
}

func record(f *fleet, tenants int) *history {
	h := &history{fleet: f, tenants: tenants, began: time.Now(), received: map[string]int64{}, progress: map[string]int64{}}
	for i := range tenants {
		h.do(f.nodes, fmt.Sprint("t", i), 1_000_000)
	}
	for i := range tenants * len(f.nodes) {
		h.clients.Go(func() {
			// Each client prefers one node, so that a deposed owner is still asked.
			nodes := slices.Concat(f.nodes[i/tenants:], f.nodes[:i/tenants])
			for ; !h.stop.Load(); time.Sleep(20 * time.Millisecond) {
				h.do(nodes, fmt.Sprint("t", i%tenants), rand.Int64N(5)-2)
			}
		})
	}
	f.t.Cleanup(h.end)
	return h
}

func (h *history) end() {
	h.stop.Store(true)
	h.clients.Wait()
}

func (h *history) do(nodes []*member, tenant string, amount int64) {
	request, to := deposit(tenant, "a", amount), fmt.Sprint("t", rand.IntN(h.tenants))
	if request.Key = fmt.Sprint(rand.Uint64()); amount < 0 {
		request.Name, request.Payload = "transfer", fmt.Appendf(nil, `{"tenant":%q,"to":"sink","amount":%d}`, to, -amount)
	}
	called, ctx := time.Since(h.began), h.fleet.t.Context()
	for try := 0; ctx.Err() == nil; try++ {
		got, err := ask(ctx, nodes[try%len(nodes)], request, amount)
		if err != nil {
			time.Sleep(50 * time.Millisecond)
			continue
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.operations = append(h.operations, porcupine.Operation{Input: step{tenant, amount}, Output: got, Call: int64(called), Return: int64(time.Since(h.began))})
		h.received[to] += max(-amount, 0)
		h.progress[tenant]++
		return
	}
}

func ask(ctx context.Context, m *member, request client.Request, amount int64) (got seen, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	impatient := &client.Client{URL: m.URL, Token: m.Token, HTTP: m.HTTP}
	var text []byte
	if amount == 0 {
		var state client.State
		state, err = impatient.State(ctx, request.Tenant, "wallet", "a")
		got.version, text = state.Version, state.State
	} else {
		var reply client.Reply
		reply, err = impatient.Run(ctx, request)
		got.version, text = reply.Version, reply.Result
	}
	_, unread := fmt.Sscanf(string(text), `{"balance":%d`, &got.balance)
	got.blind = unread != nil
	return got, err
}

// awaitProgress returns when every tenant has answered more.
func (h *history) awaitProgress() {
	h.mu.Lock()
	before := maps.Clone(h.progress)
	h.mu.Unlock()
	for tenant, count := range before {
		require.Eventually(h.fleet.t, func() bool {
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.progress[tenant] > count+20
		}, Patience, Tick, tenant+" serves")
	}
}

func (h *history) linearizable() bool {
	h.end()
	return porcupine.CheckOperations(walletModel, h.operations)
}

// pause stops an owner until the others have taken its tenants and written to them.
func (h *history) pause(owner *member) {
	require.NoError(h.fleet.t, owner.process.Process.Signal(syscall.SIGSTOP))
	h.fleet.awaitAll(h.fleet.but(owner)...)
	h.awaitProgress()
	require.NoError(h.fleet.t, owner.process.Process.Signal(syscall.SIGCONT))
	h.fleet.awaitAll(h.fleet.nodes...)
	h.awaitProgress()
}

func TestAClusterIsLinearizableAndLosesNothingThroughFaults(t *testing.T) {
	t.Parallel()
	f := newFleet(t, threeBrokers(t)...).grow(3)
	f.nodes[0].deploy("examples/bank")
	require.Contains(t, f.nodes[0].cli("cluster", "status"), "replicas: 3")
	h := record(f, 3)
	h.awaitProgress()
	owner := f.owner(f.nodes[0], "t0")

	t.Log("an owner is lost with its disk")
	owner.lose()
	h.awaitProgress()
	owner.start()
	f.awaitAll(f.nodes...)
	h.awaitProgress()

	t.Log("an owner is paused past its lease")
	h.pause(owner)

	t.Log("an owner is cut off from NATS")
	owner.wire.cut.Store(true)
	f.awaitAll(f.but(owner)...)
	h.awaitProgress()
	owner.wire.cut.Store(false)
	f.awaitAll(f.nodes...)

	t.Log("a NATS server is killed")
	f.brokers[0].kill()
	h.awaitProgress()

	t.Log("everything is killed")
	for _, m := range f.nodes {
		_ = m.stop(syscall.SIGKILL)
	}
	for _, b := range f.brokers {
		b.kill()
	}
	for _, b := range f.brokers {
		b.start()
	}
	for _, m := range f.nodes {
		m.start()
	}
	h.awaitProgress()

	h.end()
	for tenant, want := range h.received {
		h.do(f.nodes, tenant, 0)
		f.nodes[0].awaitBalance(tenant, "sink", want)
	}
	assert.True(t, h.linearizable(), "the %d requests are not linearizable", len(h.operations))
}

// mutant builds the program with lines of its source replaced, each given as a file, the old text and the new.
func mutant(t *testing.T, changes ...[3]string) (path string) {
	t.Helper()
	replaced := map[string]string{}
	for _, change := range changes {
		text, err := os.ReadFile(Path(change[0]))
		require.NoError(t, err)
		require.Contains(t, string(text), change[1])
		replaced[Path(change[0])] = writeFile(t, "mutant.go", strings.Replace(string(text), change[1], change[2], 1))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "actord")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", writeFile(t, "overlay.json", string(overlay)), "-o", path, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

// Here every node takes itself for the owner, so nothing but the log's fence stands between them.
func TestOnlyTheFenceKeepsRivalOwnersLinearizable(t *testing.T) {
	t.Parallel()
	rivals := [3]string{"internal/engine/cluster/members.go", "next.members = m.list()", "next.members = []Member{{ID: m.id}}"}
	unfenced := [3]string{
		"internal/engine/cluster/logs.go", "message.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(sequence, 10))",
		"message.Header.Del(jetstream.ExpectedLastSubjSeqSubjHeader)",
	}
	linearizable := func(binary string) bool {
		f := newFleet(t, loneBroker(t, syncAlways).start())
		f.binary = binary
		f.grow(2).nodes[0].deploy("examples/bank")
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Contains(c, f.nodes[1].cli("modules"), "bank")
		}, Patience, Tick, "both have the bank")
		for _, m := range f.nodes {
			defer m.lose()
			// Else one may answer everything before the other has started its guests.
			m.run(deposit("warm", "a", 1))
		}
		h := record(f, 1)
		for range 4 {
			h.awaitProgress()
		}
		return h.linearizable()
	}
	require.True(t, linearizable(mutant(t, rivals)), "linearizable with the fence")
	// The rivals need not meet in every run.
	without := mutant(t, rivals, unfenced)
	for range 5 {
		if !linearizable(without) {
			return
		}
	}
	require.Fail(t, "the history is linearizable without the fence")
}
