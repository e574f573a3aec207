package apptest

import "net/http"

// WithKey returns the app with an idempotency key on all its requests. Otherwise each gets a new one.
func (a *App) WithKey(key string) *App {
	other, c := *a, *a.client
	if stripped, ok := c.HTTP.Transport.(keyless); ok {
		c.HTTP = &http.Client{Transport: stripped.next}
	}
	other.client, other.key = &c, key
	return &other
}

// WithoutKey returns the app with no idempotency key on its requests, as a plain curl sends them.
func (a *App) WithoutKey() *App {
	other := a.WithKey("")
	// The client takes its requests for keyed, and with patience it would repeat them.
	other.client.HTTP, other.client.Patience = &http.Client{Transport: keyless{other.client.HTTP.Transport}}, 0
	return other
}

// keyless removes the key that the client gives every request.
type keyless struct{ next http.RoundTripper }

func (k keyless) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Idempotency-Key")
	return k.next.RoundTrip(request)
}
