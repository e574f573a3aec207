package reactions

import (
	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// An attempt can wait for a long time, and its tenant or one that it has called
// may be restored or deleted meanwhile. It then rests on what is no longer so,
// and must neither store anything nor reach outside.

// outdated returns an error if the attempt's tenant was restored or deleted since it began, or one that it called was restored.
func (a *attempt) outdated() error {
	eras := a.engine.Shards.Eras
	if err := eras.Check(a.tenant, a.era); err != nil {
		return err
	}
	for target := range a.calls {
		// A delete does not undo what the call did, as a restore may.
		if err := eras.Check(target.Tenant, a.era); app.CodeOf(err) == app.Conflict {
			return err
		}
	}
	return nil
}

// cannotGoOn returns an error if the attempt is outdated, out of time or interrupted.
func (a *attempt) cannotGoOn() error {
	if err := a.outdated(); err != nil {
		return err
	}
	return a.expired()
}

// lastDelete is what a send to tenant notes for Eras.CheckSend. If the tenant was
// deleted after the attempt began, the send is for the deleted one.
func (a *attempt) lastDelete(tenant string) int64 {
	eras := a.engine.Shards.Eras
	last := eras.LastDelete()
	if eras.Past(tenant).DeletedIn > a.era {
		return a.era
	}
	return last
}

// contacts returns the marks by which a restore finds the other tenants that messages went to.
func (a *attempt) contacts(messages map[app.Target]int) (marks []store.Mark) {
	tenants := map[string]bool{}
	for target := range messages {
		if target.Tenant != a.tenant && !tenants[target.Tenant] {
			tenants[target.Tenant], marks = true, append(marks, store.Contact(target.Tenant))
		}
	}
	return marks
}

// noteCalls marks the tenants that the attempt has called. It is stored even if the attempt fails, since a call commits by itself.
func (a *attempt) noteCalls(s *shard.Shard) {
	if marks := a.contacts(a.calls); len(marks) > 0 {
		s.Append(&store.Batch{Marks: marks})
	}
}
