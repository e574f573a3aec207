package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/actord/actord/app"
)

// Request is a command or, if its Target has no Aggregate, a transaction or an operation.
type Request struct {
	app.Target
	// Payload is JSON. Empty means {}.
	Payload json.RawMessage
	// Key identifies the request. If it is empty, the client makes one.
	Key string
	// Version, if set, is the version that the aggregate must have.
	Version *int64
	// ETag, if set, is that of the State that it must have.
	ETag string
}

func (r *Request) post() request {
	path := tenantPath(r.Tenant, "aggregates", r.Aggregate, r.ID, r.Name)
	if r.IsOperation() {
		path = tenantPath(r.Tenant, "operations", r.Name)
	}
	header := http.Header{"Idempotency-Key": {quote(cmp.Or(r.Key, rand.Text()))}, "Content-Type": {"application/json"}}
	if r.Version != nil {
		header.Set("If-Match", quote(strconv.FormatInt(*r.Version, 10)+"-*"))
	}
	if r.ETag != "" {
		header.Set("If-Match", r.ETag)
	}
	return request{method: http.MethodPost, path: path, header: header, body: r.Payload}
}

// quote keeps the spaces and quotes at the ends of a header's value.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		if c == '"' || c == '\\' {
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, c)
	}
	return string(append(quoted, '"'))
}

// Run runs a command or an operation.
func (c *Client) Run(ctx context.Context, r Request) (Reply, error) {
	reply, header, err := do[Reply](ctx, c, r.post())
	reply.Replayed = header.Get("Idempotent-Replayed") == "true"
	return reply, err
}

// When says when a scheduled command runs, and what follows if it goes wrong.
type When struct {
	// Set one of these three.
	Delay time.Duration
	At    time.Time
	Cron  string
	// OrElse runs once for each run that is rejected or given up.
	OrElse *Fallback
	// Retry applies to failed runs. Zero fields take the server's defaults.
	Retry app.Retry
}

// Schedule sets a timer for a command or a transaction.
func (c *Client) Schedule(ctx context.Context, r Request, when When) (Scheduled, error) {
	post := r.post()
	post.query = query("cron", when.Cron)
	if !when.At.IsZero() {
		post.query.Set("at", when.At.Format(time.RFC3339Nano))
	}
	if when.Delay != 0 || len(post.query) == 0 {
		post.query.Set("delay", when.Delay.String())
	}
	if f := when.OrElse; f != nil {
		name := f.Command
		if f.Aggregate != "" || f.AggregateID != "" {
			name = cmp.Or(f.Aggregate, r.Aggregate) + "/" + cmp.Or(f.AggregateID, r.ID) + "/" + name
		}
		post.query.Set("or_else", name)
		post.query.Set("or_else_payload", string(f.Payload))
	}
	if when.Retry.Attempts != 0 {
		post.query.Set("attempts", decimal(when.Retry.Attempts))
	}
	for name, millis := range map[string]int64{"retry_first": when.Retry.FirstMillis, "retry_max": when.Retry.MaxMillis} {
		if millis != 0 {
			post.query.Set(name, decimal(millis)+"ms")
		}
	}
	scheduled, _, err := do[Scheduled](ctx, c, post)
	return scheduled, err
}

// CancelTimer removes a timer, and returns it.
func (c *Client) CancelTimer(ctx context.Context, tenant, id string) (Timer, error) {
	return one[Timer](ctx, c, "timers", request{method: http.MethodDelete, path: tenantPath(tenant, "timers", id)})
}

// Import makes a batch resumable: the server remembers how far it came.
type Import struct {
	// Content identifies the lines, as a hash of them does.
	Content string
	// File names them, so that an edited copy of a partial import is refused.
	File string
	// Start identifies the first line, so that a file which has grown is refused too.
	Start string
	// Modified is the file's time in nanoseconds, which Imports gives back.
	Modified int64
	// Compared says that the caller has checked the lines against Imports, so that File may have changed.
	Compared bool
}

// Imported is a step of an import: its beginning, which has the File, or lines that it applied.
type Imported struct {
	Number int64 `json:"number"`
	// Import is the Content that it was given.
	Import   string `json:"import"`
	File     string `json:"file,omitzero"`
	Modified int64  `json:"modified,omitzero"`
	// Fingerprints has a hash of eight bytes for each line.
	Fingerprints []byte `json:"fingerprints,omitzero"`
}

// Imports gives the steps of a tenant's imports, oldest first.
func (c *Client) Imports(ctx context.Context, tenant string) iter.Seq2[Imported, error] {
	return pages(ctx, c, tenantPath(tenant, "imports"), query(), func(step Imported) string { return decimal(step.Number) })
}

// LineOutcome is the answer to one line of a batch. It failed if Code is set.
type LineOutcome struct {
	Line int64 `json:"line"`
	Problem
	Version  int64           `json:"version"`
	Position int64           `json:"position"`
	Events   []string        `json:"events"`
	Result   json.RawMessage `json:"result"`
	// Replayed means that its key was seen before, and Skipped that an earlier
	// run of the same Import passed it.
	Replayed bool `json:"replayed"`
	Skipped  bool `json:"skipped"`
}

// Batch streams JSON Lines of {"aggregate", "id", "command", "payload", "key"} or {"transaction", "payload", "key"}
// and calls each with their outcomes, in order. It is not repeated.
func (c *Client) Batch(ctx context.Context, tenant string, lines io.Reader, resume Import, each func(*LineOutcome)) error {
	r := request{method: http.MethodPost, path: tenantPath(tenant, "batch"), query: query("import", resume.Content, "file", resume.File, "start", resume.Start)}
	if resume.Modified != 0 {
		r.query.Set("modified", decimal(resume.Modified))
	}
	if resume.Compared {
		r.query.Set("compared", "true")
	}
	response, err := c.send(ctx, r, lines)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for decoder := jsontext.NewDecoder(response.Body); ; {
		var outcome LineOutcome
		if err := jsonv2.UnmarshalDecode(decoder, &outcome); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		each(&outcome)
	}
}
