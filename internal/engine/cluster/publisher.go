package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

const (
	eventsStream  = "ACTORD_EVENTS"
	eventsSubject = "actord.events."
	// eventsAge is how long a stream that actord creates keeps events.
	eventsAge = 7 * 24 * time.Hour
	// openBatches stays well under what JetStream allows a stream.
	openBatches = 8
	// A batch has so many events and bytes at most.
	batchEvents = 1000
	batchBytes  = 8 << 20
)

// Publisher puts events into a stream as CloudEvents. It implements reactions.Publisher.
type Publisher struct {
	*Conn
	batches chan struct{}
	// settings are those of the stream, and nil until it is known to exist.
	settings atomic.Pointer[jetstream.StreamConfig]
}

// NewPublisher returns a Publisher, which creates its stream when it first needs it.
func NewPublisher(conn *Conn) *Publisher {
	return &Publisher{Conn: conn, batches: make(chan struct{}, openBatches)}
}

// EnsureStream creates the stream of events if it is missing.
func (p *Publisher) EnsureStream(ctx context.Context) error {
	_, err := p.ensureStream(ctx)
	return err
}

func (p *Publisher) ensureStream(ctx context.Context) (*jetstream.StreamConfig, error) {
	if settings := p.settings.Load(); settings != nil {
		return settings, p.reachable()
	}
	stream, err := p.stream(ctx, jetstream.StreamConfig{Name: eventsStream, Subjects: []string{eventsSubject + ">"}, MaxAge: eventsAge, AllowAtomicPublish: true})
	if err != nil {
		return nil, err
	}
	settings := &stream.CachedInfo().Config
	p.settings.Store(settings)
	return settings, nil
}

// cloudEvent is an event in the structured JSON form of CloudEvents 1.0.
type cloudEvent struct {
	SpecVersion   string         `json:"specversion"`
	ID            string         `json:"id"`
	Source        string         `json:"source"`
	Type          string         `json:"type"`
	Subject       string         `json:"subject"`
	Time          time.Time      `json:"time"`
	ContentType   string         `json:"datacontenttype"`
	Data          jsontext.Value `json:"data,omitzero"`
	DataRef       string         `json:"dataref,omitzero"`
	Tenant        string         `json:"tenant"`
	Position      int64          `json:"position,string"`
	Version       int64          `json:"streamversion,string"`
	SchemaVersion int64          `json:"schemaversion"`
	CorrelationID string         `json:"correlationid"`
	CausationID   string         `json:"causationid,omitzero"`
	Trace         string         `json:"traceparent,omitzero"`
}

// eventMessage leaves out a payload that would make the message longer than maxBytes.
func eventMessage(tenant string, e *app.Event, maxBytes int) (*nats.Msg, error) {
	event := cloudEvent{
		"1.0", e.ID, "/v1/tenants/" + tenant, e.Aggregate + "." + e.Type, e.AggregateID, client.Time(e.Time), "application/json", e.Payload, "",
		tenant, e.Position, e.Version, e.SchemaVersion, e.CorrelationID, e.CausationID, e.Trace,
	}
	const envelopeBytes = 4 << 10
	if len(e.Payload)+envelopeBytes > maxBytes {
		event.Data, event.DataRef = nil, fmt.Sprintf("%s/events?after=%d&limit=1", event.Source, e.Position-1)
	}
	data, err := json.Marshal(&event)
	return &nats.Msg{Subject: eventsSubject + tenant + "." + event.Type, Data: data, Header: nats.Header{
		jetstream.MsgIDHeader: {e.ID}, "Content-Type": {"application/cloudevents+json"},
	}}, err
}

// Publish implements reactions.Publisher.
func (p *Publisher) Publish(ctx context.Context, tenant string, events []*app.Event) error {
	settings, err := p.ensureStream(ctx)
	if err != nil {
		return err
	}
	maxBytes := int(p.nc.MaxPayload())
	if settings.MaxMsgSize > 0 {
		maxBytes = min(maxBytes, int(settings.MaxMsgSize))
	}
	var batch []*nats.Msg
	size := 0
	for i, event := range events {
		message, err := eventMessage(tenant, event, maxBytes)
		if err != nil {
			return err
		}
		if batch, size = append(batch, message), size+len(message.Data); len(batch) < batchEvents && size < batchBytes && i < len(events)-1 {
			continue
		}
		if err := p.publish(ctx, batch, settings.AllowAtomicPublish); err != nil {
			p.settings.Store(nil)
			return unavailable("take the events", err)
		}
		batch, size = nil, 0
	}
	return nil
}

// publish never has two messages under way that could be stored apart, since losing the first would change their order.
func (p *Publisher) publish(ctx context.Context, messages []*nats.Msg, takesBatches bool) error {
	if takesBatches && len(messages) > 1 {
		// A batch is refused if it repeats an event, or if a part of it was lost.
		if err := p.publishAtomically(ctx, messages); errorCode(err) == 0 {
			return err
		}
	}
	for _, message := range messages {
		maps.DeleteFunc(message.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-Batch-") })
		if err := p.publishOne(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

func (p *Publisher) publishOne(ctx context.Context, message *nats.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTime)
	defer cancel()
	_, err := p.js.PublishMsg(ctx, message)
	return err
}

func (p *Publisher) publishAtomically(ctx context.Context, messages []*nats.Msg) error {
	select {
	case p.batches <- struct{}{}:
		defer func() { <-p.batches }()
	case <-ctx.Done():
		return ctx.Err()
	}
	id := rand.Text()
	for i, message := range messages {
		message.Header["Nats-Batch-Id"], message.Header["Nats-Batch-Sequence"] = []string{id}, []string{strconv.Itoa(i + 1)}
	}
	last := messages[len(messages)-1]
	last.Header.Set("Nats-Batch-Commit", "1")
	for _, message := range messages[:len(messages)-1] {
		if err := p.nc.PublishMsg(message); err != nil {
			return err
		}
	}
	return p.publishOne(ctx, last)
}
