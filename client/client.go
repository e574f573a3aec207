// Package client calls an actord server from Go.
//
// Every command and operation carries an idempotency key, so the client can
// repeat it when the connection breaks or the server is briefly unavailable,
// and it still applies once. An error from the server is a *Problem.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/actord/actord/app"
)

// Client is safe for concurrent use.
type Client struct {
	// URL is the server's, such as http://127.0.0.1:8470.
	URL   string
	Token string
	HTTP  *http.Client
	// Patience is how long a request that is safe to repeat is repeated.
	Patience time.Duration
	// OnWaiting, if set, is called when a Watch finds that its tenant does not exist yet.
	OnWaiting func()
}

// New returns a client with ten seconds of patience.
func New(url, token string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &Client{URL: strings.TrimSuffix(url, "/"), Token: token, HTTP: &http.Client{Transport: transport}, Patience: 10 * time.Second}
}

type request struct {
	method string
	// path holds the unescaped segments after /v1.
	path   []string
	query  url.Values
	header http.Header
	body   []byte
	// harmless marks a POST that changes nothing.
	harmless bool
}

func tenantPath(tenant string, rest ...string) []string {
	return append([]string{"tenants", tenant}, rest...)
}

func (c *Client) send(ctx context.Context, r request, body io.Reader) (*http.Response, error) {
	address := c.URL + "/v1"
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		return nil, app.Errorf(app.Invalid, "the server's URL must start with http:// or https://, and %q does not", c.URL)
	}
	for _, segment := range r.path {
		address += "/" + url.PathEscape(segment)
	}
	if len(r.query) > 0 {
		address += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, address, body)
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		outgoing.Header = r.header.Clone()
	}
	if c.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := c.HTTP.Do(outgoing)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	var problem Problem
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Code == "" {
		return nil, fmt.Errorf("%s answered %s, and not as actord does; check the address, and whether it needs https://", c.URL, response.Status)
	}
	return nil, &problem
}

// do sends r, again if that is safe and may help, and reads the answer.
func do[T any](ctx context.Context, c *Client, r request) (answer T, header http.Header, err error) {
	repeatable := r.method == http.MethodGet || r.harmless || r.header.Get("Idempotency-Key") != ""
	for retries := c.newRetries(); ; {
		var response *http.Response
		if response, err = c.send(ctx, r, bytes.NewReader(r.body)); err == nil {
			err = json.NewDecoder(response.Body).Decode(&answer)
			if _ = response.Body.Close(); err == nil {
				return answer, response.Header, nil
			}
		}
		if !repeatable || !retries.wait(ctx, err) {
			return answer, nil, err
		}
	}
}

type retries struct {
	deadline time.Time
	pause    time.Duration
}

func (c *Client) newRetries() *retries {
	return &retries{time.Now().Add(c.Patience), 10 * time.Millisecond}
}

// wait pauses and reports true if err is worth another try.
func (r *retries) wait(ctx context.Context, err error) bool {
	if code := app.CodeOf(err); code != "" && code != app.Unavailable && code != app.RateLimited || time.Now().After(r.deadline) {
		return false
	}
	r.pause = min(2*r.pause, time.Second)
	select {
	case <-time.After(r.pause/2 + rand.N(r.pause/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

func get[T any](ctx context.Context, c *Client, path []string) (T, error) {
	answer, _, err := do[T](ctx, c, request{method: http.MethodGet, path: path})
	return answer, err
}

// one makes a request that answers with a list of one.
func one[T any](ctx context.Context, c *Client, name string, r request) (item T, err error) {
	answer, _, err := do[map[string][]T](ctx, c, r)
	if err == nil && len(answer[name]) == 1 {
		item = answer[name][0]
	}
	return item, err
}

// query leaves out the names whose values are empty.
func query(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}
