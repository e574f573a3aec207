package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
	"github.com/actord/actord/internal/node"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

const (
	commandsStream  = "ACTORD_COMMANDS"
	commandsSubject = "actord.commands."
	refusedStream   = "ACTORD_REFUSED"
	refusedSubject  = "actord.refused."
	ingestConsumer  = "actord"
	// ingestRole is hashed as a tenant is, to pick the one node that ingests. No tenant can have its name.
	ingestRole = ":ingest"

	ingestMessages = 512
	// ingestAckWait is how soon what a dead node had taken comes again.
	ingestAckWait = 5 * time.Second
	// ingestTries is how often a command whose handler fails is tried.
	ingestTries = 5
)

// Ingest takes commands from a stream. It finishes all that it has taken
// before it takes more, so each tenant's commands apply in order.
type Ingest struct {
	*Link
	Node *node.Node
	// Cluster is nil on one machine.
	Cluster *Cluster
}

// Run ingests until ctx ends.
func (in *Ingest) Run(ctx context.Context) {
	for complained := false; ctx.Err() == nil; pause(ctx, retryPause) {
		err := in.consume(ctx)
		if err != nil && !complained && ctx.Err() == nil {
			in.log.Warn("ingest is waiting for NATS", "error", err)
		}
		complained = err != nil
	}
}

func (in *Ingest) chosen() bool { return in.Cluster == nil || in.Cluster.Owns(ingestRole) }

func (in *Ingest) consume(ctx context.Context) error {
	if !in.chosen() {
		return nil
	}
	_, err := in.stream(ctx, jetstream.StreamConfig{Name: refusedStream, Subjects: []string{refusedSubject + ">"}})
	if err != nil {
		return err
	}
	commands, err := in.stream(ctx, jetstream.StreamConfig{Name: commandsStream, Subjects: []string{commandsSubject + ">"}, Retention: jetstream.WorkQueuePolicy})
	if err != nil {
		return err
	}
	consumer, err := commands.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: ingestConsumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ingestAckWait, MaxAckPending: ingestMessages,
	})
	if err != nil {
		return err
	}
	// Later commands must not overtake those that another node left unfinished, which come again first.
	if consumer.CachedInfo().NumAckPending > 0 && !pause(ctx, ingestAckWait+time.Second) {
		return nil
	}
	for ctx.Err() == nil && in.chosen() {
		messages, err := fetchSome(consumer)
		in.apply(ctx, messages)
		if err != nil {
			return err
		}
	}
	return nil
}

// fetchSome waits for one message, and takes those that are there with it.
func fetchSome(consumer jetstream.Consumer) (messages []jetstream.Msg, err error) {
	batch, err := consumer.Fetch(1, jetstream.FetchMaxWait(time.Second))
	for rest := false; err == nil; rest = true {
		for message := range batch.Messages() {
			messages = append(messages, message)
		}
		if rest || len(messages) == 0 {
			return messages, batch.Error()
		}
		batch, err = consumer.FetchNoWait(ingestMessages - 1)
	}
	return messages, err
}

func (in *Ingest) apply(ctx context.Context, messages []jetstream.Msg) {
	byTenant := map[string][]jetstream.Msg{}
	for _, message := range messages {
		tenant := strings.TrimPrefix(message.Subject(), commandsSubject)
		byTenant[tenant] = append(byTenant[tenant], message)
	}
	var applying sync.WaitGroup
	for tenant, messages := range byTenant {
		applying.Go(func() { in.applyInOrder(ctx, tenant, messages) })
	}
	applying.Wait()
}

func (in *Ingest) applyInOrder(ctx context.Context, tenant string, messages []jetstream.Msg) {
	// Each failure in a row is of the first message.
	for failures := 0; len(messages) > 0; {
		parcel := &reactions.Parcel{Tenant: tenant, From: shard.Writer, Catalog: in.Node.Catalog(), StopsAt: shard.AtTransient}
		refusal := in.admit(tenant)
		for _, message := range messages {
			parcel.Calls = append(parcel.Calls, in.call(parcel.Catalog, tenant, message, refusal))
		}
		if failures >= ingestTries {
			first := parcel.Calls[0]
			first.Err = app.Errorf(app.Rejected, "its handler failed %d times; see the server's log", failures)
		}
		if refusal == nil {
			in.Node.Deliver(ctx, parcel)
		}
		for _, call := range parcel.Calls {
			if parcel.Stops(call.Err) {
				if !app.CodeOf(call.Err).Environmental() {
					failures++
				}
				break
			}
			if call.Err != nil && in.setAside(ctx, messages[0], call.Err) != nil {
				break
			}
			_ = messages[0].Ack() // if that is lost, the receipt answers the next delivery
			messages, failures = messages[1:], 0
		}
		if len(messages) > 0 && !pause(ctx, retryPause) {
			return
		}
		for _, message := range messages {
			_ = message.InProgress()
		}
	}
}

func (in *Ingest) admit(tenant string) error {
	if err := app.CheckTenant(tenant); err != nil {
		return err
	}
	if !reactions.Reach(in.config.IngestTenants).Includes(tenant) {
		return app.Errorf(app.Forbidden, "--ingest-tenant does not name tenant %s", tenant)
	}
	return nil
}

// call gives a message a receipt for good, by its key or else by its place in the stream.
func (in *Ingest) call(deployed *catalog.Catalog, tenant string, message jetstream.Msg, refusal error) *shard.Call {
	line, key, err := node.ParseLine(tenant, bytes.TrimPrefix(message.Data(), []byte("\uFEFF")))
	place, errPlace := message.Metadata()
	if err = cmp.Or(refusal, err, errPlace); err != nil {
		return &shard.Call{Err: app.AsError(err, app.Invalid)}
	}
	cause := app.Cause{Caller: app.Caller{Role: app.Backend, Subject: "ingest"}, Trace: node.Traceparent(message.Headers().Get("traceparent"))}
	if key == nil {
		// The time tells a stream from an earlier one of the same name.
		key = new(fmt.Sprint("\u2116", place.Sequence.Stream, " ", place.Timestamp.UnixNano()))
	}
	call := node.ClientCall(deployed, line, cause, key)
	if call.Once == nil {
		call.Once = &shard.Once{ID: shard.KeyIdentity(cause.Caller, line.Target, *key)}
	}
	call.Once.Window = 0
	return call
}
