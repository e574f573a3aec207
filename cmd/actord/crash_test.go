package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func wallet(tenant, id, command, payload string) client.Request {
	return client.Request{Tenant: tenant, Aggregate: "wallet", ID: id, Name: command, Payload: []byte(payload)}
}

func (d *daemon) must(r client.Request) client.Reply {
	d.t.Helper()
	reply, err := d.Run(d.t.Context(), r)
	require.NoError(d.t, err)
	return reply
}

// money sums the balances of the wallets w0 and up in each tenant.
func (d *daemon) money(wallets int, tenants ...string) (sum int64) {
	d.t.Helper()
	d.awaitSettled(tenants...)
	for _, tenant := range tenants {
		for w := range wallets {
			var state struct{ Balance int64 }
			if found, err := d.State(d.t.Context(), tenant, "wallet", fmt.Sprint("w", w)); app.CodeOf(err) != app.NotFound {
				require.NoError(d.t, err)
				require.NoError(d.t, json.Unmarshal(found.State, &state))
			}
			sum += state.Balance
		}
		status, err := d.Status(d.t.Context(), tenant)
		require.NoError(d.t, err)
		require.Zero(d.t, status.Letters, "letters in "+tenant)
	}
	return sum
}

type acknowledged struct {
	request client.Request
	reply   client.Reply
}

// underKills sends requests from 16 clients, and kills the server four times meanwhile.
func (d *daemon) underKills(next func(*rand.Rand) client.Request) (all []acknowledged) {
	d.Patience = time.Minute
	var mu sync.Mutex
	var count atomic.Int64
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for c := range uint64(16) {
		clients.Go(func() {
			for random := rand.New(rand.NewPCG(c, 0)); !stopped.Load(); count.Add(1) {
				request := next(random)
				request.Key = fmt.Sprint(random.Uint64())
				reply, err := d.Run(d.t.Context(), request)
				if mu.Lock(); err == nil {
					all = append(all, acknowledged{request, reply})
				} else {
					assert.Equal(d.t, app.Rejected, app.CodeOf(err), err)
				}
				mu.Unlock()
			}
		})
	}
	defer clients.Wait()
	defer stopped.Store(true)
	for range 4 {
		goal := count.Load() + 400
		require.Eventually(d.t, func() bool { return count.Load() > goal }, Patience, Tick, "the load goes on")
		d.crash()
	}
	return all
}

func (d *daemon) expectFirstReplies(all []acknowledged) {
	d.t.Helper()
	for _, first := range all {
		first.reply.Replayed = true
		require.Equal(d.t, first.reply, d.must(first.request), "the reply to a resent key")
	}
}

func TestKillsUnderTransfersLoseNoCentAndNoReply(t *testing.T) {
	const wallets = 20
	d := serving(t, "examples/bank")
	for w := range wallets {
		d.must(wallet("t", fmt.Sprint("w", w), "deposit", `{"amount":1000}`))
	}
	d.must(wallet("t", "w0", "close", ""))
	all := d.underKills(func(r *rand.Rand) client.Request {
		return wallet("t", fmt.Sprint("w", r.IntN(wallets)), "transfer", fmt.Sprintf(`{"to":"w%d","amount":%d}`, r.IntN(wallets), 1+r.IntN(200)))
	})
	d.expectFirstReplies(all)
	require.Equal(t, int64(1000*wallets), d.money(wallets, "t"), "the money")
	events, err := client.Collect(d.Events(t.Context(), "t", client.EventFilter{}))
	require.NoError(t, err)
	require.Len(t, events, wallets+1+2*len(all), "events: two for each transfer")
}

func TestKillsUnderTransfersAmongFiftyTenantsConserveTheTotal(t *testing.T) {
	d := serving(t, "examples/bank")
	var tenants []string
	for i := range 50 {
		tenant := fmt.Sprint("t", i)
		tenants = append(tenants, tenant)
		d.must(wallet(tenant, "w0", "close", ""))
		d.must(wallet(tenant, "w1", "deposit", `{"amount":1000}`))
	}
	all := d.underKills(func(r *rand.Rand) client.Request {
		return wallet(tenants[r.IntN(50)], fmt.Sprint("w", 1+r.IntN(2)), "transfer",
			fmt.Sprintf(`{"to":"w%d","tenant":"t%d","amount":%d}`, r.IntN(3), r.IntN(55), 1+r.IntN(50)))
	})
	d.expectFirstReplies(all)
	require.Equal(t, int64(50*1000), d.money(3, tenants...), "the money")
	existing, err := client.Collect(d.Tenants(t.Context()))
	require.NoError(t, err)
	require.Len(t, existing, 50, "tenants")
}

func TestCollectKilledAfterItsCallAppliesOnceOnEachSide(t *testing.T) {
	d := serving(t, "examples/bank")
	d.must(wallet("payer", "w0", "deposit", `{"amount":100}`))
	d.must(wallet("payer", "w1", "deposit", `{"amount":100}`))
	d.must(wallet("shop", "w0", "deposit", `{"amount":1}`))
	collect := func(from, to string, amount int) client.Request {
		payload := fmt.Sprintf(`{"tenant":"payer","from":%q,"to":%q,"amount":%d}`, from, to, amount)
		return client.Request{Tenant: "shop", Name: "collect", Payload: []byte(payload), Key: "k"}
	}
	// Another program's lock on a file holds its tenant's next commit. The payer's holds
	// collect in its call, after which the shop's holds it before its own commit.
	unlockPayer := lockFile(t, d, "payer")
	d.Patience = 0
	var killed sync.WaitGroup
	killed.Go(func() { _, _ = d.Run(t.Context(), collect("w0", "w0", 30)) })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, 1, scalar(t, d, "shop", `SELECT count(*) FROM actord_letters`))
	}, Patience, Tick, "collect has begun")
	unlockShop := lockFile(t, d, "shop")
	unlockPayer()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, 3, scalar(t, d, "payer", `SELECT count(*) FROM actord_events`))
	}, Patience, Tick, "its call has committed")
	_ = d.stop(syscall.SIGKILL)
	killed.Wait()
	unlockShop()
	d.start()
	output := d.cli("letters", "shop") + d.cli("state", "shop", "wallet/w0")
	require.Contains(t, output, "collect")
	require.Contains(t, output, `"balance":1,`)

	for _, changed := range []client.Request{collect("w0", "w0", 60), collect("w1", "w0", 30), collect("w0", "w1", 30)} {
		_, err := d.Run(t.Context(), changed)
		Fails(t, err, app.KeyReused)
	}
	require.Equal(t, []bool{false, true}, []bool{d.must(collect("w0", "w0", 30)).Replayed, d.must(collect("w0", "w0", 30)).Replayed}, "replayed")
	_, err := d.Run(t.Context(), collect("w0", "w0", 60))
	Fails(t, err, app.KeyReused)
	require.Equal(t, []int64{170, 31}, []int64{d.money(2, "payer"), d.money(2, "shop")}, "the money")
}

func openTenant(t *testing.T, d *daemon, tenant string) *sql.DB {
	t.Helper()
	_ = d.Backup(t.Context(), tenant, io.Discard) // which has the file catch up, if the server runs
	db, err := sql.Open("sqlite", filepath.Join(d.data, "tenants", tenant+".db")+"?_txlock=immediate&_pragma=busy_timeout(5000)")
	require.NoError(t, err)
	return db
}

func scalar(t *testing.T, d *daemon, tenant, query string) (n int) {
	t.Helper()
	db := openTenant(t, d, tenant)
	defer db.Close()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}

func lockFile(t *testing.T, d *daemon, tenant string) (unlock func()) {
	t.Helper()
	db := openTenant(t, d, tenant)
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	return func() { require.NoError(t, errors.Join(tx.Rollback(), db.Close())) }
}

func TestADeadlineThatPassesWhileDownFiresOnceWithNoRequest(t *testing.T) {
	d, provider := storefront(t)
	provider.Answer("charges", 202)
	voids := provider.Hang("voids")
	voids.Release()
	d.cli("run", "shop", "order/o1", "place", `{"total":5,"pay_within":"2s"}`)
	d.awaitSettled("shop")
	_ = d.stop(syscall.SIGKILL)
	time.Sleep(2 * time.Second)
	require.Empty(t, provider.Visits("voids"), "voids before the restart")
	d.start()
	voids.Await(t, 1)
	d.awaitSettled("shop")
	d.crash()
	d.awaitSettled("shop")
	history := d.cli("events", "shop")
	require.Equal(t, []int{1, 1}, []int{strings.Count(history, "ProcessDeadlineReached"), strings.Count(history, "  Cancelled  ")}, "deadlines and cancellations")
}

func TestAProviderThatFailsTwiceSeesOneKeyThreeTimes(t *testing.T) {
	t.Setenv("PAYMENTS_KEY", "Bearer secret")
	requests := make(chan string, 3)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests <- r.Header.Get("Authorization") + " " + r.Header.Get("Idempotency-Key"); len(requests) < 3 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer provider.Close()
	config := fmt.Sprintf("limits.retry_first = '50ms'\n[services.payments]\nurl = %q\nsecret_headers.Authorization = 'PAYMENTS_KEY'", provider.URL)
	d := serving(t, "examples/storefront", "--config", writeFile(t, "actord.toml", config))
	d.cli("run", "shop", "order/o1", "place", `{"total":5}`)
	d.awaitSettled("shop")
	require.Contains(t, d.cli("state", "shop", "order/o1"), "paid")
	seen := slices.Compact([]string{<-requests, <-requests, <-requests})
	require.Len(t, seen, 1)
	require.GreaterOrEqual(t, len(seen[0]), len("Bearer secret ")+16)
}
