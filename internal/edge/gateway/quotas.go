package gateway

import (
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/actord/actord/app"
)

const (
	// These bound the large bodies that all requests together hold in memory. End users have their own share.
	bufferedBytes  = 512 << 20
	untrustedBytes = 128 << 20
	// streamsPerUser bounds the sockets and feeds that a node keeps open for one user or address.
	streamsPerUser = 256
)

// quotas bounds what requests hold while they last.
type quotas struct {
	buffers, untrustedBuffers *semaphore.Weighted
	// userBuffers keeps one slow client from holding all of untrustedBuffers.
	userBuffers, userStreams *perUser
}

func newQuotas(limits *app.Limits) quotas {
	untrusted := int64(max(untrustedBytes, 16*limits.BodyBytes, 8*limits.StateBytes))
	return quotas{
		buffers:          semaphore.NewWeighted(int64(max(bufferedBytes, 2*limits.ModuleBytes, 16*limits.BodyBytes, 4*limits.StateBytes))),
		untrustedBuffers: semaphore.NewWeighted(untrusted),
		userBuffers:      &perUser{limit: untrusted / 4, held: map[rateKey]int64{}},
		userStreams:      &perUser{limit: streamsPerUser, held: map[rateKey]int64{}},
	}
}

// perUser bounds what each end user or address holds of something.
type perUser struct {
	limit int64
	mu    sync.Mutex
	held  map[rateKey]int64
}

// add takes n or, if that is negative, gives it back. A forwarded request has counted at the node that it came to.
func (p *perUser) add(r *request, n int64) bool {
	if !r.who.caller.Untrusted() || r.forwarded() {
		return true
	}
	user := r.client()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[user]+n > p.limit {
		return false
	}
	if p.held[user] += n; p.held[user] == 0 {
		delete(p.held, user)
	}
	return true
}

func (q *quotas) reserveStream(r *request) (release func(), err error) {
	if !q.userStreams.add(r, 1) {
		return nil, app.Errorf(app.RateLimited, "the caller is at its limit of %d open sockets and feeds", streamsPerUser)
	}
	return func() { q.userStreams.add(r, -1) }, nil
}

func (q *quotas) buffersFor(r *request) *semaphore.Weighted {
	if r.who.caller.Untrusted() {
		return q.untrustedBuffers
	}
	return q.buffers
}

// buffer takes a share of the gateway's memory until the request ends.
func (q *quotas) buffer(r *request, size int64) error {
	if !q.userBuffers.add(r, size) {
		return app.Errorf(app.Unavailable, "the caller's requests in progress are at their limit of %d bytes", q.userBuffers.limit)
	}
	if !q.buffersFor(r).TryAcquire(size) {
		q.userBuffers.add(r, -size)
		return app.Errorf(app.Unavailable, "the server is holding too many large requests")
	}
	r.buffered += size
	return nil
}

func (q *quotas) unbuffer(r *request) {
	if r.buffered > 0 {
		q.userBuffers.add(r, -r.buffered)
		q.buffersFor(r).Release(r.buffered)
	}
}
