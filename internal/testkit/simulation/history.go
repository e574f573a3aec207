package simulation

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/actord/actord/client"
)

// history is all that clients were told. An error promises nothing, and is left out.
type history struct {
	mu      sync.Mutex
	answers map[*request][]answer
	states  []stateSeen
	totals  []totalSeen
}

// answer acknowledges a request. That of a timer has only timer and due.
type answer struct {
	client.Reply
	timer string
	due   time.Time
}

// stateSeen is a stream's balance or total at a version.
type stateSeen struct {
	stream
	version, sum int64
}

// totalSeen is the money that a tenant's read model held at a position.
type totalSeen struct {
	tenant          string
	position, total int64
	// atLeast is the last position that was acknowledged before the query.
	atLeast int64
}

// sumIn reads the number in a wallet, a cell, or a result that gives one of them.
func sumIn(text json.RawMessage) (sum int64, ok bool) {
	var fields struct{ Balance, Total *int64 }
	switch {
	case json.Unmarshal(text, &fields) != nil:
		return sum, json.Unmarshal(text, &sum) == nil
	case fields.Balance != nil:
		return *fields.Balance, true
	case fields.Total != nil:
		return *fields.Total, true
	}
	return 0, false
}

func (h *history) submit(ctx context.Context, c *client.Client, r *request) (err error) {
	var a answer
	if r.delay > 0 {
		var scheduled client.Scheduled
		scheduled, err = c.Schedule(ctx, r.Request, client.When{Delay: r.delay})
		a.timer, a.due = scheduled.Timer, scheduled.Due
	} else {
		a.Reply, err = c.Run(ctx, r.Request)
	}
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.answers == nil {
		h.answers = map[*request][]answer{}
	}
	h.answers[r] = append(h.answers[r], a)
	if sum, ok := sumIn(a.Result); ok && a.Version > 0 {
		h.states = append(h.states, stateSeen{stream{r.Tenant, r.Aggregate, r.ID}, a.Version, sum})
	}
	return nil
}

func (h *history) look(ctx context.Context, c *client.Client, at stream) {
	_, _ = h.readState(ctx, c, at)
	atLeast := h.acknowledged(at.tenant)
	if answer, err := c.Query(ctx, at.tenant, "total", nil, false); err == nil {
		total, _ := sumIn(answer.Result)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.totals = append(h.totals, totalSeen{at.tenant, answer.Position, total, atLeast})
	}
}

func (h *history) readState(ctx context.Context, c *client.Client, of stream) (int64, error) {
	state, err := c.State(ctx, of.tenant, of.aggregate, of.id)
	if err != nil {
		return 0, err
	}
	sum, _ := sumIn(state.State)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.states = append(h.states, stateSeen{of, state.Version, sum})
	return sum, nil
}

func (h *history) acknowledged(tenant string) (position int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for r, answers := range h.answers {
		if r.Tenant == tenant {
			position = max(position, answers[0].Position)
		}
	}
	return position
}
