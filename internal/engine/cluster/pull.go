package cluster

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// Ingest asks NATS for so much at once. The connection also carries the node's lease and log.
	pullMessages = 512
	pullBytes    = 2 << 20
	// gatherTime is how long a pull waits for messages that are known to be there.
	gatherTime = 20 * time.Millisecond
)

// pull waits for one delivery, and takes those that are there with it. Deliveries
// that were lost on their way cause no error.
func (in *Ingest) pull(consumer jetstream.Consumer) ([]*command, error) {
	first, more, err := in.fetchCommands(consumer, 1, jetstream.FetchMaxWait(time.Second))
	if err != nil || more == 0 {
		return first, err
	}
	rest, _, err := in.fetchCommands(consumer, more, jetstream.FetchMaxWait(gatherTime), jetstream.FetchMaxBytes(pullBytes))
	return append(first, rest...), err
}

// fetchCommands also returns how many more are worth asking for at once.
func (in *Ingest) fetchCommands(consumer jetstream.Consumer, count int, options ...jetstream.FetchOpt) (commands []*command, more int, err error) {
	batch, err := consumer.Fetch(count, options...)
	if err != nil {
		return nil, 0, err
	}
	for message := range batch.Messages() {
		metadata, err := message.Metadata()
		if err != nil {
			return commands, 0, err
		}
		c := &command{
			tenant: strings.TrimPrefix(message.Subject(), commandsSubject), sequence: metadata.Sequence.Stream, stored: metadata.Timestamp,
			header: message.Headers(), data: message.Data(), delivery: message, redelivered: metadata.NumDelivered > 1,
		}
		commands, more = append(commands, in.noteDeletes(c)), int(min(metadata.NumPending, pullMessages-1))
		if c.redelivered {
			more = pullMessages - 1 // NumPending leaves out those that are due again
		}
	}
	return commands, more, batch.Error()
}

// noteDeletes sets c.deletedIn. Deleting a tenant purges its commands from the stream, but not those already read.
func (in *Ingest) noteDeletes(c *command) *command {
	c.deletedIn = in.Node.Shards.Eras.Past(c.tenant).DeletedIn
	return c
}

// readCommands reads up to count of a tenant's commands between two sequences,
// bypassing the consumer. It reports whether those are all.
func (in *Ingest) readCommands(ctx context.Context, stream jetstream.Stream, tenant string, from, to uint64, count int) (commands []*command, all bool) {
	for size := 0; len(commands) < count && size < pullBytes; {
		message, err := in.getMessage(ctx, stream, ingestReadsAtOnce, commandsSubject+tenant, from)
		if err != nil {
			break
		}
		if message == nil || message.Sequence > to {
			return commands, true
		}
		// Someone may have published to a subject with a wildcard, which here matches those of real tenants.
		if from = message.Sequence + 1; message.Subject == commandsSubject+tenant {
			commands = append(commands, in.noteDeletes(&command{tenant: tenant, sequence: message.Sequence, stored: message.Time, header: message.Header, data: message.Data}))
			size += len(message.Data)
		}
	}
	return commands, false
}
