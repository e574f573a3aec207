package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

const (
	// peerPause separates two looks at what other nodes have done, and stepPause two tries of a step that fails.
	peerPause = 50 * time.Millisecond
	stepPause = 500 * time.Millisecond
	// stuckTime is how long a step is tried before that counts as more than a passing failure.
	stuckTime = 30 * time.Second
	// sweepPause is also the least time for which an upload lasts after it was renewed.
	sweepPause = time.Minute
)

// Peers is the nodes that share a restore, this one among them.
type Peers interface {
	// Owns reports whether this node looks after a tenant, or after the restore with that id.
	Owns(name string) bool
	Tenants(ctx context.Context) ([]string, error)
	// StopTenants returns when every node has this one's App, and has run Restorer.StopTenants.
	StopTenants(ctx context.Context) error
}

// noPeers is the Peers of a single node.
type noPeers struct{ restorer *Restorer }

func (noPeers) Owns(string) bool { return true }

func (p noPeers) Tenants(context.Context) ([]string, error) { return p.restorer.folder.local.Names() }

func (p noPeers) StopTenants(context.Context) error {
	p.restorer.StopTenants()
	return nil
}

// Restorer takes restores of all tenants through the steps of RestoreState.
type Restorer struct {
	Uploads *Uploads

	deployer *Deployer
	folder   *Folder
	backups  *Backups
	feeds    *Feeds
	engine   *reactions.Engine
	cluster  *Cluster
	log      *slog.Logger

	staging Staging
	peers   Peers
	checks  restoreChecks
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// forward and failingSince belong to run.
	forward      *rollForward
	failingSince time.Time

	mu sync.Mutex
	// changed is closed and replaced when the App or stuck changes.
	changed chan struct{}
	// stuck is the error of a step that keeps failing.
	stuck error
}

func newRestorer(n *Node) *Restorer {
	r := &Restorer{
		deployer: n.Deployer, folder: n.Folder, backups: n.Backups, feeds: n.Feeds, engine: n.Engine, cluster: n.Config.Cluster, log: n.Config.Log,
		staging: stagingFolder(stagingDir(n.Config.Dir)), changed: make(chan struct{}),
	}
	r.peers = noPeers{r}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	// A folder that joins a cluster must not keep its uploads either.
	(&Uploads{deployer: r.deployer, log: r.log, staging: r.staging}).dropAll()
	if cluster := n.Config.Cluster; cluster != nil {
		r.staging, r.peers = cluster.Staging, cluster.Peers
	}
	r.checks = restoreChecks{r.deployer, r.folder, r.engine, r.staging, r.peers}
	r.Uploads = &Uploads{deployer: r.deployer, log: r.log, staging: r.staging, checks: r.checks}
	return r
}

// Serving fails while a restore keeps tenants from being served.
func (r *Restorer) Serving() error {
	if r.deployer.restoring() {
		return ErrRestoring
	}
	return nil
}

// Finish has an upload restored, and waits for that. It may be repeated, also on another node.
func (r *Restorer) Finish(ctx context.Context, id string) error {
	if !uploadID.MatchString(id) {
		return errNoUpload
	}
	if err := r.deployer.refresh(ctx); err != nil {
		return err
	}
	if state := r.deployer.App().Restore; !state.needs(id) && id != state.Done && id != state.Refused {
		if err := r.begin(ctx, id); err != nil {
			return err
		}
	}
	for {
		changed, stuck := r.watch()
		switch state := r.deployer.App().Restore; {
		case id == state.Done:
			r.awaitPeers(ctx)
			r.Uploads.drop(id)
			return nil
		case id == state.Refused:
			r.awaitPeers(ctx)
			return app.Errorf(state.Code, "%s", state.Reason)
		case !state.needs(id):
			return app.Errorf(app.Conflict, "another restore has taken this one's place")
		case stuck != nil:
			return app.Errorf(app.Unavailable, "the server keeps trying to finish the restore, and serves no tenant meanwhile: %v", stuck)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ErrRestoring
		}
	}
}

// awaitPeers lets a client that hears the outcome use any node at once.
func (r *Restorer) awaitPeers(ctx context.Context) {
	if cluster := r.cluster; cluster != nil {
		cluster.App.Announce(ctx, false)
	}
}

// begin checks first, so that a refusal seldom disturbs a tenant.
func (r *Restorer) begin(ctx context.Context, id string) error {
	if err := r.Uploads.find(id); err != nil {
		return err
	}
	if _, _, err := r.checks.all(ctx, id); err != nil {
		return err
	}
	return r.advance(ctx, nil, func(state *RestoreState) error {
		switch {
		case state.needs(id) || id == state.Done || id == state.Refused: // a repeat of the request came first
		case state.Checking != "":
			return errOvertaken
		default:
			state.Checking = id
		}
		return nil
	})
}

// advance stores a step together with modules. The checks have refused all that a deploy may need force for.
func (r *Restorer) advance(ctx context.Context, modules []change, step restoreStep) error {
	_, err := r.deployer.apply(ctx, client.DeployOptions{Force: true}, modules, step)
	return err
}

// StopTenants closes the node's tenants, which cannot open again while a restore is unfinished.
func (r *Restorer) StopTenants() {
	r.Uploads.awaitChanges()
	r.feeds.End(func(string) bool { return true })
	var stopping sync.WaitGroup
	for _, tenant := range r.engine.Shards.Awake() {
		stopping.Go(func() { r.engine.HandOver(tenant) })
	}
	stopping.Wait()
}

// wake is the waker's way to a tenant. It waits for a restore, so that work which is due begins right after it.
func (r *Restorer) wake(tenant string) error {
	for {
		changed, _ := r.watch()
		if !r.deployer.restoring() {
			if err := r.engine.Wake(tenant); !errors.Is(err, shard.ErrPaused) {
				return err
			}
		}
		select {
		case <-changed:
		case <-r.ctx.Done():
			return ErrRestoring
		}
	}
}

func (r *Restorer) watch() (changed <-chan struct{}, stuck error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed, r.stuck
}

// notify follows each change of the App.
func (r *Restorer) notify(stuck error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.changed, r.stuck = make(chan struct{}), stuck
}

func (r *Restorer) start() { r.running.Go(r.run) }

func (r *Restorer) stop() {
	r.cancel()
	r.running.Wait()
}

func (r *Restorer) run() {
	sweeps := time.NewTicker(sweepPause)
	defer sweeps.Stop()
	for {
		changed, _ := r.watch()
		var again <-chan time.Time
		if state := r.deployer.App().Restore; state.Unfinished() {
			again = time.After(r.noteOutcome(r.step(state)))
		} else {
			r.forward, r.failingSince = nil, time.Time{}
		}
		select {
		case <-changed:
		case <-again:
		case <-sweeps.C:
			r.Uploads.sweep(r.ctx)
		case <-r.ctx.Done():
			return
		}
	}
}

// noteOutcome returns the pause before the next step.
func (r *Restorer) noteOutcome(err error) time.Duration {
	if err == nil || errors.Is(err, errOvertaken) || r.ctx.Err() != nil {
		r.failingSince = time.Time{}
		return peerPause
	}
	r.log.Error("a step of a restore failed, and is tried again; no tenant is served until it succeeds", "error", err)
	r.failingSince = cmp.Or(r.failingSince, time.Now())
	if _, stuck := r.watch(); stuck == nil && r.isStuck() {
		r.notify(err)
	}
	return min(max(stepPause, time.Since(r.failingSince)/2), stuckTime/4)
}

func (r *Restorer) isStuck() bool {
	return !r.failingSince.IsZero() && time.Since(r.failingSince) > stuckTime
}

// step does what the state asks of this node. The one that owns the restore's id moves it on.
func (r *Restorer) step(state RestoreState) error {
	switch {
	case state.Checking == "":
		return r.rollForward(state.Decided)
	case r.peers.Owns(state.Checking):
		return r.decideOrRefuse(state.Checking)
	}
	return nil
}

func (r *Restorer) decideOrRefuse(id string) error {
	err := r.decide(id)
	if err == nil || errors.Is(err, errOvertaken) || r.ctx.Err() != nil {
		return err
	}
	// Nothing has changed yet, so any failure can be a refusal. But a node that has just died should not cause one.
	refusal := app.AsError(stagingError(err), app.Unavailable)
	if refusal.Code.Environmental() && refusal.Code != app.StorageFull && !errors.Is(err, ErrRestoring) && !r.isStuck() {
		return err
	}
	defer r.Uploads.drop(id)
	return r.advance(r.ctx, nil, func(state *RestoreState) error {
		if state.Checking != id {
			return errOvertaken
		}
		state.Checking, state.Refused, state.Code, state.Reason = "", id, refusal.Code, refusal.Message
		return nil
	})
}

func (r *Restorer) decide(id string) error {
	if err := r.peers.StopTenants(r.ctx); err != nil {
		return err
	}
	if err := r.Uploads.find(id); err != nil {
		return err
	}
	modules, others, err := r.checks.all(r.ctx, id)
	if err != nil {
		return err
	}
	if err := putJSON(r.staging, id, othersFile, others); err != nil {
		return err
	}
	var replaced string
	err = r.advance(r.ctx, modules, func(state *RestoreState) error {
		if state.Checking != id {
			return errOvertaken
		}
		replaced, state.Checking, state.Decided = state.Decided, "", id
		return nil
	})
	if err == nil {
		r.log.Info("a restore of all tenants is decided", "id", id)
		r.Uploads.drop(replaced)
	}
	return err
}

func (r *Restorer) rollForward(id string) (err error) {
	if r.forward == nil || r.forward.id != id {
		// This node may have been away when the others stopped theirs.
		r.StopTenants()
		if r.forward, err = r.newRollForward(id); err != nil {
			return err
		}
	}
	if err := r.forward.finishOwn(r.ctx); err != nil || !r.peers.Owns(id) {
		return err
	}
	if done, err := r.forward.allDone(); !done {
		return err
	}
	// The journal may hold the last commits of deleted tenants.
	if err := r.folder.Flush(); err != nil {
		r.log.Warn("the journal could not be emptied after a restore", "error", err)
	}
	err = r.advance(r.ctx, nil, func(state *RestoreState) error {
		if !state.rollsForward(id) {
			return errOvertaken
		}
		state.Decided, state.Done = "", id
		return nil
	})
	if err == nil {
		r.log.Info("a restore of all tenants is done", "id", id)
		r.Uploads.drop(id)
	}
	return err
}
