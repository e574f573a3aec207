package simulation

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/codec"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/sdk"
)

// There are few of each, so that requests meet.
var (
	tenants = []string{"ash", "birch", "cedar"}
	wallets = []string{"ann", "bob"}
	cells   = []string{"x", "y"}
)

const (
	// closedWallet refuses deposits once it is closed, and noTenant never exists. Both cause refunds.
	closedWallet = "shut"
	noTenant     = "nowhere"
	firstMark    = 1000
)

// request is something that a client asks, any number of times, under one key.
type request struct {
	// rewound means that the clock is set back after it is first sent.
	rewound bool
	// sent is what the clock said when it was first sent.
	sent time.Time
	client.Request
	// mark is the amount in all events that follow from the request, and in no others.
	mark int64
	// delay makes it a timer.
	delay time.Duration
	// endings holds each set of events that the request may have led to, once it
	// was accepted and all work is done.
	endings [][]effect
	// These are the money that it brings into the bank, and into the vault.
	inflow, vaultInflow int64
	// traps says that its handler never ends well.
	traps bool
}

func (r *request) String() string {
	return fmt.Sprintf("request %d (%s in %s)", r.mark, r.Target, r.Tenant)
}

// stream is an aggregate of a tenant.
type stream struct{ tenant, aggregate, id string }

// effect is an event, as far as a request foretells it.
type effect struct {
	stream
	event string
}

func (s stream) gets(event string) effect { return effect{s, event} }

// author makes up requests.
type author struct {
	*rand.Rand
	requests []*request
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (a *author) mark() int64 { return firstMark + int64(len(a.requests)) }

func (a *author) add(to stream, name, payload string, endings ...[]effect) *request {
	r := &request{mark: a.mark(), endings: endings}
	r.Target = app.Target{Tenant: to.tenant, Aggregate: to.aggregate, ID: to.id, Name: name}
	r.Payload, r.Key = []byte(payload), fmt.Sprint(r.mark)
	a.requests = append(a.requests, r)
	return r
}

func (a *author) wallet() stream {
	return stream{pick(a.Rand, tenants...), "wallet", pick(a.Rand, wallets...)}
}

func (a *author) payee() stream {
	to := a.wallet()
	if a.IntN(4) == 0 {
		to.id = closedWallet
	}
	return to
}

func (a *author) cell(tenant string) stream { return stream{tenant, "cell", pick(a.Rand, cells...)} }

func (a *author) span() time.Duration { return time.Duration(1+a.IntN(600)) * time.Second }

func (a *author) amount() string { return fmt.Sprintf(`{"amount":%d}`, a.mark()) }

func (a *author) n() string { return fmt.Sprintf(`{"n":%d}`, a.mark()) }

// next makes up a request of any kind.
func (a *author) next() *request {
	return pick(a.Rand, a.deposit, a.deposit, a.deposit, a.timer, a.withdraw, a.transfer, a.transfer, a.collect,
		a.count, a.count, a.policy, a.policy, a.operation, a.operation, a.process, a.credit, a.credit, a.credit, a.wire, a.wire, a.overdraw)()
}

func (a *author) closing(tenant string) *request {
	return a.add(stream{tenant, "wallet", closedWallet}, "close", "{}", nil)
}

func (a *author) deposit() *request {
	to := a.wallet()
	r := a.add(to, "deposit", a.amount(), []effect{to.gets("Deposited")})
	r.inflow = r.mark
	return r
}

func (a *author) timer() *request {
	r := a.deposit()
	r.delay = a.span()
	return r
}

func (a *author) withdraw() *request {
	from := a.wallet()
	r := a.add(from, "withdraw", a.amount(), []effect{from.gets("Withdrawn")})
	r.inflow = -r.mark
	return r
}

// moved gives the endings of money that has left one wallet for another.
func moved(left effect, to stream) [][]effect {
	arrived, returned := []effect{left, to.gets("Deposited")}, []effect{left, left.gets("Refunded")}
	if to.id != closedWallet && to.tenant == left.tenant {
		return [][]effect{arrived}
	}
	// The other tenant may not exist yet.
	return [][]effect{arrived, returned}
}

func (a *author) transfer() *request {
	from, to := a.wallet(), a.payee()
	to.tenant = pick(a.Rand, from.tenant, to.tenant, to.tenant, to.tenant, noTenant)
	payload := fmt.Sprintf(`{"to":%q,"amount":%d,"tenant":%q}`, to.id, a.mark(), to.tenant)
	if to.tenant == from.tenant {
		payload = fmt.Sprintf(`{"to":%q,"amount":%d}`, to.id, a.mark())
	}
	return a.add(from, "transfer", payload, moved(from.gets("Sent"), to)...)
}

func (a *author) collect() *request {
	from, to := a.wallet(), a.payee()
	payload := fmt.Sprintf(`{"tenant":%q,"from":%q,"to":%q,"amount":%d}`, from.tenant, from.id, to.id, a.mark())
	return a.add(stream{tenant: to.tenant}, "collect", payload, moved(from.gets("Withdrawn"), to)...)
}

// count is a command that does not declare once, so only its key protects it.
func (a *author) count() *request {
	to := a.cell(pick(a.Rand, tenants...))
	return a.add(to, "add", a.n(), []effect{to.gets("Added")})
}

// script has an attempt load a cell, call outside, and then perhaps stage more.
func (a *author) script(tenant string, manners ...manner) (steps []fixture.Step, effects []effect) {
	stage := func(do, command string, to stream) {
		step := fixture.Step{Do: do, Tenant: sdk.Tenant(to.tenant), ID: to.id, Name: command, Payload: fixture.JSON(a.n())}
		if do == "schedule" {
			step.Delay, step.Text = a.span(), fmt.Sprint("timer-", a.mark())
		}
		steps, effects = append(steps, step), append(effects, to.gets("Added"))
	}
	stage("dispatch", "add", a.cell(tenant))
	steps = append(steps, fixture.Step{Do: "fetch", Text: fmt.Sprintf("%s/%d", pick(a.Rand, manners...), a.mark())})
	if a.IntN(2) == 0 {
		stage("send", "add_open", a.cell(pick(a.Rand, tenants...)))
	}
	if a.IntN(3) == 0 {
		stage("schedule", "add", a.cell(tenant))
	}
	return steps, effects
}

func (a *author) policy() *request {
	on := a.cell(pick(a.Rand, tenants...))
	steps, effects := a.script(on.tenant, prompt, slow, slow, flaky, refusing, stalling)
	return a.add(on, "script", encode(fixture.Script{Steps: steps}), append(effects, on.gets("Scripted")))
}

func (a *author) operation() *request {
	tenant := pick(a.Rand, tenants...)
	steps, effects := a.script(tenant, prompt, slow, flaky)
	traps := a.IntN(5) == 0
	if traps {
		steps, effects = append(steps, fixture.Step{Do: "panic"}), nil
	}
	r := a.add(stream{tenant: tenant}, pick(a.Rand, "retrying", "single"), encode(fixture.Script{Steps: steps}), effects)
	r.traps = traps
	return r
}

// process starts an instance whose deadline has effects too, and ends it.
func (a *author) process() *request {
	on := a.cell(pick(a.Rand, tenants...))
	cue := fixture.Cue{Flow: fmt.Sprint("flow-", a.mark()), A: new(a.span()), Once: true}
	steps, effects := a.script(on.tenant, prompt, flaky)
	last := a.cell(on.tenant)
	cue.Steps, cue.Later = steps, []fixture.Step{
		{Do: "dispatch", ID: last.id, Name: "add", Payload: fixture.JSON(a.n())},
		{Do: "dispatch", ID: on.id, Name: "end", Payload: fixture.JSON(encode(fixture.Cue{Flow: cue.Flow}))},
	}
	return a.add(on, "begin", encode(cue), append(effects, on.gets("Began"), last.gets("Added")))
}

func encode[T fixture.Script | fixture.Cue](value T) string {
	text, err := codec.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
