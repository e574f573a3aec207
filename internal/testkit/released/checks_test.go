package released_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// opened is a server on a fixture. Its checks follow the history in history_test.go.
type opened struct {
	daemon
	*fixture
	answers  *answers
	provider *provider
	broker   *broker
	// settled holds the totals that were seen, by path. They must not change again.
	settled map[string]string
}

// ask requires the answer that the release gave, but for the members named changeable.
func (o *opened) ask(r request, changeable ...string) response {
	o.t.Helper()
	answer := o.try(o.t, r)
	// The wording of an error is not stored.
	o.answers.match(fmt.Sprintf("%s %.60s", r.path, r.body), render(o.t, answer), append(changeable, "detail", "title")...)
	return answer
}

// called waits for outside calls. Each must have the keys, the number and the caller that the release gave it.
func (o *opened) called(paths ...string) {
	o.t.Helper()
	for _, path := range paths {
		visit := o.provider.await(path, 1)
		if strings.HasPrefix(flatten(o.t, visit)["/time"], "2020-") {
			o.answers.match(path, visit)
		} else {
			o.answers.match(path, visit, "time")
		}
	}
}

// totals waits for the totals of cells, and compares on whose behalf and in which chain they last changed.
func (o *opened) totals(tenant string, want map[string]int) {
	o.t.Helper()
	for _, cell := range slices.Sorted(maps.Keys(want)) {
		state := get(tenant, "/aggregates/cell/"+cell)
		o.await(state, "/state/total", strconv.Itoa(want[cell]))
		if o.settled == nil {
			o.settled = map[string]string{}
		}
		o.settled[state.path] = strconv.Itoa(want[cell])
		o.ask(request{path: state.path + "/history?limit=1"}, "id", "position", "time")
	}
}

// checkServer also covers what is in no backup.
func (o *opened) checkServer() {
	// No request has named these tenants, so only the wake index can have started their work.
	o.called("woken")
	o.provider.await("hang/lost", 1)
	o.awaitIndexedLetters()

	for _, name := range []string{"", "/fixture"} {
		o.ask(request{path: "/v1/modules" + name}, "bytes")
	}
	o.checkTokens()
	o.checkDeleted()
	o.checkTenants()

	o.do(request{method: http.MethodDelete, path: "/v1/modules/ledger?force=true"})
	o.called("busy/mended")
	o.restartAndCheck()

	// The older revision's code is kept. Its policy was retired, and resumes where it stopped.
	o.do(request{method: http.MethodPost, path: "/v1/modules/fixture/rollback?to=1&force=true"})
	o.provider.await("7700", 1)
	assert.Equal(o.t, "5", o.do(get("cents", "/aggregates/cell/a")).field(o.t, "/state/total"))
}

func (o *opened) awaitIndexedLetters() {
	eventually(o.t, func(t *assert.CollectT) {
		assert.Contains(t, string(o.try(t, request{path: "/v1/letters"}).Body), `{"name":"still","letters":7}`)
	})
}

func (o *opened) checkTokens() {
	for _, r := range remembered(o.Tokens) {
		if r.token != "" {
			assert.True(o.t, o.ask(r).Replayed, r.path)
		}
	}
	whoami := command("fresh", "cell/a/whoami", "{}")
	assert.Equal(o.t, http.StatusForbidden, o.try(o.t, whoami.as(o.Tokens["backend"])).Status, "a token keeps to its tenants")
	assert.Equal(o.t, http.StatusUnauthorized, o.try(o.t, get("still", "").as(o.Tokens["expired"])).Status)
	caller := o.try(o.t, request{path: at("still", "/operations/user_script"), body: steps(fetch("user")), token: o.Tokens["user"]})
	assert.Equal(o.t, http.StatusOK, caller.Status)
	o.answers.match("the user", o.provider.await("user", 1), "key", "derived_key", "time")
}

func (o *opened) checkDeleted() {
	assert.Equal(o.t, http.StatusNotFound, o.try(o.t, get("gone", "")).Status)
	o.do(command("gone", "cell/after/add", one))
	page := o.do(get("gone", "/events"))
	assert.Equal(o.t, "1 items", page.field(o.t, "/events"))
	assert.NotContains(o.t, []string{"0", ""}, page.field(o.t, "/era"), "the name is known to have been used")
}

func (o *opened) checkTenants() {
	for _, r := range lastWrites {
		assert.True(o.t, o.ask(r).Replayed, "a write from just before the kill")
	}
	assert.Equal(o.t, "15", o.ask(get("fresh", "/aggregates/wallet/alice")).field(o.t, "/state/balance"))
	for _, tenant := range []string{"fresh", "cents", "reborn", "rewound"} {
		o.ask(get(tenant, "/events"))
	}
	o.checkStill()
	o.checkBulk()
	o.checkBusy()
	o.retryLetters()
	o.checkRewound()
	o.provider.await("woken", 1)
}

// checkStill reads all that the API tells of a tenant, and repeats what must not apply again.
func (o *opened) checkStill() {
	// A command from NATS may have come since.
	const moved = "position"
	o.ask(get("still", ""), moved, "pending")
	events := o.ask(get("still", "/events?limit=38")) // all that the fixture has
	for _, rest := range []string{"/timers", "/processes", "/letters", "/aggregates/cell", "/aggregates/flow/late/history"} {
		o.ask(get("still", rest), "version")
	}
	for _, status := range []string{"open", "retried", "discarded"} {
		for _, l := range o.letters("still", status) {
			o.ask(get("still", "/letters/"+l.ID))
		}
	}
	for pointer, kind := range flatten(o.t, events.Body) {
		if pointer.LastToken() == "type" && kind == "Sent" {
			chain := o.ask(get("still", "/chains/"+events.field(o.t, pointer.Parent().AppendToken("correlation_id"))))
			assert.Equal(o.t, "peer", chain.field(o.t, "/tenants/0"))
		}
	}
	assert.Equal(o.t, "70", o.do(get("still", "/queries/total")).field(o.t, "/result/total"))

	for _, r := range remembered(o.Tokens) {
		if r.token == "" {
			assert.True(o.t, o.ask(r).Replayed, r.path)
		}
	}
	assert.Equal(o.t, http.StatusUnprocessableEntity, o.ask(command("still", "wallet/alice/deposit", `{"amount":1}`).keyed("deposit")).Status)
	assert.True(o.t, o.do(command("still", "cell/briefly/add_briefly", one).keyed("briefly")).Replayed, "time for which the server was down ends no window")
	assert.Equal(o.t, http.StatusConflict, o.ask(flawedImport("edited")).Status)
	o.ask(flawedImport("original"))
	assert.Equal(o.t, "2", o.do(get("still", "/aggregates/cell/imported")).field(o.t, "/state/total"))

	// Commands from NATS apply in order, so the first has had its turn when the second shows.
	cell := get("still", "/aggregates/cell/ingested")
	before := o.do(cell).field(o.t, "/state/total")
	o.broker.ingest(fmt.Sprintf(ingested, "old"))
	o.broker.ingest(`{"aggregate":"cell","id":"marker","command":"add","payload":{"n":1}}`)
	o.await(get("still", "/aggregates/cell/marker"), "/state/total", "1")
	assert.Equal(o.t, before, o.do(cell).field(o.t, "/state/total"), "a key from NATS is remembered")
}

func (o *opened) retryLetters() {
	// These make up for what the send and the fallback were refused for.
	o.do(command("still", "cell/send/add", `{"n":6}`))
	o.do(command("still", "cell/fallback/add", `{"n":6}`))
	letters := o.letters("still", "open")
	require.Len(o.t, letters, 7)
	for _, l := range letters {
		o.settle("still", l, "retry")
	}
	o.do(halfDone("still", "generation", "refuse/generation"))
	o.called("refuse/policy", "refuse/process", "refuse/deadline", "refuse/operation")
	o.totals("still", map[string]int{
		"policy": 1, "process": 1, "held-back": 1, "send": 1, "fallback": 1, "pinned": 1,
		"deadline":    3, // two deadlines and the timeout
		"pinned-call": 1, // which the retry finds made
	})
	assert.Equal(o.t, "2", o.do(get("still", "/aggregates/cell/generation-call")).field(o.t, "/state/total"), "a discarded operation calls anew")
	o.await(get("still", "/processes?status=timed_out"), "/processes", "3 items")
	o.ask(get("still", "/processes"))
	o.await(get("still", "/retries"), "/retries/0/trigger/name", "misbehave") // the timer, which fails as before
}

func (o *opened) checkBulk() {
	for _, rest := range []string{
		"/aggregates/cell", "/aggregates/wallet", "/aggregates/wallet/w1", "/aggregates/cell/long/history?limit=2",
		"/aggregates/cell/long?version=3", "/aggregates/cell/long?version=257", "/aggregates/cell/long", "/queries/richest?limit=5",
	} {
		assert.Equal(o.t, http.StatusOK, o.ask(get("bulk", rest)).Status, rest)
	}
	first, last := o.ask(get("bulk", "/events?limit=1")), get("bulk", "/events?after=2040&limit=10")
	if era := first.field(o.t, "/era"); era != "0" {
		last.more = "&era=" + era
	}
	assert.Equal(o.t, http.StatusOK, o.ask(last).Status)
	cause := first.field(o.t, "/events/0/id")
	assert.Equal(o.t, "2 items", o.ask(get("bulk", "/chains/"+cause)).field(o.t, "/events"))
	o.ask(keyedDeposits())
	assert.Equal(o.t, strconv.Itoa(indexedKeys), o.do(get("bulk", "/queries/total")).field(o.t, "/result/total"), "keys in the index on disk")

	written := o.do(command("bulk", "wallet/w0/deposit", `{"amount":1}`))
	assert.Equal(o.t, strconv.Itoa(indexedKeys+1), o.do(get("bulk", "/queries/total")).field(o.t, "/result/total"), "the read model goes on")
	assert.Equal(o.t, written.field(o.t, "/position"), o.broker.firstPublished("bulk"), "what was published is not published again")
}

func (o *opened) checkBusy() {
	o.called("hang/lost", "stall/process", "stall/operation", "busy/retried", "busy/send", "deadline")
	o.totals("busy", map[string]int{
		"lost": 1, "resumed": 1, "operation": 1, "operation-call": 1, "retried": 1, "behind": 1, "delayed": 1, "timer": 1, "or-else": 1,
		"deadline": 2, // and the timeout
	})
	o.totals("peer", map[string]int{"sent": 1, "sent-operation": 1})
	o.await(get("peer", "/aggregates/wallet/carol"), "/state/balance", "40")
	o.await(get("busy", "/processes?status=timed_out"), "/processes", "2 items")
	o.ask(get("busy", "/processes"))
	o.ask(get("busy", "/aggregates/cell/large"), "position")
	assert.Contains(o.t, string(o.do(get("busy", "/aggregates/flow/resumed/history")).Body), "Process")

	// A cron timer makes up one of the runs that it missed, and stays.
	o.await(get("busy", "/aggregates/cell/cron"), "/state/total", "1")
	o.ask(get("busy", "/timers"), "due")
	// The fallback fails as before, and counts on from there.
	eventually(o.t, func(t *assert.CollectT) {
		retries := o.try(t, get("busy", "/retries"))
		assert.Equal(t, "1 items", retries.field(t, "/retries"))
		assert.NotEqual(t, "1", retries.field(t, "/retries/0/attempts"))
	})
	o.ask(get("busy", "/retries"), "id", "attempts", "due", "error")
}

// checkRewound has work run again whose sends were delivered before a restore.
func (o *opened) checkRewound() {
	o.do(command("peer", "cell/rejected/add", one)) // so that the refused send would pass, if it were not remembered
	o.settle("rewound", o.letters("rewound", "open")[0], "retry")
	o.called("once/rewound")
	o.await(get("rewound", "/letters"), "/letters/0/kind", "send")
	o.await(get("rewound", ""), "/pending", "0")
	o.totals("peer", map[string]int{"received": indexedKeys})
	assert.Equal(o.t, "1", o.do(get("peer", "/aggregates/cell/rejected")).field(o.t, "/state/total"))
}

// restartAndCheck shows that whatever opening has made of the data lasts through a kill, and that no work runs twice.
func (o *opened) restartAndCheck() {
	o.kill()
	o.cli("check", o.data)
	o.start()
	for path, total := range o.settled {
		assert.Equal(o.t, total, o.do(request{path: path}).field(o.t, "/state/total"), path)
	}
	assert.True(o.t, o.do(remembered(o.Tokens)[0]).Replayed)
}
