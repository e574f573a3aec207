package gateway

import (
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/actord/actord/app"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// issue says when a token was made, so that it can end with the tenants that it names.
type issue struct {
	// lastDelete is the era of the latest delete at that moment. Only a token that was minted here knows it.
	lastDelete *int64
	// time is in microseconds, or 0 if the token does not say.
	time int64
}

func issueOf(lastDelete *int64, at *jwt.NumericDate) issue {
	if at == nil {
		return issue{lastDelete, 0}
	}
	return issue{lastDelete, at.UnixMicro()}
}

// precedes reports whether a tenant of that name was deleted after the token was made.
func (i issue) precedes(past shard.Past) bool {
	// A tombstone from another server, from format 1, or that has lost its content tells only a time.
	if i.lastDelete != nil && past.DeletedIn != 0 {
		return *i.lastDelete < past.DeletedIn
	}
	return past.DeletedAt != 0 && i.time <= past.DeletedAt
}

// enter notes the era of the request's tenant, and refuses a token that was made for an earlier tenant of that name.
// During a restore of all tenants that era is about to end, so no request begins.
func (r *request) enter() error {
	if err := r.gateway.node.Restorer.Serving(); err != nil {
		return err
	}
	past := r.gateway.node.Shards.Eras.Past(r.tenant)
	r.era, r.newToken = max(past.Era, shard.FirstEra), r.who.issued != issue{} && !r.who.issued.precedes(past)
	switch {
	case r.newToken || past.DeletedAt == 0 || !slices.Contains(r.who.reach, r.tenant):
		return nil
	case r.who.issued == issue{}:
		return app.Errorf(app.Unauthorized, `a tenant named %s was deleted, so a token for that name must say in "iat" when it was issued`, r.tenant)
	}
	return app.Errorf(app.Unauthorized, "the token ended when tenant %s was deleted", r.tenant)
}

// outdated fails if the request's tenant was restored or deleted since the request began.
func (r *request) outdated() error {
	if r.era == 0 {
		return nil
	}
	return r.who.conceal(r.gateway.node.Shards.Eras.Check(r.tenant, r.era))
}

// deletedSince reports whether the request's tenant was deleted after that era.
func (r *request) deletedSince(era int64) bool {
	return r.gateway.node.Shards.Eras.Past(r.tenant).DeletedIn > era
}

// newEra has the client of a stream connect again, if its tenant was restored or deleted since the request began. Any caller may read it.
func (r *request) newEra() error {
	switch {
	case r.outdated() == nil:
		return nil
	case r.deletedSince(r.era):
		return app.Errorf(app.Unavailable, "tenant %s was deleted", r.tenant)
	}
	return app.Errorf(app.Unavailable, "tenant %s was restored; connect again", r.tenant)
}

// replaced is newEra, and also fails while a restore of all tenants is about to begin one.
func (r *request) replaced() error {
	if err := r.newEra(); err != nil {
		return err
	}
	return r.gateway.node.Restorer.Serving()
}

// ending words the cause of a stream's end for the caller. The engine ends streams as for a move also when it restores or deletes.
func (r *request) ending(cause error) error {
	if app.CodeOf(cause) == app.Moved {
		if err := r.replaced(); err != nil {
			return err
		}
	}
	return r.who.conceal(cause)
}

// reach lists the tenants that the token names and that have not been deleted since it was made.
func (r *request) reach() reactions.Reach {
	ended := func(tenant string) bool { return r.who.issued.precedes(r.gateway.node.Shards.Eras.Past(tenant)) }
	if len(r.who.reach) > 1 && slices.ContainsFunc(r.who.reach, ended) {
		return slices.DeleteFunc(slices.Clone(r.who.reach), ended)
	}
	return r.who.reach
}

// awaitNextSecond follows a delete. A provider's token has its time in whole
// seconds, so one from the same second would have to count as older.
func (g *Gateway) awaitNextSecond() {
	if g.tokens.provider != nil {
		time.Sleep(time.Second - time.Duration(g.tokens.now().Nanosecond()))
	}
}
