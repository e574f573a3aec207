//go:build remake

package released_test

import (
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/released"
)

// This file is what happened to the fixtures' tenants. The handlers of the module
// "fixture" follow the steps in their payload, and most steps add 1 to a cell
// that is named after the work. So each total says how often that work was applied.
//
//	still    nothing is due; every kind of letter, instance and remembered key
//	busy     every kind of task, in every state, when the server is killed
//	fresh    written just before that, and only in its WAL
//	bulk     long enough for all indexes on disk, and for a snapshot
//	asleep   has a timer that only the wake index knows of
//	failing  has work that only a deploy brings forward
//	rewound  restored to before sends that peer has receipts for
//	cents    has events of a later schema version, and joined the cluster
//	gone     deleted
//	reborn   deleted, and then written again

func (m *maker) deployAndMint() {
	m.deploy(released.Module(m.t, centsModule))
	m.do(command("cents", "cell/a/add", `{"cents":5}`))
	m.provider.await("5", 1)
	m.await(get("cents", ""), "/pending", "0")
	for _, dir := range []string{fixtureModule, bankModule, ledgerModule} {
		m.deploy(released.Module(m.t, dir))
	}
	m.Tokens = map[string]string{"admin": m.token}
	for name, asked := range map[string]string{
		"backend": `{"subject":"shop","tenants":["still"],"ttl":"876000h"}`,
		"user":    `{"subject":"ann","role":"user","tenants":["still"],"claims":{"plan":"gold"},"ttl":"876000h"}`,
		"expired": `{"subject":"shop","tenants":["still"],"ttl":"720h"}`,
	} {
		m.Tokens[name] = m.do(request{path: "/v1/tokens", body: asked}).field(m.t, "/token")
	}
}

func (m *maker) writeBulk() {
	m.do(script("bulk", "cause", add("effect")))
	m.await(get("bulk", "/aggregates/cell/effect"), "/state/total", "1")
	m.do(keyedDeposits())
	// The first fill ends just before a milestone, which then keeps a state. The last passes the 2,048 events of a slice of chains.
	m.do(command("bulk", "cell/long/fill", `{"events":255,"bytes":0}`))
	m.do(command("bulk", "cell/long/add", one))
	m.do(command("bulk", "cell/long/fill", `{"events":1700,"bytes":0}`))
	m.do(command("bulk", "cell/long/note", `{"text":"é","big":18446744073709551615}`))
	m.do(get("bulk", "/queries/total"))
}

// awaitLetters returns the newest of a tenant's open letters, once there are so many.
func (m *maker) awaitLetters(tenant string, count int) letter {
	m.t.Helper()
	m.await(get(tenant, ""), "/letters", fmt.Sprint(count))
	return m.letters(tenant, "open")[count-1]
}

// writeStill needs work to be given up at its first failure.
func (m *maker) writeStill() {
	m.do(command("peer", "cell/a/add", one))
	for _, r := range remembered(m.Tokens) {
		m.do(r)
	}
	m.do(command("still", "cell/briefly/add_briefly", one).keyed("briefly"))
	m.do(command("still", "cell/missed/add", `{"n":77}`))
	m.do(flawedImport("original"))
	m.broker.ingest(`{"aggregate":"cell","id":"ingested","command":"add","payload":{"n":-9}}`)
	m.broker.ingest(fmt.Sprintf(ingested, "old"))
	m.await(get("still", "/aggregates/cell/ingested"), "/state/total", "1")
	m.do(get("still", "/queries/total"))

	m.do(script("still", "discarded", fetch("refuse/discarded")))
	m.settle("still", m.awaitLetters("still", 1), "discard")
	m.do(begin("still", "discarded", `"steps":[`+fetch("refuse/discarded")+`]`))
	m.settle("still", m.awaitLetters("still", 1), "discard")
	// To discard a pin starts a new generation of its key.
	m.try(m.t, halfDone("still", "generation", "refuse/generation"))
	m.settle("still", m.awaitLetters("still", 1), "discard")

	// The letter is of an event with a lineage, and has a salt from its first retry.
	traced := script("still", "root", `{"do":"dispatch","id":"p","name":"script","payload":`+steps(fetch("refuse/policy"), add("policy"))+`}`)
	traced.trace = trace
	m.do(traced)
	m.settle("still", m.awaitLetters("still", 1), "retry?new_key=true")
	m.awaitLetters("still", 1)
	m.do(begin("still", "parked", `"label":"first","steps":[`+fetch("refuse/process")+`,`+add("process")+`]`))
	m.do(command("still", "cell/parked/poke", `{"flow":"parked","label":"second","steps":[`+add("held-back")+`]}`))
	m.do(script("still", "s", cross("send", "still", "send", "add_once", -5)))
	m.do(script("still", "f", refusedSend(`{"do":"dispatch","id":"fallback","name":"add","payload":{"n":-5}}`)))
	m.do(command("still", "cell/t/misbehave?delay=1ms", panics))
	m.try(m.t, halfDone("still", "pinned", "refuse/operation"))
	m.awaitLetters("still", 6)

	m.do(begin("still", "completed", `"label":"began"`))
	m.do(command("still", "cell/completed/end", `{"flow":"completed"}`))
	m.do(command("still", "cell/nobody/poke", `{"flow":"nobody"}`))
	m.await(get("still", ""), "/ignored", "1")
	// These two reach their ends a day later.
	m.do(begin("still", "late", `"a":"1h","b":"2h","later":[`+fetch("refuse/deadline")+`,`+add("deadline")+`]`))
	m.do(begin("still", "timed-out", `"a":"1h"`))
	m.await(get("still", "/processes?status=running"), "/processes", "2 items")
}

func (m *maker) rewindAndDelete() {
	each := []string{fetch("once/rewound"), cross("send", "peer", "rejected", "add_once", -1)}
	for range indexedKeys {
		each = append(each, cross("send", "peer", "received", "add_open", 1))
	}
	m.do(script("rewound", "a", each...))
	blocked := m.awaitLetters("rewound", 1)
	backup := filepath.Join(m.t.TempDir(), "rewound.db")
	m.cli("tenants", "backup", "rewound", backup)
	m.provider.set("once", http.StatusOK)
	m.settle("rewound", blocked, "retry")
	m.await(get("peer", "/aggregates/cell/received"), "/state/total", fmt.Sprint(indexedKeys))
	m.cli("tenants", "restore", "rewound", backup, "--replace")

	for _, tenant := range []string{"gone", "reborn"} {
		m.do(command(tenant, "cell/before/add", one))
		m.do(request{method: http.MethodDelete, path: at(tenant, "")})
	}
	m.do(command("reborn", "cell/after/add", one))
	m.do(command("bulk", "cell/effect/add", one))
}

// writeSleepers needs a pause of a century after a failure.
func (m *maker) writeSleepers() {
	m.awaitLetters("still", 7)
	m.await(get("still", "/processes?status=timed_out"), "/processes", "1 items")
	m.do(command("asleep", "cell/a/script?delay=720h", steps(fetch("woken"))))
	m.do(script("failing", "a", fetch("busy/mended")))
	m.await(get("failing", ""), "/failing", "1")
}

// startLostWork begins an attempt that will have been through two crashes.
func (m *maker) startLostWork() {
	m.do(script("busy", "l", fetch("hang/lost"), add("lost")))
	m.provider.await("hang/lost", 1)
}

// writeBusy needs a pause of an hour after a failure.
func (m *maker) writeBusy() {
	m.provider.await("hang/lost", 2)
	m.do(begin("busy", "resumed", `"steps":[`+fetch("stall/process")+`,`+add("resumed")+`]`))
	m.awaitLetters("busy", 1)
	require.Equal(m.t, http.StatusInternalServerError, m.try(m.t, halfDone("busy", "operation", "stall/operation")).Status)
	m.awaitLetters("busy", 2)
	m.provider.set("stall", hang)
	for _, l := range m.letters("busy", "open") {
		m.settle("busy", l, fmt.Sprint("retry?new_key=", l.Kind == "process"))
	}
	m.provider.await("stall/process", 2)
	m.provider.await("stall/operation", 2)

	m.do(script("busy", "r", fetch("busy/retried"), add("retried")))
	m.do(script("busy", "r", add("behind")))
	m.do(command("busy", "cell/d/defer", steps(add("delayed"))))
	m.do(begin("busy", "waiting", `"label":"began","a":"1h","later":[`+fetch("deadline")+`,`+add("deadline")+`]`))
	m.do(command("busy", "cell/cron/add?cron=0+0+1+1+*", one))
	timer := script("busy", "s", `{"do":"schedule","delay":"1h","text":"named","id":"timer","name":"add","payload":{"n":1}}`,
		// The first send fails at its target, and holds back the others.
		`{"do":"send","tenant":"peer","name":"open","payload":`+steps(fetch("busy/send"), add("sent-operation"))+`}`,
		cross("send", "peer", "sent", "add_once", 1),
		`{"do":"send","tenant":"peer","id":"empty","name":"add_once","payload":{"n":-1},"or_else":`+add("or-else")+`}`)
	timer.trace = trace
	m.do(timer)
	m.await(get("busy", "/timers"), "/timers", "2 items")
	m.do(command("busy", "wallet/alice/deposit", `{"amount":100}`))
	m.do(command("busy", "wallet/alice/transfer", `{"to":"carol","amount":40,"tenant":"peer"}`))
	m.do(script("busy", "f", refusedSend(`{"do":"dispatch","id":"f","name":"misbehave","payload":`+panics+`}`)))
	for _, kind := range []string{"policy", "send", "fallback"} {
		m.awaitFailure("busy", kind)
	}
	m.await(get("busy", "/processes?status=running"), "/processes", "1 items")
	// A turn of this size takes several records, in the NATS of the last day.
	m.do(command("busy", "cell/large/scribble", "5000"))
}
