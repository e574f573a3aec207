package gateway

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// proxies are the networks whose X-Forwarded-For is believed.
type proxies []netip.Prefix

func parseProxies(texts []string) (proxies, error) {
	var all proxies
	for _, text := range texts {
		network, err := netip.ParsePrefix(text)
		if address := parseAddress(text); address.IsValid() {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("the trusted proxy %q must be an IP address or a network, such as 127.0.0.1 or 10.0.0.0/8", text)
		}
		all = append(all, network)
	}
	return all, nil
}

// parseAddress reads an IP address with or without a port. It is invalid if text is neither.
func parseAddress(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(text)
	}
	return address.Unmap().WithZone("")
}

func (p proxies) trust(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// address is the client's. Each proxy appends the address of its own client, so
// the list is read from its end, and all before the first stranger may be made up.
func (r *request) address() netip.Addr {
	address, trusted := parseAddress(r.RemoteAddr), r.gateway.proxies
	if !trusted.trust(address) || r.forwarded() {
		return address
	}
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header["X-Forwarded-For"], ","), ",")) {
		earlier := parseAddress(strings.TrimSpace(hop))
		if !earlier.IsValid() || !trusted.trust(address) {
			break
		}
		address = earlier
	}
	return address
}
