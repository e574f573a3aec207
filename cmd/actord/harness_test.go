package main

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

// binary is the real program, which these tests start and kill.
var binary string

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		fmt.Println("skipped with -short: these tests build the binary and start servers")
		return
	}
	dir, err := os.MkdirTemp("", "actord-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "actord")
	if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(output)))
	}
	m.Run()
}

// daemon is a server that keeps its folder and address through restarts.
type daemon struct {
	*client.Client
	t       *testing.T
	binary  string
	args    []string
	data    string
	process *exec.Cmd
	// greeting is what it printed when it started.
	greeting string
	log      rig.Buffer
}

// freeAddress stays below the ports that the system hands out, so that none is taken before it is used.
func freeAddress(t *testing.T) string {
	t.Helper()
	for {
		address := fmt.Sprint("127.0.0.1:", 10_000+(os.Getpid()*499+int(ports.Add(1)))%20_000)
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
}

var ports atomic.Int64

func start(t *testing.T, args ...string) *daemon {
	t.Helper()
	return startBinary(t, binary, args...)
}

func startBinary(t *testing.T, binary string, args ...string) *daemon {
	t.Helper()
	address := freeAddress(t)
	d := &daemon{Client: client.New("http://"+address, ""), t: t, binary: binary, data: t.TempDir()}
	d.args = slices.Concat(args, []string{"--data", d.data, "--listen", address, "--cache", rig.CacheDir(t)})
	t.Cleanup(func() { _ = d.stop(syscall.SIGKILL) })
	d.start()
	d.readToken()
	return d
}

// serving starts `actord serve` with a package of the checkout deployed.
func serving(t *testing.T, dir string, args ...string) *daemon {
	t.Helper()
	d := start(t, append([]string{"serve"}, args...)...)
	d.deploy(dir)
	return d
}

func (d *daemon) readToken() {
	if token, err := os.ReadFile(filepath.Join(d.data, "admin-token")); err == nil {
		d.Token = strings.TrimSpace(string(token))
	}
}

func (d *daemon) deploy(dir string) {
	d.t.Helper()
	_, err := d.Deploy(d.t.Context(), rig.File(d.t, Path(dir)), client.DeployOptions{})
	require.NoError(d.t, err)
}

// request returns the status 0 if there is no answer.
func (d *daemon) request(method, path, body string) (status int, answer string) {
	request, _ := http.NewRequestWithContext(d.t.Context(), method, d.URL+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+d.Token)
	response, err := d.HTTP.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (d *daemon) get(path string) (int, string) { return d.request("GET", path, "") }

func (d *daemon) start() {
	d.t.Helper()
	d.launch(d.args)
}

func (d *daemon) launch(args []string) {
	d.t.Helper()
	d.process = exec.CommandContext(d.t.Context(), d.binary, args...)
	d.process.Stderr = io.MultiWriter(d.t.Output(), &d.log)
	output, err := d.process.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, d.process.Start())
	d.greeting = ""
	end := "\n  "
	if slices.Contains(args, "--admin-token") {
		end = "\n" // no advice on the token follows
	}
	for lines := bufio.NewScanner(output); !strings.Contains(d.greeting, end); d.greeting += lines.Text() + "\n" {
		require.True(d.t, lines.Scan(), "the server ended after: %s", d.greeting)
	}
}

func (d *daemon) stop(signal syscall.Signal) error {
	_ = d.process.Process.Signal(signal)
	return d.process.Wait()
}

func (d *daemon) crash() {
	d.t.Helper()
	_ = d.stop(syscall.SIGKILL)
	d.start()
}

// try runs the command line against the server, and returns all that it printed.
func (d *daemon) try(args ...string) (output string, exitCode int) {
	command := exec.CommandContext(d.t.Context(), binary, args...)
	command.Env = append(os.Environ(), "ACTORD_URL="+d.URL, "ACTORD_TOKEN="+d.Token)
	var printed bytes.Buffer
	command.Stdout, command.Stderr = &printed, &printed
	_ = command.Run()
	return printed.String(), command.ProcessState.ExitCode()
}

func (d *daemon) cli(args ...string) string {
	d.t.Helper()
	output, exitCode := d.try(args...)
	require.Zero(d.t, exitCode, "actord %v: %s", args, output)
	return output
}

func (d *daemon) fails(reason string, args ...string) {
	d.t.Helper()
	output, exitCode := d.try(args...)
	require.NotZero(d.t, exitCode, "actord %v succeeded: %s", args, output)
	require.Contains(d.t, output, reason)
}

func (d *daemon) awaitSettled(tenants ...string) {
	d.t.Helper()
	for _, tenant := range tenants {
		require.Eventually(d.t, func() bool {
			status, err := d.Status(d.t.Context(), tenant)
			return err == nil && status.Pending == 0
		}, Patience, Tick, tenant+" has settled")
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
