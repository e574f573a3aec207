package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/browsertest"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

const bareProxy = "location / { proxy_pass http://127.0.0.1:8470; }"

func shippedProxy(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(Path("deploy/nginx.conf"))
	require.NoError(t, err)
	return string(text)
}

// behindNginx returns the server as seen through an nginx that has these locations, and defaults for all else.
func (d *daemon) behindNginx(locations string) *daemon {
	d.t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil && os.Getenv("CI") == "" {
		d.t.Skip("this test needs nginx")
	}
	require.NoError(d.t, err)
	address, dir := freeAddress(d.t), d.t.TempDir()
	config := writeFile(d.t, "nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log off;
			client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			server { listen %s; %s }
		}`, address, strings.ReplaceAll(locations, "http://127.0.0.1:8470", d.URL)))
	nginx := exec.CommandContext(d.t.Context(), program, "-p", dir, "-c", config, "-e", "stderr")
	nginx.Stderr = d.t.Output()
	require.NoError(d.t, nginx.Start())
	d.t.Cleanup(func() { _ = nginx.Wait() })
	front := &daemon{Client: client.New("http://"+address, d.Token), t: d.t}
	require.Eventually(d.t, func() bool { status, _ := front.get("/healthz"); return status == 200 }, Patience, Tick, "nginx is listening")
	return front
}

func TestFeedsAndLongBatchesPassAnNginxWithDefaultSettings(t *testing.T) {
	t.Parallel()
	d := serving(t, "internal/testkit/fixture/guest")
	front := d.behindNginx(bareProxy)
	front.cli("run", "acme", "cell/a", "add", N(1))
	ctx, cancel := context.WithTimeout(t.Context(), Patience/2)
	defer cancel()
	// Each event is stored only once the one before it has arrived.
	seen := 0
	for _, err := range front.Follow(ctx, "acme", client.EventFilter{}) {
		require.NoError(t, err)
		if seen++; seen == 3 {
			break
		}
		front.cli("run", "acme", "cell/a", "add", N(1))
	}
	require.Equal(t, 3, seen, "the events that arrived")

	_, refusal, _ := websocket.Dial(ctx, front.URL+"/v1/tenants/acme/socket", nil) //nolint:bodyclose // Dial has closed it
	explanation, _ := bufio.NewReader(refusal.Body).ReadString('\n')
	require.Contains(t, explanation, "a proxy must use HTTP/1.1", "nginx drops the upgrade unless it is told not to")

	// This is more than the buffers between nginx and the server hold.
	const lines = 12_000
	batch := strings.Repeat(`{"aggregate":"cell","id":"b","command":"add","payload":{"n":1}}`+strings.Repeat(" ", 2000)+"\n", lines)
	applied := 0
	require.NoError(t, d.behindNginx("client_max_body_size 0; "+bareProxy).Batch(ctx, "acme", strings.NewReader(batch), client.Import{}, func(line *client.LineOutcome) {
		if line.Code == "" {
			applied++
		}
	}))
	require.Equal(t, lines, applied)
}

func TestBehindNginxEachClientHasItsOwnLimit(t *testing.T) {
	t.Parallel()
	d := serving(t, "internal/testkit/fixture/guest", "--trust-proxy", "127.0.0.1", "--config", writeFile(t, "actord.toml", "[rates]\npublic = 1"))
	d.cli("run", "acme", "cell/a", "add", N(1))
	front := d.behindNginx(shippedProxy(t))
	from := func(address net.IP) (status int) {
		transport := &http.Transport{DisableKeepAlives: true, DialContext: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: address}}).DialContext}
		stranger := &daemon{Client: &client.Client{URL: front.URL, HTTP: &http.Client{Transport: transport}}, t: t}
		status, _ = stranger.request("POST", "/v1/tenants/acme/aggregates/cell/a/public_whoami", "")
		return status
	}
	if from(net.IPv4(127, 0, 0, 2)) == 0 {
		t.Skip("this system has only one loopback address")
	}
	require.Eventually(t, func() bool { return from(net.IPv4(127, 0, 0, 2)) == 429 }, Patience, Tick, "one client is limited")
	require.Equal(t, 200, from(net.IPv4(127, 0, 0, 3)), "another")
}

func TestAPageBehindNginxKeepsItsSocketAndItsFeedThroughARestart(t *testing.T) {
	t.Parallel()
	browser := browsertest.New(t)
	d := serving(t, "internal/testkit/fixture/guest")
	d.cli("run", "acme", "cell/a", "user_note", `{"text":"one"}`)

	console := browser.Open(d.behindNginx(bareProxy).URL + "/healthz")
	console.Run(`fetch("/v1/tenants/acme/aggregates/cell/a/public_whoami", {method: "POST"}).then((answer) => window.outcome = answer.status)`)
	console.Await(`window.outcome`)
	require.Equal(t, "200", console.Text("outcome"), "a page's own origin, though nginx changes the host")

	tab := browser.Open(d.behindNginx(shippedProxy(t)).URL + "/healthz")
	tab.Run(`window.bySocket = [], window.byFeed = [], window.breaks = 0;
		const feed = new EventSource("/v1/tenants/acme/feeds/public_notes");
		feed.onmessage = ({data}) => byFeed.push(JSON.parse(data));
		feed.onerror = () => breaks++;
		import("/actord.js").then(({connect}) => connect({tenant: "acme"}).subscribe("public_notes", (note) => bySocket.push(note)))`)
	tab.Await(`bySocket == "one" && byFeed == "one"`)
	require.NoError(t, d.stop(syscall.SIGTERM))
	tab.Await(`breaks >= 2`)
	d.start()
	d.cli("run", "acme", "cell/a", "user_note", `{"text":"two"}`)
	tab.Await(`bySocket == "one,two" && byFeed == "one,two"`)
}
