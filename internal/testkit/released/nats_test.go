package released_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var natsServer = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "go", "tool", "-n", "nats-server").Output()
})

// broker is a real NATS server.
type broker struct {
	jetstream.JetStream
	t   *testing.T
	url string
	// stop may be called twice.
	stop func()
}

func startBroker(t *testing.T, store, config string) *broker {
	t.Helper()
	path, err := natsServer()
	require.NoError(t, err)
	process := exec.CommandContext(t.Context(), strings.TrimSpace(string(path)), "-js", "-sd", store, "-a", "127.0.0.1", "-p", "-1",
		"-c", write(t, filepath.Join(t.TempDir(), "nats.conf"), []byte("server_name: test\n"+config)))
	output, err := process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	b := &broker{t: t, stop: func() { _, _ = process.Process.Signal(os.Interrupt), process.Wait() }}
	t.Cleanup(b.stop)
	b.url = "nats://" + awaitLine(t, output, `client connections on (\S+)`)
	conn, err := nats.Connect(b.url, nats.NoReconnect())
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	b.JetStream, err = jetstream.New(conn)
	require.NoError(t, err)
	return b
}

// flags turn on all that a lone node does with NATS.
func (b *broker) flags() []string {
	return []string{"--nats", b.url, "--publish", "--ingest", "--ingest-tenant", "*"}
}

// ingest waits for the stream, which a node creates in its own time.
func (b *broker) ingest(line string) {
	const tenant = "still"
	b.t.Helper()
	eventually(b.t, func(t *assert.CollectT) {
		_, err := b.Publish(b.t.Context(), "actord.commands."+tenant, []byte(line))
		assert.NoError(t, err)
	})
}

// firstPublished returns the position of the first of a tenant's events that NATS has got.
func (b *broker) firstPublished(tenant string) (position string) {
	b.t.Helper()
	eventually(b.t, func(t *assert.CollectT) {
		stream, err := b.Stream(b.t.Context(), eventsStream)
		require.NoError(t, err)
		first, err := stream.GetMsg(b.t.Context(), 1, jetstream.WithGetMsgSubject("actord.events."+tenant+".>"))
		require.NoError(t, err)
		position = flatten(t, first.Data)["/position"]
	})
	return position
}

const (
	eventsStream = "ACTORD_EVENTS"
	objectBucket = "actord_objects"
	logPrefix    = "ACTORD_LOG_"
)

type savedStream struct {
	Config    jetstream.StreamConfig     `json:"config"`
	Consumers []jetstream.ConsumerConfig `json:"consumers"`
	Messages  []savedMessage             `json:"messages"`
}

type savedMessage struct {
	Sequence uint64      `json:"sequence"`
	Subject  string      `json:"subject"`
	Header   nats.Header `json:"header"`
	Data     []byte      `json:"data"`
}

// save writes the streams to streams.json in dir, and the objects as files below
// it. It leaves out the messages that expire: leases, reads and published events.
func (b *broker) save(dir string) (streams []savedStream) {
	t, ctx := b.t, b.t.Context()
	for name := range b.StreamNames(ctx).Name() {
		stream, err := b.Stream(ctx, name)
		require.NoError(t, err)
		saved := savedStream{Config: stream.CachedInfo().Config}
		for consumer := range stream.ListConsumers(ctx).Info() {
			if consumer.Config.Durable != "" {
				saved.Consumers = append(saved.Consumers, consumer.Config)
			}
		}
		for next := uint64(1); saved.Config.MaxAge == 0 && name != "OBJ_"+objectBucket; {
			m, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				break
			}
			require.NoError(t, err)
			if next = m.Sequence + 1; !strings.HasPrefix(m.Subject, "actord.read.") {
				saved.Messages = append(saved.Messages, savedMessage{m.Sequence, m.Subject, m.Header, m.Data})
			}
		}
		streams = append(streams, saved)
	}
	// NATS's types are made for version 1 of encoding/json, which takes durations as numbers.
	text, err := json.MarshalIndent(streams, "", "\t")
	require.NoError(t, err)
	write(t, filepath.Join(dir, "streams.json"), text)

	objects, err := b.ObjectStore(ctx, objectBucket)
	require.NoError(t, err)
	list, err := objects.List(ctx)
	require.NoError(t, err)
	for _, object := range list {
		data, err := objects.GetBytes(ctx, object.Name)
		require.NoError(t, err)
		write(t, filepath.Join(dir, "objects", object.Name), data)
	}
	return streams
}

// load is the reverse of save. edit may change the values in the settings.
func (b *broker) load(dir string, edit func([]byte) []byte) {
	t, ctx := b.t, b.t.Context()
	var streams []savedStream
	require.NoError(t, json.Unmarshal(read(t, filepath.Join(dir, "streams.json")), &streams))
	for _, saved := range streams {
		stream, err := b.CreateStream(ctx, saved.Config)
		require.NoError(t, err)
		number, isLog := strings.CutPrefix(saved.Config.Name, logPrefix)
		var last uint64
		for _, m := range saved.Messages {
			// Records and files refer to the sequences of a log, so its gaps must stay.
			for ; isLog && last+1 < m.Sequence; last++ {
				_, err := b.Publish(ctx, fmt.Sprint("actord.read.", number), nil)
				require.NoError(t, err)
			}
			// The conditions were met when it was first stored, by messages that may be gone.
			maps.DeleteFunc(m.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Nats-Expected-") })
			if saved.Config.Name == "KV_actord_settings" {
				m.Data = edit(m.Data)
			}
			ack, err := b.PublishMsg(ctx, &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data})
			require.NoError(t, err)
			last = ack.Sequence
		}
		for _, consumer := range saved.Consumers {
			_, err := stream.CreateConsumer(ctx, consumer)
			require.NoError(t, err)
		}
	}
	objects, err := b.ObjectStore(ctx, objectBucket)
	require.NoError(t, err)
	for name, data := range filesIn(t, filepath.Join(dir, "objects")) {
		_, err := objects.PutBytes(ctx, name, data)
		require.NoError(t, err)
	}
}
