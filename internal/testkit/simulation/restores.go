package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/simulation/disk"
	"github.com/actord/actord/reactions"
)

// A restore takes back what clients were told, which the checkers of Run take
// for a loss. So restores have a run of their own, in which no money enters or
// leaves, and the tenants must together always hold what they began with.

// RestoreReport counts what runs of RunRestores went through.
type RestoreReport struct {
	Backups, Restores, Deletes, Restarts int
	// Alone counts the restores of one tenant that went ahead, and Refused those that did not.
	Alone, Refused int
	// Finished counts the restores of all tenants that the node finished after a crash, and Forgotten those that had no effect.
	Finished, Forgotten int
	// Overtaken counts the handlers that were waiting while their tenant was restored or deleted.
	Overtaken int
}

// restores is one run of RunRestores.
type restores struct {
	*simulation
	mover
	gate *gate
	// backups holds the files of all tenants, for each backup so far.
	backups []map[string][]byte
	counts  *RestoreReport
}

// RunRestores runs one seed of backups, restores and deletes under load, and adds to counts.
func RunRestores(ctx context.Context, config Config, rounds int, counts *RestoreReport) error {
	s, err := newSimulation(ctx, config)
	if err != nil {
		return err
	}
	defer s.disk.Unmount()
	r := &restores{simulation: s, mover: mover{author{Rand: rand.New(rand.NewPCG(config.Seed, 2))}}, gate: newGate(), counts: counts}
	s.config.Services[gateService] = reactions.Service{URL: "http://gate.test", Transport: rig.Transport{Handler: r.gate}}
	defer s.waiting.Wait()
	defer s.stop()
	if err := r.begin(); err != nil {
		return err
	}
	for i := range rounds {
		if err := r.round(); err != nil {
			return fmt.Errorf("round %d: %w", i, err)
		}
	}
	return nil
}

func (r *restores) begin() error {
	if err := r.start(r.ctx, 0); err != nil {
		return err
	}
	if err := r.deploy(r.ctx, r.modules[:]...); err != nil {
		return err
	}
	for _, funding := range r.fundings() {
		if _, err := r.client.Run(r.ctx, funding.Request); err != nil {
			return err
		}
	}
	return r.backUp()
}

// round has an operator act while clients move money and handlers wait on a service.
func (r *restores) round() error {
	waiting := r.startSlowWork()
	r.load()
	ended, err := pick(r.Rand, r.onlyBackUp, r.onlyBackUp, r.restoreAll, r.restoreOne, r.restoreOne, r.deleteOne)()
	if err != nil {
		return err
	}
	r.load()
	r.gate.open()
	r.waiting.Wait()
	if err := r.runFor(r.ctx, quickRetryTime); err != nil {
		return err
	}
	logs, err := readLogs(r.ctx, r.client)
	if err != nil {
		return err
	}
	for _, work := range waiting {
		if ended.includes(work.Tenant) {
			r.counts.Overtaken++
			if err := checkNoArrival(work, logs); err != nil {
				return err
			}
		}
	}
	if ended.tookMoney {
		r.load()
		if _, err := r.restoreAll(); err != nil {
			return err
		}
	}
	if err := r.settle(); err != nil {
		return err
	}
	return errors.Join(checkFunds(r.ctx, r.client), checkVaultFunds(r.ctx, r.client))
}

// startSlowWork returns the requests whose handlers have taken money, and wait before they pass it on.
func (r *restores) startSlowWork() (waiting []*request) {
	r.gate.close()
	for _, tenant := range tenants {
		if r.IntN(3) == 0 {
			continue
		}
		work, answered := r.slowMove(tenant), make(chan error, 1)
		r.waiting.Go(func() {
			_, err := r.client.Run(r.ctx, work.Request)
			answered <- err
		})
		if r.gate.await(r.ctx, work.mark, answered) {
			waiting = append(waiting, work)
		}
	}
	return waiting
}

// load returns while its last requests are still under way. Any of them may fail.
func (r *restores) load() {
	for range r.IntN(8) {
		move := r.move()
		r.concurrently(func() { _, _ = r.client.Run(r.ctx, move.Request) })
	}
}

// settle lets all work finish, now and then in a new process.
func (r *restores) settle() error {
	r.waiting.Wait()
	if r.IntN(4) == 0 {
		r.stop()
		r.counts.Restarts++
		if err := r.start(r.ctx, 0); err != nil {
			return err
		}
	}
	// A retry can meet another one, and become a letter again.
	for try, retried := 0, int64(1); retried > 0 && try < 2*maxTries; try++ {
		if err := r.runFor(r.ctx, quickRetryTime); err != nil {
			return err
		}
		retried = 0
		for _, tenant := range tenants {
			count, err := r.client.RetryLetters(r.ctx, tenant, client.LetterFilter{}, false)
			if err != nil {
				return err
			}
			retried += count
		}
	}
	return checkIdle(r.ctx, r.client)
}

// ending says whose era an operator has ended.
type ending struct {
	// tenant is one name, "*" for all, or empty.
	tenant string
	// tookMoney means that only a restore of all tenants can make the money whole again.
	tookMoney bool
}

func (e ending) includes(tenant string) bool { return e.tenant == tenant || e.tenant == "*" }

func (r *restores) backUp() error {
	files := map[string][]byte{}
	r.backups = append(r.backups, files)
	r.counts.Backups++
	return r.client.Holding(r.ctx, func(ctx context.Context) error {
		for _, tenant := range tenants {
			var file bytes.Buffer
			if err := r.client.Backup(ctx, tenant, &file); err != nil {
				return fmt.Errorf("back up %s: %w", tenant, err)
			}
			files[tenant] = file.Bytes()
			r.load()
		}
		return nil
	})
}

func (r *restores) onlyBackUp() (ending, error) { return ending{}, r.backUp() }

// restoreAll is cut short by a crash every other time, and is repeated only if that has left all as before.
func (r *restores) restoreAll() (ending, error) {
	files := pick(r.Rand, r.backups...)
	r.counts.Restores++
	if r.IntN(2) == 0 {
		if restored, err := r.crashRestore(files); restored || err != nil {
			return ending{tenant: "*"}, err
		}
	}
	return ending{tenant: "*"}, r.upload(files, r.load)
}

// upload restores all tenants, and runs between after it has sent each file.
func (r *restores) upload(files map[string][]byte, between func()) error {
	return r.client.RestoreAll(r.ctx, client.RestorePlan{Tenants: tenants, Replace: true}, func(upload client.Upload) error {
		for _, tenant := range tenants {
			if err := upload.Tenant(r.ctx, tenant, bytes.NewReader(files[tenant])); err != nil {
				return fmt.Errorf("upload %s: %w", tenant, err)
			}
			between()
		}
		return nil
	})
}

// restoreSyncs is somewhat more than the syncs of a restore of all tenants.
const restoreSyncs = 60

// crashRestore kills the node or cuts its power during a restore, or right after it.
func (r *restores) crashRestore(files map[string][]byte) (restored bool, _ error) {
	before, err := readEras(r.ctx, r.client)
	if err != nil {
		return false, err
	}
	r.arm(&crash{at: disk.Fault{Trouble: disk.Halt, On: disk.Syncs, After: r.IntN(restoreSyncs)}, losesPower: r.IntN(2) == 0})
	answered := make(chan error, 1)
	go func() { answered <- r.upload(files, func() {}) }()
	for len(answered) == 0 && !r.disk.Halted() {
		time.Sleep(time.Millisecond)
	}
	r.disk.Halt()
	r.api.Drain()
	answer := <-answered
	r.stop()
	if err := r.revive(); err != nil {
		return false, err
	}
	patient := *r.client
	patient.Patience = time.Minute
	after, err := readEras(r.ctx, &patient)
	if err != nil {
		return false, err
	}
	if restored, err = checkAllOrNothing(before, after, answer); restored && answer != nil {
		r.counts.Finished++
	} else if !restored {
		r.counts.Forgotten++
	}
	return restored, err
}

// restoreOne does not accept a loss, so if the server goes ahead, the money must stay whole.
func (r *restores) restoreOne() (ending, error) {
	tenant := pick(r.Rand, tenants...)
	_, err := r.client.Restore(r.ctx, tenant, bytes.NewReader(r.backups[len(r.backups)-1][tenant]), true)
	if app.CodeOf(err) == app.Conflict {
		r.counts.Refused++
		return ending{}, nil
	}
	r.counts.Alone++
	return ending{tenant: tenant}, err
}

// deleteOne uses the name anew at once.
func (r *restores) deleteOne() (ending, error) {
	tenant := pick(r.Rand, tenants...)
	r.counts.Deletes++
	err := r.client.Delete(r.ctx, tenant)
	if err == nil {
		_, err = r.client.Run(r.ctx, r.funding(stream{tenant, "cell", cells[0]}).Request)
	}
	return ending{tenant, true}, err
}
