package main

import (
	"bufio"
	"encoding/json"
	"fmt"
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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

func TestANewAppPassesItsTestAndIsRedeployedOnSave(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "My App")
	scratch := &daemon{Client: client.New("", ""), t: t}
	require.Contains(t, scratch.cli("init", dir), "my-app")
	scratch.fails("is in the way", "init", dir)
	require.Contains(t, scratch.cli("upgrade", dir), "nothing to do")
	test := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "./...")
	test.Dir = dir
	output, err := test.CombinedOutput()
	require.NoError(t, err, "%s", output)

	d := start(t, "dev", dir)
	d.cli("run", "demo", "counter/a", "add", `{"amount":2}`)
	require.Contains(t, d.cli("query", "demo", "top"), "ID  COUNT\na   2\n")
	source, err := os.ReadFile(filepath.Join(dir, "main.go"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), append(source, "oops"...), 0o600))
	require.Eventually(t, func() bool { return strings.Contains(d.log.String(), "still serving") }, Patience, Tick, "the build has failed")
	require.Contains(t, d.log.String(), "main.go:")
	d.fails("BelowZero", "run", "demo", "counter/a", "add", `{"amount":-3}`)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(strings.ReplaceAll(string(source), "BelowZero", "TooLow")), 0o600))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, 2, strings.Count(d.cli("modules", "list", "my-app"), "my-app"))
	}, Patience, Tick, "it is redeployed")
	d.fails("TooLow", "run", "demo", "counter/a", "add", `{"amount":-3}`)
	require.Contains(t, d.cli("modules", "rollback", "my-app"), "revision 3")
	d.fails("BelowZero", "run", "demo", "counter/a", "add", `{"amount":-3}`)
}

func withLedger(t *testing.T) *daemon {
	t.Helper()
	d := serving(t, "examples/bank")
	_, err := d.Deploy(t.Context(), rig.File(t, Path("examples/ledger")), client.DeployOptions{})
	require.NoError(t, err)
	return d
}

func TestTwentyDeploysUnderLoadFailNoRequestAndMissNoReaction(t *testing.T) {
	const wallets = 10
	d := withLedger(t)
	d.Patience = 0
	for w := range wallets {
		d.must(wallet("t", fmt.Sprint("w", w), "deposit", `{"amount":1000000}`))
	}
	var transfers atomic.Int64
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for ; !stopped.Load(); transfers.Add(1) {
				_, err := d.Run(t.Context(), wallet("t", fmt.Sprint("w", rand.IntN(wallets)), "transfer", fmt.Sprintf(`{"to":"w%d","amount":1}`, rand.IntN(wallets))))
				if err == nil {
					_, err = d.Query(t.Context(), "t", "total", nil, false)
				}
				if !assert.NoError(t, err) {
					return
				}
			}
		})
	}
	for n := range byte(20) {
		// A custom section makes it other code, without another build.
		file := append(slices.Clone(rig.File(t, Path([]string{"examples/bank", "examples/ledger"}[n%2]))), 0, 2, 1, 'a'+n)
		deployment, err := d.Deploy(t.Context(), file, client.DeployOptions{})
		// The load must be stopped before the test may end.
		if assert.NoError(t, err, "deploy %d", n) {
			assert.True(t, deployment.Changed, "deploy %d: %+v", n, deployment.Module)
		}
	}
	stopped.Store(true)
	clients.Wait()
	require.Equal(t, int64(wallets*1000000), d.money(wallets, "t"), "the money")
	answer, err := d.Query(t.Context(), "t", "total", nil, false)
	require.NoError(t, err)
	require.Equal(t, `{"total":10000000}`, string(answer.Result))
	require.Equal(t, wallets+2*transfers.Load(), answer.Position)
}

func TestARebuildThatIsKilledResumesAndEqualsAFreshOne(t *testing.T) {
	const events = 100_000
	d := withLedger(t)
	var lines strings.Builder
	for i := range events {
		fmt.Fprintf(&lines, `{"aggregate":"wallet","id":"w%d","command":"deposit","payload":{"amount":%d}}`+"\n", i%997, 1+i%89)
	}
	d.cli("import", "t", writeFile(t, "in.jsonl", lines.String()))
	require.Contains(t, d.cli("rebuild", "t"), fmt.Sprintf("balances  %d", events))
	fresh := d.cli("query", "t", "richest", `{"limit":1000}`)

	require.NoError(t, d.Rebuild(t.Context(), "t", "balances"))
	const progress = `SELECT coalesce(max(checkpoint), -1) FROM actord_builds WHERE NOT live`
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NotZero(c, scalar(t, d, "t", progress))
	}, Patience, Tick, "it is under way")
	_ = d.stop(syscall.SIGKILL)
	build := scalar(t, d, "t", `SELECT max(id) FROM actord_builds`)
	require.Positive(t, scalar(t, d, "t", progress), "where the kill came")
	d.start()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Negative(c, scalar(t, d, "t", progress))
	}, Patience, Tick, "it has finished with no request")
	require.Equal(t, build, scalar(t, d, "t", `SELECT id FROM actord_builds`), "the build")
	require.Equal(t, fresh, d.cli("query", "t", "richest", `{"limit":1000}`), "the rows")
}

func TestFollowingEventsSurvivesARestart(t *testing.T) {
	d := serving(t, "examples/bank")
	follow := exec.CommandContext(t.Context(), binary, "events", "t", "--follow", "--json", "--id", "a", "--limit", "2", "--url", d.URL, "--token", d.Token)
	output, err := follow.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follow.Start())
	lines := bufio.NewScanner(output)
	for _, want := range []int64{2, 4} {
		d.must(wallet("t", "b", "close", ""))
		d.must(wallet("t", "a", "close", ""))
		var event client.Event
		lines.Scan()
		require.NoError(t, json.Unmarshal(lines.Bytes(), &event))
		require.Equal(t, want, event.Position, "the position")
		require.NoError(t, d.stop(syscall.SIGTERM))
		d.start()
	}
	require.NoError(t, follow.Wait())
}
