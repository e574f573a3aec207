package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"slices"
	"strings"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/readmodel"
)

const (
	// maxMembers bounds the members of a topic, since each arrival is broadcast to all.
	maxMembers = 1000
	// MaxMessageBytes bounds a transient message, and a member's Info.
	MaxMessageBytes = 8 << 10
)

// Presence is a member of a topic as the others know it.
type Presence struct {
	ID   string         `json:"id"`
	Info jsontext.Value `json:"info"`
}

// RoomEvent is what happens in a topic. Its Type is joined, left or said.
type RoomEvent struct {
	Type   string         `json:"type"`
	Member Presence       `json:"member"`
	Data   jsontext.Value `json:"data,omitzero"`
}

// Member is one socket in one topic. Members live only in the memory of their tenant's owner.
type Member struct {
	Presence
	rooms *Rooms
	topic topic
	// notify is called under the lock of all rooms, so it must not block.
	notify func(*RoomEvent)
}

type topic struct{ tenant, room, id string }

// Rooms holds who is in which topic, and passes their transient messages on.
type Rooms struct {
	config  *Config
	catalog func() *catalog.Catalog
	models  *readmodel.Models

	mu     sync.Mutex
	topics map[topic][]*Member
}

// admission is the app.Host of a room's handler.
type admission struct {
	rooms    *Rooms
	ctx      context.Context
	question readmodel.Question
}

func (a *admission) Do(effect *app.Effect) (*app.Answer, error) {
	if effect.Kind != app.Ask {
		return nil, app.Errorf(app.HandlerFailed, "a room's handler can only ask queries")
	}
	q := a.question
	var err error
	if q.Query, err = a.rooms.catalog().Query(effect.Message.Target.Name, catalog.ForHandlers); err == nil {
		q.Payload, err = q.Query.Accept(effect.Message.Payload)
	}
	if err != nil {
		return nil, app.Errorf(app.HandlerFailed, "%v", err)
	}
	answer, err := a.rooms.models.Ask(a.ctx, &q)
	return &app.Answer{Body: answer.Result}, err
}

// Admit asks a room's handler whether caller may join the topic in m's target, and returns the Info that the other members get.
func (r *Rooms) Admit(ctx context.Context, room *catalog.Endpoint, m app.Message, caller app.Caller) (info []byte, err error) {
	request := &app.Request{Kind: app.Admit, Target: m.Target, Caller: caller}
	if request.Payload, err = room.Accept(m.Payload); err == nil {
		err = app.CheckID(m.Target.ID)
	}
	if err != nil {
		return nil, err
	}
	host := &admission{r, ctx, readmodel.Question{Tenant: m.Target.Tenant, Caller: caller}}
	response, err := room.Module.Invoke(ctx, r.config.Limits.QueryTime, request, host)
	if err != nil {
		return nil, catalog.Report(r.config.Log, m.Target.Tenant, room.Name, err)
	}
	err = cmp.Or(room.CheckResult(response), catalog.CheckSize("member", response.Result, MaxMessageBytes))
	return response.Result, err
}

// Join adds a member to the topic that target names, and returns all who are then in it.
func (r *Rooms) Join(target app.Target, info []byte, notify func(*RoomEvent)) (*Member, []Presence, error) {
	m := &Member{Presence{strings.ToLower(rand.Text()[:12]), info}, r, topic{target.Tenant, target.Name, target.ID}, notify}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.topics[m.topic]) >= maxMembers {
		return nil, nil, app.Errorf(app.Conflict, "the topic is full: its limit is %d members", maxMembers)
	}
	m.broadcast("joined", nil)
	r.topics[m.topic] = append(r.topics[m.topic], m)
	var present []Presence
	for _, each := range r.topics[m.topic] {
		present = append(present, each.Presence)
	}
	return m, present, nil
}

func (m *Member) broadcast(kind string, data []byte) {
	event := &RoomEvent{kind, m.Presence, data}
	for _, other := range m.rooms.topics[m.topic] {
		if other != m {
			other.notify(event)
		}
	}
}

// Say gives JSON to the topic's other members.
func (m *Member) Say(data []byte) {
	m.rooms.mu.Lock()
	defer m.rooms.mu.Unlock()
	m.broadcast("said", data)
}

// Leave removes the member from its topic. It must be called once, after any Say.
func (m *Member) Leave() {
	r := m.rooms
	r.mu.Lock()
	defer r.mu.Unlock()
	m.broadcast("left", nil)
	if r.topics[m.topic] = slices.DeleteFunc(r.topics[m.topic], func(other *Member) bool { return other == m }); len(r.topics[m.topic]) == 0 {
		delete(r.topics, m.topic)
	}
}
