package cluster

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
)

const (
	// syncCheckPause is how soon a node notices a server that was restarted without syncing.
	syncCheckPause = 2 * time.Second
	// silenceTime is how long a replica must not have been heard from to count as down.
	silenceTime = 3 * time.Second
)

// syncCheck finds out whether the NATS servers sync before they acknowledge. They tell that only on their monitoring ports.
type syncCheck struct {
	*env
	// verified holds the servers that synced when they last answered.
	verified sync.Map
	// unsynced is set while a server says that it does not sync.
	unsynced atomic.Pointer[error]
}

func (s *syncCheck) knows(server string) bool {
	_, known := s.verified.Load(server)
	return known
}

// check fails while a server is known not to sync.
func (s *syncCheck) check() error {
	if unsynced := s.unsynced.Load(); unsynced != nil {
		return app.Errorf(app.Unavailable, "%v", *unsynced)
	}
	return nil
}

// poll asks each monitoring port. unanswered is set if one did not say, and unsynced if one said that it does not sync.
func (s *syncCheck) poll() (unanswered, unsynced error) {
	for _, monitor := range s.config.Monitors {
		var settings struct {
			Name      string `json:"server_name"`
			JetStream struct {
				Config struct {
					SyncAlways bool   `json:"sync_always"`
					StoreDir   string `json:"store_dir"`
				} `json:"config"`
			} `json:"jetstream"`
		}
		text, err := fetch(s.ctx, strings.TrimSuffix(monitor, "/")+"/varz")
		if err == nil {
			err = json.Unmarshal(text, &settings)
		}
		switch {
		case err != nil:
			unanswered = err
		case settings.JetStream.Config.SyncAlways:
			s.verified.Store(settings.Name, true)
		case settings.JetStream.Config.StoreDir != "":
			s.verified.Delete(settings.Name)
			unsynced = fmt.Errorf("the NATS server %s acknowledges writes before it syncs them, so a power failure would lose them; "+
				"put `sync_interval: always` in its jetstream block", settings.Name)
		default:
			unanswered = fmt.Errorf("no JetStream runs behind the monitoring port of %q", settings.Name)
		}
	}
	return unanswered, unsynced
}

func fetch(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(io.LimitReader(response.Body, 1<<20))
}

// replicaServers names the servers that hold a stream, and says of each whether it is up.
func (c *Conn) replicaServers(info *jetstream.StreamInfo) map[string]bool {
	if info.Cluster == nil || info.Cluster.Name == "" {
		return map[string]bool{c.nc.ConnectedServerName(): true}
	}
	up := map[string]bool{info.Cluster.Leader: true}
	for _, replica := range info.Cluster.Replicas {
		up[replica.Name] = !replica.Offline && replica.Active < silenceTime
	}
	return up
}

// verify fails unless every server that could acknowledge a write to the streams is known to sync it.
func (s *syncCheck) verify(streams []string) error {
	unanswered, unsynced := s.poll()
	if unsynced != nil {
		return unsynced
	}
	unknown := map[string]bool{}
	for _, name := range streams {
		stream, err := s.js.Stream(s.ctx, name)
		if err != nil {
			return unavailable("describe "+name, err)
		}
		if err := checkRetention(&stream.CachedInfo().Config); err != nil {
			return err
		}
		for server, up := range s.replicaServers(stream.CachedInfo()) {
			if server == "" {
				return unavailable("describe "+name, errors.New("it has no leader"))
			}
			// One that is down must not keep a node from starting. It is asked when it is back.
			if !s.knows(server) && !s.config.AssumeSync && (up || unanswered == nil) {
				unknown[server] = true
			}
		}
	}
	switch servers := strings.Join(slices.Sorted(maps.Keys(unknown)), ", "); {
	case servers == "":
		return nil
	case unanswered != nil:
		return app.Errorf(app.Unavailable, "cannot tell whether the NATS server %s syncs before it acknowledges: %v", servers, unanswered)
	default:
		return fmt.Errorf("cannot tell whether the NATS server %s syncs before it acknowledges; add its port to --nats-monitor", servers)
	}
}

// checkRetention refuses a stream that the operator has set to drop what it acknowledged.
func checkRetention(config *jetstream.StreamConfig) error {
	limited := config.MaxMsgs > 0 || config.MaxBytes > 0
	var problem string
	switch {
	case config.Storage != jetstream.FileStorage:
		problem = "is kept in memory"
	case config.PersistMode == jetstream.AsyncPersistMode:
		problem = "has the persist mode async"
	case config.MaxAge > 0:
		problem = "has a maximum age"
	case limited && config.Discard == jetstream.DiscardOld:
		problem = "discards old messages when it is full"
	case config.MaxMsgsPerSubject > 0 && !strings.HasPrefix(config.Name, "KV_"):
		problem = "keeps only some messages of each subject"
	default:
		return nil
	}
	return fmt.Errorf("the NATS stream %s %s, so it would lose acknowledged writes", config.Name, problem)
}

// watch stops the node from serving for as long as a server says that it does not sync.
func (s *syncCheck) watch() {
	for len(s.config.Monitors) > 0 && pause(s.ctx, syncCheckPause) {
		if _, unsynced := s.poll(); unsynced == nil {
			s.unsynced.Store(nil)
		} else if s.unsynced.Swap(&unsynced) == nil {
			s.log.Error("the node has stopped serving", "error", unsynced)
		}
	}
}
