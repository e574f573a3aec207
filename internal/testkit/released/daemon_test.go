package released_test

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/rig"
)

const (
	patience = 30 * time.Second
	glance   = 20 * time.Millisecond
)

// daemon is `actord serve`, of the release or of today. The tests reach it only by
// its command line and by plain HTTP, so that no change to Go code can change them too.
type daemon struct {
	t            *testing.T
	binary, data string
	// config is TOML. It follows a [limits] table that is still open.
	config    string
	args, env []string

	url, token string
	process    *exec.Cmd
}

func (d *daemon) start() {
	d.t.Helper()
	// A busy machine must not fail a handler that is merely waiting for a core.
	config := write(d.t, filepath.Join(d.t.TempDir(), "actord.toml"),
		[]byte("[limits]\ncommand_time = '30s'\nquery_time = '30s'\nattempt_time = '10m'\n"+d.config))
	d.process = exec.CommandContext(d.t.Context(), d.binary, append([]string{
		"serve", "--data", d.data, "--listen", "127.0.0.1:0", "--cache", rig.CacheDir(d.t), "--config", config, "--log-level", "warn",
	}, d.args...)...)
	d.process.Env, d.process.Stderr = append(cleanEnvironment(), d.env...), d.t.Output()
	output, err := d.process.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, d.process.Start())
	d.t.Cleanup(d.kill)
	d.url = awaitLine(d.t, output, `serving (http://\S+)`)
	if d.token == "" {
		d.token = strings.TrimSpace(string(read(d.t, filepath.Join(d.data, "admin-token"))))
	}
	eventually(d.t, func(t *assert.CollectT) { assert.Equal(t, http.StatusOK, d.try(t, request{path: "/readyz"}).Status) })
}

// cleanEnvironment leaves out the settings of whoever runs the tests.
func cleanEnvironment() (env []string) {
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "ACTORD_") && !strings.HasPrefix(variable, "OTEL_") {
			env = append(env, variable)
		}
	}
	return env
}

// awaitLine returns the pattern's group in the first line that matches, and discards the rest.
func awaitLine(t *testing.T, output io.Reader, pattern string) string {
	t.Helper()
	for lines, wanted := bufio.NewScanner(output), regexp.MustCompile(pattern); lines.Scan(); {
		if match := wanted.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return match[1]
		}
	}
	require.FailNow(t, "the program ended before it printed "+pattern)
	return ""
}

func eventually(t *testing.T, holds func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, holds, patience, glance)
}

func (d *daemon) kill() {
	_ = d.process.Process.Kill()
	_ = d.process.Wait()
}

func (d *daemon) stop() {
	d.t.Helper()
	require.NoError(d.t, d.process.Process.Signal(syscall.SIGTERM))
	require.NoError(d.t, d.process.Wait())
}

func (d *daemon) tryCLI(args ...string) (string, error) {
	command := exec.CommandContext(d.t.Context(), d.binary, args...)
	command.Env = append(cleanEnvironment(), "ACTORD_URL="+d.url, "ACTORD_TOKEN="+d.token)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (d *daemon) cli(args ...string) {
	d.t.Helper()
	output, err := d.tryCLI(args...)
	require.NoError(d.t, err, "actord %v: %s", args, output)
}

// request is a GET, or a POST if it has a body, unless it names its method. Its token is the admin's by default.
type request struct {
	method, path, body, key, token, trace string
	// more ends the path. It differs from run to run, so it does not name the recorded answer.
	more string
}

func at(tenant, rest string) string { return "/v1/tenants/" + tenant + rest }

func get(tenant, rest string) request { return request{path: at(tenant, rest)} }

// command takes its target as "type/id/name".
func command(tenant, target, payload string) request {
	return request{path: at(tenant, "/aggregates/"+target), body: payload}
}

func (r request) keyed(key string) request {
	r.key = key
	return r
}

func (r request) as(token string) request {
	r.token = token
	return r
}

type response struct {
	Status   int            `json:"status"`
	Replayed bool           `json:"replayed"`
	ETag     string         `json:"etag"`
	Body     jsontext.Value `json:"body,omitzero"`
}

func (d *daemon) try(t require.TestingT, r request) response {
	if r.method == "" && r.body != "" {
		r.method = http.MethodPost
	}
	if r.token == "" {
		r.token = d.token
	}
	outgoing, err := http.NewRequestWithContext(d.t.Context(), r.method, d.url+r.path+r.more, strings.NewReader(r.body))
	require.NoError(t, err)
	for name, value := range map[string]string{"Authorization": "Bearer " + r.token, "Idempotency-Key": r.key, "traceparent": r.trace} {
		if value != "" {
			outgoing.Header.Set(name, value)
		}
	}
	incoming, err := (&http.Client{Timeout: patience}).Do(outgoing)
	require.NoError(t, err)
	defer incoming.Body.Close()
	body, err := io.ReadAll(incoming.Body)
	require.NoError(t, err)
	if incoming.Header.Get("Content-Type") == "application/x-ndjson" {
		body = []byte("[" + strings.ReplaceAll(strings.TrimSpace(string(body)), "\n", ",") + "]")
	}
	return response{incoming.StatusCode, incoming.Header.Get("Idempotent-Replayed") == "true", incoming.Header.Get("ETag"), body}
}

// do requires that the request succeeds.
func (d *daemon) do(r request) response {
	d.t.Helper()
	answer := d.try(d.t, r)
	require.Less(d.t, answer.Status, 300, "%s: %s", r.path, answer.Body)
	return answer
}

func (d *daemon) deploy(module []byte) {
	d.t.Helper()
	d.do(request{path: "/v1/modules?force=true", body: string(module)})
}

// field returns the value at a JSON pointer, or "" if there is none.
func (r response) field(t require.TestingT, pointer jsontext.Pointer) string {
	return flatten(t, r.Body)[pointer]
}

// await returns when the answer has that value at a JSON pointer.
func (d *daemon) await(r request, pointer jsontext.Pointer, want string) {
	d.t.Helper()
	eventually(d.t, func(t *assert.CollectT) {
		answer := d.try(t, r)
		assert.Equal(t, want, answer.field(t, pointer), "%s of %s: %s", pointer, r.path, answer.Body)
	})
}

type letter struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
}

func (d *daemon) letters(tenant, status string) []letter {
	d.t.Helper()
	return parse[map[string][]letter](d.t, d.do(get(tenant, "/letters?status="+status)).Body)["letters"]
}

// settle takes "retry", "retry?new_key=true" or "discard".
func (d *daemon) settle(tenant string, l letter, how string) {
	d.t.Helper()
	d.do(request{method: http.MethodPost, path: at(tenant, "/letters/"+l.ID+"/"+how)})
}

func parse[T any](t require.TestingT, text []byte) (value T) {
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

func render[T any](t require.TestingT, value T) []byte {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.Multiline(true))
	require.NoError(t, err)
	return text
}
