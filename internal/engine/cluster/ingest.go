package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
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

	// ingestAckWait is how soon a delivery that was not acknowledged comes again.
	ingestAckWait = 5 * time.Second
	// ingestTries is how often a command whose handler fails is tried.
	ingestTries = 5
)

// Ingest takes commands from a stream, and applies each tenant's in order.
type Ingest struct {
	*Conn
	Node *node.Node
	// Cluster is nil on one machine.
	Cluster *Cluster

	applying sync.WaitGroup
}

// command is a message of the stream.
type command struct {
	tenant   string
	sequence uint64
	stored   time.Time
	header   nats.Header
	data     []byte
	// delivery is nil if it was read from the stream, and did not come through the consumer.
	delivery    jetstream.Msg
	redelivered bool
	// deletedIn is the era of the tenant's last delete when the message was read. If that has changed, the command was for a tenant that is gone.
	deletedIn int64
}

// messageID tells the message from all others, also from those of an earlier stream of the same name.
func (c *command) messageID() string { return fmt.Sprint(c.sequence, " ", c.stored.UnixNano()) }

func (c *command) acknowledge() {
	if c.delivery != nil {
		_ = c.delivery.Ack() // if that is lost, the next delivery is recognised as a duplicate
	}
}

// Run ingests until ctx ends.
func (in *Ingest) Run(ctx context.Context) {
	defer in.applying.Wait()
	for complained := false; ctx.Err() == nil; pause(ctx, retryPause) {
		err := in.consume(ctx)
		if err != nil && !complained && ctx.Err() == nil {
			in.log.Warn("ingest is waiting for NATS", "error", err)
		}
		complained = err != nil
	}
}

func (in *Ingest) elected() bool { return in.Cluster == nil || in.Cluster.Owns(ingestRole) }

// consume lasts as long as one connection, since a server that has restarted may have lost messages and reuse their sequences.
func (in *Ingest) consume(ctx context.Context) error {
	if !in.elected() {
		return nil
	}
	reconnects := in.nc.Stats().Reconnects
	if _, err := in.refusedCommands(ctx); err != nil {
		return err
	}
	stream, err := in.stream(ctx, jetstream.StreamConfig{Name: commandsStream, Subjects: []string{commandsSubject + ">"}, Retention: jetstream.WorkQueuePolicy})
	if err != nil {
		return err
	}
	consumer, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		// Under a limit on unacknowledged messages, one tenant's backlog would stop the deliveries for all.
		Durable: ingestConsumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ingestAckWait, MaxAckPending: -1,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	info := consumer.CachedInfo()
	all := newLanes(in, stream, info.AckFloor.Stream)
	if err := all.backfill(ctx, info.Delivered.Stream); err != nil {
		return err
	}
	for ctx.Err() == nil && in.elected() {
		commands, failure := in.pull(consumer)
		if in.nc.Stats().Reconnects != reconnects {
			return nil
		}
		if err := cmp.Or(all.dispatch(ctx, commands), failure); err != nil {
			return err
		}
	}
	return nil
}

// apply runs one tenant's commands, and moves those that are refused to the refused stream. It
// returns how many of them are finished, and what stopped the next. failures is
// how often the handler of the first has failed so far.
func (in *Ingest) apply(ctx context.Context, commands []*command, failures int) (finished int, err error) {
	tenant := commands[0].tenant
	past := in.Node.Shards.Eras.Past(tenant)
	for finished < len(commands) && commands[finished].deletedIn != past.DeletedIn {
		commands[finished].acknowledge()
		finished++
	}
	if finished > 0 {
		return finished, nil
	}
	request := reactions.Request{
		Era: max(past.Era, shard.FirstEra), Tenant: tenant, From: shard.Writer, Catalog: in.Node.Catalog(), StopsAt: shard.AtTransient, MaxReplyBytes: reactions.MaxUnreadReplyBytes,
	}
	refusal := in.admit(tenant)
	for _, c := range commands {
		request.Calls = append(request.Calls, c.call(request.Catalog, refusal))
	}
	if failures >= ingestTries {
		request.Calls[0].Refused = app.Errorf(app.Rejected, "its handler failed %d times; see the server's log", failures)
	}
	var results []shard.Result
	if refusal == nil {
		results = in.Node.Engine.Deliver(ctx, request)
	} else {
		for _, call := range request.Calls {
			results = append(results, shard.Result{Err: call.Refused})
		}
	}
	for i, result := range results {
		switch {
		case result.Err != nil && in.Node.Shards.Eras.Past(tenant).Era != past.Era:
			return i, shard.ErrMoved // which counts as no failure of its handler
		case request.Stops(result.Err):
			return i, result.Err
		case result.Err != nil:
			if err := in.refuse(ctx, commands[i], result.Err); err != nil {
				return i, err
			}
		}
		commands[i].acknowledge()
	}
	return len(results), nil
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

// call makes the command a call that is deduplicated for ever: by its key if it has one, and else by its messageID.
func (c *command) call(deployed *catalog.Catalog, refusal error) *shard.Call {
	line, key, err := node.ParseLine(c.tenant, bytes.TrimPrefix(c.data, []byte("\uFEFF")))
	if err = cmp.Or(refusal, err); err != nil {
		return &shard.Call{Refused: app.AsError(err, app.Invalid)}
	}
	cause := app.Cause{Caller: app.Caller{Role: app.Backend, Subject: "ingest"}, Trace: node.Traceparent(c.header.Get("traceparent"))}
	if key == nil {
		key = new("\u2116" + c.messageID())
	}
	call := node.LineCall(deployed, line, cause, key)
	if call.Once == nil {
		call.Once = &shard.Once{ID: shard.KeyIdentity(cause.Caller, line.Target, *key)}
	}
	call.Once.Window = 0
	return call
}
