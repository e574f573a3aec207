package simulation

import (
	"fmt"
	"time"

	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/sdk"
)

const (
	// funds is what each account begins with, which is more than a run can take from it.
	funds = 1_000_000_000
	// quickRetryTime covers the first few retries of work that met a hold, a restore or other work.
	quickRetryTime = 5 * time.Minute
)

// mover makes up requests that move money among accounts, which are wallets and cells.
type mover struct{ author }

func accounts() (all []stream) {
	for _, tenant := range tenants {
		for i := range wallets {
			all = append(all, stream{tenant, "wallet", wallets[i]}, stream{tenant, "cell", cells[i]})
		}
	}
	return all
}

func (m *mover) funding(account stream) *request {
	if account.aggregate == "wallet" {
		return m.add(account, "deposit", fmt.Sprintf(`{"amount":%d}`, funds))
	}
	return m.add(account, "add", fmt.Sprintf(`{"n":%d}`, funds))
}

func (m *mover) fundings() (all []*request) {
	for _, tenant := range tenants {
		all = append(all, m.closing(tenant))
		for _, account := range wallets {
			all = append(all, m.add(stream{tenant: tenant}, "credit", entryOf(account, funds)))
		}
	}
	for _, account := range accounts() {
		all = append(all, m.funding(account))
	}
	return all
}

// move is a send that may be refunded, or a call and then a dispatch.
func (m *mover) move() *request {
	for {
		r := pick(m.Rand, m.transfer, m.transfer, m.collect, m.wire)()
		// Some tenants must go without exchanges for a while, or none could be restored alone.
		if r.Tenant != tenants[0] && !r.names(tenants[0]) || m.IntN(8) == 0 {
			return r
		}
	}
}

func (r *request) names(tenant string) bool {
	return r.endings[0][0].tenant == tenant || r.endings[0][1].tenant == tenant
}

// slowMove has a handler of tenant take money from a cell, wait at the gate, and then add it to another.
func (m *mover) slowMove(tenant string) *request {
	own, other := m.cell(tenant), m.cell(pick(m.Rand, tenants...))
	step := func(do, command string, at stream, n int64) fixture.Step {
		return fixture.Step{Do: do, Tenant: sdk.Tenant(at.tenant), ID: at.id, Name: command, Payload: fixture.JSON(fmt.Sprintf(`{"n":%d}`, n))}
	}
	n := m.mark()
	wait := fixture.Step{Do: "fetch", Name: gateService, Text: fmt.Sprint(n)}
	if m.IntN(2) == 0 {
		steps := []fixture.Step{step("call", "add_once", other, -n), wait, step("dispatch", "add", own, n)}
		return m.add(stream{tenant: tenant}, "single_once", encode(fixture.Script{Steps: steps}))
	}
	send := step("send", "add_open", other, n)
	send.OrElse = new(step("dispatch", "add", own, n))
	return m.add(own, "script", encode(fixture.Script{Steps: []fixture.Step{step("dispatch", "add", own, -n), wait, send}}))
}
