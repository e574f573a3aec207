package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"
	"golang.org/x/sync/semaphore"

	"github.com/actord/actord/app"
	"github.com/actord/actord/reactions"
)

// Config describes a node's use of NATS.
type Config struct {
	// URL lists servers, separated by commas. It may hold a user and password, or a token.
	URL string
	// Credentials is a .creds file. CA, Cert and Key are PEM files for TLS.
	Credentials, CA, Cert, Key string
	// Monitors are the servers' HTTP monitoring URLs, which tell whether they sync.
	Monitors []string
	// AssumeSync is the operator's word that the servers sync, in place of Monitors.
	AssumeSync bool
	// Replicas is how many copies new streams get. Zero means 3, or 1 on a lone server.
	Replicas int
	// LogStreams is how many streams a new cluster spreads its tenants over, up to MaxLogStreams. Zero means 1.
	LogStreams int

	Publish bool
	// Ingest takes commands for IngestTenants, where "*" is all.
	Ingest        bool
	IngestTenants []string
	// Cluster makes the node a member under the name Node.
	Cluster bool
	Node    string
	// SnapshotBytes is how long a tenant's log gets, at least, before it is trimmed. Zero means 8 MiB.
	SnapshotBytes int
}

// Check refuses settings that cannot work.
func (c *Config) Check() error {
	switch used := c.Publish || c.Ingest || c.Cluster; {
	case used && c.URL == "":
		return errors.New("--publish, --ingest and --cluster need --nats URL")
	case !used && c.URL != "":
		return errors.New("--nats does nothing without --publish, --ingest or --cluster")
	case c.Ingest && len(c.IngestTenants) == 0:
		return errors.New(`--ingest needs --ingest-tenant NAME for each tenant that it may use, or "*" for all`)
	case len(c.Monitors) > 0 && !c.Cluster:
		return errors.New("--nats-monitor does nothing without --cluster")
	case c.AssumeSync && !c.Cluster:
		return errors.New("--nats-assume-sync does nothing without --cluster")
	case c.Cluster && len(c.Monitors) == 0 && !c.AssumeSync:
		return errors.New("--cluster needs --nats-monitor URL for each NATS server, to check that it has `sync_interval: always`, without which " +
			"a power failure loses acknowledged writes; if you cannot reach those ports and know that it has, pass --nats-assume-sync")
	case (c.Cert == "") != (c.Key == ""):
		return errors.New("--nats-cert and --nats-key go together")
	case c.Cluster:
		if err := app.CheckName("node", c.Node); err != nil {
			return err
		}
	}
	for _, monitor := range c.Monitors {
		if !strings.HasPrefix(monitor, "http://") && !strings.HasPrefix(monitor, "https://") {
			return errors.New("--nats-monitor must look like http://127.0.0.1:8222")
		}
	}
	for _, tenant := range c.IngestTenants {
		if err := app.CheckTenant(tenant); err != nil && tenant != reactions.EveryTenant {
			return err
		}
	}
	return nil
}

const (
	// requestTime bounds one request to JetStream.
	requestTime = 2 * time.Second
	// electionTime is longer than JetStream needs to elect a leader, and so how long requests are retried.
	electionTime = 15 * time.Second
	// requestsAtOnce bounds the requests of a pass over many tenants.
	requestsAtOnce = 32
	// retryPause separates tries of something that waits for NATS or for a node.
	retryPause = 250 * time.Millisecond
)

// Conn is a connection to NATS that comes up when it can, and never gives up.
type Conn struct {
	config Config
	log    *slog.Logger
	nc     *nats.Conn
	js     jetstream.JetStream
	// lastError is why the connection was last refused or lost. It is nil while connected.
	lastError atomic.Pointer[error]
	// readers holds a semaphore for each stream that is read by getMessage.
	readers sync.Map
}

// Connect does not wait for NATS to be reachable.
func Connect(config Config, log *slog.Logger) (_ *Conn, err error) {
	c := &Conn{config: config, log: log}
	down := func(_ *nats.Conn, err error) {
		if err != nil && c.lastError.Swap(&err) == nil {
			log.Warn("NATS is unreachable", "error", err)
		}
	}
	up := func(*nats.Conn) {
		if c.lastError.Swap(nil) != nil {
			log.Info("NATS is reachable")
		}
	}
	options := []nats.Option{
		nats.Name("actord " + config.Node), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(retryPause), nats.PingInterval(requestTime), nats.FlusherTimeout(2 * requestTime),
		// What cannot be sent now must fail, not arrive minutes later.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(down), nats.ReconnectErrHandler(down), nats.ConnectHandler(up), nats.ReconnectHandler(up),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "error", err) }),
	}
	if config.Credentials != "" {
		options = append(options, nats.UserCredentials(config.Credentials))
	}
	if config.CA != "" {
		options = append(options, nats.RootCAs(config.CA))
	}
	if config.Cert != "" {
		options = append(options, nats.ClientCert(config.Cert, config.Key))
	}
	if c.nc, err = nats.Connect(config.URL, options...); err != nil {
		if malformed, ok := errors.AsType[*url.Error](err); ok {
			err = malformed.Err // without the URL, which may hold a password
		}
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	if err = c.checkVersion(); err == nil {
		c.js, err = jetstream.New(c.nc)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// leastVersion is the oldest NATS that actord is tested on. Older ones may ignore
// the condition that fences a replaced owner's reads, as 2.11.0 does.
const leastVersion = "2.12.1"

// checkVersion refuses the server that it is connected to now, if it is too old.
func (c *Conn) checkVersion() error {
	if version := c.nc.ConnectedServerVersion(); version != "" && semver.Compare("v"+version, "v"+leastVersion) < 0 {
		return app.Errorf(app.Unavailable, "the NATS server has version %s, and actord needs %s or later", version, leastVersion)
	}
	return nil
}

// Close ends the connection.
func (c *Conn) Close() { c.nc.Close() }

// reachable says why NATS cannot be used now, if so.
func (c *Conn) reachable() error {
	if c.nc.IsConnected() {
		return c.checkVersion()
	}
	cause := cmp.Or(c.nc.LastError(), nats.ErrNoServers)
	if lastError := c.lastError.Load(); lastError != nil {
		cause = *lastError
	}
	return app.Errorf(app.Unavailable, "NATS is unreachable: %v", cause)
}

func (c *Conn) replicas() int {
	if c.config.Replicas == 0 && c.nc.ConnectedClusterName() != "" {
		return 3
	}
	return max(c.config.Replicas, 1)
}

// stream returns a stream, and creates it if it is missing. One that exists stays as the operator left it.
func (c *Conn) stream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = c.replicas()
	return findOrCreate(ctx, c, config.Name, config, c.js.Stream, c.js.CreateStream)
}

func findOrCreate[Config, T any](ctx context.Context, c *Conn, name string, config Config,
	find func(context.Context, string) (T, error), create func(context.Context, Config) (T, error),
) (found T, err error) {
	if err := c.reachable(); err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTime)
	defer cancel()
	if found, err = find(ctx, name); errors.Is(err, jetstream.ErrStreamNotFound) {
		_, refusal := create(ctx, config) // which another node may have done meanwhile
		if found, err = find(ctx, name); err != nil {
			err = cmp.Or(refusal, err)
		}
	}
	return found, unavailable(fmt.Sprintf("set up %s with %d replicas", name, c.replicas()), err)
}

// These bound the concurrent reads of all log streams together, and of the stream of commands. NATS
// disconnects a client for which 64 MiB are waiting, and a record of the log takes up to 700 KiB.
const (
	logReadsAtOnce    = 48
	ingestReadsAtOnce = 6
)

// getMessage returns a subject's first message from a sequence on or, for 0, its last one. That is nil if there is none.
func (c *Conn) getMessage(ctx context.Context, stream jetstream.Stream, atOnce int, subject string, from uint64) (message *jetstream.RawStreamMsg, err error) {
	entry, _ := c.readers.LoadOrStore(stream.CachedInfo().Config.Name, semaphore.NewWeighted(int64(atOnce)))
	readers := entry.(*semaphore.Weighted)
	if err := readers.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer readers.Release(1)
	if from == 0 {
		message, err = stream.GetLastMsgForSubject(ctx, subject)
	} else {
		message, err = stream.GetMsg(ctx, from, jetstream.WithGetMsgSubject(subject))
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return message, err
}

// unavailable gives an error of NATS the code Unavailable, so that callers try again. what completes "JetStream did not".
func unavailable(what string, err error) error {
	if err == nil || app.CodeOf(err) != "" {
		return err
	}
	if errors.Is(err, nats.ErrNoResponders) {
		err = fmt.Errorf("%w; is JetStream enabled?", err)
	}
	return app.Errorf(app.Unavailable, "JetStream did not %s: %v", what, err)
}

// pause waits for span, and reports false if ctx ends first.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-time.After(span):
		return true
	case <-ctx.Done():
		return false
	}
}

func errorCode(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// Unpublish removes what the streams of events and of commands have of a tenant.
func (c *Conn) Unpublish(tenant string) (err error) {
	if err := c.reachable(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*electionTime)
	defer cancel()
	for name, subject := range map[string]string{
		eventsStream: eventsSubject + tenant + ".>", commandsStream: commandsSubject + tenant, refusedStream: refusedSubject + tenant,
	} {
		stream, failure := c.js.Stream(ctx, name)
		if failure == nil {
			failure = stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if !errors.Is(failure, jetstream.ErrStreamNotFound) {
			err = cmp.Or(err, unavailable("purge "+name, failure))
		}
	}
	return err
}
