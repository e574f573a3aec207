package node

import "context"

// Format is that of the node's database.
var Format = format

// Sweep is what a Restorer does once a minute.
func Sweep(ctx context.Context, u *Uploads) { u.sweep(ctx) }

// AfterFirstCheck runs f between the check of a restore that is to be finished and the stop of all tenants.
func AfterFirstCheck(r *Restorer, f func()) { r.checks.peers = &listedPeers{r.checks.peers, f} }

type listedPeers struct {
	Peers
	then func()
}

func (p *listedPeers) Tenants(ctx context.Context) ([]string, error) {
	if then := p.then; then != nil {
		p.then = nil
		defer then()
	}
	return p.Peers.Tenants(ctx)
}
