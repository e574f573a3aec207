package cluster

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// checkSyncs asks the servers whether they sync before they acknowledge, which
// they tell only on their monitoring ports. It returns the names of those that do.
func (l *Link) checkSyncs(ctx context.Context) (servers []string, err error) {
	for _, monitor := range l.config.Monitors {
		var settings struct {
			Name      string `json:"server_name"`
			JetStream struct {
				Config struct {
					SyncAlways bool `json:"sync_always"`
				} `json:"config"`
			} `json:"jetstream"`
		}
		text, err := fetch(ctx, strings.TrimSuffix(monitor, "/")+"/varz")
		if err == nil {
			err = json.Unmarshal(text, &settings)
		}
		switch {
		case err != nil:
			// One server that is down must not keep a node from starting.
			l.log.Warn("a NATS monitoring port does not answer", "error", err)
		case !settings.JetStream.Config.SyncAlways:
			return nil, fmt.Errorf("the NATS server %s acknowledges writes before it syncs them, so a power failure would lose them; "+
				"put `sync_interval: always` in its jetstream block", settings.Name)
		default:
			servers = append(servers, settings.Name)
		}
	}
	return servers, nil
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

// keepers names the servers that hold a stream.
func (l *Link) keepers(info *jetstream.StreamInfo) []string {
	if info.Cluster == nil || info.Cluster.Name == "" {
		return []string{l.nc.ConnectedServerName()}
	}
	names := []string{info.Cluster.Leader}
	for _, replica := range info.Cluster.Replicas {
		names = append(names, replica.Name)
	}
	return names
}

// checkDurability notes the servers that hold the log and are not known to sync.
func (c *Cluster) checkDurability() error {
	synced, err := c.checkSyncs(c.ctx)
	c.unverified = nil
	for _, log := range c.logs {
		for _, server := range c.keepers(log.CachedInfo()) {
			if server != "" && !slices.Contains(synced, server) && !slices.Contains(c.unverified, server) {
				c.unverified = append(c.unverified, server)
			}
		}
	}
	if slices.Sort(c.unverified); err == nil && len(c.unverified) > 0 {
		c.log.Warn("cannot tell whether NATS syncs before it acknowledges; without `sync_interval: always` a power failure loses "+
			"acknowledged writes; pass --nats-monitor for each server to have it checked", "servers", strings.Join(c.unverified, ","))
	}
	return err
}
