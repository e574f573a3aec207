package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/actord/actord/client"
	"github.com/actord/actord/server"
)

// natsFlags override the config file.
type natsFlags struct {
	NATS         string   `name:"nats" placeholder:"URL" help:"NATS servers, separated by commas."`
	Publish      bool     `help:"Publish all events to JetStream."`
	Ingest       bool     `help:"Take commands from JetStream."`
	IngestTenant []string `placeholder:"TENANT" help:"A tenant that those commands may use, or * for all."`
	Cluster      bool     `help:"Run as one node of a cluster."`
	Node         string   `placeholder:"NAME" help:"The node's name (default: the host's)."`
	Monitor      []string `name:"nats-monitor" placeholder:"URL" help:"A NATS server's monitoring port, to check that it syncs."`
	AssumeSync   bool     `name:"nats-assume-sync" help:"Take it on trust that NATS syncs, where its monitoring ports are out of reach."`
	Creds        string   `name:"nats-creds" placeholder:"FILE" help:"NATS credentials."`
	CA           string   `name:"nats-ca" placeholder:"FILE" help:"The certificates to trust for NATS."`
	Cert         string   `name:"nats-cert" placeholder:"FILE" help:"A client certificate for NATS."`
	Key          string   `name:"nats-key" placeholder:"FILE" help:"That certificate's key."`
}

func (f *natsFlags) apply(n *server.NATS) {
	n.URL, n.Node = cmp.Or(f.NATS, n.URL), cmp.Or(f.Node, n.Node)
	n.Publish, n.Ingest, n.Cluster = n.Publish || f.Publish, n.Ingest || f.Ingest, n.Cluster || f.Cluster
	n.AssumeSync = n.AssumeSync || f.AssumeSync
	n.Credentials, n.CA, n.Cert, n.Key = cmp.Or(f.Creds, n.Credentials), cmp.Or(f.CA, n.CA), cmp.Or(f.Cert, n.Cert), cmp.Or(f.Key, n.Key)
	if f.IngestTenant != nil {
		n.IngestTenants = f.IngestTenant
	}
	if f.Monitor != nil {
		n.Monitors = f.Monitor
	}
}

type clusterCommand struct {
	Status clusterStatus `cmd:"" default:"withargs" help:"Show the nodes and the log."`
}

type clusterStatus struct{ remote }

func (c *clusterStatus) Run(t *terminal) error {
	status, err := c.client().Cluster(t.ctx)
	if err != nil || c.JSON {
		return table[client.Cluster]{}.show(t, &c.remote, status, err)
	}
	err = table[client.Node]{"nodes", []string{"node", "state", "revision", "awake"}, func(n client.Node) []string {
		state := "serving"
		if n.Leaving {
			state = "leaving"
		}
		return []string{n.Name, state, number(n.Revision), strconv.Itoa(n.Awake)}
	}}.list(t, &c.remote, each(status.Nodes, nil))
	fmt.Fprintf(t.out, "\nlog: %s, replicas: %d\n", humanize.IBytes(uint64(status.LogBytes)), status.Replicas)
	if len(status.Lagging) > 0 {
		fmt.Fprintf(t.out, "behind or down: %s\n", printable(strings.Join(status.Lagging, ", "), false))
	}
	if len(status.Unverified) > 0 {
		fmt.Fprintf(t.out, "not known to sync (see --nats-monitor): %s\n", printable(strings.Join(status.Unverified, ", "), false))
	}
	return err
}

type refusedCommand struct{ remote }

func (c *refusedCommand) Run(t *terminal) error {
	return table[client.Refused]{"refused", []string{"sequence", "time", "tenant", "error", "message"}, func(r client.Refused) []string {
		return []string{number(r.Sequence), moment(r.Time), r.Tenant, brief(r.Error), brief(r.Message)}
	}}.list(t, &c.remote, c.client().Refused(t.ctx))
}
